"""The outline of a base on the floor, and how far a point is from it."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ..compiling import inline
from ..errors import InputError
from ..structs import Struct, array

DEFAULT_RADIUS = 0.35  # m; holds a TurtleBot, a Create 3 or a Jackal
MAX_CORNERS = 32
MAX_SIZE = 5.0  # m


class Footprint(Struct):
    """A polygon in the base's frame, or a circle about its origin."""

    count: int  # corners; 0 for a circle
    corners: np.ndarray = array(MAX_CORNERS, 2)
    radius: float  # of the circle that holds it


def describe_footprint(footprint: Footprint, given: ArrayLike | None) -> None:
    """From a radius, or the (x, y) of each corner in order, in m."""
    try:
        values = np.array(DEFAULT_RADIUS if given is None else given, float)
    except (TypeError, ValueError):
        values = np.array(math.nan)
    if values.shape[1:] == (2,) and 3 <= len(values) <= MAX_CORNERS:
        footprint.count, footprint.corners[: len(values)] = len(values), values
        footprint.radius = np.hypot(*values.T).max()
    elif values.ndim == 0:
        footprint.radius = float(values)
    if not (0 < footprint.radius <= MAX_SIZE and clearance(footprint, 0.0, 0.0) <= 0):
        raise InputError(
            f"footprint is {' '.join(repr(given).split()):.100}; give a radius, or 3 to "
            f"{MAX_CORNERS} corners (x, y) in order round the base, in m up to {MAX_SIZE:g}"
        )


@inline
def clearance(footprint: Footprint, x: float, y: float) -> float:
    """The distance to a point of the base's frame, which is negative inside."""
    if not footprint.count:
        return math.sqrt(x * x + y * y) - footprint.radius
    corners, least, is_inside = footprint.corners, math.inf, False
    for index in range(footprint.count):
        before = (index or footprint.count) - 1
        px, py = x - corners[before, 0], y - corners[before, 1]
        ex, ey = corners[index, 0] - corners[before, 0], corners[index, 1] - corners[before, 1]
        share = min(max((px * ex + py * ey) / (ex * ex + ey * ey + 1e-18), 0.0), 1.0)
        least = min(least, (px - share * ex) ** 2 + (py - share * ey) ** 2)
        if (y < corners[before, 1]) != (y < corners[index, 1]) and (px * ey < py * ex) == (ey > 0):
            is_inside = not is_inside
    return -math.sqrt(least) if is_inside else math.sqrt(least)
