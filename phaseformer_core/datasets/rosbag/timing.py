"""When messages happened, from when they arrived and how they are stamped.

Arrival is the only timeline that all topics share. Stamps may be zero, simulated or days off, so
only the steps between them are used, and only where they are plausible.
"""

from collections.abc import Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...task import Task
from ..notes import Notes

LATE = 0.25  # s of delay or drift; less is jitter, and is left as it is
SAME_PACE = 0.02  # clocks whose rates differ by less than this share run alike
PACES = 0.01, 100.0  # the slowest and the fastest simulator, in multiples of real time


def synchronise(
    arrivals: Mapping[str, np.ndarray], stamps: Mapping[str, np.ndarray], task: Task, notes: Notes
) -> dict[str, np.ndarray]:
    """Each role's times on the robot's clock, with late messages put back in their place."""
    robot = task.robot
    times = {name: _undo_backlogs(arrivals[name], stamps[name]) for name in task.entities}
    # A teleop may send bursts of its own. Only one that came with late states was held up too.
    held_up = arrivals[robot][arrivals[robot] - times[robot] > LATE]
    for role in (role for role in arrivals if role not in task.entities):
        first, last = (held_up.searchsorted(arrivals[role] + side) for side in (-LATE, LATE))
        spread = _spread_bursts(arrivals[role], stamps[role])
        times[role] = np.maximum.accumulate(np.where(first < last, spread, arrivals[role]))
    late = sum(int((arrivals[role] - at > LATE).sum()) for role, at in times.items())
    notes.add("messages that arrived late, put back in their place: #", late)
    if (clock := _simulated_clock(times[robot], stamps[robot])) is None:
        return times
    notes.add("read # s by the stamps, whose clock does not keep real time", np.ptp(clock))
    return {role: _on_clock(at, times[robot], clock) for role, at in times.items()} | {robot: clock}


def is_repeat(stamps: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Which messages are copies of the one before, on a topic that otherwise stamps each anew."""
    steps = np.diff(stamps, prepend=np.nan)
    is_stamped = len(steps) > 10 and sliding_window_view(steps > 0, 10).all(axis=1).any()
    return is_stamped & (steps == 0) & ~np.diff(values, axis=0, prepend=np.nan).any(axis=1)


def _undo_backlogs(arrivals: np.ndarray, stamps: np.ndarray) -> np.ndarray:
    """When a steady stream's messages would have arrived, had none been held up."""
    times = _spread_bursts(arrivals, stamps)
    clock = _stamp_clock(times, stamps)
    if clock is None or abs(_pace(times, clock) - 1) > SAME_PACE:
        return times
    # A delay that builds up and drains again is a queue. One that stays is the clock's own.
    delay = times - clock
    before, after = np.minimum.accumulate(delay), np.minimum.accumulate(delay[::-1])[::-1]
    queued = delay - np.maximum(before, after)
    return np.maximum.accumulate(times - queued) if queued.max() > LATE else times


def _spread_bursts(arrivals: np.ndarray, stamps: np.ndarray) -> np.ndarray:
    """The arrivals, with each burst that ends a silence spread back over that silence."""
    times, waits = arrivals.copy(), np.diff(arrivals)
    if len(waits) < 2:
        return times
    usual = np.percentile(waits, 90)  # Most of a short recording may be one burst.
    unhurried = np.append(np.flatnonzero(waits >= usual / 4), len(waits))
    period = np.median(waits[unhurried[:-1]])
    for before in np.flatnonzero(waits > max(3 * usual, LATE)):
        last = unhurried[unhurried.searchsorted(before, "right")]
        part, span = slice(before, last + 1), arrivals[last] - arrivals[before]
        steps = np.diff(stamps[part])
        if (steps > 0).all():
            steps *= span / steps.sum()
        else:
            steps[:] = min(period, span / len(steps))
        times[before + 1 : last] = arrivals[last] - steps[:0:-1].cumsum()[::-1]
    return times


def _simulated_clock(times: np.ndarray, stamps: np.ndarray) -> np.ndarray | None:
    """The robot's own time at each of `times`, or None if it keeps step with them."""
    clock = _stamp_clock(times, stamps)
    if clock is None or np.ptp(times - clock) < LATE + SAME_PACE * np.ptp(times):
        return None
    return clock


def _on_clock(at: np.ndarray, times: np.ndarray, clock: np.ndarray) -> np.ndarray:
    """What `clock` read at the times `at`. Beyond its ends it runs at its mean pace."""
    beyond = at - at.clip(times[0], times[-1])
    return np.interp(at, times, clock) + beyond * _pace(times, clock)


def _pace(times: np.ndarray, clock: np.ndarray) -> float:
    return float(np.ptp(clock) / np.ptp(times))


def _stamp_clock(times: np.ndarray, stamps: np.ndarray) -> np.ndarray | None:
    """The stamps as a clock that starts with `times` and never jumps, or None if implausible."""
    steps, waits = np.diff(stamps), np.diff(times)
    if len(steps) < 10 or np.mean(steps > 0) < 0.8:
        return None
    regular = (steps > 0) & (steps < 5 * np.median(steps))
    pace = steps[regular].sum() / max(waits[regular].sum(), 1e-9)
    if not PACES[0] < pace < PACES[1]:
        return None
    # A long step is lost messages if the wait was as long, and otherwise the clock being set.
    sound = regular | ((steps > 0) & (steps < 2 * pace * waits))
    return times[0] + np.append(0, np.where(sound, steps, pace * waits).cumsum())
