"""Where the robot is against its demonstrations and its goal, and whether that ends the episode."""

import math
from typing import Any

import numpy as np

from ..compiling import kernel, vectorised
from ..features import POSE, VECTOR, place
from ..geometry import wrap
from .monitors.stalled import has_stalled
from .state import FAR_START, MAX_STARTS, POSE_JUMP, RUNNING, STALLED, STRAYED

FARTHEST = 1e15  # squares of this still fit a float32


@kernel
def embed(
    state: np.ndarray, is_pose: bool, radius: float, weights: np.ndarray, point: np.ndarray
) -> None:
    """A robot's state as a point in a Euclidean space: a heading lies on a circle of `radius`."""
    for index in range(len(state)):
        point[index] = min(max(state[index] * weights[index], -FARTHEST), FARTHEST)
    if is_pose:
        point[2], point[3] = radius * math.cos(state[2]), radius * math.sin(state[2])


@kernel
def embed_all(
    states: np.ndarray, is_pose: bool, radius: float, weights: np.ndarray, points: np.ndarray
) -> None:
    for row in range(len(states)):
        embed(states[row], is_pose, radius, weights, points[row])


def embedded(states: np.ndarray, is_pose: bool, radius: float, weights: np.ndarray) -> np.ndarray:
    """`embed` along the last axis."""
    rows = np.array(states.reshape(-1, states.shape[-1]), float, order="C")
    points = np.empty((len(rows), rows.shape[1] + is_pose), np.float32)
    embed_all(rows, is_pose, radius, np.array(weights, float), points)
    return points.reshape(*states.shape[:-1], -1)


@vectorised
def _least(squares: np.ndarray) -> tuple[int, float]:
    """The index of the smallest square, to four digits, and its root.

    Positive floats order as their bits do, so one integer minimum, with the index in the lowest
    bits, finds both in vector instructions.
    """
    bits, least = squares.view(np.int32), np.int32(0x7F800000)
    for k in range(len(bits)):
        least = min(least, np.int32(bits[k] & np.int32(-MAX_STARTS) | np.int32(k)))
    index = int(least) & (MAX_STARTS - 1)
    return index, math.sqrt(squares[index])


@vectorised
def distance_at(paths: np.ndarray, phase: float, episode: Any) -> float:
    """From the robot to the nearest demonstration at a phase; `paths` is (phases, size, count)."""
    position = min(max(phase, 0.0), 1.0) * (len(paths) - 1)
    first = min(int(position), len(paths) - 2)
    share, squares = np.float32(position - first), episode.distances[: paths.shape[2]]
    squares[:] = 0
    for axis in range(paths.shape[1]):
        a, b, x = paths[first, axis], paths[first + 1, axis], episode.point[axis]
        for k in range(len(squares)):
            gap = a[k] + share * (b[k] - a[k]) - x
            squares[k] += gap * gap
    return _least(squares)[1]


@kernel
def distance(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for axis in range(len(a)):
        total += (a[axis] - b[axis]) ** 2
    return math.sqrt(total)


@vectorised
def nearest_start(starts: np.ndarray, point: np.ndarray, episode: Any) -> tuple[int, float]:
    """Its index, and its distance; `starts` is (size, count)."""
    squares = episode.distances[: starts.shape[1]]
    squares[:] = 0
    for axis in range(len(starts)):
        row, x = starts[axis], point[axis]
        for k in range(len(squares)):
            squares[k] += (row[k] - x) * (row[k] - x)
    return _least(squares)


@kernel
def _has_strayed(settings: Any, episode: Any, paths: np.ndarray) -> bool:
    """Far from the demonstrations at every phase. The present one nearly always settles it."""
    if distance_at(paths, episode.phase, episode) <= settings.stray:
        return False
    index = 0
    while index < len(paths):
        if distance_at(paths, index / (len(paths) - 1), episode) <= settings.stray:
            return False
        index += 1
    return True


@kernel
def check(settings: Any, episode: Any, paths: np.ndarray, dt: float) -> int:
    """The reason that the robot's latest state is not safe to act on, or RUNNING."""
    stalled = has_stalled(settings, episode, dt)
    if episode.seen == 1:
        return RUNNING if episode.start_distance <= settings.start else FAR_START
    # Messages can arrive in a burst, so a short dt does not prove a short time.
    reach = settings.jump + settings.speed * max(dt, settings.period)
    if not distance(episode.before[: paths.shape[1]], episode.point) <= reach:
        return POSE_JUMP
    if _has_strayed(settings, episode, paths):
        return STRAYED
    return STALLED if stalled else RUNNING


@kernel
def goal_error(settings: Any, state: np.ndarray) -> float:
    """The distance to the nearest goal; infinite if there is none."""
    entity, least = settings.layout.entities[settings.goal_entity], math.inf
    for index in range(settings.goal_count):
        goal = settings.goals[index]
        if entity.kind == POSE and settings.goal_size == 3:
            a, b = place(entity, state), place(entity, goal)
            turn = settings.goal_radius * wrap(a[2] - b[2])
            error = math.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + turn**2)
        else:
            end = entity.column + (entity.size if entity.kind == VECTOR else 2)
            error = distance(state[entity.column : end], goal[entity.column : end])
        least = min(least, error)
    return least
