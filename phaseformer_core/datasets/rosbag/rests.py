"""Splits a bag of many runs where the robot rested at the place from which it had set out."""

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from ...task import Task
from ..notes import Notes
from .discontinuities import change_sizes, changes
from .resampling import Steps
from .trimming import COAST

REST = 1.5  # s; a shorter stop is a part of the run
TREMOR = 4  # noise floors within which a robot that holds its place may move
SETTLE = 0.5  # s of a rest that stay with the run on either side
# How near to its start a run must end: a share of the farthest that it went, for a place and for
# joints, and at most `NEAR` small moves plus the share `DRIFT`.
HOME, JOINTS_HOME = 0.1, 0.2
NEAR, DRIFT = 3.0, 0.03
NUDGE = 0.3  # of the last run's farthest: going less far is no run of its own

Rest = tuple[int, int]  # its first step, and one past its last


def split_at_rests(
    steps: Steps, still: np.ndarray, task: Task, derived: frozenset[str], notes: Notes
) -> list[Steps]:
    """The runs. `still` is the noise floor of each column of a state."""
    count = len(steps.states)
    rests = _rests(steps, still, task, derived)
    between = _rests_at_home(steps.states, rests, still, task)
    if not between:  # The robot may have been driven to its start first. It ends there too.
        mirrored = [(count - end, count - begin) for begin, end in rests[::-1]]
        found = _rests_at_home(steps.states[::-1], mirrored, still, task)
        between = [(count - end, count - begin) for begin, end in found[::-1]] * (len(found) > 1)
    notes.add("splits where the robot rested at its start between two runs: #", len(between))
    coasts = any(not part.kind.is_target and part.role not in derived for part in task.parts)
    after, before = (int(np.ceil(s * task.rate)) for s in (COAST if coasts else SETTLE, SETTLE))
    starts = [0, *(max(end - before, begin + 1) for begin, end in between)]
    ends = [
        min(begin + after, start) for (begin, _), start in zip(between, starts[1:], strict=True)
    ]
    return [steps.select(start, end) for start, end in zip(starts, [*ends, count], strict=True)]


def _rests(steps: Steps, still: np.ndarray, task: Task, derived: frozenset[str]) -> list[Rest]:
    """The stretches, between two motions, with no velocity commanded and all else in its place."""
    width = 2 * int(REST * task.rate / 2) + 1
    quiet = np.ones(len(steps.states), bool)
    for part in task.parts:
        if part.kind.is_target or part.role in derived:
            states = steps.states[:, part.state_columns]
            spread = maximum_filter1d(states, width, 0) - minimum_filter1d(states, width, 0)
            quiet &= (spread <= TREMOR * still[part.state_columns]).all(axis=1)
        else:
            quiet &= minimum_filter1d(~steps.actions[:, part.columns].any(axis=1), width)
    resting = maximum_filter1d(quiet, width)
    edges = np.flatnonzero(np.diff(resting, prepend=False, append=False)).reshape(-1, 2).tolist()
    return [(begin, end) for begin, end in edges if begin > 0 and end < len(resting)]


def _rests_at_home(
    states: np.ndarray, rests: list[Rest], still: np.ndarray, task: Task
) -> list[Rest]:
    """Those that end one run and come before another."""
    found: list[Rest] = []
    home, farthest, since, last_run = states[0], np.zeros(len(task.parts)), 0, 0.0
    for begin, end in rests:
        farthest, since = np.maximum(farthest, _farthest(home, states[since:end], task)), end
        if found and farthest.max() < NUDGE * last_run:  # It was only put back on its mark.
            found[-1], home = (begin, end), states[end - 1]
        elif farthest.max() > 1 and _is_back(home, states[begin:end], farthest, still, task):
            found.append((begin, end))
            home, farthest, last_run = states[end - 1], np.zeros_like(farthest), farthest.max()
    farthest = np.maximum(farthest, _farthest(home, states[since:], task))
    return found[:-1] if farthest.max() < NUDGE * last_run else found


def _sizes(home: np.ndarray, states: np.ndarray, name: str, task: Task) -> np.ndarray:
    """An entity's distance and then its turns from `home`, in small moves and turns."""
    columns, entity = task.columns(name), task.entities[name]
    return change_sizes(changes(home[columns], states[..., columns], entity), entity, task.unit)


def _farthest(home: np.ndarray, states: np.ndarray, task: Task) -> np.ndarray:
    """By part, in small moves. A gripper's units say nothing of how far the robot went."""
    return np.array(
        [_sizes(home, states, p.name, task)[:, 0].max() * (not p.kind.grips) for p in task.parts]
    )


def _is_back(
    home: np.ndarray, rest: np.ndarray, farthest: np.ndarray, still: np.ndarray, task: Task
) -> bool:
    """Whether the states of a `rest` find the robot at home, and the scene ready for a new run."""
    for part, reach in zip(task.parts, farthest, strict=True):
        distance, *turns = _sizes(home, rest[-1], part.name, task)
        share = HOME if part.entity.space.is_spatial else JOINTS_HOME
        near = max(min(share * reach, NEAR + DRIFT * reach), min(share * farthest.max(), 1))
        if not part.kind.grips and (distance > near or max(turns, default=0) > 1):
            return False
    # An object that was moved, and is left lying there, shows a task that goes on.
    objects = [name for name in task.passive if task.entities[name].space.is_spatial]
    return not any(_has_moved(home, rest[-1], name, still, task) for name in objects) or any(
        _has_moved(rest[0], rest[-1], name, still, task) for name in objects
    )


def _has_moved(a: np.ndarray, b: np.ndarray, name: str, still: np.ndarray, task: Task) -> bool:
    place = slice(first := task.columns(name).start, first + task.entities[name].space.lengths)
    return bool((np.abs(b[place] - a[place]) > 2 * still[place]).any())
