"""`geometry`'s operations on whole arrays of poses (..., 3). Angles are left unwrapped."""

import numpy as np
from numpy.typing import ArrayLike


def compose_all(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    a, b = np.asarray(first), np.asarray(second)
    offset = np.exp(1j * a[..., 2]) * (b[..., 0] + 1j * b[..., 1])
    return np.stack([a[..., 0] + offset.real, a[..., 1] + offset.imag, a[..., 2] + b[..., 2]], -1)


def between_all(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    change = np.subtract(second, first)
    offset = np.exp(-1j * np.asarray(first)[..., 2]) * (change[..., 0] + 1j * change[..., 1])
    return np.stack([offset.real, offset.imag, change[..., 2]], -1)


def rotations(angles: ArrayLike) -> np.ndarray:
    """Matrices (..., 3, 3) that turn the x and y of a change of pose."""
    matrices = np.zeros((*np.shape(angles), 3, 3))
    matrices[..., 0, 0] = matrices[..., 1, 1] = np.cos(angles)
    matrices[..., 1, 0] = np.sin(angles)
    matrices[..., 0, 1], matrices[..., 2, 2] = -matrices[..., 1, 0], 1
    return matrices
