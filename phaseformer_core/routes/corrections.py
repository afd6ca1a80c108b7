"""Splices what a person drove after a takeover into an older demonstration."""

from collections.abc import Sequence

import numpy as np

from ..geometry import wrap
from .trajectory import Metric, Trajectory, distance_along

# In lengths.
FARTHEST = 0.75  # from a demonstration to either end of a correction
FADE = 1.5  # over which the demonstration is bent to meet that end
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
    reach = np.minimum(nearest + metric.widest_gap, FARTHEST * metric.scales.length)
    results, is_used = list(older), False
    for index, pair in enumerate(distances):
        leaving, rejoining = (_passes(*end, metric) for end in zip(pair, reach, strict=True))
        for first, last in reversed(_stretches(leaving, rejoining)):
            results[index], is_used = _splice(results[index], first, last, correction, metric), True
    return results if is_used else None


def _passes(distances: np.ndarray, reach: float, metric: Metric) -> np.ndarray:
    """The nearest step of each visit to a place. A visit lasts until the robot is clearly away."""
    around = distances <= reach + metric.widest_gap
    visits = np.flatnonzero(np.diff(around, prepend=False, append=False)).reshape(-1, 2)
    steps = np.array([first + distances[first:end].argmin() for first, end in visits], int)
    return steps[distances[steps] <= reach]


def _stretches(leaving: np.ndarray, rejoining: np.ndarray) -> list[tuple[int, int]]:
    """Each step of `leaving` with the next of `rejoining`, if no other of `leaving` comes first."""
    stretches = []
    for first, following in zip(leaving, [*leaving[1:], np.inf], strict=False):
        if len(later := rejoining[(rejoining > first) & (rejoining <= following)]):
            stretches.append((int(first), int(later[0])))
    return stretches


def _splice(
    old: Trajectory, first: int, last: int, correction: Trajectory, metric: Metric
) -> Trajectory:
    points = metric.points(old)
    first, backed = _back_up(points[: first + 1], metric.points(correction), metric)
    new = correction.select(slice(backed, None))
    # One drive cannot tell a wait from a hesitation, but the stretch that it replaces can.
    waits = (old.pauses[first + 1 : last] >= LEAST_WAIT).sum()
    pauses = np.where(np.argsort(np.argsort(-new.pauses)) < waits, new.pauses, 0)
    new = new._replace(pauses=pauses, corrected=np.ones(len(pauses)))
    along = distance_along(points)
    before = _bent(old.select(slice(first + 1)), along[first] - along[: first + 1], new, 0, metric)
    after = _bent(old.select(slice(last, None)), along[last:] - along[last], new, -1, metric)
    pieces = before.select(slice(-1)), new.select(slice(-1)), after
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


def _bent(
    old: Trajectory, away: np.ndarray, new: Trajectory, end: int, metric: Metric
) -> Trajectory:
    """`old`, moved to meet an `end` of `new`, by less the farther `away` a step is from there."""
    task, joint = metric.task, -1 - end
    share = (1 - away / max(min(FADE * metric.scales.length, away.max()), 1e-12)).clip(0, 1)
    offset = new.states[end] - old.states[joint]
    offset[task.angle_columns] = wrap(offset[task.angle_columns])
    shift = (new.actions[end] - old.actions[joint]) * task.is_target
    states, actions = old.states + np.outer(share, offset), old.actions + np.outer(share, shift)
    return old._replace(states=states, actions=actions)
