"""Corrects a running robot's odometry by its scans, and knows when it can no longer."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..geometry import Pose, between
from .place_search import Candidate, Window, are_close, best_beside, everywhere, find, is_clear
from .pose_filter import as_pose, pose_at
from .recognition import Evidence, recognition
from .scan_map import SPACING, ScanMap
from .scan_matching import mark_mapped, thin
from .tracker import Tracker

START = 0.5, math.radians(20)  # how far from a demonstrated start a run may begin
RECOGNISED = 0.55  # the least score from which a robot that has slipped goes on
CERTAIN = 0.62  # the fit from which a first scan is believed at once
HOPELESS = 0.4  # the `recognition` below which more scans are not worth waiting for
LOOK_ALIKE = 0.05  # the least lead of one pose over another
RIVALS = 150  # places, the nearest, among which a likelier spot is sought
SIGMAS = 3.0
CAPTURE = 0.8  # m; an error along a corridor that its end will still put right
SLIPPED = 0.25  # m of corrections that the wheels cannot account for
UNMATCHED = 0.35  # see `PoseFilter.unmatched`


class Localisation(NamedTuple):
    """Where the robot is in the taught frame."""

    pose: np.ndarray  # x, y, yaw
    covariance: np.ndarray  # (3, 3), at the newest scan
    matched: float  # the share of that scan's returns that lie on the map


def _has_rival(best: Candidate, others: Iterable[Candidate], lead: float) -> bool:
    return any(c.fit > best.fit + lead and not are_close(c.pose, best.pose) for c in others)


class Localiser:
    """`odometry` is what the wheels read, and `points` is (n, 2) float32, in the base's frame."""

    def __init__(self, scan_map: ScanMap) -> None:
        self.map, self._tracker = scan_map, Tracker(scan_map)
        self.is_found = False
        self.is_undecided = False  # whether the last `search_starts` might succeed with more scans
        self._evidence = Evidence()
        self._filter = self._tracker.filter
        self._covariance, self._corrections = self._filter.covariance, self._filter.corrections

    def compile(self) -> None:
        """Load every kernel now, so that nothing compiles while the robot moves."""
        nothing, zero = np.zeros((0, 2), np.float32), (0.0, 0.0, 0.0)
        first = self._best_fits(nothing, everywhere(self.map, [0]))[0]
        recognition(self.map, nothing, first)
        self.begin(first, zero)
        self.update(zero, nothing)
        self.mapped(zero, nothing)
        self.is_found = False

    def search_starts(self, points: np.ndarray, starts: Sequence[int]) -> Candidate | None:
        """Where the scan was taken, if that is surely near one of these of the map's starts."""
        centres = ((int(self.map.start_places[i]), self._start(i)) for i in starts)
        distinct = {
            (place, *(round(5 * v) for v in pose)): (place, pose) for place, pose in centres
        }
        windows = [Window(*each, START[0] + 0.4, START[1] + 0.3) for each in distinct.values()]
        thinned = self._thinned(points)
        found, self.is_undecided = self._best_fits(thinned, windows), False
        if not (found and (best := found[0]).is_fixed and self.is_at_start(best.pose, starts)):
            return None
        has_rival = _has_rival(best, found, -LOOK_ALIKE)
        if best.fit >= CERTAIN and not has_rival:
            return best
        likeness = recognition(self.map, points, best)
        if not self._evidence.suffices(best.pose, likeness) or has_rival:
            self.is_undecided = likeness > HOPELESS
            return None
        near = np.square(self.map.places[:, :2] - best.pose[:2]).sum(axis=1).argsort()[:RIVALS]
        elsewhere = self._best_fits(thinned, everywhere(self.map, near.tolist()))
        return None if _has_rival(best, elsewhere, 0) else best

    def _best_fits(self, points: np.ndarray, windows: list[Window]) -> list[Candidate]:
        found = find(self.map, points, windows)
        found[:2] = (best_beside(self.map, points, each) for each in found[:2])
        return sorted(found, key=lambda candidate: -candidate.fit)

    def _thinned(self, points: np.ndarray) -> np.ndarray:
        kept = np.empty_like(points)
        return kept[: thin(points, kept)]

    def is_at_start(self, pose: Pose, starts: Iterable[int]) -> bool:
        """Within `START` of one, and what a match may be off by."""
        offsets = (between(self._start(index), pose) for index in starts)
        shares = (max(math.hypot(x, y) / START[0], abs(yaw) / START[1]) for x, y, yaw in offsets)
        return min(shares, default=math.inf) <= 1.03

    def search_places(self, points: np.ndarray, places: Iterable[int]) -> Candidate | None:
        """Where the scan was taken, if no other spot around these places looks like it."""
        candidates = find(self.map, points, everywhere(self.map, places))
        return candidates[0] if is_clear(candidates, 0.6, 0.12) else None

    def forget_doubts(self) -> None:
        self._evidence = Evidence()

    def begin(self, at: Candidate | None, odometry: Pose) -> None:
        self.is_found = at is not None
        if at:
            self._tracker.begin(at, odometry)

    def update(self, odometry: Pose, points: np.ndarray) -> None:
        """Take in a scan. The robot is no longer found once scans could not bring it back."""
        tracker = self._tracker
        pose = tracker.update(odometry, self._thinned(points))
        # A person may drive it across to a stretch that no demonstration linked to this one.
        if tracker.distance(pose, tracker.place) > 1.5 * SPACING:
            nearest = int(np.square(self.map.places[:, :2] - pose[:2]).sum(axis=1).argmin())
            if tracker.distance(pose, nearest) < tracker.distance(pose, tracker.place) - SPACING:
                tracker.enter(nearest)
        self.is_found = bool(self._filter.unmatched < UNMATCHED and self.error() < CAPTURE)

    def pose(self, odometry: Pose) -> Pose:
        return pose_at(self._filter, odometry)

    def localisation(self, odometry: Pose) -> Localisation:
        pose, covariance = np.array(self.pose(odometry)), self._covariance[:3, :3].copy()
        return Localisation(pose, covariance, float(self._filter.match.explained))

    def mapped(self, pose: Pose, points: np.ndarray) -> np.ndarray:
        """Whether each return lies on something that the demonstrations saw."""
        marks = np.empty(len(points), bool)
        mark_mapped(self._tracker.local, points, pose, marks)
        return marks

    def error(self, across: float | None = None) -> float:
        """The m that the position may be off by: at most, or at right angles to a direction."""
        (xx, xy), (_, yy) = self._covariance[:2, :2].tolist()
        if across is None:
            return SIGMAS * math.sqrt(abs((xx + yy) / 2 + math.hypot((xx - yy) / 2, xy)))
        cos, sin = math.cos(across), math.sin(across)
        return SIGMAS * math.sqrt(abs(sin * sin * xx - 2 * sin * cos * xy + cos * cos * yy))

    @property
    def is_at_odds(self) -> bool:
        """Whether the newest scan did not fit the map."""
        return bool(self._filter.is_at_odds)

    @property
    def has_slipped(self) -> bool:
        """Whether scans and wheels have lately disagreed, so that one of them is wrong."""
        return bool(math.hypot(*self._corrections.tolist()) > self._filter.expected + SLIPPED)

    def forget_slip(self) -> None:
        """Go on by the scans, if they fit well, and learn the wheels' errors again."""
        state = self._filter
        if self.is_found and self.has_slipped:
            covariance = self._covariance[:3, :3].copy()
            here = Candidate(
                self._tracker.place, as_pose(state.pose), covariance, state.match.score
            )
            self.begin(here if here.score >= RECOGNISED else None, as_pose(state.odometry))

    def _start(self, index: int) -> Pose:
        x, y, yaw = self.map.starts[index].tolist()
        return x, y, yaw
