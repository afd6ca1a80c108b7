"""Planar rigid motion for whole arrays of poses, (..., 3). `geometry` does it for one pose."""

import numpy as np
from numpy.typing import ArrayLike


def move_points(poses: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(..., 2) `points` that are given in the frames of `poses`, in the frame that those are in."""
    cos, sin, x, y = np.cos(poses[..., 2]), np.sin(poses[..., 2]), points[..., 0], points[..., 1]
    return poses[..., :2] + np.stack([cos * x - sin * y, sin * x + cos * y], axis=-1)


def compose_poses(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """a · b. The heading is not wrapped."""
    return np.concatenate([move_points(a, b), a[..., 2:] + b[..., 2:]], axis=-1)


def between_poses(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """a⁻¹ · b: `b` as seen from `a`. The heading is not wrapped."""
    change = b - a
    return np.concatenate([move_points(a * (0, 0, -1), change), change[..., 2:]], axis=-1)


def frame_between(pose: ArrayLike, other: ArrayLike) -> tuple[float, float, float]:
    """pose · other⁻¹: given one body's pose in two frames, where the second is in the first."""
    inverse = between_poses(np.asarray(other, float), np.zeros(3))
    x, y, yaw = compose_poses(np.asarray(pose, float), inverse).tolist()
    return x, y, yaw


def rotations(angles: ArrayLike) -> np.ndarray:
    """Matrices (..., 3, 3) that turn the x and y of a change of pose."""
    matrices = np.zeros((*np.shape(angles), 3, 3))
    matrices[..., 0, 0] = matrices[..., 1, 1] = np.cos(angles)
    matrices[..., 1, 0] = np.sin(angles)
    matrices[..., 0, 1], matrices[..., 2, 2] = -matrices[..., 1, 0], 1
    return matrices
