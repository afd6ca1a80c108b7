"""Mirror images of demonstrations."""

import numpy as np

from ..task import Task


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
