"""Tells the jumps with which a localiser corrects a base's pose from the base's own motion.

Episodes are cut, and commands judged, by the motion alone. The jumps are put back afterwards.
"""

import numpy as np
from scipy.ndimage import median_filter

from ...geometry import wrap
from ...localisation.poses import between_poses, compose_poses
from ...task import Task
from ..notes import Notes
from .discontinuities import SMALL_TURN
from .run import Run
from .track import Track

LARGEST = 0.35  # m; a longer jump is a reset
SMALLEST = 0.02  # m or rad
MEMORY = 1.5  # s for which a base may still be answering a command


def remove_map_corrections(run: Run, task: Task, notes: Notes) -> Run:
    """The run with the base's poses made continuous, except at resets."""
    part = task.robot_part
    times, poses = run.tracks[task.robot]
    if not part.kind.in_body_frame or len(times) < 5:
        return run
    steps = between_poses(poses[:-1], poses[1:])
    steps[:, 2] = wrap(steps[:, 2])
    commands = run.tracks[part.role]
    twists = np.zeros((len(commands.times), 3))
    twists[:, part.kind.moves(3)] = commands.values
    at, driven = _find_jumps(times, steps, Track(commands.times, twists), task.unit)
    if not len(at):
        return run
    notes.add("jumps of the pose kept as a localiser's corrections: #", len(at))
    offsets = np.zeros((len(at) + 1, 3))  # a pose as given is its offset · the continuous one
    for index, (step, motion) in enumerate(zip(at, driven, strict=True)):
        reached = compose_poses(between_poses(offsets[index], poses[step]), motion)
        offsets[index + 1] = compose_poses(poses[step + 1], between_poses(reached, np.zeros(3)))
    continuous = between_poses(offsets[at.searchsorted(np.arange(len(times)))], poses)
    return run._replace(
        tracks=run.tracks | {task.robot: Track(times, continuous)},
        map_corrections=Track(np.append(-np.inf, times[at + 1]), offsets),
    )


def restore_map_corrections(run: Run, times: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """The continuous `poses` at `times` as the localiser gave them, with each jump in one step."""
    since, offsets = run.map_corrections
    if not len(since):
        return poses
    return compose_poses(offsets[since.searchsorted(times + 1e-6) - 1], poses)


def _find_jumps(
    times: np.ndarray, steps: np.ndarray, twists: Track, unit: float
) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the (n, 3) `steps` that hold a correction, and what was driven in each.

    Such a step is like neither the steps around it nor any recent command.
    """
    usual = median_filter(steps, (5, 1), mode="mirror")
    noise = 1.5 * np.median(np.abs(np.diff(steps, axis=0)), axis=0)
    least = np.maximum(SMALLEST / np.array([unit, unit, 1]), 4 * noise)
    waits = np.diff(times)
    period = max(np.percentile(waits, 75), 1e-4)
    excess = np.zeros_like(steps)
    for index in np.flatnonzero((np.abs(steps - usual) > least).any(axis=1)):
        # Messages may have been lost, and one that was held up makes the next look sudden.
        longest = max(waits[max(index - 1, 0) : index + 1].sum() - period, waits[index], period)
        first, last = twists.times.searchsorted([times[index] - MEMORY, times[index + 1]])
        asked = twists.values[max(first - 1, 0) : last]
        likely = np.vstack([usual[index], usual[index] * longest / period, asked * longest])
        beyond = steps[index] - steps[index].clip(likely.min(axis=0), likely.max(axis=0))
        if (np.abs(beyond) > least).any():
            excess[index] = steps[index] - usual[index] * max(round(waits[index] / period), 1)
    sizes = np.maximum(np.hypot(*excess.T[:2]) * unit / LARGEST, np.abs(excess[:, 2]) / SMALL_TURN)
    is_jump = (sizes > 0) & (sizes <= 1)
    # There and straight back is one wild pose, which is dropped later.
    pairs = np.flatnonzero((sizes[:-1] > 0) & (sizes[1:] > 0))
    net = np.linalg.norm(compose_poses(excess[pairs], excess[pairs + 1]) / least, axis=1)
    wild = pairs[net < 0.5 * np.linalg.norm(excess[pairs] / least, axis=1)]
    is_jump[wild] = is_jump[wild + 1] = False
    at = np.flatnonzero(is_jump)
    return at, steps[at] - excess[at]
