"""The limits that a controller keeps, from what was shown. None rests on one sample."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter
from scipy.spatial import cKDTree

from ..actions.base import MARGIN
from ..datasets.demonstrations import Demonstrations
from ..response.fitting import replayed
from ..routes.scales import Scales
from ..runtime.distances import Embedding
from ..runtime.policy_file import Envelope, Targets
from ..runtime.state import MAX_PATHS, MAX_STARTS
from ..task import Task

#: In m. A localiser such as AMCL corrects a base's pose by up to about 0.2 m and a few degrees at
#: once. The base must get through that, and steer back from it, however slowly it drives.
MAP_CORRECTION, ROOM_TO_RETURN = 0.35, 0.5
UNLIMITED = 1e9


class Coverage(NamedTuple):
    """How far demonstrations lie from what a policy keeps of them."""

    distance: float
    is_added: bool  # to the starts' own spacing, since a start is itself that far from a track


def measure_envelope(
    task: Task, demos: Demonstrations, names: Sequence[str], coverage: Coverage, scales: Scales
) -> Envelope:
    """`names` has the name that was given to each demonstration's route."""
    length, embed = scales.length, Embedding(task, scales.radius, scales.units)
    points = embed(demos.states[:, task.robot_columns])
    spacing = min(_spacing(points[demos.episode_starts], np.array(names)), length)
    uncovered = max(min(coverage.distance, length), spacing)
    stray = 0.5 * length + (coverage.distance + spacing if coverage.is_added else uncovered)
    metre = task.is_wheeled / task.unit
    steps = np.linalg.norm(_steps(points, demos), axis=1, keepdims=True)
    return Envelope(
        *_action_limits(task, demos, scales),
        radius=scales.radius,
        slack=0.05 * length,
        stall=0.14 * length,
        start=0.35 * length + spacing,
        stray=max(stray, ROOM_TO_RETURN * metre),
        jump=max(0.2 * length, MAP_CORRECTION * metre),
        speed=float(MARGIN * task.rate * sustained(steps, demos)[0]),
        units=tuple(scales.units.tolist()),
    )


def cover_with_paths(
    task: Task, demos: Demonstrations, scales: Scales
) -> tuple[np.ndarray, Coverage]:
    """A few demonstrations that stand for all, (count, phases, the robot's size)."""
    columns, embed = task.robot_columns, Embedding(task, scales.radius, scales.units)
    demos = demos.select(np.sort(np.random.default_rng(0).permutation(len(demos))[:MAX_STARTS]))
    phases = int(np.clip(demos.lengths.mean() / 2, 128, 2048))
    every_path = demos.over_phase(task, phases)[..., columns]
    paths = every_path[_spread_out(embed(every_path[:, :: phases // 16]))]
    points = embed(demos.states[:: 1 + len(demos.states) // 20_000, columns])
    gaps = cKDTree(embed(paths).reshape(-1, points.shape[1])).query(points)[0]
    distance = float(np.quantile(gaps, 0.999))
    if task.has_objects:  # the next may lie as far beyond those shown as they lie apart
        distance += 2 * float(np.linalg.norm(embed(paths).std(axis=0), axis=1).max())
    return paths.astype(np.float32), Coverage(distance, is_added=False)


def _spacing(starts: np.ndarray, names: np.ndarray) -> float:
    """How far a new start may lie from those of its route, going by how far they lie apart."""
    groups = (starts[names == name][:MAX_STARTS] for name in set(names))
    gaps = [cKDTree(group).query(group, 2)[0][:, 1] for group in groups if len(group) > 1]
    return 2 * float(np.quantile(np.concatenate(gaps), 0.9)) if gaps else 0.0


def measure_targets(task: Task, demos: Demonstrations, scales: Scales) -> Targets | None:
    """What is known of position targets, from demonstrations that still have their pauses."""
    if not task.is_target.any():
        return None
    response, robot = scales.response, demos.states[:, task.moved_columns]
    typical = scales.speed * scales.units[task.moved_robot_values]
    gain, moves = np.abs(response.gain), np.abs(_steps(robot, demos))
    changes = np.abs(_steps(demos.actions, demos))
    fastest = [
        sustained(changes, demos),
        _recurring(changes, demos),
        sustained(moves, demos) / gain,
    ]
    # A joint that never moved must still be able to come back to its place.
    rate = np.maximum(MARGIN * task.rate * np.max(fastest, axis=0), typical / 4 / gain)
    is_resting = moves <= 0.2 * np.maximum(moves.mean(axis=0), typical / task.rate)
    errors = (replayed(task, demos, response)[0] - robot) * is_resting
    low, high = (sign * MARGIN * sustained(np.maximum(sign * errors, 0), demos) for sign in (-1, 1))
    aims = demos.actions * response.gain + response.offset
    lead = np.median((aims - robot)[demos.episode_starts], axis=0).clip(low, high)
    for values in task.quaternion_values:  # any of them may do the turning, with either sign
        most = max(high[values].max(), -low[values].min())
        rate[values], low[values], high[values], lead[values] = rate[values].max(), -most, most, 0
    grips = task.is_grip
    rate[grips], low[grips], high[grips] = UNLIMITED, -UNLIMITED, UNLIMITED
    return Targets(*(tuple(values.tolist()) for values in (rate, low, high, lead)))


def sustained(values: np.ndarray, demos: Demonstrations) -> np.ndarray:
    """By column, the most that (steps, columns) `values` reach in three steps out of five.

    From five episodes on, a second episode must have reached it too.
    """
    smooth = median_filter(values, (5, 1), mode="mirror")
    return np.sort(np.maximum.reduceat(smooth, demos.episode_starts), axis=0)[-1 - (len(demos) > 4)]


def _recurring(values: np.ndarray, demos: Demonstrations) -> np.ndarray:
    """By column, the peak that most episodes have, such as the switch of a gripper."""
    peaks = np.quantile(np.maximum.reduceat(values, demos.episode_starts), 0.5, 0, method="lower")
    return np.minimum(peaks, np.partition(values, -2, axis=0)[-2])


def _steps(values: np.ndarray, demos: Demonstrations) -> np.ndarray:
    """The change from each step to the next; an episode's last step repeats the one before."""
    steps = np.diff(values, axis=0, append=values[-1:])
    steps[demos.episode_ends - 1] = steps[demos.episode_ends - 2]
    return steps


def _spread_out(paths: np.ndarray) -> list[int]:
    """Paths that cover the rest: each is the farthest from those before it."""
    flat, chosen, distances = paths.reshape(len(paths), -1), [], np.full(len(paths), np.inf)
    for _ in range(min(len(paths), MAX_PATHS)):
        chosen.append(int(distances.argmax()))
        distances = np.minimum(distances, np.linalg.norm(flat - flat[chosen[-1]], axis=1))
    return chosen


def _action_limits(
    task: Task, demos: Demonstrations, scales: Scales
) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """No faster than was shown, with room to steer back to the path."""
    signed = (np.maximum(sign * demos.actions, 0) for sign in (-1, 1))
    back, ahead = (np.maximum(sustained(v, demos), _recurring(v, demos)) for v in signed)
    room = scales.speed / 4 * scales.units[task.moved_robot_values]
    room[np.isin(task.moved_columns, task.turn_columns)] = scales.frequency / 2
    shown = np.array([back, ahead, room / np.abs(scales.response.gain)])
    limits = np.hstack([part.kind.limits(*shown[:, part.columns]) for part in task.parts])
    low, high = limits.clip(*task.action_limits).tolist()
    return tuple(low), tuple(high)
