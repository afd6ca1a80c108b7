"""Groups paths into ways: bundles that no obstacle can lie within.

A path joins a way if, all along, it runs within a small gap of some member. That gap is less than
a robot and an obstacle would need, so every member passes everything on the same side.
"""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist

from ..compiling import compiled, inline
from ..spaces.joints import distance
from .trajectory import NARROWEST_GAP, WIDEST_GAP, Metric, Path, interpolate
from .warping import beside

OUTLINE = 24  # points of a path by which the likely members are picked
FIRST_TRIED = 16  # paths; twice as many are tried for as long as a quarter of them join
SAMPLE = 256  # paths among which the most typical is sought
EVERY = 128  # members that are each tried as a neighbour; of more, ever fewer are
SLIP = 6  # knots by which two paths that are each aligned with a third may be out of step
SPREADS = 10  # the gap, in median distances between neighbouring paths


def outlines(paths: Sequence[Path]) -> np.ndarray:
    """Each path as one row, so that like paths are near each other."""
    shares = np.linspace(0, 1, OUTLINE)
    return np.array([interpolate(p.points, shares * (len(p.points) - 1)).ravel() for p in paths])


def find_ways(paths: Sequence[Path], metric: Metric) -> list[np.ndarray]:
    """The indices of each way's paths, the most used way first."""
    shapes, free, ways = outlines(paths), np.ones(len(paths), bool), []
    sample = shapes[np.random.default_rng(0).permutation(len(paths))[:SAMPLE]]
    loneliness = np.sort(cdist(shapes, sample), axis=1)[:, : 2 + len(sample) // 8].sum(axis=1)
    for seed in np.argsort(loneliness, kind="stable"):
        if free[seed]:
            free[seed], others = False, np.flatnonzero(free)
            others = others[others != seed]
            others = others[np.argsort(cdist(shapes[[seed]], shapes[others])[0], kind="stable")]
            ways.append(np.sort(_grow(paths, np.append(seed, others), metric)))
            free[ways[-1]] = False
    return sorted(ways, key=lambda way: (-len(way), way[0]))


def gap_among(aligned: np.ndarray, metric: Metric) -> float:
    """The widest gap within one way, from (count, knots, size) points beside the first path's.

    It is narrower for a precise driver, whose two docks may be a hand's width apart.
    """
    apart = np.median(np.linalg.norm(aligned[1:FIRST_TRIED] - aligned[0], axis=2), axis=1)
    usual = np.quantile(apart, 0.5, method="lower") if len(apart) else 0
    widest = metric.widest_gap
    return float(np.clip(SPREADS * usual, widest * NARROWEST_GAP / WIDEST_GAP, widest))


def _grow(paths: Sequence[Path], candidates: np.ndarray, metric: Metric) -> np.ndarray:
    """The way of the first candidate. The others are in order of likeness to it."""
    reference, count = paths[candidates[0]].points, FIRST_TRIED
    aligned = [reference]
    while True:
        aligned += [beside(reference, paths[i].points)[1] for i in candidates[len(aligned) : count]]
        points = np.array(aligned)
        members = _connected(points * metric.for_clearance, gap_among(points, metric))
        if count >= len(candidates) or 4 * len(members) < count:
            return candidates[members]
        count *= 2


@inline
def _is_near(point: np.ndarray, others: np.ndarray, gap: float) -> bool:
    for row in range(0, len(others), 2):  # noqa: SIM110, as Numba has no generators
        if distance(point, others[row]) <= gap:
            return True
    return False


@compiled
def _connected(aligned: np.ndarray, gap: float) -> np.ndarray:
    """The first path, and each other that at every knot is within `gap` of one that has joined."""
    count, knots = aligned.shape[:2]
    members, joined = np.zeros(count, np.int64), 1
    reached = np.zeros(count, np.int64)  # each path's first knot that has no member beside it
    tried = np.zeros(count, np.int64)  # how many members have been tried at that knot
    before = 0
    while joined > before:
        before = joined
        for path in range(1, count):
            while reached[path] < knots and tried[path] < joined:
                knot, member = reached[path], aligned[members[tried[path]]]
                tried[path] += 1 + tried[path] // EVERY
                if _is_near(
                    aligned[path, knot], member[max(knot - SLIP, 0) : knot + SLIP + 1], gap
                ):
                    reached[path], tried[path] = knot + 1, 0
                if reached[path] == knots:
                    members[joined], joined = path, joined + 1
    return members[:joined]
