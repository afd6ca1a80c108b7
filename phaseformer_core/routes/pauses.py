"""Where a demonstration stands still, and which of those pauses are waits that most share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d
from scipy.special import bdtrc

from ..datasets.demonstrations import Demonstrations
from ..noise import noise_of
from ..task import Task
from .trajectory import KNOTS, Metric, Trajectory, runs_of

IDLE = 0.02  # of the typical command or motion
SHORTEST = 0.3  # s; less is no pause
LONE_WAIT = 2.0  # s; with no second demonstration to bear it out, a shorter pause is a hesitation
WINDOW = 0.15  # s over which the speed of a position is measured
CREEP = 0.03  # lengths; a stretch that covers more is slow motion
NEAR = KNOTS / 4  # knots between two pauses at the same place
CHANCE = 0.05  # how often hesitations may be taken for a wait, on a whole route


class Wait(NamedTuple):
    """A pause that most demonstrations make."""

    seconds: float  # their median
    rows: dict[int, int]  # by each demonstration that makes it, the step of its pause

    def steps(self, rate: float) -> int:
        return max(round(self.seconds * rate), 1)


def drop_pauses(task: Task, demos: Demonstrations) -> Demonstrations:
    """Without the steps where nothing happens, but with the last of each episode.

    A policy with no track that learns to wait somewhere never leaves.
    """
    kept = is_active(task, demos)
    kept[demos.episode_ends - 1] = True
    ends = np.add.reduceat(kept.astype(int), demos.episode_starts).cumsum()
    return Demonstrations(demos.states[kept], demos.actions[kept], ends, demos.rate)


def is_active(task: Task, demos: Demonstrations) -> np.ndarray:
    """By step, whether anything is commanded or moves. An episode's last step is not."""
    activity = demos.actions[:, ~task.is_target]
    if task.is_target.any():
        # A target that moves counts too: it tightens a grip, or takes up a load.
        levels = np.hstack([demos.states, demos.actions[:, task.is_target]])
        changes = np.diff(levels, axis=0, append=levels[-1:])
        changes[demos.episode_ends - 1] = 0
        activity = np.hstack([activity, changes])
    active = (np.abs(activity) > IDLE * np.sqrt(np.square(activity).mean(axis=0))).any(axis=1)
    active[demos.episode_ends - 1] = False
    return active


def cut_pauses(trajectory: Trajectory, metric: Metric) -> Trajectory:
    """With each pause cut to one step, which keeps its length. Those at either end keep none."""
    rate, points = metric.task.rate, metric.points(trajectory)
    idle = _is_idle(trajectory, points, metric)
    kept, pauses = np.ones(len(idle), bool), np.zeros(len(idle))
    for first, end in runs_of(idle):
        covered = np.linalg.norm(trajectory.actions[first:end].sum(axis=0) * metric.speed_weights)
        if metric.task.is_target.any():
            covered += rate * np.linalg.norm(points[end - 1] - points[first])
        if end - first >= SHORTEST * rate - 1e-9 and covered < CREEP * metric.scales.length * rate:
            kept[first + 1 : end] = False
            pauses[first] = (end - first) / rate * (first > 0 and end < len(idle))
    kept[-1] |= kept.sum() < 2
    return trajectory._replace(pauses=pauses).select(kept)


def _is_idle(trajectory: Trajectory, points: np.ndarray, metric: Metric) -> np.ndarray:
    """By step. A velocity says so itself; positions must be told from their noise."""
    typical, rate = metric.scales.speed, metric.task.rate
    idle = np.linalg.norm(trajectory.actions * metric.speed_weights, axis=1) <= IDLE * typical
    if not metric.task.is_target.any() or len(points) < 3:
        return idle
    span = max(round(WINDOW * rate), 1)
    means = np.pad(uniform_filter1d(points, span, axis=0), ((span, span), (0, 0)), "edge")
    speeds = np.linalg.norm(means[2 * span :] - means[: -2 * span], axis=1) * rate / (2 * span)
    noise = np.linalg.norm(noise_of(points))
    still = speeds <= 2 * IDLE * typical + 2.5 * noise * rate / span**1.5
    # A turning point is still for an instant. A true rest is so for longer, and its edges were
    # blurred by the window.
    rests = minimum_filter1d(still, 2 * (span // 2) + 1)
    return idle & maximum_filter1d(rests, 2 * (span // 2 + span) - 1)


def _is_chance(count: int, passing: int, others: int, warps: np.ndarray) -> bool:
    """Whether a driver who made `others` such pauses elsewhere would bunch `count` somewhere."""
    places = warps.shape[1] / (2 * NEAR)
    each = 1 - np.exp(-max(others, 0) / len(warps) / places)
    return count < passing and bdtrc(count - 1, passing, each) * places > CHANCE


def _by_knot(trajectories: Sequence[Trajectory], warps: np.ndarray) -> list[np.ndarray]:
    """Of every pause, in order along the way: its trajectory, step, knot and seconds."""
    columns = []
    for owner, (trajectory, warp) in enumerate(zip(trajectories, warps, strict=True)):
        rows = np.flatnonzero(trajectory.pauses)
        knots = np.searchsorted(warp, rows).clip(0, len(warp) - 1)
        columns.append((np.full(len(rows), owner), rows, knots, trajectory.pauses[rows]))
    joined = [np.concatenate(column) for column in zip(*columns, strict=True)]
    return [column[np.argsort(joined[2], kind="stable")] for column in joined]


def shared_waits(
    trajectories: Sequence[Trajectory], warps: np.ndarray, present: np.ndarray
) -> list[Wait]:
    """The pauses that over half of the trajectories that pass a place make there.

    `warps` is each one's step at each knot, and `present` whether it passes there: (count, knots).
    """
    owners, rows, knots, seconds = _by_knot(trajectories, warps)
    lows, highs = np.searchsorted(knots, [knots - NEAR, knots + NEAR])
    free, waits = present[owners, knots], []
    for seed in np.lexsort((-seconds, lows - highs)):
        if not free[seed]:
            continue
        near = lows[seed] + np.flatnonzero(free[lows[seed] : highs[seed]])
        unlike = np.abs(knots[near] - knots[seed]) / NEAR
        unlike += np.abs(np.log(seconds[near] / seconds[seed]))
        near = near[np.argsort(unlike, kind="stable")]
        chosen = near[np.unique(owners[near], return_index=True)[1]]
        length, passing = float(np.median(seconds[chosen])), present[:, knots[seed]].sum()
        alike = (free & (seconds > length / 2)).sum() - len(chosen)
        is_meant = length >= LONE_WAIT if passing == 1 else 2 * len(chosen) > passing
        if is_meant and not _is_chance(len(chosen), passing, alike, warps):
            free[chosen] = False
            steps = zip(owners[chosen].tolist(), rows[chosen].tolist(), strict=True)
            waits.append(Wait(length, dict(steps)))
    return waits
