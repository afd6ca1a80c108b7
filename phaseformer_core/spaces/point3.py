"""A point in space: (x, y, z)."""

import numpy as np

from ..geometry import Pose, PoseLike, compose
from .base import Centre
from .joints import Joints


class Point3(Joints):
    """ℝ³, with z up."""

    name = "point3"
    axes = ("x", "y", "z")
    lengths = 3

    def transform(self, origin: Pose, state: PoseLike) -> tuple[float, ...]:
        return *compose(origin, (state[0], state[1], 0.0))[:2], state[2]

    @staticmethod
    def frame_of(state: np.ndarray, centre: Centre) -> Pose:
        return state[0], state[1], 0.0
