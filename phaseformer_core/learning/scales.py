"""What a recipe takes from the data, so that no robot or room needs tuning."""

from dataclasses import dataclass, replace

import numpy as np

from ..datasets.demonstrations import Demonstrations
from ..response.model import Response
from ..task import Task

RADIANS = 1 / 8, 8  # a joint whose range lies within these is taken as it is


@dataclass(frozen=True)
class Scales:
    """Distances are between the robot's states divided by `units`."""

    length: float  # a quarter of the demonstrations' extent, or 3 s of travel if that is less
    radius: float  # the distance that one radian of heading counts as
    speed: float  # root mean square
    frequency: float  # 1/s: how briskly errors are corrected
    units: np.ndarray  # (robot's size,)
    response: Response


def measure_scales(task: Task, demos: Demonstrations, response: Response | None = None) -> Scales:
    """`response` is the robot's; by default it is taken to be ideal."""
    response = response or Response.ideal(task.action_size)
    is_twist, units = task.action.kind == "twist", joint_units(task, demos)
    robot = demos.states[:, task.columns(task.robot)] / units
    places, velocities = robot[:, :2] if is_twist else robot, demos.actions * response.gain
    # From the commands where they say it, because noise in the poses looks like speed.
    if task.action.kind == "position":
        speed = _rms(np.delete(np.diff(places, axis=0), demos.episode_ends[:-1] - 1, 0) * task.rate)
    else:
        speed = _rms(velocities[:, :1] if is_twist else velocities / units)
    extent = float(np.linalg.norm(np.ptp(places, axis=0)))
    length = max(min(extent / 4, 3 * speed), 0.02 / task.unit)
    turning = _rms(velocities[:, 1:]) if is_twist else 0.0
    frequency = min(max(1.5 * speed / length, turning), task.rate / 5)
    return Scales(length, length / 2, max(speed, length / 30), frequency, units, response)


def joint_units(task: Task, demos: Demonstrations) -> np.ndarray:
    """How much of each of the robot's values counts as one unit of distance.

    A joint in counts, degrees or metres would drown the others, or be drowned, so its range
    counts as one radian. Where it hardly moved, its limits beside the others' tell its range.
    """
    robot = task.entities[task.robot]
    if robot.kind != "vector":
        return np.ones(robot.size)
    low, high = np.quantile(demos.states[:, task.columns(task.robot)], [0.005, 0.995], axis=0)
    spans = np.maximum(np.subtract(task.action.high, task.action.low), 1e-9)
    usual_range, usual_span = np.quantile([high - low, spans], 0.5, axis=1, method="lower")
    ranges = np.maximum(high - low, max(usual_range, 1) * spans / usual_span)
    return np.where((RADIANS[0] <= ranges) & (ranges <= RADIANS[1]), 1.0, ranges)


def in_units(task: Task, demos: Demonstrations, units: np.ndarray) -> Demonstrations:
    """With the robot's states divided by `units`, for whatever measures distances."""
    states = demos.states.astype(float)
    states[:, task.columns(task.robot)] /= units
    return replace(demos, states=states)


def _rms(vectors: np.ndarray) -> float:
    return float(np.sqrt(np.square(vectors).sum(axis=1).mean()))
