"""A point in the plane: (x, y)."""

import numpy as np

from ..geometry import Pose, PoseLike, compose, rotate
from .base import Centre
from .joints import Joints


class Point(Joints):
    """ℝ², seen along the axes of a frame."""

    name = "point"
    axes = ("x", "y")
    lengths = 2

    def transform(self, origin: Pose, state: PoseLike) -> tuple[float, ...]:
        return compose(origin, (state[0], state[1], 0.0))[:2]

    def mirror(self, states: np.ndarray, x: float, axis: float) -> np.ndarray:
        return states * [-1, 1] + [2 * x, 0]

    @staticmethod
    def frame_of(state: np.ndarray, centre: Centre) -> Pose:
        return state[0], state[1], 0.0

    @staticmethod
    def write_state(state: np.ndarray, centre: Centre, frame: Pose, out: np.ndarray) -> int:
        out[0], out[1] = rotate(state[0] - frame[0], state[1] - frame[1], -frame[2])
        return 2

    @staticmethod
    def write_change(
        start: np.ndarray, end: np.ndarray, centre: Centre, frame: Pose, out: np.ndarray
    ) -> None:
        out[0], out[1] = rotate(end[0] - start[0], end[1] - start[1], -frame[2])
