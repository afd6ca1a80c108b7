"""What a recipe takes from the data, so that no robot or room needs tuning."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..datasets.demonstrations import Demonstrations
from ..layout import as_observations
from ..response.model import Response
from ..task import Part, Task

RADIANS = 1 / 8, 8  # a joint whose range lies within these is taken as it is


@dataclass(frozen=True)
class Scales:
    """Distances are between the robot's states divided by `units`."""

    length: float  # a quarter of the demonstrations' extent, or 3 s of travel if that is less
    radius: float  # the distance that one radian of heading counts as
    speed: float  # root mean square
    frequency: float  # 1/s: how briskly errors are corrected
    units: np.ndarray  # of each of the task's `robot_columns`
    response: Response
    extent: float  # the diagonal of the box around all positions

    def tangent_lengths(self, task: Task) -> np.ndarray:
        """By column of an observation, the robot's tangent that counts as one length."""
        is_turn = np.isin(task.robot_columns, task.turn_columns)
        return as_observations(task, self.length * np.where(is_turn, 1 / self.radius, self.units))


def measure_scales(task: Task, demos: Demonstrations, response: Response | None = None) -> Scales:
    """`response` is the robot's; by default it is taken to be ideal."""
    response = response or Response.ideal(task.action_size)
    units = robot_units(task, demos)
    states = in_units(task, demos, units).states
    is_turn = np.isin(task.moved_columns, task.turn_columns)
    # From the commands where they say it, because noise in the poses looks like speed.
    velocities = demos.actions * response.gain / units[task.moved_robot_values]
    held = states[:, np.array(task.moved_columns)[task.is_target]]
    steps = np.delete(np.diff(held, axis=0), demos.episode_ends[:-1] - 1, 0)
    speed = math.hypot(_rms(steps * task.rate), _rms(velocities[:, ~(task.is_target | is_turn)]))
    extent = _extent(states[:, task.position_columns])
    length = max(min(extent / 4, 3 * speed), 0.02 / task.unit)
    turning = _rms((demos.actions * response.gain)[:, is_turn & ~task.is_target])
    frequency = min(max(1.5 * speed / length, turning), task.rate / 5)
    return Scales(length, length / 2, max(speed, length / 30), frequency, units, response, extent)


def robot_units(task: Task, demos: Demonstrations) -> np.ndarray:
    """How much of each of the robot's values counts as one unit of distance.

    Beside parts that move in space, a radian of a joint or of a quaternion's rotation counts as a
    quarter of their extent.
    """
    places = [
        part.entity.space.positions(demos.states[:, part.state_columns])
        for part in task.parts
        if part.entity.space.is_spatial
    ]
    radian = max(_extent(np.hstack(places)) / 4, 0.02 / task.unit) if places else 1.0
    half = 0.5 / radian  # a quaternion moves by half of the angle
    return np.concatenate(
        [
            np.where(np.arange(part.entity.size) < (part.entity.space.quaternion or 3), 1, half)
            if part.entity.space.is_spatial
            else _joint_units(part, demos) / radian
            for part in task.parts
        ]
    )


def _joint_units(part: Part, demos: Demonstrations) -> np.ndarray:
    """How much of each joint counts as one radian.

    A joint in counts, degrees or metres would drown the others, or be drowned, so its range
    counts as one. Where it hardly moved, its limits beside the others' tell its range.
    """
    low, high = np.quantile(demos.states[:, part.state_columns], [0.005, 0.995], axis=0)
    spans = np.maximum(np.subtract(part.action.high, part.action.low), 1e-9)
    usual_range, usual_span = np.quantile([high - low, spans], 0.5, axis=1, method="lower")
    ranges = np.maximum(high - low, max(usual_range, 1) * spans / usual_span)
    return np.where((RADIANS[0] <= ranges) & (ranges <= RADIANS[1]), 1.0, ranges)


def in_units(task: Task, demos: Demonstrations, units: np.ndarray) -> Demonstrations:
    """With the robot's states divided by `units`, for whatever measures distances."""
    states = demos.states.astype(float)
    states[:, task.robot_columns] /= units
    return replace(demos, states=states)


def _extent(places: np.ndarray) -> float:
    return float(np.linalg.norm(np.ptp(places, axis=0)))


def _rms(vectors: np.ndarray) -> float:
    return float(np.sqrt(np.square(vectors).sum(axis=1).mean()))
