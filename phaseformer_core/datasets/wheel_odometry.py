"""Takes out of demonstrations the drift that wheel odometry gathered between their drives."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..geometry import wrap
from ..localisation.poses import compose_poses
from ..localisation.start_places import Drive, anchor_drives
from ..task import Task
from .demonstrations import Demonstrations

MOST_DRIVES = 2000  # Each is compared with every way, and nobody drives more by hand.


def anchor_episodes(
    demos: Demonstrations, zeros: Sequence[str], order: Sequence[int], task: Task
) -> Demonstrations:
    """With each episode that has one of the `zeros` moved to its start. `order` is oldest first.

    A correction stays, as it is in the frame of the run that it interrupted.
    """
    chosen = [i for i in order if zeros[i] and not demos.labels[i].is_correction]
    if not 0 < len(chosen) <= MOST_DRIVES or len(task.entities) > 1 or _is_scanned(demos):
        return demos
    metres, states = np.array([task.unit, task.unit, 1]), demos.states.copy()
    episodes = np.split(states, demos.episode_ends[:-1])
    drives = [Drive(episodes[i] * metres, demos.labels[i].route, zeros[i]) for i in chosen]
    room = task.tolerance and task.tolerance * task.unit
    offsets, drift = anchor_drives(drives, metres * task.origin, room)
    moved = np.flatnonzero(np.abs(offsets).max(axis=1) > 1e-9)
    for index in moved:
        poses = episodes[chosen[index]]
        poses[:] = compose_poses(offsets[index] / metres, poses)
        poses[:, 2] = wrap(poses[:, 2])
    notes = [f"episodes moved to their route's start, as odometry drifts: {len(moved)}"] * bool(
        len(moved)
    )
    if left := len(chosen) - (drift["anchored"] if drift else 0):
        notes.append(f"episodes that keep their own starts, as they agree better so: {left}")
    return replace(demos, states=states, drift=drift, notes=(*demos.notes, *notes))


def _is_scanned(demos: Demonstrations) -> bool:
    """Whether every route has scans, which place its drives better."""
    whole = [i for i, label in enumerate(demos.labels) if not label.is_correction]
    scanned = {demos.labels[i].route for i in whole if demos.scans and demos.scans[i].points.size}
    return scanned == {demos.labels[i].route for i in whole}
