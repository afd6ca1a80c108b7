"""A navigation world's geometry: its obstacles, its starts and its routes."""

import math

import numpy as np

from ...compiling import kernel
from ...errors import InputError
from ...geometry import wrap
from .settings import Navigation

START_DRAWS, MOVE_DRAWS = 1000, 10
WAY_MARGIN = 0.3  # m that moved furniture leaves beside the robot on its route
FEW_BOXES, CACHED_TRAVEL = 16, 1.0


def obstacles(room: Navigation, wall: float = 1e9) -> np.ndarray:
    """The furniture, the boxes and four walls `wall` thick: (x from, x to, y from, y to)."""
    width, height = room.size
    walls = [
        (-wall, 0, -wall, height + wall),
        (width, width + wall, -wall, height + wall),
        (-wall, width + wall, -wall, 0),
        (-wall, width + wall, height, height + wall),
    ]
    boxes = [*room.furniture.boxes, *room.boxes, *walls]
    return np.sort(np.reshape(boxes, (-1, 2, 2)).astype(float)).reshape(-1, 4)


def move_furniture(
    room: Navigation, boxes: np.ndarray, ways: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """`obstacles`, with some furniture moved, but not into the way of the points `ways`, (n, 2)."""
    boxes, furniture = boxes.copy(), room.furniture
    for index in np.flatnonzero(random.random(len(furniture.boxes)) < furniture.moved):
        least = min(room.radius + WAY_MARGIN, gaps(boxes[index], ways).min())
        for shift in random.uniform(-furniture.by, furniture.by, (MOVE_DRAWS, 2)):
            if gaps(moved := boxes[index] + shift.repeat(2), ways).min() >= least:
                boxes[index] = moved
                break
    return boxes


class NearbyBoxes:
    """Spares a large floor's boxes from being tried one by one at every step."""

    def __init__(self, boxes: np.ndarray) -> None:
        self.all = self._kept = boxes
        self._centre, self._reach = (0.0, 0.0), -math.inf

    def within(self, reach: float, x: float, y: float) -> np.ndarray:
        """At least those that are within `reach` of the point."""
        if len(self.all) > FEW_BOXES and math.dist((x, y), self._centre) + reach > self._reach:
            self._centre, self._reach = (x, y), reach + CACHED_TRAVEL
            self._kept = self.all[gaps(self.all, np.array(self._centre)) <= self._reach]
        return self._kept


def gaps(boxes: np.ndarray, points: np.ndarray) -> np.ndarray:
    """From many boxes to one point, or from one box to many points. It is 0 inside."""
    beyond = np.maximum(boxes[..., ::2] - points, points - boxes[..., 1::2]).clip(0)
    return np.hypot(beyond[:, 0], beyond[:, 1])


@kernel
def clearance(x: float, y: float, boxes: np.ndarray) -> tuple[float, float, float]:
    """The distance to the nearest box, negative inside one, and its gradient."""
    nearest = math.inf, 0.0, 0.0
    for box in boxes:
        beyond_x, out_x = max(box[0] - x, x - box[1]), 1.0 if 2 * x > box[0] + box[1] else -1.0
        beyond_y, out_y = max(box[2] - y, y - box[3]), 1.0 if 2 * y > box[2] + box[3] else -1.0
        if beyond_x > 0 and beyond_y > 0:
            distance = math.sqrt(beyond_x**2 + beyond_y**2)
            found = distance, out_x * beyond_x / distance, out_y * beyond_y / distance
        else:
            found = (beyond_x, out_x, 0.0) if beyond_x > beyond_y else (beyond_y, 0.0, out_y)
        if found[0] < nearest[0]:
            nearest = found
    return nearest


def draw_start(room: Navigation, boxes: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A pose from the room's Gaussian that is clear of `boxes`."""
    position, heading = room.start_spread
    for _ in range(START_DRAWS):
        x, y, yaw = room.start + random.standard_normal(3) * (position, position, heading)
        if clearance(x, y, boxes)[0] > room.radius:
            return np.array([x, y, wrap(yaw)])
    raise InputError("the task's `simulator.start` touches a box or a wall; move it clear")


def route_corners(room: Navigation) -> list[np.ndarray]:
    """Each route as a polyline, (corners, 2), from the mean start to its goal."""
    return [np.array([room.start[:2], *r.waypoints, r.goal], dtype=float) for r in room.routes]


def nearest_route(routes: list[np.ndarray], states: np.ndarray) -> int | None:
    """Which of the polylines `routes` a path of poses keeps closest to; None before they part."""
    distances = [_squared_distance(states, corners) for corners in routes]
    least = min(distances)
    return distances.index(least) if distances.count(least) == 1 else None


@kernel
def _squared_distance(states: np.ndarray, corners: np.ndarray) -> float:
    """From each pose to a polyline, summed."""
    total = 0.0
    for state in states:
        least = math.inf
        for i in range(len(corners) - 1):
            x, y = state[0] - corners[i, 0], state[1] - corners[i, 1]
            dx, dy = corners[i + 1, 0] - corners[i, 0], corners[i + 1, 1] - corners[i, 1]
            along = min(max((x * dx + y * dy) / (dx * dx + dy * dy + 1e-18), 0.0), 1.0)
            least = min(least, (x - along * dx) ** 2 + (y - along * dy) ** 2)
        total += least
    return total
