"""Refuses to read a base that really drove sideways as one that cannot."""

import numpy as np

from ...geometry import wrap
from ...localisation.poses import between_poses
from ...task import Task
from ..base import WrongTask
from .discontinuities import LONG_GAP
from .run import Run
from .track import Track

WINDOW = 0.5  # s over which commands and motion are compared
HELD = 1.0  # s for which a command counts, at most; many bases time out
FOLLOWED = 0.25  # of the sideways commands; a base that does less has ignored them
LEAST = 0.05  # m
# A pose that is ahead of the axle moves sideways in a turn, and one that is askew when driving.
# These are their usual sizes, in m and rad, which decide only where the motion fits either cause.
LEVER, SKEW = 0.1, 0.03


def refuse_sideways_driving(runs: list[Run], task: Task, source: object) -> None:
    distance = sum(_followed(run, task) for run in runs if run.sideways.values.any())
    if distance > LEAST:
        raise WrongTask(
            f"{source}: the base drove {distance:.2f} m sideways on linear.y, which task "
            f"{task.name} cannot command; use the task `holonomic`, or an action of that kind",
            "holonomic",
        )


def _followed(run: Run, task: Task) -> float:
    """The metres driven sideways on command, by a fit of the motion to the commands."""
    times, poses = run.tracks[task.robot]
    if len(times) < 2:
        return 0.0
    steps = between_poses(poses[:-1], poses[1:]) * (task.unit, task.unit, 1)
    turn = wrap(steps[:, 2])
    side = steps[:, 1] * np.cos(turn / 2) - steps[:, 0] * np.sin(turn / 2)  # off the arc
    sent, speeds = run.sideways
    ends = np.flatnonzero(np.diff(sent, append=np.inf) > HELD)
    held = Track(np.insert(sent, ends + 1, sent[ends] + HELD), np.insert(speeds, ends + 1, 0, 0))
    with np.errstate(invalid="ignore"):
        asked = np.nan_to_num(held.means(times)[:, 0]) * np.diff(times)
    rows = np.column_stack([asked, LEVER * turn, SKEW * steps[:, 0], side])
    rows[(np.abs(side) > np.abs(asked) + 0.35) | (np.diff(times) > LONG_GAP)] = 0  # resets
    sums = np.add.reduceat(rows, np.unique(times[:-1] // WINDOW, return_index=True)[1])
    gain = np.linalg.lstsq(sums[:, :3], sums[:, 3], rcond=0.01)[0][0]
    return float(gain * np.abs(sums[:, 0]).sum()) if gain > FOLLOWED else 0.0
