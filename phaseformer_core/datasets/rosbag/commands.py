"""From the velocities that were sent to the ones that the robot followed."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...task import Task
from ..notes import Notes
from .tracks import Track

SILENCE = 0.25  # s without a command, after which a base may have timed out
RESPONSE = 0.6  # s within which a base that heeds a command has begun to follow it
_THIRD = 6  # ticks in a third of a second
_TICK = 1 / 3 / _THIRD  # s, of the grid on which saturation is judged


def travel(robot: Track, task: Task) -> Track:
    """The integral of the velocity that the robot achieved, in the action's terms."""
    if task.action.kind != "twist":
        return robot
    steps = np.diff(robot.values, axis=0)
    heading = robot.values[:-1, 2] + steps[:, 2] / 2
    chords = steps[:, 0] * np.cos(heading) + steps[:, 1] * np.sin(heading)
    forward = np.append(0, np.cumsum(chords / np.sinc(steps[:, 2] / (2 * np.pi))))
    return Track(robot.times, np.column_stack([forward, robot.values[:, 2]]))


def followed(commands: Track, travelled: Track, notes: Notes) -> Track:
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


def shortfall(pieces: list[tuple[Track, Track]], column: int, sign: int) -> tuple[float, float]:
    """(gain, level) such that the robot did min(gain × command, level) in one direction.

    `pieces` are pairs of followed commands and travel. The result is (1, ∞) unless the robot
    evidently levelled off below its largest commands, and was not just slow to speed up.
    """
    least, most, early, late = np.concatenate([_seconds(*p, column, sign) for p in pieces]).T
    top = least > max(0.95 * least.max(initial=0), 0)
    if top.sum() < _THIRD:
        return 1.0, np.inf
    speeds = (early + late) / 2
    level, asked = np.median(speeds[top]), np.median(least[top])
    doubt = 3 * speeds[top].std() / np.sqrt(top.sum() / _THIRD)
    is_level = np.median(late[top] - early[top]) < 0.05 * level + doubt / 3
    lesser = ~top & (least > level)  # If it went faster on these, it was blocked, not saturated.
    is_most = not lesser.any() or np.median(speeds[lesser]) < 1.1 * level + doubt
    if not (is_level and is_most and 0.02 * asked < level < 0.97 * asked - doubt):
        return 1.0, np.inf
    within = (least > 0.3 * level) & (most < level) & (most < 1.05 * least)
    gain = np.median(speeds[within] / least[within]) if within.sum() >= _THIRD else 1.0
    return float(gain if level / asked - 0.05 < gain < 0.97 else 1), float(level)


def _seconds(commands: Track, travelled: Track, column: int, sign: int) -> np.ndarray:
    """For each sliding second: its least and most command, and the speed in its last two thirds."""
    at, second = np.arange(travelled.times[0], travelled.times[-1], _TICK), 3 * _THIRD
    if len(at) <= second:
        return np.empty((0, 4))
    sent = sign * commands.values[commands.times.searchsorted(at, "right") - 1, column]
    windows = sliding_window_view(sent[:-1], second)
    moved = sign * np.interp(at, travelled.times, travelled.values[:, column])
    speed = (moved[_THIRD:] - moved[:-_THIRD]) / (_THIRD * _TICK)
    early, late = speed[_THIRD:-_THIRD], speed[2 * _THIRD :]
    return np.column_stack([windows.min(axis=1), windows.max(axis=1), early, late])


def averaged(commands: Track, edges: np.ndarray) -> np.ndarray:
    """The mean command between each pair of `edges`, so that a step covers the same distance."""
    times = np.append(commands.times, max(edges[-1], commands.times[-1]))
    sums = np.cumsum(commands.values * np.diff(times)[:, None], axis=0)
    integral = Track(times, np.vstack([np.zeros(sums.shape[1]), sums])).at(edges)
    return (np.diff(integral, axis=0) / np.diff(edges)[:, None]).round(6)
