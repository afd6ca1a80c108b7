"""A robot's response, from the commands and the motion in its demonstrations."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from ..compiling import kernel
from ..datasets.demonstrations import Demonstrations
from ..layout import Layout, add_travel, make_layout, move_robot
from ..task import Task
from .model import Motion, Response, ResponseModel, describe_response, replay

MOST_STEPS = 4000  # that are fitted to
LONGEST_DELAY = 1.0  # s
LAGS = (0.0, *np.geomspace(0.015, 2.0, 14).tolist())  # s
SPAN = 0.3  # s over which a velocity is measured, so that noise in the poses matters little
BETTER = 0.9  # of the error; a fit that does not beat this is not worth its delay or lag
OFFSET_COST = 1.5  # an offset must make the error this many times smaller
DOUBT = 0.15  # s by which a fitted lag may be wrong


class _Fit(NamedTuple):
    """One value for each of the action's."""

    error: np.ndarray
    lag: np.ndarray
    gain: np.ndarray
    offset: np.ndarray


def fit_response(task: Task, demos: Demonstrations) -> Response:
    """The response whose replay of the commands has the least absolute error."""
    order = np.random.default_rng(0).permutation(len(demos))
    demos = demos.select(order[: 1 + np.searchsorted(demos.lengths[order].cumsum(), MOST_STEPS)])
    measured, size = _comparable(task, demos, travels(task, demos)), task.action_size
    if len(measured) < 4:
        return Response.ideal(size)
    floor = 1e-4 * np.abs(measured - measured.mean(axis=0)).mean(axis=0) + 1e-12
    weights = _weights(measured, task.is_target)
    # While a target moves one way, an offset looks like a lag. Only the lag is harmless at rest.
    steps = median_filter(np.gradient(measured, axis=0), (5, 1))
    least_offset = DOUBT * task.rate * np.abs((weights * steps).sum(axis=0))[:, None]

    def fit(delay: float, lag: float) -> _Fit:
        plain = Response(delay, (lag,) * size, (1.0,) * size, (0.0,) * size)
        told = _comparable(task, demos, replayed(task, demos, plain)[0])
        error, gain, offset = _regress(
            told, measured, weights, task.is_target[:, None], least_offset
        )
        return _Fit((error + floor) * (BETTER if lag == 0 else 1), np.full(size, lag), gain, offset)

    def best_lags(delay: float) -> _Fit:
        fits = np.array([fit(delay, lag) for lag in LAGS])
        return _Fit(*fits[fits[:, 0].argmin(axis=0), :, np.arange(size)].T)

    step = max(0.5 / task.rate, 0.02)
    fits = {0.0: best_lags(0.0)}
    best, least = 0.0, np.log(fits[0.0].error).sum() + np.log(BETTER)
    for delay in np.arange(step, LONGEST_DELAY + step / 2, step).tolist():
        fits[delay] = best_lags(delay)
        if (cost := np.log(fits[delay].error).sum()) < least:
            best, least = delay, cost
        elif delay > best + 0.25:
            break
    _, lag, gain, offset = fits[best]
    for values in task.quaternion_values:  # which mean nothing apart
        lag[values] = lag[values][measured[:, values].std(axis=0).argmax()]
        gain[values], offset[values] = 1, 0
    return Response(round(best, 6), *(tuple(v.round(6).tolist()) for v in (lag, gain, offset)))


def unexplained(task: Task, demos: Demonstrations, response: Response) -> float:
    """The share of the recorded motion that the response misses: 0 if none, near 1 if all."""
    measured = _comparable(task, demos, travels(task, demos))
    if len(measured) < 4:
        return 0.0
    expected = _comparable(task, demos, replayed(task, demos, response)[0])
    rest = np.median(measured, axis=0) * task.is_target
    missed, moved = np.abs([measured - expected, measured - rest]).mean(axis=1)
    # A value that was never changed shows only noise, and a gripper what it held.
    asked = (np.ptp(demos.actions, axis=0) > 0) & ~task.is_grip
    return float(np.minimum(missed / (moved + 1e-12), 1)[asked].mean()) if asked.any() else 0.0


def replayed(task: Task, demos: Demonstrations, response: Response) -> np.ndarray:
    """The model's `expected` and `pending` under the recorded commands: (2, steps, action size)."""
    model = describe_response(ResponseModel.zeros(), response, task)
    actions, out = np.ascontiguousarray(demos.actions, float), np.empty((2, *demos.actions.shape))
    replay(model, Motion.zeros(), actions, demos.phases == 0, 1 / task.rate, out)
    return out


