"""A time series of one topic's values."""

from typing import NamedTuple

import numpy as np

from ...task import Part
from ..derived_actions import travel_of


class Track(NamedTuple):
    """One topic's values in task units, by rising time in seconds."""

    times: np.ndarray  # (messages,)
    values: np.ndarray  # (messages, size)

    def between(self, start: float, end: float) -> "Track":
        """The messages from `start` to `end`, both included."""
        part = slice(self.times.searchsorted(start), self.times.searchsorted(end, "right"))
        return Track(self.times[part], self.values[part])

    def at(self, times: np.ndarray) -> np.ndarray:
        """The values interpolated at `times`, (len(times), size)."""
        # np.interp copies its arguments, which must not cost a whole track for a few times.
        first, last = self.times.searchsorted([times.min(), times.max()]) if len(times) else (0, 0)
        near = slice(max(first - 1, 0), last + 2)
        return np.stack([np.interp(times, self.times[near], c) for c in self.values[near].T], -1)

    def means(self, edges: np.ndarray) -> np.ndarray:
        """The mean between each pair of `edges`, with each value held until the next."""
        times = np.append(self.times, max(edges[-1], self.times[-1]))
        sums = np.cumsum(self.values * np.diff(times)[:, None], axis=0)
        integral = Track(times, np.vstack([np.zeros(sums.shape[1]), sums])).at(edges)
        return (np.diff(integral, axis=0) / np.diff(edges)[:, None]).round(6)


Tracks = dict[str, Track]  # by role: an entity's name, or a part's `role`


def travel(states: Track, part: Part) -> Track:
    """`travel_of` the states, at their times."""
    return Track(states.times, travel_of(states.values, part))
