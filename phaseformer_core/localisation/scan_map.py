"""What a policy keeps of its demonstrations' scans: a chain of places, each with a local map."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Protocol

import numpy as np

from ..geometry import Pose

MAX_SURFELS = 1024  # of one place; a power of two
SPACING = 0.9  # m; a place is added where the robot is farther than this from the others
PREFIX = "scan_map."


class Places(Protocol):
    """What is needed of a map to match scans to it, whether it is finished or still growing."""

    @property
    def poses(self) -> list[Pose]: ...

    @property
    def neighbours(self) -> list[list[int]]: ...

    def surfels_of(self, place: int) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class ScanMap:
    """A surfel is a patch of wall: x and y in m, and its unit normal, or zeros if it has none.

    Each place has surfels of its own, so the taught frame need only be right from one to the next.
    All arrays are float32, as a policy file stores them.
    """

    places: np.ndarray  # (places, 3), poses in the taught frame
    links: np.ndarray  # (links, 2), pairs of places between which the robot was driven
    counts: np.ndarray  # (places,), of surfels
    surfels: np.ndarray  # (surfels, 4), place by place, each in its place's frame
    starts: np.ndarray  # (episodes, 3), where the demonstrations began
    start_places: np.ndarray  # (episodes,), the place of each

    def tensors(self) -> dict[str, np.ndarray]:
        return {PREFIX + field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, np.ndarray]) -> "ScanMap | None":
        """None if there is no map. ValueError if its parts do not fit each other."""
        if not any(name.startswith(PREFIX) for name in tensors):
            return None
        parts = (tensors.get(PREFIX + field.name, np.nan) for field in fields(cls))
        scan_map = cls(*(np.require(part, np.float32, ("C", "W")) for part in parts))
        if not scan_map._is_whole():
            raise ValueError("the parts of its scan map do not fit each other")
        return scan_map

    def surfels_of(self, place: int) -> np.ndarray:
        return self.surfels[self._bounds[place] : self._bounds[place + 1]]

    def points(self, spacing: float = 0.05) -> np.ndarray:
        """The walls to draw: (n, 2) m in the taught frame, one in each square of `spacing`."""
        x, y, yaw = np.repeat(self.places, self.counts.astype(int), axis=0).T
        points = x + 1j * y + np.exp(1j * yaw) * (self.surfels[:, 0] + 1j * self.surfels[:, 1])
        points = points[np.unique(np.round(points / spacing), return_index=True)[1]]
        return np.column_stack([points.real, points.imag]).astype(float)

    @cached_property
    def poses(self) -> list[Pose]:
        """`places` as tuples, which are quicker to read one at a time."""
        return [(x, y, yaw) for x, y, yaw in self.places.tolist()]

    @cached_property
    def neighbours(self) -> list[list[int]]:
        """For each place, those that it is linked to."""
        linked: list[list[int]] = [[] for _ in self.places]
        for a, b in self.links.astype(int).tolist():
            linked[a].append(b)
            linked[b].append(a)
        return linked

    @cached_property
    def _bounds(self) -> list[int]:
        return [0, *np.cumsum(self.counts, dtype=int).tolist()]

    def _is_whole(self) -> bool:
        widths = (self.places, 3), (self.links, 2), (self.surfels, 4), (self.starts, 3)
        return (
            all(part.shape[1:] == (width,) and np.all(abs(part) < 1e9) for part, width in widths)
            and self.counts.shape == (len(self.places),)
            and min(len(self.places), len(self.starts)) > 0
            and bool(np.isin(self.counts, range(MAX_SURFELS + 1)).all())
            and self.start_places.shape == (len(self.starts),)
            and bool(
                np.isin(np.append(self.links, self.start_places), range(len(self.places))).all()
            )
            and self._bounds[-1] == len(self.surfels)
        )
