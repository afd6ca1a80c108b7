"""A target for each value of a point or of a set of joints, which a servo follows."""

import numpy as np

from .base import ActionKind, Steering


class Position(ActionKind):
    name = "position"
    is_target = True

    def limits(self, back: np.ndarray, ahead: np.ndarray, room: np.ndarray) -> np.ndarray:
        """Only the task's. A target is limited in how fast it moves."""
        return np.outer([-np.inf, np.inf], np.ones(len(room)))

    @staticmethod
    def move(state: np.ndarray, distance: np.ndarray) -> None:
        """A target has no velocity to integrate."""

    @staticmethod
    def shift(action: np.ndarray, state: np.ndarray, gains: np.ndarray, sign: float) -> None:
        for index in range(len(action)):
            action[index] += sign * state[index] / gains[index]

    @staticmethod
    def correct(action: np.ndarray, error: np.ndarray, gains: np.ndarray, by: Steering) -> None:
        """A target is its own correction."""

    @staticmethod
    def stop(sent: float, measured: float, bears_load: bool) -> float:
        """A hold. The gap between a joint's target and its position grips and bears a load."""
        return sent if bears_load else measured