def travels(task: Task, demos: Demonstrations) -> np.ndarray:
    """The measured counterpart of `expected`, up to a constant for each episode."""
    travel = np.zeros(demos.actions.shape)
    _travels(make_layout(task), np.ascontiguousarray(demos.states, float), travel)
    return travel


def anticipated(task: Task, demos: Demonstrations, response: Response) -> Demonstrations:
    """With the robot where the commands before each step will leave it.

    A robot that answers late then looks like one that answers at once (a Smith predictor).
    """
    return replace(demos, states=moved_by(task, demos.states, replayed(task, demos, response)[1]))


def moved_by(task: Task, states: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """Each of `states` after a row of `distances`, the integral of each velocity in an action."""
    states = np.array(states, float, order="C")
    _move_all(make_layout(task), states, np.ascontiguousarray(distances, float))
    return states


def _comparable(task: Task, demos: Demonstrations, values: np.ndarray) -> np.ndarray:
    """Positions as they are, and distances as their change over `SPAN`."""
    span = 0 if task.is_target.all() else max(round(SPAN * task.rate), 1)
    rows = np.flatnonzero(
        np.repeat(demos.episode_ends, demos.lengths) > np.arange(len(values)) + span
    )
    rows = rows[:: 1 + len(rows) // (2 * MOST_STEPS)]
    return np.where(task.is_target, values[rows], values[rows + span] - values[rows])


def _weights(measured: np.ndarray, is_target: np.ndarray) -> np.ndarray:
    """How much each step counts; they sum to 1 by column.

    A joint at rest may be closed on something, or lie on a support, so it counts little.
    """
    speeds = np.abs(np.gradient(median_filter(measured, (3, 1)), axis=0))
    weights = np.where(is_target, np.clip(speeds / (speeds.mean(axis=0) + 1e-30), 0.01, 1), 1)
    return weights / weights.sum(axis=0)


def _regress(
    told: np.ndarray,
    measured: np.ndarray,
    weights: np.ndarray,
    is_target: np.ndarray,
    least_offset: np.ndarray,
) -> tuple[np.ndarray, ...]:
    """(error, gain, offset) by column. The gain is 1 and the offset 0 unless the data insists.

    A velocity has no offset: a robot that is told to stop does not creep.
    """
    told, measured, weights = told.T.copy(), measured.T.copy(), weights.T.copy()

    def mean(values: np.ndarray, by: np.ndarray = weights) -> np.ndarray:
        return ((by * values).sum(axis=1) / by.sum(axis=1))[:, None]

    def fit(free_gain: bool) -> np.ndarray:
        """Reweighted least squares, towards the least absolute error."""
        by, gain = weights, np.ones((len(told), 1))
        for _ in range(4):
            x, y = (is_target * mean(values, by) for values in (told, measured))
            if free_gain:
                gain = mean((told - x) * (measured - y), by) / (mean((told - x) ** 2, by) + 1e-30)
            offset = y - gain * x
            misses = np.abs(measured - gain * told - offset)
            error = mean(misses)
            by = weights / (misses + 0.1 * error + 1e-15)
        without = mean(np.abs(measured - gain * told))
        is_offset = (OFFSET_COST * error < without) & (np.abs(offset) > least_offset)
        error = np.where(is_offset, OFFSET_COST * error, without)
        return np.array([error, gain, offset * is_offset])[..., 0]

    scaled, plain = fit(True), fit(False)
    explains = scaled[0] < 0.5 * mean(np.abs(measured - is_target * mean(measured)))[:, 0]
    differs = np.abs(scaled[1] - 1) > np.where(is_target[:, 0], 0.1, 0.02)
    insists = explains & differs & (scaled[0] < BETTER * plain[0]) & (np.abs(scaled[1]) > 1e-5)
    return tuple(np.where(insists, scaled, plain))


@kernel
def _travels(layout: Layout, states: np.ndarray, travel: np.ndarray) -> None:
    for row in range(len(states)):
        before = max(row - 1, 0)
        for index in range(layout.action_size):
            travel[row, index] = travel[before, index]
        add_travel(layout, states[before], states[row], travel[row])


@kernel
def _move_all(layout: Layout, states: np.ndarray, distances: np.ndarray) -> None:
    for row in range(len(states)):
        move_robot(layout, states[row], distances[row])
