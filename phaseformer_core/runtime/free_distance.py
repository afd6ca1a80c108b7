"""How far a base can go along the way ahead before its footprint meets a return of the laser."""

import math

import numpy as np

from ..compiling import inline, kernel
from ..geometry import Pose, between, exp, wrap
from ..structs import Struct, array
from .footprint import Footprint, clearance

SCANS = 4  # are remembered, since any one may miss a leg
MOST_POINTS = 512  # near ones, of each
FEWEST = 3  # returns that make an obstacle; fewer are dust
STRIDE = 0.04  # m between the poses that are tried
MOST_POSES = 256
MARGIN = 0.03  # m round the footprint
SLACK = 0.04  # m nearer than the demonstrations that something they passed may be passed
SETTLING = 0.4  # m; the scale on which the robot steers back to its route


class Surroundings(Struct):
    footprint: Footprint
    lever: float  # m that one radian of turn counts as; 0 for a circle
    horizon: float  # m of the way ahead that matter
    body: float  # the clearance below which a return is of the robot itself
    deepest: float  # the least clearance at which the demonstrations can really have passed
    scans: int  # so far
    counts: np.ndarray = array(SCANS, of=int)
    points: np.ndarray = array(SCANS, MOST_POINTS, 3)  # x and y by odometry, and 1 if known
    # Poses in the base's frame, as x, y, cos and sin.
    taught: np.ndarray = array(MOST_POSES, 4)
    way: np.ndarray = array(MOST_POSES, 4)
    nearest: np.ndarray = array(FEWEST, of=int)


@kernel
def remember(around: Surroundings, points: np.ndarray, known: np.ndarray, odometry: Pose) -> None:
    """Keep a scan's near returns. `known` marks those that the demonstrations may have passed."""
    slot, reach = around.scans % SCANS, around.horizon + around.footprint.radius + 0.5
    cos, sin, count = math.cos(odometry[2]), math.sin(odometry[2]), 0
    near = 0
    for index in range(len(points)):
        near += points[index, 0] ** 2 + points[index, 1] ** 2 < reach**2
    stride, near = 1 + near // MOST_POINTS, 0
    for index in range(len(points)):
        x, y = points[index, 0], points[index, 1]
        if x**2 + y**2 < reach**2:
            near += 1
            if near % stride == 0 and clearance(around.footprint, x, y) > around.body:
                kept = around.points[slot, count]
                kept[0], kept[1] = odometry[0] + cos * x - sin * y, odometry[1] + sin * x + cos * y
                kept[2], count = known[index], min(count + 1, MOST_POINTS - 1)
    around.counts[slot], around.scans = count, around.scans + 1


@inline
def _put(poses: np.ndarray, index: int, pose: Pose) -> None:
    poses[index, 0], poses[index, 1] = pose[0], pose[1]
    poses[index, 2], poses[index, 3] = math.cos(pose[2]), math.sin(pose[2])


@inline
def _blend(a: Pose, b: Pose, share: float) -> Pose:
    turn = wrap(b[2] - a[2])
    return a[0] + share * (b[0] - a[0]), a[1] + share * (b[1] - a[1]), a[2] + share * turn


@inline
def _sample_line(around: Surroundings, line: np.ndarray, pose: Pose) -> int:
    """Write `taught`, and the `way` that leaves the robot as it stands and settles on that."""
    first = line[0, 0], line[0, 1], line[0, 2]
    count, travelled, here = 0, 0.0, first
    most = min(int(around.horizon / STRIDE) + 2, MOST_POSES)
    for row in range(len(line)):
        later = line[row, 0], line[row, 1], line[row, 2]
        step = math.hypot(later[0] - here[0], later[1] - here[1])
        step += around.lever * abs(wrap(later[2] - here[2])) + 1e-12
        overshoot = STRIDE * (row == len(line) - 1)  # so that the line's end is tried too
        while count < most and count * STRIDE < travelled + step + overshoot:
            at = _blend(here, later, min((count * STRIDE - travelled) / step, 1.0))
            taught, gone = between(pose, at), count * STRIDE / SETTLING
            _put(around.taught, count, taught)
            _put(
                around.way, count, _blend(taught, between(first, at), (1 + gone) * math.exp(-gone))
            )
            count += 1
        if count == most:
            break
        travelled, here = travelled + step, later
    return count


