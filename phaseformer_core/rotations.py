"""Rotations in 3-D. A quaternion is (x, y, z, w), as a tuple or an array; results are tuples."""

import math

import numpy as np

from .compiling import inline
from .geometry import PoseLike

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]
IDENTITY = (0.0, 0.0, 0.0, 1.0)


@inline
def unit(q: PoseLike) -> Quaternion:
    """`q` at length 1. All zeros, which a message holds by default, is no rotation."""
    norm = math.sqrt(q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3])
    if not 0 < norm < math.inf:
        return 0.0, 0.0, 0.0, 1.0
    return q[0] / norm, q[1] / norm, q[2] / norm, q[3] / norm


@inline
def multiply(a: PoseLike, b: PoseLike) -> Quaternion:
    """a · b: the rotation `b`, and then `a`."""
    return (
        a[3] * b[0] + a[0] * b[3] + a[1] * b[2] - a[2] * b[1],
        a[3] * b[1] + a[1] * b[3] + a[2] * b[0] - a[0] * b[2],
        a[3] * b[2] + a[2] * b[3] + a[0] * b[1] - a[1] * b[0],
        a[3] * b[3] - a[0] * b[0] - a[1] * b[1] - a[2] * b[2],
    )


@inline
def inverse(q: PoseLike) -> Quaternion:
    """Of a unit quaternion."""
    return -q[0], -q[1], -q[2], q[3]


@inline
def rotate(q: PoseLike, v: PoseLike) -> Vector:
    """The vector `v`, turned by a unit quaternion."""
    x, y, z, _ = multiply(multiply(q, (v[0], v[1], v[2], 0.0)), inverse(q))
    return x, y, z


@inline
def exp(v: PoseLike) -> Quaternion:
    """The rotation about `v`, by its length in radians."""
    angle = math.sqrt(v[0] * v[0] + v[1] * v[1] + v[2] * v[2])
    scale = math.sin(angle / 2) / angle if angle > 1e-9 else 0.5
    return scale * v[0], scale * v[1], scale * v[2], math.cos(angle / 2)


@inline
def log(q: PoseLike) -> Vector:
    """The shortest vector whose `exp` is the rotation `q`, which may have any sign and length."""
    sine = math.sqrt(q[0] * q[0] + q[1] * q[1] + q[2] * q[2])
    scale = math.copysign(2 * math.atan2(sine, abs(q[3])) / sine, q[3]) if sine else 0.0
    return scale * q[0], scale * q[1], scale * q[2]


@inline
def turn_between(start: PoseLike, end: PoseLike) -> Vector:
    """Log(end · start⁻¹): the turn about the fixed axes that leads from one to the other."""
    return log(multiply(unit(end), inverse(unit(start))))


@inline
def turn(q: np.ndarray, by: PoseLike) -> None:
    """Turn `q` in place about the fixed axes: Exp(by) · q."""
    q[0], q[1], q[2], q[3] = multiply(exp(by), unit(q))


@inline
def align(q: np.ndarray, previous: PoseLike) -> None:
    """Make `q` the unit quaternion of the same rotation that is nearer to `previous`.

    If neither is nearer, as when `previous` is zero, it is the one whose largest value is positive.
    """
    x, y, z, w = unit(q)
    side = x * previous[0] + y * previous[1] + z * previous[2] + w * previous[3]
    if not side:
        for value in (x, y, z, w):
            side = value if abs(value) > abs(side) else side
    sign = math.copysign(1.0, side)
    q[0], q[1], q[2], q[3] = sign * x, sign * y, sign * z, sign * w
