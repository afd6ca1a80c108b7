"""Finds where a drive lies on the map of the earlier ones, whatever its odometry's zero.

Rooms look alike, so each guess is followed for as long as the drive stays on the map. A wrong
guess tangles the map, while a missed one only leaves a drive with a map of its own.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..geometry import between, compose
from .mapping import Drive
from .place_search import FIXED, Candidate, Window, are_close, everywhere, find
from .pose_filter import TELLING
from .scan_map import SPACING, Places
from .tracker import Tracker

LONGEST = 400  # scans over which a guess is followed, each way
POOR, RECENT = 0.35, 8  # a guess fails at this mean score over this many scans
CHANCE = 0.5  # a score that says nothing either way
EXPECTED = 0.1  # by which a guess may score less, if it is where the drive was expected
STRONG, WEAK = 20.0, 3.0  # evidence that ends the search, and the least that places a drive
TIE = 1.15  # evidence that is fewer times another's is no better
LEAD = 3.0  # over its rivals, of a guess for a drive that may not be on the map at all
QUERIES = 8  # scans of a drive that are sought on the whole map


class Trial(NamedTuple):
    scan: int
    start: Candidate
    evidence: float  # the sum of its scores above `CHANCE`; 0 if it failed
    score: float  # their mean
    is_fixed: bool


def anchor_drive(
    places: Places, drive: Drive, own: list[Window], ends: list[Window], good: float
) -> Trial | None:
    """At a start of its `own` route, or else at one of the `ends` of all drives, or anywhere.

    `good` is the mean score from which a guess fits as well as a right one should.
    """
    usual = max(_trials(places, drive, 0, own), key=_evidence, default=None)
    if usual and usual.is_fixed and usual.evidence >= min(STRONG, 0.25 * len(drive.points)):
        return usual
    windows = everywhere(places)
    trials = _trials(places, drive, 0, windows)
    met = [t for t in _trials(places, drive, 0, ends) if t.is_fixed and t.evidence >= WEAK / 2]
    if usual and _holds_its_own(usual, trials, good - EXPECTED):
        return usual
    for trial in sorted(met, key=_evidence, reverse=True):
        is_on_end = any(are_close(trial.start.pose, end.centre, 0.3, math.pi) for end in ends)
        if _holds_its_own(trial, trials, good - EXPECTED * is_on_end):
            return trial
    for scan in _queries(len(drive.points))[1:]:
        trials += _trials(places, drive, scan, windows)
    return _clear_best(drive, trials, good, LEAD)


def anchor_correction(
    places: Places, drive: Drive, route: Sequence[int], good: float
) -> Trial | None:
    """Among the places of its `route`. One that was recorded in the taught frame stays where it
    says if it fits there, since a bare corridor cannot tell better."""
    first, windows = drive.odometry[0], everywhere(places, route)
    near = [place for place in route if math.dist(places.poses[place][:2], first[:2]) < SPACING]
    claimed = _trials(places, drive, 0, [Window(place, first, 0.0, 0.0) for place in near])
    trials = [t for i in _queries(len(drive.points)) for t in _trials(places, drive, i, windows)]
    if claimed and _holds_its_own(best := max(claimed, key=_evidence), trials, good - EXPECTED):
        return best
    return _clear_best(drive, trials, good - EXPECTED, TIE)


def _holds_its_own(likely: Trial, others: list[Trial], least: float) -> bool:
    """Whether it scores `least`, and no guess both fits better and follows the map farther."""
    return likely.score >= least and not any(
        other.score > likely.score + 0.03 and other.evidence > TIE * likely.evidence
        for other in others
    )


def _clear_best(drive: Drive, trials: list[Trial], least: float, lead: float) -> Trial | None:
    best = max((t for t in trials if t.is_fixed and t.score >= least), key=_evidence, default=None)
    if not best:
        return None
    rivals = [
        t.evidence for t in trials if t.score > best.score - 0.08 and _disagree(drive, t, best)
    ]
    return best if best.evidence >= max(WEAK, lead * max(rivals, default=0.0)) else None


def _evidence(trial: Trial) -> float:
    return trial.evidence


def _disagree(drive: Drive, a: Trial, b: Trial) -> bool:
    """Whether two guesses lie farther apart than the wheels can have drifted between them."""
    expected = compose(a.start.pose, between(drive.odometry[a.scan], drive.odometry[b.scan]))
    scans = abs(a.scan - b.scan)
    return not are_close(expected, b.start.pose, 0.5 + 0.02 * scans, 0.2 + 0.002 * scans)


def _queries(count: int) -> list[int]:
    """Both ends first, since routes mostly meet there."""
    spread = np.linspace(0, count - 1, min(QUERIES, 2 + count // 3)).astype(int).tolist()
    return list(dict.fromkeys([0, count - 1, *spread]))


def _trials(places: Places, drive: Drive, scan: int, windows: list[Window]) -> list[Trial]:
    tracker, candidates = Tracker(places), find(places, drive.points[scan], windows)
    return [_follow(tracker, drive, scan, start) for start in candidates if start.score > POOR]


def _follow(tracker: Tracker, drive: Drive, scan: int, start: Candidate) -> Trial:
    state, total, count, is_fixed = tracker.filter, 0.0, 0, start.is_fixed
    for scans in range(scan, len(drive.points)), range(scan, -1, -1):
        tracker.begin(start, drive.odometry[scan])
        scores: list[float] = []
        for index in scans[:LONGEST]:
            pose = tracker.update(drive.odometry[index], drive.points[index])
            if index != scan and tracker.distance(pose, tracker.place) > SPACING:
                break
            if index == scan or state.match.in_view >= TELLING:
                scores.append(state.match.score)
            has_slipped = np.hypot(*state.corrections[:2]) > state.expected + 0.4
            if has_slipped or (len(scores) >= RECENT and sum(scores[-RECENT:]) < POOR * RECENT):
                return Trial(scan, start, 0.0, 0.0, False)
            is_fixed = is_fixed or np.trace(state.covariance[:2, :2]) < (FIXED / 2) ** 2
        total, count = total + float(sum(scores)), count + len(scores)
    return Trial(scan, start, max(total - CHANCE * count, 0.0), total / count, bool(is_fixed))
