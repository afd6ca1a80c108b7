"""More to learn from than was shown: mirror images, and a corrective tube around each path."""

from typing import Any

import numpy as np

from ..compiling import kernel
from ..datasets.demonstrations import Demonstrations
from ..features import TWIST, VELOCITY
from ..geometry import compose
from ..task import Task

IDLE = 0.02  # of the typical command or motion


def drop_pauses(task: Task, demos: Demonstrations) -> Demonstrations:
    """Without the steps where nothing happens: a policy that learns to wait there never leaves."""
    activity = demos.actions
    if task.action.kind == "position":
        # A target that moves counts too: it tightens a grip, or takes up a load.
        both = np.hstack([demos.states, demos.actions])
        activity = np.diff(both, axis=0, append=both[-1:])
        activity[demos.episode_ends - 1] = 0
    kept = (np.abs(activity) > IDLE * np.sqrt(np.square(activity).mean(axis=0))).any(axis=1)
    kept[demos.episode_ends - 1] = True
    counts = np.add.reduceat(kept.astype(int), demos.episode_starts)
    kept &= np.repeat(counts > 1, demos.lengths)
    ends = np.cumsum(counts[counts > 1])
    return Demonstrations(demos.states[kept], demos.actions[kept], ends, demos.rate)


def mirror_states(task: Task, states: np.ndarray) -> np.ndarray:
    assert task.mirror
    mirrored = states.copy()
    for name, entity in task.entities.items():
        x = task.columns(name).start
        mirrored[:, x] = 2 * task.mirror.x - states[:, x]
        if entity.kind == "pose":
            mirrored[:, x + 2] = np.pi - 2 * entity.axis - states[:, x + 2]
    return mirrored


def mirror_actions(task: Task, actions: np.ndarray, are_places: bool) -> np.ndarray:
    """Also for scores, which turn as velocities do."""
    assert task.mirror
    if task.action.kind == "twist":
        return actions * [1, -1]
    return actions * [-1, 1] + [2 * task.mirror.x * are_places, 0]


@kernel
def displace(layout: Any, state: np.ndarray, error: np.ndarray) -> None:
    """Move the robot by `error`, which for a pose is (forward, side, heading)."""
    at = layout.entities[layout.robot].column
    if layout.action == TWIST:
        state[at], state[at + 1], state[at + 2] = compose(state[at : at + 3], error)
    else:
        for index in range(len(error)):
            state[at + index] += error[index]


@kernel
def correct(
    layout: Any, action: np.ndarray, error: np.ndarray, gain: float, speed: float, period: float
) -> None:
    """Make an action steer `error` away at `gain` per second, and step the error on by it.

    For a twist: v -= g e_forward, ω -= g² (v / speed²) e_side + 2 g e_heading, which is
    critically damped at the typical speed, forwards or backwards. A position target is its own
    correction.
    """
    if layout.action == TWIST:
        forward, side, heading, v = error[0], error[1], error[2], layout.gain[0] * action[0]
        steer = gain**2 * v / speed**2 * side + 2 * gain * heading
        error[0] -= gain * forward * period
        error[1] += v * heading * period
        error[2] -= steer * period
        action[0] -= gain * forward / layout.gain[0]
        action[1] -= steer / layout.gain[1]
    elif layout.action == VELOCITY:
        for index in range(len(error)):
            action[index] -= gain * error[index] / layout.gain[index]
            error[index] -= gain * error[index] * period
