"""One demonstration as routes are made from it, and the space in which two are compared."""

from typing import NamedTuple

import numpy as np

from ..task import Task
from .scales import Scales

KNOTS = 30  # to a length: the resolution at which trajectories are aligned
#: In lengths. Between paths that are `WIDEST_GAP` apart, there may be an obstacle.
NARROWEST_GAP, WIDEST_GAP = 0.1, 0.25
SMALLEST_ROBOT = 0.5  # m across, with the clearance that a driver leaves; this caps the gap
SLOW_BASE = 1.0  # m: the least length in a room, since a slow base is driven no more exactly


class Trajectory(NamedTuple):
    """Steps at the task's rate. Angles are unwrapped."""

    states: np.ndarray  # (steps, state size)
    actions: np.ndarray  # (steps, action size)
    pauses: np.ndarray  # (steps,): the seconds of standing still that were cut out at each
    corrected: np.ndarray  # (steps,): 1 where a correction was spliced in, else 0

    def select(self, rows: slice | np.ndarray) -> "Trajectory":
        return Trajectory(*(values[rows] for values in self))


class Path(NamedTuple):
    """A trajectory's shape, whatever its pace: knots at equal distances along it."""

    points: np.ndarray  # (knots, size)
    steps: np.ndarray  # (knots,): the fractional step at each


class Metric:
    """Places steps in a Euclidean space: the robot's state, and the targets that it was sent.

    Targets count because they tell what positions cannot, as when a jaw tightens its grip.
    """

    def __init__(self, task: Task, scales: Scales) -> None:
        self.task, self.scales, self.length = task, scales, scales.length
        if task.is_wheeled:
            self.length = max(self.length, min(SLOW_BASE / task.unit, scales.extent / 4))
        self.spacing, self.widest_gap = self.length / KNOTS, WIDEST_GAP * self.length
        if task.robot_part.entity.space.is_spatial:
            self.widest_gap = min(self.widest_gap, SMALLEST_ROBOT / task.unit)
        self.widest_gap = min(self.widest_gap, task.tolerance or np.inf)
        weights = np.zeros(task.state_size)
        weights[task.robot_columns] = 1 / scales.units
        self._angles = [c for c in task.robot_columns if c in task.angle_columns]
        self._radius = weights[self._angles] = 1.5 * self.widest_gap
        by_action = weights[task.moved_columns] * scales.response.gain
        #: By value of the action, the speed that one unit of it asks for; 0 for a target.
        self.speed_weights = by_action * ~task.is_target
        self._is_target, self._places = task.is_target, task.position_columns
        self._target_weights = by_action[self._is_target] / np.sqrt(2)
        weights[np.array(task.moved_columns)[self._is_target]] /= np.sqrt(2)
        self._weights = weights[self._places]
        #: Weights of a point's values under which headings count little, unless they are opposed.
        self.for_clearance = np.ones(len(self._places) + self._is_target.sum())
        self.for_clearance = np.append(self.for_clearance, [0.45] * 2 * len(self._angles))

    def points(self, trajectory: Trajectory) -> np.ndarray:
        """(steps, size)."""
        angles = trajectory.states[:, self._angles]
        return np.hstack(
            [
                trajectory.states[:, self._places] * self._weights,
                trajectory.actions[:, self._is_target] * self._target_weights,
                self._radius * np.cos(angles),
                self._radius * np.sin(angles),
            ]
        )

    def path(self, trajectory: Trajectory) -> Path:
        points = self.points(trajectory)
        travelled = distance_along(points) + 1e-6 * self.spacing * np.arange(len(points))
        # Between two steps there is nothing more to resolve.
        count = int(np.clip(travelled[-1] / self.spacing, 2, 4 * len(points))) + 1
        at = np.linspace(0, travelled[-1], count)
        steps = np.interp(at, travelled, np.arange(len(points)))
        return Path(interpolate(points, steps), steps)


def distance_along(points: np.ndarray) -> np.ndarray:
    """From the first of (n, size) points to each, along the line through them."""
    return np.append(0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum())


def runs_of(mask: np.ndarray) -> np.ndarray:
    """The first index of each run of true values, and one past its last: (count, 2)."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def interpolate(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(n, size) `values` at fractional `rows`."""
    rows = rows.clip(0, len(values) - 1)
    first = np.minimum(rows.astype(int), len(values) - 2)
    return values[first] + (rows - first)[:, None] * (values[first + 1] - values[first])
