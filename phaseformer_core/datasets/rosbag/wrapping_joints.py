"""Finds the joints whose readings wrap after a turn, and unwraps them with their targets."""

import numpy as np
from msgspec.structs import replace

from ...geometry import wrap
from ...robot.joint_states import Unwrapper
from ...task import Task
from ..joint_turns import TURN, target_columns
from .track import Track


def find_wraps(angles: np.ndarray) -> dict[int, float]:
    """The lowest reading, −π or 0, of each column of (n, joints) `angles` that wraps."""
    found: dict[int, float] = {}
    for middle in Unwrapper.MIDDLES:
        centred = angles - middle
        is_bound = (np.abs(centred) <= Unwrapper.BOUND).all(axis=0)
        at_edge = np.abs(centred) > Unwrapper.EDGE
        leaps = at_edge[:-1] & at_edge[1:] & (centred[:-1] * centred[1:] < 0)
        found |= dict.fromkeys(
            np.flatnonzero(is_bound & leaps.any(axis=0)).tolist(), middle - np.pi
        )
    return found


def wrapped_targets(targets: np.ndarray, angles: np.ndarray) -> dict[int, float]:
    """As `find_wraps`, for targets that leapt a turn away, where the joint never went."""
    unreached = np.abs(targets - targets.clip(angles.min(axis=0), angles.max(axis=0))).max(axis=0)
    return {column: low for column, low in find_wraps(targets).items() if unreached[column] > np.pi}


def unwrap_states(states: Track, columns: list[int]) -> Track:
    values = states.values.copy()
    values[:, columns] = np.unwrap(values[:, columns], axis=0)
    return Track(states.times, values)


def nearest_turn(targets: np.ndarray, angles: np.ndarray, columns: list[int]) -> np.ndarray:
    """(n, joints) `targets`, with those in `columns` within half a turn of the `angles`."""
    targets = targets.copy()
    targets[:, columns] = angles[:, columns] + wrap(targets[:, columns] - angles[:, columns])
    return targets


def without_limits(task: Task, columns: set[int]) -> Task:
    """With no limits on the targets of those columns of a state, whose turn is not yet settled."""
    free = [index for column, index in target_columns(task).items() if column in columns]
    if not free:
        return task
    limits, actions = task.action_limits, {}
    limits[:, free] = np.array([[-1e6], [1e6]]) * TURN
    for part in task.parts:
        low, high = map(tuple, limits[:, part.columns][:, : len(part.action.low)].tolist())
        actions[part.name] = replace(part.action, low=low, high=high)
    return replace(task, action=None, actions=actions)