@inline
def _clearance_at(around: Surroundings, poses: np.ndarray, index: int, x: float, y: float) -> float:
    """Infinite for a point that is well clear."""
    dx, dy, cos, sin = x - poses[index, 0], y - poses[index, 1], poses[index, 2], poses[index, 3]
    if dx * dx + dy * dy > (around.footprint.radius + MARGIN + SLACK) ** 2:
        return math.inf
    return clearance(around.footprint, cos * dx + sin * dy, cos * dy - sin * dx)


@inline
def _least_allowed(around: Surroundings, taught: int, x: float, y: float, is_known: bool) -> float:
    """The clearance below which a point is hit. The robot may always leave one that is near."""
    allowed, passed = min(MARGIN, clearance(around.footprint, x, y) - 0.005), math.inf
    for index in range(taught if is_known else 0):
        passed = min(passed, _clearance_at(around, around.taught, index, x, y))
    if passed < around.deepest:
        return allowed
    # The deeper inside the footprint they passed it, the more that overstates the robot.
    return min(allowed, passed - SLACK + min(passed, 0.0) / 2)


@kernel
def _first_hit(around: Surroundings, count: int, taught: int, odometry: Pose) -> float:
    """The distance along the first `count` poses of `way` at which FEWEST returns are hit."""
    cos, sin, nearest = math.cos(odometry[2]), math.sin(odometry[2]), around.nearest
    reach = around.footprint.radius + MARGIN
    left = right = back = front = 0.0
    for index in range(count):
        back, front = min(back, around.way[index, 0]), max(front, around.way[index, 0])
        right, left = min(right, around.way[index, 1]), max(left, around.way[index, 1])
    for rank in range(FEWEST):
        nearest[rank] = count
    for slot in range(min(around.scans, SCANS)):
        for point in around.points[slot, : around.counts[slot]]:
            dx, dy = point[0] - odometry[0], point[1] - odometry[1]
            x, y = cos * dx + sin * dy, cos * dy - sin * dx
            if back - reach < x < front + reach and right - reach < y < left + reach:
                allowed = _least_allowed(around, taught, x, y, point[2] > 0)
                hit = 1
                while hit < nearest[-1] and _clearance_at(around, around.way, hit, x, y) >= allowed:
                    hit += 1
                for rank in range(FEWEST):
                    nearest[rank], hit = min(nearest[rank], hit), max(nearest[rank], hit)
    return (nearest[-1] - 1) * STRIDE if nearest[-1] < count else math.inf


@kernel
def free_distance(
    around: Surroundings, line: np.ndarray, pose: Pose, odometry: Pose, twist: Pose, coast: float
) -> float:
    """Along `line` (n, 3), the taught poses from the robot's place to its next stop.

    A robot that is beside its route goes another way at first, so the arc of the planned `twist`
    is also tried, for `coast` m.
    """
    taught = _sample_line(around, line, pose)
    free = _first_hit(around, taught, taught, odometry)
    speed = math.hypot(twist[0], twist[1]) + around.lever * abs(twist[2])
    is_beside = math.hypot(around.taught[0, 0], around.taught[0, 1]) > 2 * SLACK
    if speed < 1e-3 or not (is_beside or abs(around.taught[0, 3]) > 0.15):
        return free
    count = min(int(coast / STRIDE) + 2, MOST_POSES)
    for index in range(count):
        seconds = index * STRIDE / speed
        _put(around.way, index, exp(seconds * twist[0], seconds * twist[1], seconds * twist[2]))
    return min(free, _first_hit(around, count, taught, odometry))
