"""Finds where a base timed out on a velocity command, and ends the command there."""

import numpy as np

from ..notes import Notes
from .track import Track

SILENCE = 0.25  # s without a command, after which a base may have timed out
RESPONSE = 0.6  # s within which a base that heeds a command has begun to follow it


def apply_timeouts(commands: Track, travelled: Track, notes: Notes) -> Track:
    """The commands over the span of `travelled`, with a zero wherever the base gave one up.

    Bases time out after 0.5 s, 1 s or never, and a bag does not say which. Its poses do.
    """
    start, end = travelled.times[[0, -1]]
    first = commands.times.searchsorted(start)
    times, values = commands.between(start, end)
    # What was sent earlier may still be in force, but only if the robot shows that it is.
    earlier = commands.values[first - 1] if first else np.zeros(commands.values.shape[1])
    times, values = np.append(start, times), np.vstack([earlier, values])
    until = np.append(times[1:], end)
    scale = np.maximum(np.abs(values).max(axis=0), 1e-9)
    doubtful = until - times > SILENCE
    values[0] *= doubtful[0]
    places, stops = [], []
    for i in np.flatnonzero(doubtful & values.any(axis=1)):
        at = np.concatenate([[times[i]], travelled.between(times[i], until[i]).times, [until[i]]])
        moves = travelled.at(at)
        weights = values[i] / scale**2
        progress = (moves - moves[0]) @ weights / max(values[i] @ weights, 1e-12)
        held = _held(at - times[i], progress, patience=RESPONSE if i else 0)
        if held is not None:
            places.append(i + 1)
            stops.append(times[i] + held)
    notes.add("commands ended where the base stopped following them: #", len(stops))
    index = np.array(places, int)
    return Track(np.insert(times, index, stops), np.insert(values, index, 0, axis=0))


def _held(elapsed: np.ndarray, progress: np.ndarray, patience: float) -> float | None:
    """For how long a command was followed, or None if to the end.

    `progress` is in seconds' worth of the command. Less half the robot's pace, it rises while the
    robot follows and falls while it stands, so its extremes are the start and the stop.
    """
    late = elapsed >= min(SILENCE, elapsed[-1])
    pace = min((progress[late] / elapsed[late]).max(), 1)
    if pace < 0.02:
        return 0.0 if elapsed[-1] > patience else None
    lead = progress - pace / 2 * elapsed
    stop = int(lead.argmax())
    rest = elapsed[-1] - elapsed[stop]
    if not stop or rest < 0.05 or abs(progress[-1] - progress[stop]) > 0.3 * pace * rest:
        return None
    return float(elapsed[stop] - elapsed[lead[:stop].argmin()])
