"""The forward speed v and the turn rate ω of a wheeled base."""

import math
from collections.abc import Sequence

import numpy as np

from ..geometry import between, compose, exp, log
from ..spaces import SE2, Space
from .base import ActionKind, Steering

STEEPEST = 0.8  # rad
ASKEW, HELD_BACK = (
    0.25,
    0.8,
)  # from this many rad to twice as many, it loses this share of its speed


class Twist(ActionKind):
    name = "twist"
    in_body_frame = True

    def suits(self, space: Space) -> bool:
        return isinstance(space, SE2)

    def moves(self, size: int) -> list[int]:
        return [0, 2]

    def names(self, axes: Sequence[str]) -> list[str]:
        return ["v", "ω"]

    def limits(self, back: np.ndarray, ahead: np.ndarray, room: np.ndarray) -> np.ndarray:
        """A base drives no faster than it was shown, and reverses only if it was shown that."""
        limits = super().limits(back, ahead, room)
        limits[:, 0] = -back[0], ahead[0]
        return limits

    def mirror(self, directions: np.ndarray) -> np.ndarray:
        return directions * [1, -1]

    @staticmethod
    def add_travel(before: np.ndarray, after: np.ndarray, travel: np.ndarray) -> None:
        forward, _, turn = log(between(before, after))
        travel[0] += forward
        travel[1] += turn

    @staticmethod
    def move(state: np.ndarray, distance: np.ndarray) -> None:
        if distance[0] or distance[1]:
            state[0], state[1], state[2] = compose(state, exp(distance[0], 0.0, distance[1]))

    @staticmethod
    def correct(action: np.ndarray, error: np.ndarray, gains: np.ndarray, by: Steering) -> None:
        """v −= g e_forward, and ω −= 2 g (e_heading + g e_side / 2v).

        That is critically damped, forwards or backwards, down to a third of the typical speed. The
        last term is the angle at which the path is approached, and is limited. A base that
        is far from that angle slows down, so that it turns before it has gone far the wrong way.
        """
        forward, side, heading, v = error[0], error[1], error[2], gains[0] * action[0]
        approach = by.gain * side * v / (2 * max(v * v, (by.speed / 3) ** 2))
        miss = heading + STEEPEST * math.tanh(approach / STEEPEST)
        held_back = HELD_BACK * min(max(abs(miss) / ASKEW - 1, 0.0), 1.0)
        slow, steer = by.gain * forward + held_back * v, 2 * by.gain * miss
        error[0] -= slow * by.period
        error[1] += (v - slow) * heading * by.period
        error[2] -= steer * by.period
        action[0] -= slow / gains[0]
        action[1] -= steer / gains[1] + held_back * action[1]
