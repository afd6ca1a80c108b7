"""How far apart two paths are, whatever their pace."""

import math

import numpy as np

from ..compiling import compiled

POINTS = 512


def evenly(path: np.ndarray) -> np.ndarray:
    """`POINTS` points at equal distances along a path of shape (steps, size)."""
    travelled = np.append(0, np.cumsum(np.linalg.norm(np.diff(path, axis=0), axis=1)))
    at = np.linspace(0, travelled[-1], POINTS)
    return np.column_stack([np.interp(at, travelled, column) for column in path.T])


def gap(a: np.ndarray, b: np.ndarray) -> float:
    """The Fréchet distance: the shortest leash between two walkers who never turn back.

    So a path that stops short, skips a loop or runs backwards is far, though it lies on the other.
    Sampling can add half the distance between two of the `POINTS`.
    """
    return _leash(evenly(a), evenly(b))


@compiled
def _leash(a: np.ndarray, b: np.ndarray) -> float:
    row = np.full(len(b), np.inf)
    for i in range(len(a)):
        diagonal, left = np.inf if i else 0.0, np.inf
        for j in range(len(b)):
            square = 0.0
            for axis in range(a.shape[1]):
                square += (a[i, axis] - b[j, axis]) ** 2
            left = max(square, min(diagonal, left, row[j]))
            diagonal, row[j] = row[j], left
    return math.sqrt(row[-1])
