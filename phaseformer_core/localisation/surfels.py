"""Fuses scans whose poses are known into the surfels of one place."""

import math
from collections.abc import Sequence

import numpy as np

from ..compiling import inline, kernel
from .local_map import (
    CELL,
    MAX_RANGE,
    SECTORS,
    SIDE,
    around,
    cell_of,
    sector_of,
    sight,
    write_ranges,
)
from .scan_map import MAX_SURFELS
from .symmetric import major_axis

FLAT = 0.03  # m; the σ across a wall up to which it counts as straight
SHORTEST = 0.04  # m; the σ along a wall from which its direction is known
FEWEST_VOTES, SHARE = 1.5, 0.15  # what a cell needs; the share is of the scans that looked its way
# A cell's sums over its points. VIEW is of the directions towards the laser.
COUNT, X, Y, XX, XY, YY, VIEW_X, VIEW_Y = range(8)


def laser_reach(scans: Sequence[np.ndarray]) -> np.ndarray:
    """The farthest return in each sector, or 0 where the laser does not look."""
    reach = np.zeros(SECTORS)
    for points in scans:
        _raise_reach(reach, points)
    return reach


@kernel
def _raise_reach(reach: np.ndarray, points: np.ndarray) -> None:
    for index in range(len(points)):
        x, y = points[index, 0], points[index, 1]
        reach[sector_of(x, y)] = max(reach[sector_of(x, y)], math.sqrt(x * x + y * y))


def fuse(scans: Sequence[np.ndarray], poses: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """Surfels (n, 4) in the frame of `poses` (scans, 3), with `reach` from `laser_reach`.

    What was seen only once, or mostly seen through, is left out: a person who walks along would
    otherwise seem to hold the robot back.
    """
    points = np.concatenate([np.empty((0, 2), np.float32), *scans])
    ends = np.cumsum([len(scan) for scan in scans], dtype=int)
    slots, sums = np.zeros((SIDE, SIDE), np.int32), np.zeros((len(points) + 1, 8))
    sums = sums[: _sum_cells(points, ends, poses, slots, sums) + 1]
    votes, ranges = np.zeros((len(sums), 2)), np.empty(SECTORS)
    _vote(points, ends, poses, sums, reach, ranges, votes)
    sums[votes[:, 0] < np.maximum(min(FEWEST_VOTES, len(scans) / 2), SHARE * votes[:, 1])] = 0
    surfels = np.full((len(sums), 4), np.nan, np.float32)
    _fit_lines(slots, sums, surfels)
    kept = np.flatnonzero(np.isfinite(surfels[:, 0]))
    if len(kept) > MAX_SURFELS:
        kept = kept[np.argsort(-sums[kept, COUNT], kind="stable")[:MAX_SURFELS]]
    return surfels[kept]


@kernel
def _sum_cells(
    points: np.ndarray, ends: np.ndarray, poses: np.ndarray, slots: np.ndarray, sums: np.ndarray
) -> int:
    """Give each cell that is hit a row of `sums`, from 1 on, and return how many there are."""
    used = 0
    for scan in range(len(ends)):
        cos, sin = math.cos(poses[scan, 2]), math.sin(poses[scan, 2])
        for index in range(ends[scan - 1] if scan else 0, ends[scan]):
            dx = cos * points[index, 0] - sin * points[index, 1]
            dy = sin * points[index, 0] + cos * points[index, 1]
            x, y, distance = poses[scan, 0] + dx, poses[scan, 1] + dy, math.sqrt(dx * dx + dy * dy)
            if x * x + y * y < MAX_RANGE**2 and distance > 0:
                at = cell_of(x) & (SIDE - 1), cell_of(y) & (SIDE - 1)
                if not slots[at]:
                    slots[at] = used = used + 1
                terms = 1.0, x, y, x * x, x * y, y * y, -dx / distance, -dy / distance
                for term in range(8):
                    sums[slots[at], term] += terms[term]
    return used


@kernel
def _vote(
    points: np.ndarray,
    ends: np.ndarray,
    poses: np.ndarray,
    sums: np.ndarray,
    reach: np.ndarray,
    ranges: np.ndarray,
    votes: np.ndarray,
) -> None:
    """For each cell: the scans that saw it less those that saw through it, and all that looked."""
    for scan in range(len(ends)):
        write_ranges(ranges, points[ends[scan - 1] if scan else 0 : ends[scan]])
        cos, sin = math.cos(poses[scan, 2]), math.sin(poses[scan, 2])
        for slot in range(1, len(sums)):
            dx = sums[slot, X] / sums[slot, COUNT] - poses[scan, 0]
            dy = sums[slot, Y] / sums[slot, COUNT] - poses[scan, 1]
            x, y = cos * dx + sin * dy, cos * dy - sin * dx
            votes[slot, 0] += sight(ranges, x, y)
            # No return says less than a farther one: the surface may be dark.
            sector = sector_of(x, y)
            if around(ranges, sector) == math.inf and x * x + y * y < (0.9 * reach[sector]) ** 2:
                votes[slot, 0] -= 0.5
            votes[slot, 1] += reach[sector] > 0


@inline
def _around(slots: np.ndarray, sums: np.ndarray, row: int, column: int) -> tuple[float, ...]:
    """The count, the mean and the covariance (xx, xy, yy) of the points in 3 × 3 cells."""
    n = x = y = xx = xy = yy = 0.0
    for i in range(row - 1, row + 2):
        for j in range(column - 1, column + 2):
            slot = slots[i & (SIDE - 1), j & (SIDE - 1)]
            n, x, y = n + sums[slot, COUNT], x + sums[slot, X], y + sums[slot, Y]
            xx, xy, yy = xx + sums[slot, XX], xy + sums[slot, XY], yy + sums[slot, YY]
    x, y = x / n, y / n
    return n, x, y, xx / n - x * x, xy / n - x * y, yy / n - y * y


@kernel
def _fit_lines(slots: np.ndarray, sums: np.ndarray, surfels: np.ndarray) -> None:
    """Write a surfel for each cell, except where a wall's noise only spills into it."""
    for slot in range(1, len(sums)):
        if not sums[slot, COUNT]:
            continue
        x, y = sums[slot, X] / sums[slot, COUNT], sums[slot, Y] / sums[slot, COUNT]
        row, column = cell_of(x), cell_of(y)
        count, mean_x, mean_y, xx, xy, yy = _around(slots, sums, row, column)
        along, tx, ty = major_axis(xx, xy, yy)
        side = math.copysign(1.0, tx * sums[slot, VIEW_Y] - ty * sums[slot, VIEW_X])
        nx, ny, across = -side * ty, side * tx, xx + yy - along
        if count < 4 or along < SHORTEST**2:
            nx = ny = 0.0
        elif across < FLAT**2:
            off = nx * (x - mean_x) + ny * (y - mean_y)
            x, y = x - off * nx, y - off * ny
        if max(abs(x / CELL - row - 0.5), abs(y / CELL - column - 0.5)) < 0.55:
            surfels[slot, 0], surfels[slot, 1], surfels[slot, 2], surfels[slot, 3] = x, y, nx, ny
