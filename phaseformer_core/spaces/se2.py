"""A planar pose: (x, y, yaw)."""

import math

import numpy as np

from ..compiling import inline
from ..geometry import Pose, PoseLike, between, compose, log, rotate, wrap
from .base import Centre, Space
from .joints import distance


@inline
def _middle(state: np.ndarray, centre: Centre) -> Pose:
    return compose((state[0], state[1], state[2]), (centre[0], centre[1], 0.0))


class SE2(Space):
    """A tangent vector is (forward, side, turn) in the pose's own frame: Log(T⁻¹T′)."""

    name = "pose"
    axes = ("x", "y", "yaw")
    lengths = 2
    angles = (2,)

    def transform(self, origin: Pose, state: PoseLike) -> tuple[float, ...]:
        return compose(origin, state)

    def mirror(self, states: np.ndarray, x: float, axis: float) -> np.ndarray:
        return states * [-1, 1, -1] + [2 * x, 0, np.pi - 2 * axis]

    @staticmethod
    def spin(state: np.ndarray, angle: float) -> None:
        state[2] = wrap(state[2] + angle)

    @staticmethod
    def align(state: np.ndarray, previous: np.ndarray, folds: int) -> None:
        if folds > 1:
            state[2] = wrap(previous[2] + wrap(folds * (state[2] - previous[2])) / folds)

    @staticmethod
    def embed(state: np.ndarray, radius: float, point: np.ndarray) -> None:
        point[0], point[1] = state[0], state[1]
        point[2], point[3] = radius * math.cos(state[2]), radius * math.sin(state[2])

    @staticmethod
    def difference(start: np.ndarray, end: np.ndarray, out: np.ndarray) -> None:
        out[0], out[1], out[2] = log(between(start, end))

    @staticmethod
    def displace(state: np.ndarray, change: np.ndarray) -> None:
        state[0], state[1], state[2] = compose(state, change)

    @staticmethod
    def frame_of(state: np.ndarray, centre: Centre) -> Pose:
        return _middle(state, centre)

    @staticmethod
    def write_state(state: np.ndarray, centre: Centre, frame: Pose, out: np.ndarray) -> int:
        x, y, yaw = between(frame, _middle(state, centre))
        out[0], out[1], out[2], out[3] = x, y, math.cos(yaw), math.sin(yaw)
        return 4

    @staticmethod
    def write_change(
        start: np.ndarray, end: np.ndarray, centre: Centre, frame: Pose, out: np.ndarray
    ) -> None:
        a, b = _middle(start, centre), _middle(end, centre)
        out[0], out[1] = rotate(b[0] - a[0], b[1] - a[1], -frame[2])
        out[2] = wrap(b[2] - a[2])

    @staticmethod
    def goal_error(state: np.ndarray, goal: np.ndarray, centre: Centre, radius: float) -> float:
        if len(goal) < 3:
            return distance(state, goal)
        a, b = _middle(state, centre), _middle(goal, centre)
        return math.sqrt(
            (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (radius * wrap(a[2] - b[2])) ** 2
        )
