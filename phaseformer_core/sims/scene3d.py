"""A task's world in 3-D, for everything that draws one. Lengths are in metres, and z is up."""

from contextlib import suppress

import numpy as np

from .. import rotations
from ..errors import InputError
from ..task import Task
from .base import Simulator, make_simulator
from .solids import Solid

MARKER = 0.012  # m, the drawn radius of an entity whose shape is not known
ROBOT, OBJECT, GOAL = (0.2, 0.45, 0.9, 1.0), (0.9, 0.6, 0.2, 1.0), (0.25, 0.7, 0.35, 0.4)
AXES = (0.85, 0.2, 0.2, 1.0), (0.2, 0.65, 0.25, 1.0), (0.15, 0.25, 0.8, 1.0)  # x, y and z


class Scene3D:
    """The solids of a simulator, or without one a ball for each point and axes for each pose."""

    def __init__(self, task: Task, simulator: Simulator | None = None) -> None:
        self.task, self._simulator = task, simulator

    @property
    def is_modelled(self) -> bool:
        """Whether the shapes are the world's own, which stand on a floor at z = 0."""
        return self._simulator is not None

    def solids(self, state: np.ndarray, marker: float = MARKER) -> list[Solid]:
        if self._simulator:
            return self._simulator.solids(state)
        task, goal = self.task, self.task.goal
        solids = [_ball(place, self._goal_radius(marker), GOAL, False) for place in self._goals()]
        for name, place in self.places(state).items():
            if goal and name == goal.target:
                solids.append(_ball(place, self._goal_radius(marker), GOAL))
            else:
                solids.append(_ball(place, marker, OBJECT if name in task.passive else ROBOT))
            if (first := task.entities[name].space.quaternion) is not None:
                solids += _axes(place, state[task.columns(name)][first:], marker)
        return solids

    def places(self, state: np.ndarray) -> dict[str, np.ndarray]:
        """Of each point and pose by name. A pose that is all zeros is absent."""
        return {
            name: positions(self.task, name, state)
            for name, entity in self.task.entities.items()
            if entity.space.is_spatial
            and (entity.space.quaternion is None or state[self.task.columns(name)].any())
        }

    def _goals(self) -> list[np.ndarray]:
        task, goal = self.task, self.task.goal
        if not (goal and (lengths := task.entities[goal.entity].space.lengths)):
            return []
        return [in_space(np.array(state[:lengths]), task.unit) for state in goal.states]

    def _goal_radius(self, marker: float) -> float:
        """Large enough to be seen around the marker that has reached it."""
        return max(self.task.goal.tolerance * self.task.unit if self.task.goal else 0, 1.5 * marker)


def scene3d_of(task: Task) -> Scene3D | None:
    """None if the task is best seen from above, or as numbers."""
    if task.robot_part.entity.space.lengths == 2:
        return None
    with suppress(InputError):  # It has no simulator, or none on this computer.
        if (simulator := make_simulator(task)).solids(np.zeros(task.state_size)):
            return Scene3D(task, simulator)
    return Scene3D(task) if any(entity.space.is_3d for entity in task.entities.values()) else None


def traced_entity(task: Task) -> str | None:
    """The one whose path is drawn: the robot, or if that is joints, the first object in 3-D."""
    if task.robot_part.entity.space.is_spatial:
        return task.robot
    return next((name for name, entity in task.entities.items() if entity.space.is_3d), None)


def positions(task: Task, name: str, states: np.ndarray) -> np.ndarray:
    """(..., 3) m of a point or a pose, in (..., state size) observations."""
    return in_space(task.entities[name].space.positions(states[..., task.columns(name)]), task.unit)


def in_space(points: np.ndarray, unit: float) -> np.ndarray:
    """(..., 3) m. Points in a plane lie at z = 0."""
    missing = np.zeros((*points.shape[:-1], 3 - points.shape[-1]))
    return np.concatenate([points * unit, missing], axis=-1)


def _ball(place: np.ndarray, radius: float, colour: tuple[float, ...], moves: bool = True) -> Solid:
    return Solid("capsule", np.array([radius, 0, 0]), place, np.eye(3), np.array(colour), moves)


def _axes(place: np.ndarray, quaternion: np.ndarray, marker: float) -> list[Solid]:
    turn = rotations.unit(quaternion)
    axes = np.transpose([rotations.rotate(turn, axis) for axis in np.eye(3)])
    size = marker * np.array([0.2, 0.8, 0])
    return [
        Solid("capsule", size, place + 2 * marker * own[:, 2], own, np.array(colour), True)
        for index, colour in enumerate(AXES)
        for own in [np.roll(axes, 2 - index, axis=1)]  # A capsule lies along its own z.
    ]
