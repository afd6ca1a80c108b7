"""Cuts a table's rows into episodes, and resamples each to the task's rate."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...spaces import Space
from ...spaces.se3 import continuous
from ..notes import Notes
from ..rosbag.track import Track

GAP, WAITS = 1.0, 5  # s, and usual waits; a longer silence than both splits an episode
DISORDER = 0.25  # s; rows that are further out of order begin another episode
ON_TIME = 0.02  # of a step; a stamp that is off by less was only rounded


def split_rows(episodes: np.ndarray, times: np.ndarray, notes: Notes) -> Iterator[np.ndarray]:
    """The rows of each episode in the order of time. A clock that starts again begins another."""
    timed = np.flatnonzero(np.isfinite(times))
    notes.add("rows left out since they have no time: #", len(times) - len(timed))
    order = timed[np.argsort(episodes[timed], kind="stable")]
    groups = np.split(order, np.flatnonzero(np.diff(episodes[order])) + 1)
    for rows in sorted(filter(len, groups), key=lambda rows: rows[0]):
        steps = np.diff(times[rows])
        if (steps < 0).sum() > (steps > 0).sum():  # newest first
            rows, steps = rows[::-1], -steps[::-1]
        resets = np.flatnonzero(steps < -max(DISORDER, WAITS * _usual(steps))) + 1
        notes.add("splits where a table's clock jumped back: #", len(resets))
        for run in np.split(rows, resets):
            yield run[np.argsort(times[run], kind="stable")]


def without_copies(rows: np.ndarray, columns: Sequence[np.ndarray]) -> np.ndarray:
    """Those of `rows` that differ from the one before in any of the (all rows, n) `columns`."""
    values = np.nan_to_num(np.hstack([column[rows] for column in columns]), nan=np.pi)
    return rows[np.append(True, (values[1:] != values[:-1]).any(axis=1))]


def track_of(times: np.ndarray, values: np.ndarray) -> Track:
    """The rows that have every value. Those that share a stamp are spread up to the next."""
    is_whole = np.isfinite(values).all(axis=1)
    return Track(_spread(times[is_whole]), values[is_whole])


def _spread(times: np.ndarray) -> np.ndarray:
    stamps, firsts, counts = np.unique(times, return_index=True, return_counts=True)
    if len(stamps) in (1, len(times)):
        return times
    periods = np.diff(stamps) / counts[:-1]
    usual = np.median(periods)
    periods = np.append(
        np.where(np.diff(stamps) > WAITS * _usual(np.diff(stamps)), usual, periods), usual
    )
    if counts[0] < np.median(counts):  # The log began in the middle of a coarse clock's tick.
        periods[0] = min(periods[0], usual)
        stamps[0] = stamps[1] - counts[0] * periods[0]
    within = np.arange(len(times)) - np.repeat(firsts, counts)
    return np.repeat(stamps, counts) + within * np.repeat(periods, counts)


def spans(states: Sequence[Track]) -> list[tuple[float, float]]:
    """From when to when every state is known. One that was given only once holds throughout."""
    if not all(len(track.times) for track in states):
        return []
    clocks = [track.times for track in states if len(track.times) > 1]
    start = max((times[0] for times in clocks), default=0.0)
    end = min((times[-1] for times in clocks), default=0.0)
    found = []
    for before, after in [*sorted(gap for times in clocks for gap in _gaps(times)), (end, end)]:
        if min(before, end) > start:
            found.append((start, min(before, end)))
        start = max(start, after)
    return found


def _gaps(times: np.ndarray) -> list[tuple[float, float]]:
    steps = np.diff(times)
    at = np.flatnonzero(steps > max(GAP, WAITS * _usual(steps)))
    return list(zip(times[at], times[at + 1], strict=True))


def _usual(steps: np.ndarray) -> float:
    return float(np.median(steps[steps > 0])) if (steps > 0).any() else 0.0


def sample_states(track: Track, space: Space, times: np.ndarray, rate: float) -> np.ndarray:
    """Interpolated, the short way round for angles and quaternions."""
    if (rows := _on_time(track, times, rate)) is not None:
        return rows
    near = _around(track, times)
    values, angles = near.values.copy(), list(space.angles)
    values[:, angles] = np.unwrap(values[:, angles], axis=0)
    if (first := space.quaternion) is not None:
        values[:, first:] = continuous(values[:, first:])
    states = Track(near.times, values).at(times)
    states[:, angles] = (states[:, angles] + np.pi) % (2 * np.pi) - np.pi
    if first is not None:
        states[:, first:] = continuous(states[:, first:])
    return states


def sample_actions(track: Track, is_target: bool, times: np.ndarray, rate: float) -> np.ndarray:
    """The target in force in the middle of each step, or the mean velocity over it."""
    if (rows := _on_time(track, times, rate)) is not None:
        return rows
    if is_target:
        middles = times + (0.5 - ON_TIME) / rate
        return track.values[np.maximum(track.times.searchsorted(middles) - 1, 0)]
    edges = np.append(times, times[-1] + 1 / rate)
    return _around(track, edges).means(edges)


def _on_time(track: Track, times: np.ndarray, rate: float) -> np.ndarray | None:
    """The values as they are, if there is just one for each of `times`."""
    rows = track.between(times[0] - ON_TIME / rate, times[-1] + (1 - ON_TIME) / rate)
    is_even = len(rows.times) == len(times) and np.abs(rows.times - times).max() < ON_TIME / rate
    return rows.values if is_even else None


def _around(track: Track, times: np.ndarray) -> Track:
    first, last = track.times.searchsorted([times[0], times[-1]])
    near = slice(max(first - 1, 0), last + 1)
    return Track(track.times[near], track.values[near])
