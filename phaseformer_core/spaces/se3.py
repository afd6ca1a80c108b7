"""A pose in space: (x, y, z, qx, qy, qz, qw)."""

import math

import numpy as np

from .. import rotations
from ..compiling import inline
from ..geometry import Pose, PoseLike, wrap
from .base import Centre
from .joints import distance
from .point3 import Point3


@inline
def _difference(start: np.ndarray, end: np.ndarray, out: np.ndarray) -> None:
    for index in range(3):
        out[index] = end[index] - start[index]
    out[3], out[4], out[5] = rotations.turn_between(start[3:], end[3:])
    out[6] = 0.0


@inline
def _write_axes(state: np.ndarray, scale: float, out: np.ndarray) -> None:
    """Write the position, and then the rotation's matrix times `scale`."""
    q = rotations.unit(state[3:])
    for axis in range(3):
        x, y, z = rotations.rotate(
            q, (scale * (axis == 0), scale * (axis == 1), scale * (axis == 2))
        )
        out[axis], out[3 + 3 * axis], out[4 + 3 * axis], out[5 + 3 * axis] = state[axis], x, y, z


@inline
def _spin(state: np.ndarray, angle: float) -> None:
    turned = rotations.multiply(state[3:], rotations.exp((0.0, 0.0, angle)))
    state[3], state[4], state[5], state[6] = turned


class SE3(Point3):
    """A tangent vector is a shift, a turn about the fixed axes, and a zero that fills it up.

    That is how a Cartesian driver takes a velocity. No method tells q from −q.
    """

    name = "pose3"
    axes = ("x", "y", "z", "qx", "qy", "qz", "qw")  # type: ignore[assignment]
    quaternion = 3

    def embedded_size(self, size: int) -> int:
        return 12

    def transform(self, origin: Pose, state: PoseLike) -> tuple[float, ...]:
        yaw = 0.0, 0.0, math.sin(origin[2] / 2), math.cos(origin[2] / 2)
        return *super().transform(origin, state), *rotations.multiply(yaw, state[3:])

    @staticmethod
    def spin(state: np.ndarray, angle: float) -> None:
        _spin(state, angle)

    @staticmethod
    def align(state: np.ndarray, previous: np.ndarray, folds: int) -> None:
        if folds > 1:
            _, _, z, w = rotations.multiply(rotations.inverse(state[3:]), previous[3:])
            angle = 2 * math.atan2(z, w)
            _spin(state, angle - wrap(folds * angle) / folds)
        rotations.align(state[3:], previous[3:])

    @staticmethod
    def frame_of(state: np.ndarray, centre: Centre) -> Pose:
        x, y, _ = rotations.rotate(rotations.unit(state[3:]), (1.0, 0.0, 0.0))
        return state[0], state[1], math.atan2(y, x)

    @staticmethod
    def embed(state: np.ndarray, radius: float, point: np.ndarray) -> None:
        _write_axes(state, radius / math.sqrt(2), point)

    @staticmethod
    def difference(start: np.ndarray, end: np.ndarray, out: np.ndarray) -> None:
        _difference(start, end, out)

    @staticmethod
    def displace(state: np.ndarray, change: np.ndarray) -> None:
        for index in range(3):
            state[index] += change[index]
        rotations.turn(state[3:], change[3:])

    @staticmethod
    def write_state(state: np.ndarray, centre: Centre, frame: Pose, out: np.ndarray) -> int:
        _write_axes(state, 1.0, out)
        return 12

    @staticmethod
    def write_change(
        start: np.ndarray, end: np.ndarray, centre: Centre, frame: Pose, out: np.ndarray
    ) -> None:
        _difference(start, end, out)

    @staticmethod
    def goal_error(state: np.ndarray, goal: np.ndarray, centre: Centre, radius: float) -> float:
        if len(goal) < 7:
            return distance(state, goal)
        x, y, z = rotations.turn_between(state[3:], goal[3:])
        return math.sqrt(distance(state, goal[:3]) ** 2 + radius**2 * (x * x + y * y + z * z))


def continuous(quaternions: np.ndarray, first: PoseLike = (0, 0, 0, 0)) -> np.ndarray:
    """(n, 4) rotations as unit quaternions whose sign never flips, beginning nearest to `first`."""
    norms = np.linalg.norm(quaternions, axis=1, keepdims=True)
    result = np.where(norms > 0, quaternions / np.where(norms > 0, norms, 1), rotations.IDENTITY)
    if len(result):
        rotations.align(result[0], first)
    result[1:] *= np.where((result[1:] * result[:-1]).sum(axis=1) < 0, -1, 1).cumprod()[:, None]
    return result
