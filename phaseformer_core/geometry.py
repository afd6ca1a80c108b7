"""Planar rigid motion. A pose is (x, y, yaw), as a tuple or an array; results are tuples."""

import math
from typing import Any

from .compiling import kernel

Pose = tuple[float, float, float]


@kernel
def wrap(angle: float) -> float:
    """The same angle in [-π, π)."""
    return angle - math.tau * ((angle + math.pi) // math.tau)


@kernel
def rotate(x: float, y: float, angle: float) -> tuple[float, float]:
    cos, sin = math.cos(angle), math.sin(angle)
    return cos * x - sin * y, sin * x + cos * y


@kernel
def compose(a: Any, b: Any) -> Pose:
    """a · b: the pose that is `b` when seen from `a`."""
    x, y = rotate(b[0], b[1], a[2])
    return a[0] + x, a[1] + y, wrap(a[2] + b[2])


@kernel
def between(a: Any, b: Any) -> Pose:
    """a⁻¹ · b: `b` as seen from `a`."""
    x, y = rotate(b[0] - a[0], b[1] - a[1], -a[2])
    return x, y, wrap(b[2] - a[2])


@kernel
def _chord(turn: float) -> float:
    """The length of an arc's chord over that of the arc."""
    return math.sin(turn / 2) / (turn / 2) if abs(turn) > 1e-9 else 1.0


@kernel
def exp(forward: float, side: float, turn: float) -> Pose:
    """The pose reached by following a constant body-frame twist for unit time."""
    x, y = rotate(forward, side, turn / 2)
    chord = _chord(turn)
    return chord * x, chord * y, wrap(turn)


@kernel
def log(pose: Any) -> Pose:
    """The twist (forward, side, turn) whose `exp` is `pose`."""
    turn = wrap(pose[2])
    x, y = rotate(pose[0], pose[1], -turn / 2)
    chord = _chord(turn)
    return x / chord, y / chord, turn


@kernel
def drive(pose: Any, speed: float, turn_rate: float, seconds: float) -> Pose:
    """Where a unicycle ends up, along the exact arc."""
    return compose(pose, exp(speed * seconds, 0.0, turn_rate * seconds))
