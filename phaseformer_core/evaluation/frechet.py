"""How far apart two paths are, whatever their pace."""

import math

import numpy as np

from ..compiling import compiled

BAND = 16  # points to the longest leash that is tried, which keeps the cost linear in the length


def path_length(path: np.ndarray) -> float:
    return float(np.linalg.norm(np.diff(path, axis=0), axis=1).sum())


def evenly(path: np.ndarray, points: int = 512) -> np.ndarray:
    """Points at equal distances along a path of shape (steps, size)."""
    travelled = np.append(0, np.cumsum(np.linalg.norm(np.diff(path, axis=0), axis=1)))
    at = np.linspace(0, travelled[-1], points)
    return np.column_stack([np.interp(at, travelled, column) for column in path.T])


def gap(a: np.ndarray, b: np.ndarray, spacing: float = 0.01) -> float:
    """The Fréchet distance: the shortest leash between two walkers who never turn back.

    So a path that stops short, skips a loop or runs backwards is far, though it lies on the other.
    Sampling can add half of `spacing`, or an eighth of the result if that is more.
    """
    lengths, leash = (path_length(a), path_length(b)), math.inf
    while leash == math.inf:
        first, second = (2 + int(length / spacing) for length in lengths)
        leash = _leash(evenly(a, first), evenly(b, second), BAND * spacing)
        spacing *= 4
    return leash


@compiled
def _leash(a: np.ndarray, b: np.ndarray, longest: float) -> float:
    """The discrete Fréchet distance, or infinity if that is above `longest`."""
    row, low, high = np.full(len(b), np.inf), 0, 0  # only row[low : high + 1] can be reached
    for i in range(len(a)):
        diagonal, left, first, last = np.inf if i else 0.0, np.inf, -1, -1
        for j in range(low, len(b)):
            square = 0.0
            for axis in range(a.shape[1]):
                square += (a[i, axis] - b[j, axis]) ** 2
            left = max(square, min(diagonal, left, row[j])) if square <= longest**2 else np.inf
            diagonal, row[j] = row[j], left
            if left < np.inf:
                first, last = j if first < 0 else first, j
            elif j > high:
                break
        if first < 0:
            return np.inf
        low, high = first, last
    return math.sqrt(row[-1])
