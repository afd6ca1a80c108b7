"""The shapes on the Push-T table, in pixels, and how much of its goal the block covers."""

import math

from ...compiling import kernel
from ...geometry import between, rotate

TABLE = 512.0
WALLS, WALL_RADIUS = (5.0, 506.0), 2.0  # the centre lines, in x and in y alike
PUSHER_RADIUS = 15.0
BAR, STEM = (-60.0, 60.0, 0.0, 30.0), (-15.0, 15.0, 30.0, 120.0)  # x from, x to, y from, y to
AREA = sum((x1 - x0) * (y1 - y0) for x0, x1, y0, y1 in (BAR, STEM))
GOAL = (256.0, 256.0, math.pi / 4)
SUCCESS = 0.95  # coverage above this


@kernel
def _mean_ramp(a: float, b: float) -> float:
    """The mean of max(y, 0) as y runs evenly from `a` to `b`."""
    if a * b < 0:
        return max(a, b) ** 2 / (2 * abs(a - b))
    return max((a + b) / 2, 0.0)


@kernel
def _area_under(xa: float, ya: float, xb: float, yb: float, box: tuple[float, ...]) -> float:
    """The part of `box` below an edge, negative if the edge runs towards +x.

    Summed over a polygon's edges, anticlockwise, this is the area of the polygon clipped to `box`.
    """
    left, right = min(max(xa, box[0]), box[1]), min(max(xb, box[0]), box[1])
    if left == right:
        return 0.0
    a = ya + (yb - ya) * ((left - xa) / (xb - xa))
    b = ya + (yb - ya) * ((right - xa) / (xb - xa))
    height = _mean_ramp(a - box[2], b - box[2]) - _mean_ramp(a - box[3], b - box[3])
    return (left - right) * height


@kernel
def coverage(x: float, y: float, yaw: float) -> float:
    """The share of the goal's area that a block at this pose covers."""
    x, y, yaw = between(GOAL, (x, y, yaw))
    area = 0.0
    for part in BAR, STEM:
        xa, ya = rotate(part[0], part[3], yaw)
        for i, j in (0, 2), (1, 2), (1, 3), (0, 3):
            xb, yb = rotate(part[i], part[j], yaw)
            for box in BAR, STEM:
                area += _area_under(x + xa, y + ya, x + xb, y + yb, box)
            xa, ya = xb, yb
    return min(max(area / AREA, 0.0), 1.0)
