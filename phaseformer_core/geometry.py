"""Planar rigid motion. A pose is (x, y, yaw), as a tuple or an array; results are tuples."""

import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from .compiling import inline

Pose = tuple[float, float, float]
PoseLike = Sequence[float] | np.ndarray
Angle = TypeVar("Angle", float, np.ndarray)


@inline
def wrap(angle: Angle) -> Angle:
    """The same angle in [-π, π)."""
    return angle - math.tau * ((angle + math.pi) // math.tau)


@inline
def rotate(x: float, y: float, angle: float) -> tuple[float, float]:
    cos, sin = math.cos(angle), math.sin(angle)
    return cos * x - sin * y, sin * x + cos * y


@inline
def compose(a: PoseLike, b: PoseLike) -> Pose:
    """a · b: the pose that is `b` when seen from `a`."""
    x, y = rotate(b[0], b[1], a[2])
    return a[0] + x, a[1] + y, wrap(a[2] + b[2])


@inline
def between(a: PoseLike, b: PoseLike) -> Pose:
    """a⁻¹ · b: `b` as seen from `a`."""
    x, y = rotate(b[0] - a[0], b[1] - a[1], -a[2])
    return x, y, wrap(b[2] - a[2])


@inline
def _chord(turn: float) -> float:
    """The length of an arc's chord over that of the arc."""
    return math.sin(turn / 2) / (turn / 2) if abs(turn) > 1e-9 else 1.0


@inline
def exp(forward: float, side: float, turn: float) -> Pose:
    """The pose reached by following a constant body-frame twist for unit time."""
    x, y = rotate(forward, side, turn / 2)
    chord = _chord(turn)
    return chord * x, chord * y, wrap(turn)


@inline
def log(pose: PoseLike) -> Pose:
    """The twist (forward, side, turn) whose `exp` is `pose`."""
    turn = wrap(pose[2])
    x, y = rotate(pose[0], pose[1], -turn / 2)
    chord = _chord(turn)
    return x / chord, y / chord, turn


@inline
def drive(pose: PoseLike, speed: float, turn_rate: float, seconds: float) -> Pose:
    """Where a unicycle ends up, along the exact arc."""
    return compose(pose, exp(speed * seconds, 0.0, turn_rate * seconds))
