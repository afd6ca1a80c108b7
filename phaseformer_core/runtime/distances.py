"""How far the robot is from its demonstrations and from its goal."""

import math

import numpy as np
from numpy.typing import ArrayLike

from .. import spaces
from ..compiling import inline, kernel, vectorised
from ..layout import NONE, Layout, as_observations, embed_robot, make_layout
from ..task import Task
from .state import MAX_STARTS, EpisodeState, StepArrays, StepSettings

OTHER_ROUTE = 1e36  # the square of the distance to a start that was not asked for


class Embedding:
    """Places a robot's states in a Euclidean space, where all distances between them are taken.

    One radian of heading counts as `radius`, and each joint is divided by its `units`. A gripper
    does not count, since where it stops depends on what it holds.
    """

    def __init__(self, task: Task, radius: float, units: ArrayLike) -> None:
        self._task, self._layout, self.radius = task, make_layout(task), float(radius)
        weights = as_observations(task, 1 / np.asarray(units, float))
        self.weights = np.ones(self._layout.point_size)
        for part, described in zip(task.parts, self._layout.parts, strict=False):
            if not part.entity.space.is_spatial:
                own = weights[part.state_columns] * (not part.kind.grips)
                self.weights[described.point_column :][: len(own)] = own

    def __call__(self, robot: np.ndarray) -> np.ndarray:
        """(..., robot's size) states as float32 points."""
        rows = as_observations(self._task, robot.reshape(-1, robot.shape[-1]))
        points = np.empty((len(rows), len(self.weights)), np.float32)
        _embed_all(self._layout, rows, self.radius, self.weights, points)
        return points.reshape(*robot.shape[:-1], -1)


@kernel
def _embed_all(
    layout: Layout, rows: np.ndarray, radius: float, weights: np.ndarray, points: np.ndarray
) -> None:
    for row in range(len(rows)):
        embed_robot(layout, rows[row], radius, weights, points[row])


@vectorised
def _least(squares: np.ndarray) -> tuple[int, float]:
    """The index of the smallest square, to four digits, and its root.

    Positive floats order as their bits do, so one integer minimum, with the index in the lowest
    bits, finds both in vector instructions.
    """
    bits, least = squares.view(np.int32), np.int32(0x7F800000)
    for k in range(len(bits)):
        least = min(least, np.int32(bits[k] & np.int32(-MAX_STARTS) | np.int32(k)))
    index = int(least) & (MAX_STARTS - 1)
    return index, math.sqrt(squares[index])


@vectorised
def distance_at(paths: np.ndarray, phase: float, point: np.ndarray, episode: EpisodeState) -> float:
    """From `point` to the nearest demonstration at a phase; `paths` is (phases, size, count)."""
    position = min(max(phase, 0.0), 1.0) * (len(paths) - 1)
    first = min(int(position), len(paths) - 2)
    share, squares = np.float32(position - first), episode.scratch_squares[: paths.shape[2]]
    squares[:] = 0
    for axis in range(paths.shape[1]):
        a, b, x = paths[first, axis], paths[first + 1, axis], point[axis]
        for k in range(len(squares)):
            gap = a[k] + share * (b[k] - a[k]) - x
            squares[k] += gap * gap
    return _least(squares)[1]


@vectorised
def nearest_start(arrays: StepArrays, point: np.ndarray, route: int) -> tuple[int, float]:
    """The way of the nearest start, and its distance. `route` is as `EpisodeState.asked_route`."""
    starts, ways = arrays.starts, arrays.start_ways
    squares = arrays.episode[0].scratch_squares[: len(ways)]
    squares[:] = 0
    for k in range(len(squares) if route else 0):
        squares[k] = 0 if arrays.ways[ways[k]].route == route - 1 else OTHER_ROUTE
    for axis in range(len(starts)):
        row, x = starts[axis], point[axis]
        for k in range(len(squares)):
            squares[k] += (row[k] - x) * (row[k] - x)
    nearest, distance = _least(squares)
    return ways[nearest], distance


@inline
def goal_error(settings: StepSettings, observation: np.ndarray) -> float:
    """The distance to the nearest goal; infinite if there is none."""
    entity, least = settings.features.layout.entities[settings.goal_entity], math.inf
    state, centre = observation[entity.column : entity.end], (entity.centre_x, entity.centre_y)
    if settings.goal_target != NONE:
        goal = observation[settings.goal_target : settings.goal_target + settings.goal_size]
        return spaces.goal_error(entity.space, state, goal, centre, settings.goal_radius)
    for index in range(settings.goal_count):
        fixed = settings.goals[index][entity.column : entity.column + settings.goal_size]
        least = min(
            least, spaces.goal_error(entity.space, state, fixed, centre, settings.goal_radius)
        )
    return least
