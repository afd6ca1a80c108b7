"""Drives a base, or a point in a plane."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from phaseformer_core.robot.presets import SIDEWAYS
from phaseformer_core.robot.supervisor import STOPS
from phaseformer_core.task import Task

from .controls import Commands, Controls, Pixel

TOP_SPEED = 0.5  # m/s, unless another is given


class PlanarControls(Controls):
    """Drives the robot's part of the action. `locate` takes a pixel to the task's frame."""

    def __init__(
        self,
        task: Task,
        max_speed: float | None,
        max_turn_rate: float,
        locate: Callable[[Pixel], np.ndarray],
    ) -> None:
        super().__init__(task, max_speed or TOP_SPEED, max_turn_rate)
        self._locate, self._axes = locate, self._part.kind.moves(self._part.entity.size)
        self._action = np.zeros(len(self._axes))  # the latest
        self._moving, self._stops_left = False, 0

    @property
    def keys(self) -> str:
        how = "Drag the mouse to move" if self._part.kind.is_target else "Arrows drive"
        return how + "    Q, E sideways" * self.strafes

    @property
    def strafes(self) -> bool:
        """Whether the robot moves sideways as well as turning."""
        return self._part.kind.in_body_frame and SIDEWAYS in self._axes

    def commands(self, observation: np.ndarray | None, dt: float) -> Commands:
        robot = None if observation is None else observation[self._part.state_columns]
        return [] if (action := self.command(robot, dt)) is None else [(self._part, action)]

    def command(self, robot: ArrayLike | None, dt: float) -> np.ndarray | None:
        """The action while the user drives, then a few stops, then None.

        `robot` is the robot's state, or None if no fresh one is known.
        """
        is_target = self._part.kind.is_target
        action = self._target(robot, dt) if is_target else self._velocity()
        if action is not None:
            self._stops_left = STOPS
        elif not self._stops_left:
            return None
        else:
            self._stops_left -= 1
            if not is_target:
                action = np.zeros_like(self._action)
            else:
                action = np.array(robot) if self._moving and robot is not None else self._action
        self._moving = self._stops_left == STOPS
        self._action = np.clip(action, self._part.action.low, self._part.action.high)
        return self._action

    def _velocity(self) -> np.ndarray | None:
        right, up, side = direction = self._direction() * (1, 1, self.strafes)
        if not direction.any():
            return None
        if self._part.kind.in_body_frame:
            linear = np.array([up, -side]) * self.speed / max(np.hypot(up, side), 1)
            return np.append(linear, -right * self.turn_rate)[self._axes]
        return direction[:2] * self.speed / max(np.hypot(right, up), 1)

    def _target(self, robot: ArrayLike | None, dt: float) -> np.ndarray | None:
        """A target that moves from the robot at the chosen speed, so a distant click is no jump."""
        if robot is None:
            self.release()
            return None
        start = self._action if self._moving else np.array(robot)
        if self._cursor:
            way = self._locate(self._cursor) - start
            return start + way * min(self.speed * dt / max(np.hypot(*way), 1e-12), 1)
        velocity = self._velocity()
        return None if velocity is None else start + velocity * dt
