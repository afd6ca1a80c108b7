"""The pose or the velocity of an end effector, in six degrees of freedom."""

from collections.abc import Sequence

import numpy as np

from .. import rotations
from ..spaces import Space
from .position import Position
from .velocity import Velocity


class CartesianPosition(Position):
    """A pose to go to: (x, y, z, qx, qy, qz, qw). A task limits only its position."""

    implied_limits = (1.0,) * 4

    def suits(self, space: Space) -> bool:
        return space.quaternion is not None

    @staticmethod
    def shift(action: np.ndarray, state: np.ndarray, gains: np.ndarray, sign: float) -> None:
        """A relative pose is a tangent vector."""
        for index in range(3):
            action[index] += sign * state[index] / gains[index]
        if sign < 0:
            action[3], action[4], action[5] = rotations.turn_between(state[3:], action[3:])
            action[6] = 0.0
        else:
            turned = rotations.multiply(rotations.exp(action[3:]), rotations.unit(state[3:]))
            action[3], action[4], action[5], action[6] = turned


class CartesianVelocity(Velocity):
    """(vx, vy, vz, ωx, ωy, ωz), along the fixed axes and about the end effector."""

    def suits(self, space: Space) -> bool:
        return space.quaternion is not None

    def moves(self, size: int) -> list[int]:
        return list(range(6))

    def names(self, axes: Sequence[str]) -> list[str]:
        return ["vx", "vy", "vz", "ωx", "ωy", "ωz"]

    @staticmethod
    def add_travel(before: np.ndarray, after: np.ndarray, travel: np.ndarray) -> None:
        turn = rotations.turn_between(before[3:], after[3:])
        for index in range(3):
            travel[index] = after[index]
            travel[3 + index] += turn[index]

    @staticmethod
    def move(state: np.ndarray, distance: np.ndarray) -> None:
        for index in range(3):
            state[index] += distance[index]
        rotations.turn(state[3:], distance[3:])
