"""Where routes part, and how long they are."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from ..datasets.demonstrations import Demonstrations
from ..task import Task

POINTS = 48  # along each path
MOST_FORKS = 8  # that are looked for


@dataclass(frozen=True)
class Fork:
    """Where `route` leaves `parent`: the median phase, and the `robot` entity's mean position."""

    route: int
    parent: int
    phase: float
    position: tuple[float, ...]


def find_forks(demos: Demonstrations, task: Task, labels: np.ndarray) -> tuple[Fork, ...]:
    """For each of the first routes, where it leaves the earlier one that it follows for longest.

    `labels` numbers each episode's route. One that begins apart from all the others has no fork.
    """
    paths, phases = _by_distance(demos, task)
    robot, columns = task.columns(task.robot), np.array(task.position_columns)
    shown, lengths = (robot.start <= columns) & (columns < robot.stop), path_lengths(demos, task)
    forks = []
    for route in range(1, min(labels.max() + 1, MOST_FORKS + 1)):
        size = float(np.median(lengths[labels == route]))
        found = (_fork(paths, phases, labels, route, other, size, shown) for other in range(route))
        forks.append(max(filter(None, found), key=lambda fork: fork.phase, default=None))
    return tuple(filter(None, forks))


def path_lengths(demos: Demonstrations, task: Task) -> np.ndarray:
    """How far the robot goes in each episode."""
    travelled = _travelled(demos, task)
    return travelled[demos.episode_ends - 1] - travelled[demos.episode_starts]


def _travelled(demos: Demonstrations, task: Task) -> np.ndarray:
    """By step, the distance covered since the first. It always rises."""
    places = demos.states[:, task.position_columns]
    steps = np.linalg.norm(np.diff(places, axis=0), axis=1)
    if not task.is_target.all():
        # Pose noise in a pause is no distance. Coasting is, and unlike noise it has a direction.
        ends = np.arange(len(steps))[:, None] + (-2, 3)
        first, last = ends.clip(0, len(steps)).T
        walked = np.append(0, steps.cumsum())
        direct = np.linalg.norm(places[last] - places[first], axis=1)
        new_targets = np.diff(demos.actions[:, task.is_target], axis=0).any(axis=1)
        commanded = demos.actions[:-1, ~task.is_target].any(axis=1) | new_targets
        steps *= commanded | (direct > 0.8 * (walked[last] - walked[first]))
    return np.append(0, np.cumsum(steps + 1e-6 * (steps.mean() or 1)))


def _by_distance(demos: Demonstrations, task: Task) -> tuple[np.ndarray, np.ndarray]:
    """Positions (episodes, POINTS, size) evenly along each path, and their phases."""
    places, travelled = demos.states[:, task.position_columns], _travelled(demos, task)
    first, last = travelled[demos.episode_starts], travelled[demos.episode_ends - 1]
    at = np.linspace(first, last, POINTS, axis=1)
    paths = np.stack([np.interp(at, travelled, column) for column in places.T], axis=-1)
    return paths, np.interp(at, travelled, demos.phases)


def _fork(
    paths: np.ndarray,
    phases: np.ndarray,
    labels: np.ndarray,
    route: int,
    parent: int,
    size: float,
    shown: np.ndarray,
) -> Fork | None:
    """The last point of `route`, before it is farthest from `parent`, where the two overlap.

    `size` is a path's length, and `shown` a mask of the columns that the fork's position has.
    """
    a, b = paths[labels == route], paths[labels == parent]
    # Routes differ in length, so each point is held against the nearest on the other route.
    fine = np.linspace(0, POINTS - 1, 8 * POINTS)
    line = np.column_stack([np.interp(fine, np.arange(POINTS), c) for c in b.mean(axis=0).T])
    centre = a.mean(axis=0)
    nearest = cdist(centre, line).argmin(axis=1)
    offset = centre - line[nearest]
    distance = np.linalg.norm(offset, axis=1)
    direction = offset / np.maximum(distance, 1e-12)[:, None]
    sides = a, b[:, fine[nearest].round().astype(int)]
    spread = sum((side * direction).sum(axis=2).std(axis=0) for side in sides)
    overlapping = (distance <= spread + 0.01 * size)[: distance.argmax()]
    if not overlapping.any():
        return None
    point = np.flatnonzero(overlapping).max()
    place = tuple((centre - offset / 2)[point, shown].tolist())
    return Fork(route, parent, float(np.median(phases[labels == route, point])), place)
