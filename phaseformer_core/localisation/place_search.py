"""Finds where a scan was taken, from no more than a rough idea or none."""

import math
from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

import numpy as np

from ..geometry import Pose, wrap
from .local_map import LocalMap, load
from .pose_filter import SLIP
from .scan_map import Places
from .scan_matching import COARSE_POINTS, Match, refine, search
from .symmetric import as_matrix, diagonal

HEADING_STEP = 0.08  # rad
REFINED = 12  # of the best poses on the coarse grid
FIXED = 0.1  # m; the σ up to which a scan settles a position by itself
BESIDE = tuple(0.12 * step for step in range(-4, 5))  # m


class Window(NamedTuple):
    """The poses within `radius` m and `turn` rad of `centre`, to be tried on one place's map."""

    place: int
    centre: Pose
    radius: float
    turn: float


class Candidate(NamedTuple):
    place: int
    pose: Pose
    covariance: np.ndarray  # (3, 3)
    score: float  # this and the rest as in `Match`
    fit: float = 0.0
    overlap: float = 0.0

    @property
    def is_fixed(self) -> bool:
        """False in a bare corridor, where other poses would fit as well."""
        return bool(np.trace(self.covariance) < FIXED**2)


def everywhere(places: Places, among: Iterable[int] | None = None) -> list[Window]:
    chosen = range(len(places.poses)) if among is None else among
    return [Window(place, places.poses[place], 0.8, math.pi) for place in chosen]


def are_close(a: Pose, b: Pose, distance: float = 0.25, turn: float = 0.15) -> bool:
    return math.dist(a[:2], b[:2]) <= distance and abs(wrap(a[2] - b[2])) <= turn


def find(places: Places, points: np.ndarray, windows: Iterable[Window]) -> list[Candidate]:
    """Distinct poses at which the scan fits, the best first."""
    local, match = LocalMap.zeros(), Match.zeros()
    refined = []
    for place, guess in _coarse_poses(places, points, windows, local):
        load(local, places.surfels_of(place), places.poses[place])
        refine(local, points, guess, diagonal(*SLIP), match)
        refined.append(_candidate(place, match))
    distinct: list[Candidate] = []
    for candidate in sorted(refined, key=lambda candidate: -candidate.score):
        if not any(are_close(candidate.pose, other.pose) for other in distinct):
            distinct.append(candidate)
    return distinct


def best_beside(places: Places, points: np.ndarray, found: Candidate) -> Candidate:
    """The best fit within half a metre. `find` may have settled on furniture that has moved."""
    local, match, (x, y, yaw) = LocalMap.zeros(), Match.zeros(), found.pose
    load(local, places.surfels_of(found.place), places.poses[found.place])
    for dx, dy in product(BESIDE, BESIDE):
        refine(local, points, (x + dx, y + dy, yaw), diagonal(0.04**2, 0.03**2), match)
        if match.fit > found.fit:
            found = _candidate(found.place, match)
    return found


def _candidate(place: int, match: Match) -> Candidate:
    x, y, yaw = match.pose.tolist()
    covariance = np.linalg.inv(as_matrix(match.information) + np.diag([4.0, 4.0, 25.0]))
    scores = float(match.score), float(match.fit), float(match.overlap)
    return Candidate(place, (x, y, wrap(yaw)), covariance, *scores)


def is_clear(candidates: list[Candidate], least: float, margin: float) -> bool:
    """Whether the best scores at least `least`, is fixed, and leads the next by `margin`."""
    scores = [candidate.score for candidate in candidates] + [-1.0, -1.0]
    return scores[0] >= max(least, scores[1] + margin) and candidates[0].is_fixed


def _coarse_poses(
    places: Places, points: np.ndarray, windows: Iterable[Window], local: LocalMap
) -> list[tuple[int, Pose]]:
    scratch, tried = np.empty((COARSE_POINTS, 2), np.int64), []
    for place, (x, y, yaw), radius, turn in windows:
        load(local, places.surfels_of(place), places.poses[place])
        steps = round(turn / HEADING_STEP)
        centres = ((x, y, yaw + HEADING_STEP * step) for step in range(-steps, steps + 1))
        found = (search(local, points, centre, radius, scratch) for centre in centres)
        tried += sorted((cost, place, pose) for pose, cost in found)[:REFINED]
    chosen: list[tuple[int, Pose]] = []
    for _, place, pose in sorted(tried)[: 20 * REFINED]:
        if len(chosen) < REFINED and not any(are_close(pose, p, 0.3, 0.2) for _, p in chosen):
            chosen.append((place, pose))
    return chosen
