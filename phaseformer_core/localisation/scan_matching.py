"""Matches a planar scan to a local map: point to line, with robust weights and a prior.

Points are (n, 2) float32, finite, in m in the base's frame.
"""

import math

import numpy as np

from ..compiling import inline, kernel
from ..geometry import Pose
from ..structs import Struct, array
from . import local_map
from .local_map import CELL, MAX_RANGE, MISS, LocalMap
from .symmetric import Symmetric, diagonal, inverse, major_axis, outer, plus, times

MOST_POINTS = 400  # a denser scan is thinned
COARSE_POINTS = 48
NOISE = 0.025  # m, of a point from its surfel's line
INDEPENDENT = 120  # a scan's errors are shared, so it never counts for more points than this
ON_SURFACE, EXACTLY = 0.07, 0.03  # m
APART = 0.06  # m between the returns of a thinned scan
PARALLEL = math.cos(0.3)
ITERATIONS = 12
GATE = 1.2  # of the square of twice σ, beyond which a return has no weight
NOT_IN_VIEW = 2


class Match(Struct):
    pose: np.ndarray = array(3)
    information: np.ndarray = array(6)  # what the scan alone says of the pose; a `Symmetric`
    hits: int  # returns that lie on the map
    in_view: int  # surfels that face the robot, in directions from which the scan has a return
    confirmed: int  # those of them at which it does end
    explained: float  # the hits' share of the returns
    contradicted: float  # of those not hidden, the share that beams passed through
    score: float  # `explained` less `contradicted`
    overlap: float  # `explained`, with loose hits counted half, since they may be chance
    fit: float  # `overlap` less half of `contradicted`, since things get taken away


@kernel
def thin(points: np.ndarray, out: np.ndarray) -> int:
    """Write the returns that are evenly spaced along what the scan met, and say how many.

    By beams, a cupboard beside the robot outvotes all the walls, and it may have been moved.
    """
    count = 0
    for index in range(len(points)):
        x, y = points[index, 0], points[index, 1]
        if not count or (x - out[count - 1, 0]) ** 2 + (y - out[count - 1, 1]) ** 2 > APART**2:
            out[count, 0], out[count, 1] = x, y
            count += 1
    return count


@inline
def _stride(points: np.ndarray, most: int) -> int:
    return 1 + max(len(points) - 1, 0) // most


@inline
def _offset(local: LocalMap, pose: Pose, x: float, y: float) -> tuple[float, float, float, float]:
    """From the nearest surfel to the end of a beam (x, y): the square of the distance, its part
    along the normal, and the normal. The square is infinite if no surfel is near and faces us."""
    index = local_map.nearest(local, pose[0] + x, pose[1] + y)
    if index < 0:
        return math.inf, 0.0, 0.0, 0.0
    dx, dy = pose[0] + x - local.surfels[index, 0], pose[1] + y - local.surfels[index, 1]
    nx, ny = local.surfels[index, 2], local.surfels[index, 3]
    facing = nx * x + ny * y
    is_behind = facing > 0 and facing * facing > 0.1 * (x * x + y * y)
    return math.inf if is_behind else dx * dx + dy * dy, nx * dx + ny * dy, nx, ny


@inline
def _linearise(
    local: LocalMap, points: np.ndarray, pose: Pose, doubt: Symmetric, axis: tuple[float, float]
) -> tuple[Symmetric, Pose]:
    """The normal equations (H, g). `doubt` is a covariance by which the weights are widened.

    Normals near `axis` count as on it, or their noise would seem to fix a place along a corridor.
    """
    cos, sin = math.cos(pose[2]), math.sin(pose[2])
    h, gx, gy, gt, total = diagonal(0.0, 0.0), 0.0, 0.0, 0.0, 0.0
    for index in range(0, len(points), _stride(points, MOST_POINTS)):
        x = cos * points[index, 0] - sin * points[index, 1]
        y = sin * points[index, 0] + cos * points[index, 1]
        square, error, nx, ny = _offset(local, pose, x, y)
        lever = x * ny - y * nx
        spread = doubt[0] * nx * nx + 2 * doubt[1] * nx * ny + doubt[3] * ny * ny
        width = 4 * (NOISE**2 + spread + doubt[5] * lever * lever)
        # A weight that never reached zero would let a desk that has moved drag the pose to itself.
        if square > 0.01 + 4 * width or error * error > GATE * width:
            continue
        weight = (1 - error * error / (GATE * width)) ** 2
        along = nx * axis[0] + ny * axis[1]
        if abs(along) > PARALLEL:
            nx, ny = along * axis[0], along * axis[1]
            lever = x * ny - y * nx
        h, pull, total = plus(h, outer(nx, ny, lever), weight), weight * error, total + weight
        gx, gy, gt = gx + pull * nx, gy + pull * ny, gt + pull * lever
    gain = 1 / (NOISE**2 * (1 + total / INDEPENDENT))
    return plus(diagonal(0.0, 0.0), h, gain), (gain * gx, gain * gy, gain * gt)


