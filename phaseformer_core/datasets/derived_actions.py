"""Derives actions from motion that nobody commanded: a pushed cart, or an arm guided by hand."""

import numpy as np
from scipy.spatial.transform import Rotation

from ..errors import InputError
from ..task import Part, Task
from .base import WrongTask
from .denoising import denoise, remove_spikes
from .jaws import has_other_units, jaw_columns, pressure
from .notes import Notes
from .unwrapping import unwrapped

SIDEWAYS = 0.2  # of its path: the most that a base which cannot drive sideways may have slid


def derive_actions(states: np.ndarray, task: Task, notes: Notes, source: object) -> np.ndarray:
    """The (steps, action size) actions that repeat one episode's `states`, at the task's rate."""
    parts = [derive_part(states[:, p.state_columns], p, task, notes, source) for p in task.parts]
    return np.hstack(parts)


def derive_part(
    states: np.ndarray, part: Part, task: Task, notes: Notes, source: object
) -> np.ndarray:
    """One part's columns of `derive_actions`, from its own entity's (steps, size) `states`.

    A velocity covers the way to the next state, and a target is the next state.
    """
    notes.say(f"no commands for `{part.name}`: derived its actions from its motion")
    states = remove_spikes(unwrapped(states, part.entity))
    if has_other_units(states, part):
        raise InputError(
            f"{source}: `{part.name}` has no commands, and its states are not in the units of its "
            "`low` and `high`, so none can be derived; record them, or give those in its units"
        )
    if part.kind.is_target:
        actions = _targets(states, part, task, notes)
    else:
        refuse_sliding(states, part, task, source)
        actions = _velocities(travel_of(states, part), task.rate)
    low, high = part.limits
    beyond = np.abs(actions - actions.clip(low, high)) > 0.01 * (high - low)
    notes.add("derived actions clipped to the task's limits: #", int(beyond.any(axis=1).sum()))
    return actions.clip(low, high)


def travel_of(states: np.ndarray, part: Part) -> np.ndarray:
    """The integral of the velocity that a part's entity achieved, in the action's columns.

    In a body frame each step counts as an arc. The heading must be unwrapped.
    """
    if part.kind.in_body_frame:
        return _body_travel(states)[:, part.kind.moves(part.entity.size)]
    if part.kind.is_target or (first := part.entity.space.quaternion) is None:
        return states
    turns, rotations = np.zeros((len(states), 3)), Rotation.from_quat(states[:, first:])
    if len(states) > 1:
        turns[1:] = (rotations[1:] * rotations[:-1].inv()).as_rotvec()
    return np.hstack([states[:, :first], turns.cumsum(axis=0)])


def _body_travel(poses: np.ndarray) -> np.ndarray:
    """(forward, side, turn) so far, at each of the (steps, 3) planar `poses`."""
    dx, dy, turn = np.diff(poses, axis=0).T
    heading = poses[:-1, 2] + turn / 2
    cos, sin = np.cos(heading), np.sin(heading)
    chords = np.column_stack([dx * cos + dy * sin, dy * cos - dx * sin])
    arcs = np.cumsum(chords / np.sinc(turn / (2 * np.pi))[:, None], axis=0)
    return np.column_stack([np.vstack([(0, 0), arcs]), poses[:, 2]])


def _velocities(travel: np.ndarray, rate: float) -> np.ndarray:
    """Zero wherever every value is within its noise, so that a rest is a stop."""
    smooth, noise = denoise(travel, rate)
    steps = np.diff(smooth, axis=0, append=smooth[-1:])
    # One step of a slow motion is lost in the noise too, but a second of it is not.
    second = max(round(rate), 1)
    padded = np.pad(smooth, ((second, second), (0, 0)), "edge")
    stays = (np.abs(padded[second:] - padded[:-second]) <= second * noise).all(axis=1)
    steps[(np.abs(steps) <= 4 * noise).all(axis=1) & (stays[second:] | stays[:-second])] = 0
    return (steps * rate).round(9)


def _targets(states: np.ndarray, part: Part, task: Task, notes: Notes) -> np.ndarray:
    smooth, noise = denoise(states, task.rate)
    targets = np.vstack([smooth[1:], smooth[-1:]])
    if servo := part.action.servo:
        # x'' = stiffness (target − x) − damping x', solved for the target in the middle of a step.
        speed = (targets - smooth) * task.rate
        acceleration = np.gradient(speed, axis=0) * task.rate if len(speed) > 1 else 0
        targets = (smooth + targets) / 2 + (acceleration + servo.damping * speed) / servo.stiffness
    for column in jaw_columns(part):
        low, high = part.action.low[column], part.action.high[column]
        if np.ptp(smooth[:, column]) > 20 * noise[column]:
            pressed = targets[:, column] + pressure(targets[:, column], high - low)
            targets[:, column] = pressed.clip(*_reach(targets[:, column], low, high))
            jaw = part.entity.joints[column]
            notes.say(f"`{jaw}` is taken for a jaw: its targets press on where it stopped")
    return unwrapped(targets, part.entity)


def _reach(targets: np.ndarray, low: float, high: float) -> tuple[np.ndarray, np.ndarray]:
    """Pressing ends at the limits. Only motion beyond them is the user's to hear of."""
    return np.minimum(targets, low), np.maximum(targets, high)


def refuse_sliding(poses: np.ndarray, part: Part, task: Task, source: object) -> None:
    """A base that takes no sideways speed could not repeat a motion that is largely sideways."""
    if not part.kind.in_body_frame or 1 in part.kind.moves(3):
        return
    every_second = _body_travel(poses)[:: max(round(task.rate), 1)] * (task.unit, task.unit, 1)
    forward, side, turn = np.diff(every_second, axis=0).T
    # A marker that is ahead of the axle, by up to half a metre, moves sideways in a turn.
    lever = np.clip(turn @ side / (turn @ turn + 0.01), -0.5, 0.5)
    slid = np.abs(side - lever * turn)
    slid = slid[slid > 0.03].sum()
    if slid > max(SIDEWAYS * np.hypot(forward, side).sum(), 0.1):
        raise WrongTask(
            f"{source}: the base moved {slid:.2f} m sideways, which task {task.name} cannot "
            "command; use the task `holonomic`, or a pose whose x axis points forward",
            "holonomic",
        )
