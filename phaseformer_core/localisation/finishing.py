"""Makes the map that a policy keeps from one that has been taught."""

import numpy as np

from .growing_map import GrowingMap
from .mapping import Drive
from .poses import between_poses
from .scan_map import ScanMap
from .surfels import fuse

FUSED = 32  # scans, at most, in a place's map


def finish(
    growing: GrowingMap, drives: list[Drive], paths: list[np.ndarray], starts: int
) -> ScanMap:
    """`paths` has each drive's pose at every step. Runs may begin where the first `starts` do."""
    places = np.array(growing.poses)
    surfels = _fuse_all(growing, places, drives, paths)
    parts = (
        places,
        np.reshape(list(growing.links), (-1, 2)),
        [len(each) for each in surfels],
        np.concatenate(surfels),
        [path[0] for path in paths[:starts]],
        [drive.sightings[0].place for drive in drives[:starts]],
    )
    return ScanMap(*(np.array(part, np.float32) for part in parts))


def _fuse_all(
    growing: GrowingMap, places: np.ndarray, drives: list[Drive], paths: list[np.ndarray]
) -> list[np.ndarray]:
    """Each place's surfels anew, from the scans of all drives."""
    taken: list[list[tuple[np.ndarray, np.ndarray]]] = [[] for _ in places]
    for drive, path in zip(drives, paths, strict=True):
        for scan, pose in enumerate(path[drive.steps]):
            place = drive.founded.get(scan, drive.sightings[scan].place)
            taken[place].append((drive.points[scan], pose))
    surfels = []
    for place, neighbours in enumerate(growing.neighbours):
        near = [scan for other in (place, *neighbours) for scan in taken[other]]
        chosen = _spread_over_headings(np.array([pose[2] for _, pose in near]))
        points, poses = zip(*(near[index] for index in chosen), strict=True)
        surfels.append(fuse(points, between_poses(places[place], np.array(poses)), growing.reach))
    return surfels


def _spread_over_headings(headings: np.ndarray) -> np.ndarray:
    """Up to FUSED indices. A laser may see only ahead, so a rare heading must not be outvoted."""
    _, group, sizes = np.unique(headings // 0.5, return_inverse=True, return_counts=True)
    weights = np.cumsum(sizes[group] ** -0.5)
    return np.unique(np.searchsorted(weights, np.linspace(0, weights[-1], FUSED)))