@kernel
def refine(
    local: LocalMap, points: np.ndarray, guess: Pose, covariance: Symmetric, match: Match
) -> None:
    """Find the likeliest pose, given a `guess` with that `covariance`, and say how well it fits."""
    prior, pose, axis = inverse(covariance), guess, (0.0, 0.0)
    doubt = plus(covariance, diagonal(0.02**2, 0.02**2), 1.0)
    h = diagonal(0.0, 0.0)
    for iteration in range(ITERATIONS):
        h, g = _linearise(local, points, pose, doubt, axis)
        back = times(prior, (guess[0] - pose[0], guess[1] - pose[1], guess[2] - pose[2]))
        dx, dy, dt = times(
            inverse(plus(prior, h, 1.0)), (back[0] - g[0], back[1] - g[1], back[2] - g[2])
        )
        pose, axis = (pose[0] + dx, pose[1] + dy, pose[2] + dt), major_axis(h[0], h[1], h[3])[1:]
        is_narrow = doubt[0] + doubt[3] + 9 * doubt[5] < NOISE**2
        if iteration and is_narrow and dx * dx + dy * dy + 4 * dt * dt < 1e-6:
            break
        doubt = plus(doubt, doubt, -0.65)
    for index in range(6):
        match.information[index] = h[index]
    match.pose[0], match.pose[1], match.pose[2] = pose
    _assess(local, points, pose, match)


@inline
def _off_map(local: LocalMap, pose: Pose, x: float, y: float) -> float:
    """How far from a surfel's line a beam ends. (x, y) is along the taught frame's axes."""
    square, error, _, _ = _offset(local, pose, x, y)
    return abs(error) if square < 0.125**2 else math.inf


@inline
def sight_of(local: LocalMap, index: int, pose: Pose, cos: float, sin: float) -> int:
    """`local_map.sight` of a surfel, or NOT_IN_VIEW if it faces away or has no return."""
    dx, dy = local.surfels[index, 0] - pose[0], local.surfels[index, 1] - pose[1]
    facing = local.surfels[index, 2] * dx + local.surfels[index, 3] * dy
    if facing >= 0 or facing * facing <= 0.05 * (dx * dx + dy * dy):
        return NOT_IN_VIEW
    x, y = cos * dx + sin * dy, cos * dy - sin * dx
    has_return = local.ranges[local_map.sector_of(x, y)] < math.inf
    return local_map.sight(local.ranges, x, y) if has_return else NOT_IN_VIEW


@inline
def _assess(local: LocalMap, points: np.ndarray, pose: Pose, match: Match) -> None:
    """People only shorten beams, so a beam through a wall says more than one that ends early."""
    cos, sin = math.cos(pose[2]), math.sin(pose[2])
    count = hits = exact = in_view = seen = passed = 0
    for index in range(0, len(points), _stride(points, MOST_POINTS)):
        x, y = points[index, 0], points[index, 1]
        if x * x + y * y < (MAX_RANGE - 1) ** 2:
            count += 1
            off = _off_map(local, pose, cos * x - sin * y, sin * x + cos * y)
            hits, exact = hits + (off < ON_SURFACE), exact + (off < EXACTLY)
    local_map.write_ranges(local.ranges, points)
    for index in range(local.count):
        sight = sight_of(local, index, pose, cos, sin)
        if sight != NOT_IN_VIEW:
            in_view, seen, passed = in_view + 1, seen + (sight != 0), passed + (sight < 0)
    match.hits, match.in_view, match.explained = hits, in_view, hits / max(count, 1)
    match.confirmed, match.contradicted = seen - passed, passed / max(seen, 20)
    match.score = match.explained - match.contradicted
    match.overlap = (hits + exact) / (2 * max(count, 1))
    match.fit = match.overlap - match.contradicted / 2


@kernel
def mark_mapped(local: LocalMap, points: np.ndarray, pose: Pose, marks: np.ndarray) -> None:
    """Set `marks` (n,) to whether each return lies on something that the demonstrations saw."""
    cos, sin = math.cos(pose[2]), math.sin(pose[2])
    for index in range(len(points)):
        x, y = points[index, 0], points[index, 1]
        marks[index] = _off_map(local, pose, cos * x - sin * y, sin * x + cos * y) < ON_SURFACE


@kernel
def search(
    local: LocalMap, points: np.ndarray, centre: Pose, radius: float, scratch: np.ndarray
) -> tuple[Pose, float]:
    """The best pose with the heading of `centre`, on a 0.2 m grid within `radius` of it, and its
    cost from 0 to 1. `scratch` is (COARSE_POINTS, 2) int64."""
    cos, sin, count = math.cos(centre[2]), math.sin(centre[2]), 0
    for index in range(0, len(points), _stride(points, COARSE_POINTS)):
        x, y = points[index, 0], points[index, 1]
        scratch[count, 0] = local_map.cell_of(centre[0] + cos * x - sin * y)
        scratch[count, 1] = local_map.cell_of(centre[1] + sin * x + cos * y)
        count += 1
    steps, best, least = int(radius / (2 * CELL) + 0.5), centre, math.inf
    for i in range(-steps, steps + 1):
        for j in range(-steps, steps + 1):
            if i * i + j * j > steps * (steps + 1):
                continue
            total = i * i + j * j  # of equals, the nearest
            for index in range(count):
                total += local_map.miss(local, scratch[index, 0] + 2 * i, scratch[index, 1] + 2 * j)
            if total < least:
                best, least = (centre[0] + 2 * CELL * i, centre[1] + 2 * CELL * j, centre[2]), total
    return best, least / (MISS * max(count, 1))
