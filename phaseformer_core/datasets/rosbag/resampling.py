"""Resamples tracks to one state and one action for each step of the task."""

from typing import NamedTuple

import numpy as np

from ...task import Part, Task
from .track import Tracks


class Steps(NamedTuple):
    """A stretch of a bag at the task's rate."""

    states: np.ndarray  # (steps, state size), with angles unwrapped
    actions: np.ndarray  # (steps, action size)
    active: np.ndarray  # (steps,), whether any part has a velocity other than zero or a new target
    times: np.ndarray  # (steps,), on the clock of the tracks

    def select(self, start: int, stop: int) -> "Steps":
        return Steps(*(array[start:stop] for array in self))


def resample(tracks: Tracks, task: Task) -> Steps | None:
    """The steps from the first command to the last state, or None if nothing was commanded."""
    observed = tracks[task.robot].times
    first = {part.role: _first_command(tracks, part) for part in task.parts}
    # Steps begin at the observation that the first command answered.
    answered = {
        role: observed[max(int(observed.searchsorted(sent, "right")) - 1, 0)]
        for role, sent in first.items()
        if sent < np.inf
    }
    if not answered:
        return None
    start = min(answered.values())
    count = int((observed[-1] - start) * task.rate + 0.01) + 1
    edges = start + np.arange(count + 1) / task.rate
    actions, active = np.empty((count, task.action_size)), np.zeros(count, bool)
    for part in task.parts:
        begin = answered.get(part.role, np.inf)
        if part.kind.is_target:
            values = _targets(tracks, part, edges[:-1], begin, task.rate)
            active |= np.append(begin == start, np.diff(values, axis=0).any(axis=1))
        else:
            # If the delay is only the answer's latency, steps line up with the commands.
            delay = first[part.role] - begin if part.role in answered else 0.0
            values = tracks[part.role].means(edges + delay * (delay < 0.1 / task.rate))
            active |= values.any(axis=1)
        actions[:, part.columns] = values
    states = np.hstack([tracks[name].at(edges[:-1]) for name in task.entities])
    return Steps(states, actions, active, edges[:-1])


def _first_command(tracks: Tracks, part: Part) -> float:
    """When a part first got a target or a velocity other than zero, or ∞ for never."""
    times, values = tracks[part.role]
    return (times if part.kind.is_target else times[values.any(axis=1)]).min(initial=np.inf)


def _targets(tracks: Tracks, part: Part, at: np.ndarray, begin: float, rate: float) -> np.ndarray:
    """The target in force at the middle of each step that starts `at`.

    Until `begin`, when the part was first commanded, its target is the state that it had then.
    """
    times, values = tracks[part.role]
    rest = tracks[part.name].at(np.array([begin])).clip(part.action.low, part.action.high)
    sent = times.searchsorted(at + 0.5 / rate, "right")
    return np.vstack([rest, values])[np.maximum(sent, at >= begin)]
