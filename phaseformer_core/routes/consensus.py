"""Averages the demonstrations of one way, place by place, into the track that a policy follows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d, minimum_filter1d, uniform_filter1d

from ..geometry import wrap
from .pauses import Wait, shared_waits
from .trajectory import KNOTS, Metric, Path, Trajectory, interpolate, runs_of
from .warping import beside
from .ways import gap_among

JITTER = 2.0  # knots: the σ over which an alignment's stairs are smoothed
BRAKING = 0.8  # s at the end of a track that are slowed, so that the robot does not coast past it


class Consensus(NamedTuple):
    """A track at the task's rate, with its waits in it."""

    states: np.ndarray  # (steps, state size)
    actions: np.ndarray  # (steps, action size)
    waits: list[tuple[int, Wait]]  # by the step at which each begins
    corrections: list[tuple[int, int]]  # the first and the last step of each
    spread: float  # how far the members lie from it, at most


def average(
    trajectories: Sequence[Trajectory], paths: Sequence[Path], members: int, metric: Metric
) -> Consensus:
    """The mean of the first `members` trajectories, and of the others where they run beside them.

    So a drive that swerved once still counts everywhere else. The first is the reference.
    """
    pairs = [beside(paths[0].points, path.points) for path in paths]
    points = np.array([pair[1] for pair in pairs])
    apart = np.linalg.norm(points - points[:members].mean(axis=0), axis=2)
    # A share fades in only once the other has been alongside for a while.
    alongside = minimum_filter1d(apart <= gap_among(points, metric), KNOTS + 1, axis=1)
    shares = uniform_filter1d(alongside.astype(float), KNOTS + 1, axis=1)
    shares[:members] = 1
    warps = np.array([_steps_at(pair[0], path) for pair, path in zip(pairs, paths, strict=True)])
    waits = shared_waits(trajectories, warps, (shares > 0) | (apart <= 2 * metric.widest_gap))
    waits_by_knot = {_pin(warps, wait): wait for wait in waits}
    weights = shares / shares.sum(axis=0)
    knots, rows = _even_times(warps, weights, sorted(waits_by_knot))
    if _ends_in_motion(trajectories[:members], metric):
        knots = _braked(
            knots, min(BRAKING * metric.task.rate, len(knots) - 2 - max(rows.values(), default=0))
        )
    track = _mean(trajectories, interpolate(warps.T, knots), interpolate(weights.T, knots), metric)
    by_row = {row: waits_by_knot[knot] for knot, row in rows.items()}
    return _with_waits(track, by_row, float(np.quantile(apart[:members], 0.999)), metric)


def _steps_at(knots: np.ndarray, path: Path) -> np.ndarray:
    """A path's step at each of the reference's knots, from its own fractional `knots` there."""
    steady = np.linspace(0, len(path.steps) - 1, len(knots))
    smooth = steady + gaussian_filter1d(knots - steady, JITTER, mode="nearest")
    smooth[[0, -1]] = steady[[0, -1]]
    return np.interp(np.maximum.accumulate(smooth), np.arange(len(path.steps)), path.steps)


def _pin(warps: np.ndarray, wait: Wait) -> int:
    """Bend `warps` so that all who make a wait reach it at one knot, and return that knot.

    Then they slow down together, and the track stops where they did on average.
    """
    every, last = np.arange(warps.shape[1]), warps.shape[1] - 1
    own = {i: np.interp(row, warps[i], every) for i, row in wait.rows.items()}
    knot = int(np.clip(round(np.mean(list(own.values()))), 1, last - 1))
    low, high = max(knot - KNOTS // 2, 0), min(knot + KNOTS // 2, last)
    for i, place in own.items():
        bent = np.interp(every[low : high + 1], [low, knot, high], [low, place, high])
        warps[i, low : high + 1] = np.interp(bent, every, warps[i])
        warps[i, knot] = wait.rows[i]
        warps[i] = np.maximum.accumulate(warps[i])
    return knot


def _even_times(
    warps: np.ndarray, weights: np.ndarray, pinned: list[int]
) -> tuple[np.ndarray, dict[int, int]]:
    """The fractional knot at each step of the mean pace, and the step at each `pinned` knot."""
    times = np.append(0, (np.diff(warps, axis=1) * weights[:, 1:]).sum(axis=0).cumsum())
    times += 1e-9 * np.arange(len(times))
    marks = times[[0, *pinned, -1]]
    rows = np.append(0, np.maximum(np.diff(marks).round(), 1).cumsum()).astype(int)
    at = np.interp(np.arange(rows[-1] + 1), rows, marks)
    return np.interp(at, times, np.arange(len(times))), dict(
        zip(pinned, rows[1:].tolist(), strict=False)
    )


def _ends_in_motion(trajectories: Sequence[Trajectory], metric: Metric) -> bool:
    """Whether the recordings were cut while the robot was still being driven."""
    lasts = np.array([trajectory.actions[-1] for trajectory in trajectories])
    speeds = np.linalg.norm(lasts * metric.speed_weights, axis=1)
    return bool(np.median(speeds) > metric.scales.speed / 4)


def _braked(knots: np.ndarray, steps: float) -> np.ndarray:
    """The knot at each step, with the last `steps` taking twice as long and slowing to rest."""
    count, last = max(int(steps), 0), len(knots) - 1
    left = count * np.linspace(1, 0, 2 * count + 1) ** 2
    return np.append(knots[: last - count], np.interp(last - left, np.arange(last + 1), knots))


def _mean(
    trajectories: Sequence[Trajectory], steps: np.ndarray, weights: np.ndarray, metric: Metric
) -> Trajectory:
    """`steps` and `weights` are each trajectory's at each step of the mean: (steps, count).

    A velocity is the mean of the distances that were commanded, so it suits the mean pace.
    """
    task, angles = metric.task, metric.task.angle_columns
    reference = interpolate(trajectories[0].states, steps[:, 0])
    states, actions = reference.copy(), np.zeros((len(steps), task.action_size))
    corrected = np.zeros(len(steps))
    for own, at, weight in zip(trajectories, steps.T, weights.T, strict=True):
        offsets = interpolate(own.states, at) - reference
        offsets[:, angles] = wrap(offsets[:, angles])
        states += weight[:, None] * offsets
        travel = interpolate(np.insert(own.actions.cumsum(axis=0), 0, 0, axis=0), at)
        velocities = np.diff(travel, axis=0, append=travel[-1:])
        actions += weight[:, None] * np.where(
            task.is_target, interpolate(own.actions, at), velocities
        )
        corrected += weight * own.corrected[at.round().astype(int)]
    return Trajectory(states, actions, np.zeros(len(steps)), corrected)


def _with_waits(
    track: Trajectory, waits: dict[int, Wait], spread: float, metric: Metric
) -> Consensus:
    task, copies = metric.task, np.ones(len(track.states), int)
    for row, wait in waits.items():
        copies[row] = wait.steps(task.rate)
        track.actions[row] *= task.is_target
    firsts, whole = copies.cumsum() - copies, track.select(np.arange(len(copies)).repeat(copies))
    corrections = [(first, end - 1) for first, end in runs_of(whole.corrected > 0.5).tolist()]
    begun = [(int(firsts[row]), wait) for row, wait in sorted(waits.items())]
    return Consensus(whole.states, whole.actions, begun, corrections, spread)
