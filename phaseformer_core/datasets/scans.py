"""The laser scans of one episode."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ..errors import InputError

Scan = tuple[int, np.ndarray]  # a step of the episode, and (n, 2) m in the base's frame then


@dataclass(frozen=True, eq=False)
class Scans:
    """Scans stored end to end, oldest first, each with its returns in the order of its beams.

    A scan that was taken between two steps is moved by the odometry to the base's frame at one.
    """

    points: np.ndarray  # (returns, 2) float32, m in the base's frame; finite
    ends: np.ndarray  # (scans,), one past each scan's last point
    steps: np.ndarray  # (scans,), counted from the episode's first step; never falling

    @classmethod
    def of(cls, scans: Iterable[Scan]) -> "Scans":
        """Join any number of (step, points) pairs."""
        pairs = list(scans)
        clouds = [np.empty((0, 2)), *(np.reshape(points, (-1, 2)) for _, points in pairs)]
        ends = np.cumsum([len(cloud) for cloud in clouds])[1:]
        steps = np.array([step for step, _ in pairs], np.int64)
        return cls(np.concatenate(clouds, dtype=np.float32), ends, steps)

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, index: int) -> Scan:
        index = range(len(self))[index]
        first = self.ends[index - 1] if index else 0
        return int(self.steps[index]), self.points[first : self.ends[index]]

    def __iter__(self) -> Iterator[Scan]:
        return (self[index] for index in range(len(self)))

    def at_steps(self, kept: np.ndarray) -> "Scans":
        """The scans of an episode of which only the rising steps `kept` remain."""
        places = np.searchsorted(kept, self.steps)
        stays = np.isin(self.steps, kept)
        return self.of((places[i], self[i][1]) for i in np.flatnonzero(stays).tolist())

    def check(self, length: int, source: object) -> None:
        """Refuse scans that are malformed, or lie outside an episode of `length` steps."""
        ends, steps, points = self.ends, self.steps, self.points
        if not (
            ends.shape == steps.shape == (ends.size,)
            and ends.dtype.kind == steps.dtype.kind == "i"
            and np.all(np.diff(ends, prepend=0) >= 0)
            and points.shape == (ends.max(initial=0), 2)
        ):
            raise InputError(f"{source}: scans need points (n, 2), and an end and a step for each")
        if np.any(np.diff(steps, prepend=0, append=length - 1) < 0):
            raise InputError(f"{source}: the scans' steps must rise from 0 to at most {length - 1}")
        if not np.all(np.abs(points) < 1e4):
            raise InputError(f"{source}: a scan's point is NaN, infinite or 10 km off; drop it")
