"""The map while it is being taught: places, their key scans, and the links between them."""

from collections import deque

import numpy as np

from ..geometry import Pose, between, compose
from .place_search import are_close
from .pose_graph import Edges, optimise
from .surfels import fuse

# A laser that sees only ahead, and comes back the other way, meets only walls seen from farther on.
LINKS = 3  # from a place to the farthest whose key scans are in its map
KEY_SPACING = 0.35, 0.4  # m and rad between the scans that a place keeps


class GrowingMap:
    """`Places` whose surfels are fused from the key scans of the places around."""

    def __init__(self, reach: np.ndarray) -> None:
        self.reach = reach  # see `laser_reach`
        self.poses: list[Pose] = []
        self.neighbours: list[list[int]] = []
        self.roots: list[int] = []  # the first place of each part that is joined to no other
        self.links: dict[tuple[int, int], tuple[Pose, np.ndarray]] = {}  # pose and covariance
        self._keys: list[
            list[tuple[np.ndarray, Pose]]
        ] = []  # points, and pose in the place's frame
        self._surfels: dict[int, np.ndarray] = {}
        self._positions = np.empty(0, complex)

    def add_place(self, pose: Pose) -> int:
        self.poses.append(pose)
        self.neighbours.append([])
        self._keys.append([])
        self._positions = np.append(self._positions, complex(*pose[:2]))
        return len(self.poses) - 1

    def link(self, first: int, second: int, seen: Pose, covariance: np.ndarray) -> None:
        """`seen` is the second place from the first, and `covariance` is along the first's axes."""
        self.links[first, second] = seen, covariance
        for place, other in (first, second), (second, first):
            self.neighbours[place].append(other)
            self._surfels.pop(place, None)

    def add_key_scan(self, place: int, points: np.ndarray, pose: Pose) -> bool:
        """Keep a scan, unless the place has one from nearly the same pose."""
        seen = between(self.poses[place], pose)
        if any(are_close(seen, other, *KEY_SPACING) for _, other in self._keys[place]):
            return False
        self._keys[place].append((points, seen))
        for near in self._within(place, LINKS):
            self._surfels.pop(near, None)
        return True

    def surfels_of(self, place: int) -> np.ndarray:
        if place not in self._surfels:
            scans, poses = [], []
            for near in self._within(place, LINKS):
                origin = between(self.poses[place], self.poses[near])
                scans += [points for points, _ in self._keys[near]]
                poses += [compose(origin, pose) for _, pose in self._keys[near]]
            self._surfels[place] = fuse(scans, np.reshape(poses, (-1, 3)), self.reach)
        return self._surfels[place]

    def _within(self, place: int, links: int) -> list[int]:
        near = {place}
        for _ in range(links):
            near = near.union(*(self.neighbours[each] for each in near))
        return sorted(near)

    def distances(self, pose: Pose) -> np.ndarray:
        return np.abs(self._positions - complex(*pose[:2]))

    def paths_from(self, place: int, to: set[int]) -> dict[int, tuple[int, float]]:
        """For those of `to` that can be reached: the fewest links, and their summed variance."""
        paths, waiting, missing = {place: (0, 0.0)}, deque([place]), to - {place}
        while waiting and missing:
            here = waiting.popleft()
            for other in self.neighbours[here]:
                if other not in paths:
                    _, covariance = self.links.get((here, other)) or self.links[other, here]
                    variance = covariance[0, 0] + covariance[1, 1]
                    paths[other] = paths[here][0] + 1, paths[here][1] + variance
                    waiting.append(other)
                    missing.discard(other)
        return {other: paths[other] for other in to if other in paths}

    def relax(self) -> None:
        """Spread the error of a loop that has just been closed over its links."""
        seen, covariances = map(np.array, zip(*self.links.values(), strict=True))
        edges = Edges(np.array(list(self.links)), seen, np.linalg.inv(covariances))
        self.move_places(optimise(np.array(self.poses), edges, self.roots, 2))

    def move_places(self, poses: np.ndarray) -> None:
        self.poses = [(x, y, yaw) for x, y, yaw in poses.tolist()]
        self._positions = poses[:, 0] + 1j * poses[:, 1]
