"""A time series of one topic's values."""

from typing import NamedTuple

import numpy as np

from ...task import Part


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
    """The integral of the velocity that a part's entity achieved, in the action's columns.

    In a body frame each step counts as an arc. The heading must be unwrapped.
    """
    if not part.kind.in_body_frame:
        return states
    dx, dy, turn = np.diff(states.values, axis=0).T
    heading = states.values[:-1, 2] + turn / 2
    cos, sin = np.cos(heading), np.sin(heading)
    chords = np.column_stack([dx * cos + dy * sin, dy * cos - dx * sin])
    arcs = np.cumsum(chords / np.sinc(turn / (2 * np.pi))[:, None], axis=0)
    moved = np.column_stack([np.vstack([(0, 0), arcs]), states.values[:, 2]])
    return Track(states.times, moved[:, part.kind.moves(part.entity.size)])
