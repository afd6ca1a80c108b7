"""Resamples tracks to one state and one action for each step of the task."""

from typing import NamedTuple

import numpy as np

from ...task import Part, Task
from ..derived_actions import derive_part
from ..jaws import REVERSAL, has_other_units
from ..notes import Notes
from ..unwrapping import unwrapped
from .track import Track, Tracks

SETTLED = 0.5  # s after which a gripper has answered a command


class Steps(NamedTuple):
    """A stretch of a bag at the task's rate."""

    states: np.ndarray  # (steps, state size), with angles unwrapped
    actions: np.ndarray  # (steps, action size)
    active: np.ndarray  # (steps,), whether any part has a velocity other than zero or a new target
    times: np.ndarray  # (steps,), on the clock of the tracks

    def select(self, start: int, stop: int) -> "Steps":
        return Steps(*(array[start:stop] for array in self))


def resample(
    tracks: Tracks, task: Task, derived: frozenset[str], notes: Notes, source: object
) -> Steps | None:
    """The steps from the first command to the last state, or None if nothing was commanded.

    The parts whose roles are `derived` get their actions from the motion, from the first state on.
    """
    observed = tracks[task.robot].times
    first = {part.role: _first_command(tracks, part) for part in task.parts}
    # Steps begin at the observation that the first command answered.
    answered = {
        role: observed[max(int(observed.searchsorted(sent, "right")) - 1, 0)]
        for role, sent in first.items()
        if sent < np.inf
    }
    if not (answered or derived):
        return None
    start = min(answered.values(), default=observed[0])
    earlier = int((start - observed[0]) * task.rate + 0.01) if derived else 0
    count = earlier + int((observed[-1] - start) * task.rate + 0.01) + 1
    edges = start + (np.arange(count + 1) - earlier) / task.rate
    states = np.hstack([unwrapped(tracks[n].at(edges[:-1]), e) for n, e in task.entities.items()])
    actions, active = np.empty((count, task.action_size)), np.zeros(count, bool)
    for part in task.parts:
        begin = answered.get(part.role, np.inf)
        if part.role in derived:
            values = derive_part(states[:, part.state_columns], part, task, notes, source)
        elif part.kind.is_target:
            values = _targets(tracks, part, edges[:-1], begin, task.rate)
            active[earlier] |= begin == start
        else:
            # If the delay is only the answer's latency, steps line up with the commands.
            delay = first[part.role] - begin if part.role in answered else 0.0
            values = tracks[part.role].means(edges + delay * (delay < 0.1 / task.rate))
        held = states[:1, part.state_columns] if part.role in derived else values[:1]
        asks = np.diff(values, axis=0, prepend=held) if part.kind.is_target else values
        active |= (np.abs(asks) > 1e-12).any(axis=1)
        actions[:, part.columns] = values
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
    rest = tracks[part.name].at(np.array([begin])).clip(*part.limits)
    if part.kind.grips and len(times):
        rest = _grip_at_rest(tracks[part.role], tracks[part.name], rest, part)
    sent = times.searchsorted(at + 0.5 / rate, "right")
    return unwrapped(np.vstack([rest, values])[np.maximum(sent, at >= begin)], part.entity)


def _grip_at_rest(commands: Track, states: Track, rest: np.ndarray, part: Part) -> np.ndarray:
    """The target that holds a gripper as it was before its first command, in the driver's units.

    That is one which later led back there, or else the state, `rest`, if the units agree.
    """
    first = states.at(commands.times[:1])
    ends = np.append(commands.times[1:], states.times[-1])
    misses = np.abs(states.at(ends) - first).max(axis=1)
    misses[ends - commands.times < SETTLED] = np.inf
    if misses.min() < REVERSAL * np.ptp(states.values, axis=0).max():
        return commands.values[misses.argmin()]
    if not has_other_units(states.values, part):
        return rest
    low, high = part.limits
    return low + (high - low) * (commands.values[0] < (low + high) / 2)  # the other end
