"""Cuts velocity commands to the speeds at which the robot levelled off."""

import itertools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...task import Part, Task
from ..notes import Notes
from .track import Track
from .wheel_limits import fit_speed_limit, unlimited

_THIRD = 6  # ticks in a third of a second
_TICK = 1 / 3 / _THIRD  # s, of the grid on which saturation is judged


def saturate(pairs: list[tuple[Track, Track]], part: Part, task: Task, notes: Notes) -> list[Track]:
    """The commands of each (commands, travel) pair of a part, cut to what the robot could do."""
    cut, cuts = _cut_each_alone(pairs, task.action_names[part.columns])
    is_differential = part.kind.in_body_frame and len(part.action.low) == 2
    if is_differential and (limit := fit_speed_limit(pairs, cut, task.unit)):
        cut = [Track(commands.times, limit(commands.values)) for commands, _ in pairs]
        cuts = [] if limit is unlimited else ["v and ω are cut to the speed limit that it showed"]
    for words in cuts:
        notes.say(f"the robot fell short of its commands: {words}")
    return cut


def _cut_each_alone(
    pairs: list[tuple[Track, Track]], names: list[str]
) -> tuple[list[Track], list[str]]:
    """The commands with each velocity cut to where it levelled off, and those cuts in words."""
    cut, cuts = [Track(commands.times, commands.values.copy()) for commands, _ in pairs], []
    for (column, name), sign in itertools.product(enumerate(names), (1, -1)):
        gain, level = _fit_saturation(pairs, column, sign)
        if level < np.inf:
            cuts.append(f"{name} is cut to {sign * level:.2g}")
            for commands in cut:
                sent = sign * commands.values[:, column]
                commands.values[sent > 0, column] = sign * np.minimum(gain * sent[sent > 0], level)
    return cut, cuts


def _fit_saturation(
    pairs: list[tuple[Track, Track]], column: int, sign: int
) -> tuple[float, float]:
    """(gain, level) such that the robot did min(gain × command, level) in one direction.

    `pairs` hold commands and the travel that they caused. The result is (1, ∞) unless the
    robot evidently levelled off below its largest commands, and was not just slow to speed up.
    """
    least, most, early, late = np.concatenate([_sliding_seconds(*p, column, sign) for p in pairs]).T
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


def _sliding_seconds(commands: Track, travelled: Track, column: int, sign: int) -> np.ndarray:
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
