"""Splices what a person drove after a takeover into an older demonstration."""

from collections.abc import Sequence

import numpy as np

from ..actions.base import Steering
from ..compiling import compiled
from ..layout import Layout, correct_action, displace_entities, make_layout, robot_difference
from ..runtime.resuming import BACKWARDS
from .trajectory import Metric, Trajectory, runs_of

FARTHEST = 0.75  # lengths from a demonstration to either end of a correction
BRISK = 4.0  # the gain with which one is joined to the other, in the scales' frequency
LEAST_WAIT = 1.0  # s


def apply_correction(
    older: Sequence[Trajectory], correction: Trajectory, metric: Metric
) -> list[Trajectory] | None:
    """`older` with every pass of the corrected stretch replaced; None if none passes it.

    A lane that runs beside the corrected one is farther from its ends, and is left as it is.
    """
    ends = metric.points(correction)[[0, -1], None]
    distances = [np.linalg.norm(metric.points(old) - ends, axis=2) for old in older]
    nearest = np.min([pair.min(axis=1) for pair in distances] or [[np.inf] * 2], axis=0)
    reach = np.minimum(nearest + metric.widest_gap, FARTHEST * metric.length)
    results, is_used = list(older), False
    for index, pair in enumerate(distances):
        leaving, rejoining = (_passes(*end, metric) for end in zip(pair, reach, strict=True))
        for first, last in reversed(_stretches(leaving, rejoining)):
            results[index], is_used = _splice(results[index], first, last, correction, metric), True
    return results if is_used else None


def _passes(distances: np.ndarray, reach: float, metric: Metric) -> np.ndarray:
    """The nearest step of each visit to a place. A visit lasts until the robot is clearly away."""
    around = distances <= reach + metric.widest_gap
    visits = runs_of(around)
    steps = np.array([first + distances[first:end].argmin() for first, end in visits], int)
    return steps[distances[steps] <= reach]


def _stretches(leaving: np.ndarray, rejoining: np.ndarray) -> list[tuple[int, int]]:
    """Each step of `leaving` with the step of `rejoining` that `resume` would go on from.

    If that is no later, the person only backed up or nudged the robot, and skipped no lap.
    """
    stretches = []
    for first, following in zip(leaving, [*leaving[1:], np.inf], strict=False):
        costs = np.maximum(rejoining - first, BACKWARDS * (first - rejoining))
        if len(costs) and first < (last := rejoining[costs.argmin()]) <= following:
            stretches.append((int(first), int(last)))
    return stretches


def _splice(
    old: Trajectory, first: int, last: int, correction: Trajectory, metric: Metric
) -> Trajectory:
    points = metric.points(old)
    first, backed = _back_up(points[: first + 1], metric.points(correction), metric)
    new = correction.select(slice(backed, None))
    # A wait at either end belongs to the route, whichever side of it the robot happened to stand.
    for row in (first + np.flatnonzero(old.pauses[first:last] >= LEAST_WAIT)).tolist():
        if np.linalg.norm(points[row:last] - points[last], axis=1).max() < metric.widest_gap / 2:
            last = row
            break
        if (
            np.linalg.norm(points[first : row + 1] - points[row], axis=1).max()
            < metric.widest_gap / 2
        ):
            first = row + 1
    # One drive cannot tell a wait from a hesitation, but the stretch that it replaces can.
    waits = (old.pauses[first:last] >= LEAST_WAIT).sum()
    pauses = np.where(np.argsort(np.argsort(-new.pauses)) < waits, new.pauses, 0)
    new = new._replace(pauses=pauses, corrected=np.ones(len(pauses)))
    new = _steered_from(old.states[first], new, metric)
    after = _steered_from(new.states[-1], old.select(slice(last, None)), metric)
    pieces = old.select(slice(first)), new.select(slice(-1)), after
    joined = Trajectory(*(np.concatenate(values) for values in zip(*pieces, strict=True)))
    angles = metric.task.angle_columns
    joined.states[:, angles] = np.unwrap(joined.states[:, angles], axis=0)
    return joined


def _back_up(old: np.ndarray, new: np.ndarray, metric: Metric) -> tuple[int, int]:
    """The steps of `old` and `new` points at which a correction stops retracing the route.

    A person who took over at an obstacle backs away from it, and the robot need not go so near.
    """
    step, best = len(old) - 1, (len(old) - 1, 0)
    for row, point in enumerate(new):
        while step and np.linalg.norm(old[step - 1] - point) < np.linalg.norm(old[step] - point):
            step -= 1
        if np.linalg.norm(old[step] - point) > metric.widest_gap:
            break
        best = (step, row) if step < best[0] and row < len(new) - 1 else best
    return best


def _steered_from(state: np.ndarray, path: Trajectory, metric: Metric) -> Trajectory:
    """`path` as a robot drives it that begins at `state`, and steers its error away.

    Only blending the two would give poses that a base cannot drive.
    """
    task, scales = metric.task, metric.scales
    gain = min(BRISK * scales.frequency, 0.3 * task.rate)
    states, actions = path.states.copy(), path.actions.copy()
    steering, gains = Steering(gain, scales.speed, 1 / task.rate), np.array(scales.response.gain)
    _steer(make_layout(task), np.array(state), states, actions, gains, steering)
    return path._replace(states=states, actions=actions)


@compiled
def _steer(
    layout: Layout,
    start: np.ndarray,
    states: np.ndarray,
    actions: np.ndarray,
    gains: np.ndarray,
    by: Steering,
) -> None:
    error = np.zeros(len(start))
    robot_difference(layout, states[0], start, error)
    for row in range(len(states)):
        displace_entities(layout, states[row], error)
        correct_action(layout, actions[row], error, gains, by)
        for index in range(layout.action_size):
            if layout.is_target[index]:
                error[layout.moved[index]] *= 1 - by.gain * by.period
                actions[row, index] += error[layout.moved[index]] / gains[index]
