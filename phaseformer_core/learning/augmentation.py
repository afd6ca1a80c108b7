"""Changes to demonstrations before training: pauses dropped, and mirror images."""

import numpy as np

from ..datasets.demonstrations import Demonstrations
from ..task import Task

IDLE = 0.02  # of the typical command or motion


def drop_pauses(task: Task, demos: Demonstrations) -> Demonstrations:
    """Without the steps where nothing happens: a policy that learns to wait there never leaves."""
    activity = demos.actions[:, ~task.is_target]
    if task.is_target.any():
        # A target that moves counts too: it tightens a grip, or takes up a load.
        levels = np.hstack([demos.states, demos.actions[:, task.is_target]])
        changes = np.diff(levels, axis=0, append=levels[-1:])
        changes[demos.episode_ends - 1] = 0
        activity = np.hstack([activity, changes])
    kept = (np.abs(activity) > IDLE * np.sqrt(np.square(activity).mean(axis=0))).any(axis=1)
    kept[demos.episode_ends - 1] = True
    counts = np.add.reduceat(kept.astype(int), demos.episode_starts)
    kept &= np.repeat(counts > 1, demos.lengths)
    ends = np.cumsum(counts[counts > 1])
    return Demonstrations(demos.states[kept], demos.actions[kept], ends, demos.rate)


def mirror_states(task: Task, states: np.ndarray) -> np.ndarray:
    """Observations reflected in the task's `mirror`."""
    assert task.mirror
    x, entities = task.mirror.x, task.entities.items()
    return np.hstack([e.space.mirror(states[:, task.columns(n)], x, e.axis) for n, e in entities])


def mirror_actions(task: Task, actions: np.ndarray, are_places: bool) -> np.ndarray:
    """Actions reflected. Unless they `are_places`, targets are directions, as scores are."""
    assert task.mirror
    return np.hstack(
        [
            part.entity.space.mirror(actions[:, part.columns], task.mirror.x, part.entity.axis)
            if are_places and part.kind.is_target
            else part.kind.mirror(actions[:, part.columns])
            for part in task.parts
        ]
    )
