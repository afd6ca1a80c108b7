"""Clusters demonstrations into routes, and finds where the routes fork."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist, squareform

from ..datasets.demonstrations import Demonstrations
from ..task import Task

POINTS = 48  # along each path
SAMPLE = 256  # episodes compared with each other; the rest join the nearest of them
MAX_ROUTES = 8
# As shares of a path's extent: paths this near are always one route, and this far never linked.
NEAR, FAR = 0.06, 0.27


@dataclass(frozen=True)
class Fork:
    """Where `route` leaves `parent`: the median phase, and the `robot` entity's mean position."""

    route: int
    parent: int
    phase: float
    position: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Routes:
    """Routes are numbered from 0, the most used first."""

    labels: np.ndarray  # (episodes,)
    forks: tuple[Fork, ...]  # one for each route but the first
    length: float  # of the median path, in task units
    scattered: bool  # the episodes share no paths, and count as one route

    def __len__(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def shares(self) -> np.ndarray:
        return np.bincount(self.labels) / len(self.labels)


def find_routes(demos: Demonstrations, task: Task) -> Routes:
    """Group the robot's paths by single linkage, at a cost linear in the number of episodes.

    Paths are compared at equal shares of their length, so that pace and pauses do not count.
    """
    paths, phases, length = _by_distance(demos, task)
    sample = paths[np.random.default_rng(0).permutation(len(paths))[:SAMPLE]]
    groups = _group(sample)
    if groups is None:
        return Routes(np.zeros(len(paths), int), (), length, scattered=True)
    labels = np.zeros(len(paths), int)
    if len(groups) > 1:
        labels = np.argmin([_apart(paths, sample[g]).min(axis=1) for g in groups], axis=0)
        labels = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]
    robot, columns = task.columns(task.robot), np.array(task.position_columns)
    shown = (robot.start <= columns) & (columns < robot.stop)
    forks = tuple(
        max(
            (_fork(paths, phases, labels, route, parent, length, shown) for parent in range(route)),
            key=lambda fork: fork.phase,
        )
        for route in range(1, len(groups))
    )
    return Routes(labels, forks, length, scattered=False)


def positions(states: np.ndarray, task: Task) -> np.ndarray:
    """The columns of `states` that hold the whole robot, without its orientations."""
    return states.take(task.position_columns, axis=-1)


def _by_distance(demos: Demonstrations, task: Task) -> tuple[np.ndarray, np.ndarray, float]:
    """Positions (episodes, POINTS, size) evenly along each path, their phases, and the length."""
    places = positions(demos.states, task)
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
    travelled = np.concatenate([[0], np.cumsum(steps + 1e-6 * (steps.mean() or 1))])
    first, last = travelled[demos.episode_starts], travelled[demos.episode_ends - 1]
    at = np.linspace(first, last, POINTS, axis=1)
    paths = np.stack([np.interp(at, travelled, column) for column in places.T], axis=-1)
    return paths, np.interp(at, travelled, demos.phases), float(np.median(last - first))


def _apart(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The widest separation of each path in `a` from each in `b`."""
    widest = np.zeros((len(a), len(b)))
    for point in range(POINTS):
        np.maximum(widest, cdist(a[:, point], b[:, point], "sqeuclidean"), out=widest)
    return np.sqrt(widest)


def _group(paths: np.ndarray) -> list[np.ndarray] | None:
    """The members of each route, without strays; None if most paths are strays."""
    if len(paths) == 1:
        return [np.array([0])]
    extent = np.median(np.linalg.norm(np.ptp(paths, axis=1), axis=1))
    apart = _apart(paths, paths)
    tree = linkage(squareform(apart, checks=False), "single")
    reach = np.clip(4 * np.median(tree[:, 2]), NEAR * extent, FAR * extent)
    clusters = fcluster(tree, reach, "distance")
    members = sorted((np.flatnonzero(clusters == c) for c in set(clusters)), key=len, reverse=True)
    groups = members[:1]
    for group in members[1:]:
        is_far = apart[np.ix_(group, np.concatenate(groups))].min() > FAR * extent
        if len(group) >= max(3, 0.05 * len(paths)) or (is_far and len(group) >= 0.02 * len(paths)):
            groups.append(group)
    shared = sum(len(group) for group in groups if len(group) > 1)
    is_scattered = len(groups) > MAX_ROUTES or (len(paths) > 2 and shared < 0.6 * len(paths))
    return None if is_scattered else groups


def _fork(
    paths: np.ndarray,
    phases: np.ndarray,
    labels: np.ndarray,
    route: int,
    parent: int,
    size: float,
    shown: np.ndarray,
) -> Fork:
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
    point = np.flatnonzero(overlapping).max(initial=0)
    place = tuple((centre - offset / 2)[point, shown].tolist())
    return Fork(route, parent, float(np.median(phases[labels == route, point])), place)
