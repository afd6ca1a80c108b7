"""A velocity for each value of a point or of a set of joints."""

import numpy as np

from .base import ActionKind, Steering


class Velocity(ActionKind):
    name = "velocity"

    @staticmethod
    def move(state: np.ndarray, distance: np.ndarray) -> None:
        for index in range(len(distance)):
            state[index] += distance[index]

    @staticmethod
    def correct(action: np.ndarray, error: np.ndarray, gains: np.ndarray, by: Steering) -> None:
        """u −= g e."""
        for index in range(len(action)):
            action[index] -= by.gain * error[index] / gains[index]
            error[index] -= by.gain * error[index] * by.period
