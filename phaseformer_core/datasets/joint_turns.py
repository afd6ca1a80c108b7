"""Puts a joint whose encoder wraps into the same turn in every episode."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..geometry import wrap
from ..task import Task
from .demonstrations import Demonstrations

TURN = 2 * np.pi


def target_columns(task: Task) -> dict[int, int]:
    """By each column of a state that has a target, that target's column in an action."""
    moved = zip(task.moved_columns, task.is_target, strict=True)
    return {column: index for index, (column, is_target) in enumerate(moved) if is_target}


def align_turns(
    demos: Demonstrations, wrapping: Mapping[int, float], task: Task, source: object
) -> Demonstrations:
    """With whole turns added to each episode, so that all begin near one angle that can be read.

    `wrapping` has the lowest reading of each such column of a state. A correction begins on the
    way, so it is put in the middle of the others.
    """
    states, actions, targets = demos.states.copy(), demos.actions.copy(), target_columns(task)
    is_whole = np.array([not label.is_correction for label in demos.labels])
    is_whole |= not is_whole.any()
    for column, lowest in wrapping.items():
        starts = states[demos.episode_starts, column]
        mean = lowest + (np.angle(np.exp(1j * starts[is_whole]).sum()) - lowest) % TURN
        turns = np.repeat(TURN * np.round((mean - starts) / TURN), demos.lengths)
        shown = (states[:, column] + turns)[np.repeat(is_whole, demos.lengths)]
        aims = np.where(is_whole, mean, (shown.min() + shown.max()) / 2)
        turns = np.repeat(TURN * np.round((aims - starts) / TURN), demos.lengths)
        states[:, column] += turns
        if (index := targets.get(column)) is not None:
            nearest = states[:, column] + wrap(actions[:, index] - states[:, column])
            actions[:, index] = _within_limits(nearest, column, task, source)
    return replace(demos, states=states, actions=actions)


def _within_limits(targets: np.ndarray, column: int, task: Task, source: object) -> np.ndarray:
    """A policy sends nothing beyond the task's limits, so it would stop short at the wrap."""
    low, high = task.action_limits[:, target_columns(task)[column]]
    if np.abs(targets - targets.clip(low, high)).max() > 0.02:
        raise InputError(
            f"{source}: `{task.state_names[column]}` wraps, and unwrapped its targets run from "
            f"{targets.min():.2f} to {targets.max():.2f}; widen its `low` and `high` in the task"
        )
    return targets.clip(low, high)
