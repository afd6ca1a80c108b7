"""Symmetric 3 × 3 matrices over (x, y, yaw), as tuples, so that kernels need no memory for them."""

import math

import numpy as np

from ..compiling import inline
from ..geometry import Pose

Symmetric = tuple[float, float, float, float, float, float]  # xx, xy, xθ, yy, yθ, θθ


def as_matrix(values: np.ndarray) -> np.ndarray:
    """(..., 6) to (..., 3, 3)."""
    return values[..., [[0, 1, 2], [1, 3, 4], [2, 4, 5]]]


@inline
def diagonal(position: float, heading: float) -> Symmetric:
    return position, 0.0, 0.0, position, 0.0, heading


@inline
def corner_of(m: np.ndarray) -> Symmetric:
    """The first three rows and columns."""
    return m[0, 0], m[0, 1], m[0, 2], m[1, 1], m[1, 2], m[2, 2]


@inline
def plus(a: Symmetric, b: Symmetric, factor: float) -> Symmetric:
    """a + factor · b."""
    xx, xy, xt = a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]
    return xx, xy, xt, a[3] + factor * b[3], a[4] + factor * b[4], a[5] + factor * b[5]


@inline
def outer(x: float, y: float, t: float) -> Symmetric:
    return x * x, x * y, x * t, y * y, y * t, t * t


@inline
def times(m: Symmetric, v: Pose) -> Pose:
    x, y, t = v
    return (
        m[0] * x + m[1] * y + m[2] * t,
        m[1] * x + m[3] * y + m[4] * t,
        m[2] * x + m[4] * y + m[5] * t,
    )


@inline
def inverse(m: Symmetric) -> Symmetric:
    a, b, c, d, e, f = m
    xx, xy, xt = d * f - e * e, c * e - b * f, b * e - c * d
    k = 1 / (a * xx + b * xy + c * xt)
    return k * xx, k * xy, k * xt, k * (a * f - c * c), k * (b * c - a * e), k * (a * d - b * b)


@inline
def major_axis(xx: float, xy: float, yy: float) -> tuple[float, float, float]:
    """Of a 2 × 2 matrix: the larger eigenvalue, and its unit vector."""
    angle = 0.5 * math.atan2(2 * xy, xx - yy)
    return (xx + yy) / 2 + math.hypot((xx - yy) / 2, xy), math.cos(angle), math.sin(angle)
