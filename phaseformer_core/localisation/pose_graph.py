"""Least squares over planar poses that are tied by measurements of one from another."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from .poses import between_poses, rotations

ROBUST = 30.0  # the χ² at which a measurement counts half


class Edges(NamedTuple):
    pairs: np.ndarray  # (n, 2) indices: from which pose which other was measured
    poses: np.ndarray  # (n, 3), the second as seen from the first
    information: np.ndarray  # (n, 3, 3), along the first's axes


def optimise(
    poses: np.ndarray, edges: Edges, fixed: list[int], iterations: int, robust: bool = False
) -> np.ndarray:
    """The poses (n, 3) that fit best, by Gauss-Newton. Those of `fixed` stay as they are."""
    damping = np.full(poses.shape, 1e-6)
    damping[fixed] = 1e12
    for iteration in range(iterations):
        seen = between_poses(poses[edges.pairs[:, 0]], poses[edges.pairs[:, 1]])
        errors = seen - edges.poses
        errors[:, 2] = np.angle(np.exp(1j * errors[:, 2]))
        weights = edges.information
        if robust and iteration:
            squares = np.einsum("ni,nij,nj->n", errors, weights, errors)
            weights = weights / (1 + squares / ROBUST)[:, None, None]
        jacobian = _jacobian(poses, edges.pairs, seen)
        rows = np.arange(len(errors) + 1)
        weighted = (sparse.bsr_matrix((weights, rows[:-1], rows)) @ jacobian).T
        normal = (weighted @ jacobian).tocsc() + sparse.diags(damping.ravel(), format="csc")
        factors = splu(normal, "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})
        poses = poses - factors.solve(weighted @ errors.ravel()).reshape(-1, 3)
    return poses


def _jacobian(poses: np.ndarray, pairs: np.ndarray, seen: np.ndarray) -> sparse.bsr_matrix:
    second = rotations(-poses[pairs[:, 0], 2])
    first = -second
    first[:, 0, 2], first[:, 1, 2] = seen[:, 1], -seen[:, 0]
    blocks = np.stack([first, second], axis=1).reshape(-1, 3, 3)
    starts = 2 * np.arange(len(pairs) + 1)
    return sparse.bsr_matrix((blocks, pairs.ravel(), starts), (3 * len(pairs), poses.size))
