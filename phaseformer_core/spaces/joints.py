"""Joint positions, or any other plain vector of named values."""

import math

import numpy as np

from ..compiling import inline
from ..geometry import Pose
from .base import Centre, Space


@inline
def distance(a: np.ndarray, b: np.ndarray) -> float:
    """The Euclidean distance over as many values as `b` has."""
    total = 0.0
    for index in range(len(b)):
        total += (a[index] - b[index]) ** 2
    return math.sqrt(total)


class Joints(Space):
    """ℝⁿ, with no frame and no value that wraps."""

    name = "vector"

    @staticmethod
    def embed(state: np.ndarray, radius: float, point: np.ndarray) -> None:
        for index in range(len(state)):
            point[index] = state[index]

    @staticmethod
    def difference(start: np.ndarray, end: np.ndarray, out: np.ndarray) -> None:
        for index in range(len(start)):
            out[index] = end[index] - start[index]

    @staticmethod
    def displace(state: np.ndarray, change: np.ndarray) -> None:
        for index in range(len(state)):
            state[index] += change[index]

    @staticmethod
    def frame_of(state: np.ndarray, centre: Centre) -> Pose:
        return 0.0, 0.0, 0.0

    @staticmethod
    def write_state(state: np.ndarray, centre: Centre, frame: Pose, out: np.ndarray) -> int:
        for index in range(len(state)):
            out[index] = state[index]
        return len(state)

    @staticmethod
    def write_change(
        start: np.ndarray, end: np.ndarray, centre: Centre, frame: Pose, out: np.ndarray
    ) -> None:
        for index in range(len(start)):
            out[index] = end[index] - start[index]

    @staticmethod
    def goal_error(state: np.ndarray, goal: np.ndarray, centre: Centre, radius: float) -> float:
        return distance(state, goal)
