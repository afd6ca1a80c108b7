"""Finds the first steps of an episode in which a follower arm snaps to where its leader lies."""

import numpy as np

from ...task import Task
from ..demonstrations import Episode

FAR = 0.15  # of a joint's range in the episode
UNUSUAL = 2.0  # times the lead of its target that nine steps in ten stay within
LONGEST = 1.0  # s


def catching_up(episode: Episode, task: Task) -> int:
    """How many there are. They are no part of the task, and would loosen every limit on it."""
    states, actions = episode
    is_joint = [bool(part.entity.joints) for part in task.parts for _ in range(part.size)]
    values = task.is_target & ~task.is_grip & is_joint
    joints = states[:, task.moved_columns][:, values]
    leads = np.abs(actions[:, values] - joints)
    usual = UNUSUAL * np.quantile(leads, 0.9, axis=0)
    is_behind = leads[0] > np.maximum(usual, FAR * np.ptp(joints, axis=0))
    is_there = (leads <= usual / UNUSUAL)[: round(LONGEST * task.rate), is_behind].all(axis=1)
    return int(is_there[: len(states) // 2].argmax()) if is_there[: len(states) // 2].any() else 0
