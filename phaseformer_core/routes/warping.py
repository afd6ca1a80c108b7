"""Aligns two paths by dynamic time warping, at a cost linear in their length.

The alignment is found on halved copies, and refined in a band around it (Salvador and Chan 2007).
"""

import numpy as np

from ..compiling import compiled
from .trajectory import KNOTS

BAND = 12  # knots on either side of the coarser alignment
FEW, MANY = 48, 2048  # knots; see `align`
DIAGONAL, DOWN, ACROSS = range(3)


def align(a: np.ndarray, b: np.ndarray, coarseness: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """For each point of `a`, the first and the last point of `b` that it is matched with.

    Halving stops at a knot a length if that is affordable, since laps would blur into a point.
    """
    longer = max(len(a), len(b))
    # Between coarse knots, a distance below their spacing is chance. Were it counted, slipping a
    # whole lap might pay for itself.
    blur = float(np.linalg.norm(np.diff(a, axis=0), axis=1).mean()) * 0.7 if coarseness > 8 else 0.0
    if longer <= FEW or (coarseness >= KNOTS and longer <= MANY) or min(len(a), len(b)) < 4:
        return _warp(a, b, np.zeros(len(a), np.int64), np.full(len(a), len(b)), blur)
    first, last = align(a[::2].copy(), b[::2].copy(), 2 * coarseness)
    rows = np.arange(len(a))
    low = 2 * first[np.maximum(rows - BAND, 0) // 2] - 2
    high = 2 * last[np.minimum(rows + BAND, len(a) - 1) // 2] + 3
    return _warp(a, b, np.maximum(low, 0), np.minimum(high, len(b)), blur)


@compiled
def _warp(
    a: np.ndarray, b: np.ndarray, low: np.ndarray, high: np.ndarray, blur: float
) -> tuple[np.ndarray, np.ndarray]:
    """The alignment with the least sum of distances, in which `a[i]` meets `b[low[i]:high[i]]`."""
    offsets, size = np.empty(len(a), np.int64), 0
    for i in range(len(a)):
        offsets[i], size = size - low[i], size + high[i] - low[i]
    moves, costs = np.empty(size, np.int8), np.full(len(b), np.inf)
    for i in range(len(a)):
        diagonal = left = np.inf
        if i == 0:
            diagonal = 0.0
        elif low[i] > low[i - 1]:
            diagonal = costs[low[i] - 1]
        for j in range(low[i], high[i]):
            square = 0.0
            for axis in range(a.shape[1]):
                square += (a[i, axis] - b[j, axis]) ** 2
            least = min(diagonal, costs[j], left)
            move = DIAGONAL if least == diagonal else DOWN if least == costs[j] else ACROSS
            moves[offsets[i] + j], diagonal = move, costs[j]
            left = costs[j] = least + max(np.sqrt(square) - blur, 0.01 * np.sqrt(square))
    first, last = np.empty(len(a), np.int64), np.empty(len(a), np.int64)
    j = len(b) - 1
    for i in range(len(a) - 1, -1, -1):
        last[i] = j
        while moves[offsets[i] + j] == ACROSS:
            j -= 1
        first[i] = j
        j -= moves[offsets[i] + j] == DIAGONAL
    return first, last


def beside(reference: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each knot of `reference`: its fractional knot in `other`, and a point of `other`.

    The point is the farthest of those that it is matched with, so that no excursion goes unseen.
    """
    first, last = align(reference, other)
    farthest = other[first]
    _take_farthest(reference, other, first, last, farthest)
    return (first + last) / 2, farthest


@compiled
def _take_farthest(
    a: np.ndarray, b: np.ndarray, first: np.ndarray, last: np.ndarray, out: np.ndarray
) -> None:
    for i in range(len(a)):
        for j in range(first[i] + 1, last[i] + 1):
            more = 0.0
            for axis in range(a.shape[1]):
                more += (b[j, axis] - a[i, axis]) ** 2 - (out[i, axis] - a[i, axis]) ** 2
            for axis in range(a.shape[1] if more > 0 else 0):
                out[i, axis] = b[j, axis]
