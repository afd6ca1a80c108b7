"""Finds the steps in which the robot moved on command, without idle time or resets by hand."""

import numpy as np

from ...noise import noise_of
from ...task import Entity, Task
from ..notes import Notes
from .discontinuities import change_sizes
from .resampling import Steps
from .track import Track

GRACE = 1.0  # s by which motion may trail its command, at the start and when coasting to rest
COAST = 3.0  # s for which a robot that has not come to rest is followed past its last command
STILL = 0.005  # m or rad: less is no motion


def split_at_carries(steps: Steps, task: Task, notes: Notes) -> list[Steps]:
    """Split where a part that takes velocities moved with no command: someone put it back."""
    commanded, grace = np.flatnonzero(steps.active), int(np.ceil(GRACE * task.rate))
    pauses = np.flatnonzero(np.diff(commanded) > grace + 1)
    rested, resumed = commanded[pauses] + grace + 1, commanded[pauses + 1]
    moved, carried = steps.states[resumed] - steps.states[rested], np.zeros(len(pauses), bool)
    for part in task.parts:
        if not part.kind.is_target:
            sizes = change_sizes(moved[:, part.state_columns], part.entity, task.unit)
            carried |= (sizes > 2).any(axis=1)
    notes.add("splits where the robot was moved with no command: #", int(carried.sum()))
    starts, ends = [0, *resumed[carried]], [*rested[carried], len(steps.states)]
    return [steps.select(start, end) for start, end in zip(starts, ends, strict=True)]


def noise_floor(track: Track, entity: Entity, unit: float) -> np.ndarray:
    """How far each column may wander at rest: 8 σ of its noise, from second differences."""
    floor = np.full(entity.size, STILL)
    floor[: entity.space.lengths] /= unit
    if len(track.times) < 3:
        return floor
    return np.maximum(floor, 8 * noise_of(track.values))


def trim_idle(steps: Steps, still: np.ndarray, task: Task) -> Steps:
    """The steps from the command that set things moving until they are at rest again.

    `still` is the noise floor of each column of a state.
    """
    states, grace = steps.states, GRACE * task.rate
    left = np.flatnonzero((np.abs(states - states[0]) > still).any(axis=1))
    unsettled = np.abs(states - states[-1]) > still
    short, commanded = np.flatnonzero(unsettled.any(axis=1)), np.flatnonzero(steps.active)
    if not (len(left) and len(short)):
        return steps.select(0, 0)
    commanded = commanded[(commanded >= left[0] - 1 - grace) & (commanded <= short[-1] + grace)]
    if not len(commanded):
        return steps.select(0, 0)
    last = commanded[-1]
    for part in task.parts:
        if not part.kind.is_target:
            last = commanded[-1] + _coasting(states[commanded[-1] + 1 :], still, task.rate)
            unsettled[:, part.state_columns] = False  # If it moves after that, it is carried.
    if task.is_target.any():  # A target stays in force, and the robot goes on towards it.
        last = np.flatnonzero(unsettled.any(axis=1)).max(initial=last)
    return steps.select(commanded[0], last + 2)


def _coasting(states: np.ndarray, still: np.ndarray, rate: float) -> int:
    """How many of the states after the last command come before the robot's first rest."""
    states, span = states[: int(COAST * rate) + 1], int(np.ceil(0.3 * rate))
    rests = np.flatnonzero((np.abs(states[span:] - states[:-span]) <= still).all(axis=1))
    # A robot that answers late may not have begun to move yet.
    rest = rests[rests >= GRACE * rate].min(initial=len(states) - 1)
    away = (np.abs(states[:rest] - states[rest : rest + 1]) > still).any(axis=1)
    return int(np.flatnonzero(away).max(initial=-1)) + 1
