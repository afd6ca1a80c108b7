"""Finds where a drive lies on the map of the earlier ones, whatever its odometry's zero."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..geometry import Pose
from .mapping import Drive
from .place_search import FIXED, Candidate, Window, are_close, everywhere, find
from .pose_filter import TELLING
from .scan_map import SPACING, Places
from .tracker import Tracker

TRIAL = 300  # scans over which a guess is followed, unless it fails sooner
GOOD, FAIR, MARGIN = 0.7, 0.5, 0.08  # of their mean score
QUERIES = 8  # scans of a drive that are sought on the whole map


class Trial(NamedTuple):
    start: Candidate
    score: float
    length: int  # scans that lay on the map
    is_fixed: bool
    path: list[Pose]


def anchor(
    places: Places, drive: Drive, likely: list[list[Window]]
) -> tuple[int, Candidate] | None:
    """A scan of the drive and its pose, or None if no place is clearly the one.

    Rooms look alike, so each guess is followed for some metres. The lists of `likely` starts
    are tried first and in order. Such a start wins a tie, and may lie in a bare corridor.
    """
    usual: list[Trial] = []
    for windows in likely:
        usual = sorted(usual + _trials(places, drive, 0, windows)[:1], key=lambda t: -t.score)
        if usual and usual[0].score >= GOOD:
            return 0, usual[0].start
    for scan in _queries(len(drive.points)):
        trials = _trials(places, drive, scan, everywhere(places))
        if usual and usual[0].score >= max([FAIR, *(t.score - MARGIN for t in trials)]):
            return 0, usual[0].start
        if trials and trials[0].is_fixed and trials[0].score >= max(0.6, _rival(trials) + MARGIN):
            return scan, trials[0].start
    return None


def _queries(count: int) -> Iterator[int]:
    """Both ends first, since routes mostly meet there."""
    spread = np.linspace(0, count - 1, min(QUERIES, 2 + count // 5)).astype(int).tolist()
    return iter(dict.fromkeys([0, count - 1, *spread]))


def _trials(places: Places, drive: Drive, scan: int, windows: list[Window]) -> list[Trial]:
    """The best first, and of equals the one that follows the map the longest."""
    candidates = [c for c in find(places, drive.points[scan], windows) if c.score > 0.3]
    tracker = Tracker(places)
    trials = [_follow(tracker, drive, scan, candidate) for candidate in candidates]
    good = max((trial.score for trial in trials), default=0.0) - MARGIN / 2
    return sorted(trials, key=lambda t: (t.length * (t.score >= good), t.score), reverse=True)


def _follow(tracker: Tracker, drive: Drive, scan: int, start: Candidate) -> Trial:
    """Track both ways from a scan, for as long as the drive stays on the map."""
    scores: list[float] = []
    path, is_fixed, state = [], start.is_fixed, tracker.filter
    for scans in range(scan, len(drive.points)), range(scan, -1, -1):
        tracker.begin(start, drive.odometry[scan])
        for index in scans[:TRIAL]:
            pose = tracker.update(drive.odometry[index], drive.points[index])
            if index != scan and tracker.distance(pose, tracker.place) > SPACING:
                break
            if state.unmatched > 1:
                scores += [0.0] * len(scores)
                break
            slipped = np.hypot(*state.corrections[:2]) > state.expected + 0.2
            if index == scan or state.match.in_view >= TELLING:
                scores.append(0.0 if slipped else state.match.score)
            is_fixed = is_fixed or np.trace(state.covariance[:2, :2]) < (FIXED / 2) ** 2
        path.append(pose)
    return Trial(start, float(np.mean(scores)), len(scores), bool(is_fixed), path)


def _rival(trials: list[Trial]) -> float:
    """The best score of a guess that does not lead to where the first does."""
    best = trials[0].path
    return max((t.score for t in trials if not any(map(are_close, t.path, best))), default=0.0)
