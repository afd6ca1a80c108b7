"""Planar rigid motion for whole arrays of poses, (..., 3). `geometry` does it for one pose."""

import numpy as np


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
