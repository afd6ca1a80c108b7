"""The forward speed, the sideways speed and the turn rate of a base that can move any way."""

from collections.abc import Sequence

import numpy as np

from ..geometry import between, compose, exp, log
from ..spaces import SE2, Space
from .base import ActionKind, Steering


class Holonomic(ActionKind):
    name = "holonomic"
    in_body_frame = True

    def suits(self, space: Space) -> bool:
        return isinstance(space, SE2)

    def names(self, axes: Sequence[str]) -> list[str]:
        return ["vx", "vy", "ω"]

    def limits(self, back: np.ndarray, ahead: np.ndarray, room: np.ndarray) -> np.ndarray:
        """A base drives no faster than it was shown, but may move slowly in any direction."""
        limits = super().limits(back, ahead, room)
        limits[:, :2] = -np.maximum(back, room)[:2], np.maximum(ahead, room)[:2]
        return limits

    def mirror(self, directions: np.ndarray) -> np.ndarray:
        return directions * [1, -1, -1]

    @staticmethod
    def add_travel(before: np.ndarray, after: np.ndarray, travel: np.ndarray) -> None:
        forward, side, turn = log(between(before, after))
        travel[0] += forward
        travel[1] += side
        travel[2] += turn

    @staticmethod
    def move(state: np.ndarray, distance: np.ndarray) -> None:
        state[0], state[1], state[2] = compose(state, exp(distance[0], distance[1], distance[2]))

    @staticmethod
    def correct(action: np.ndarray, error: np.ndarray, gains: np.ndarray, by: Steering) -> None:
        """u −= g e, along the base's own axes."""
        for index in range(3):
            action[index] -= by.gain * error[index] / gains[index]
            error[index] -= by.gain * error[index] * by.period
