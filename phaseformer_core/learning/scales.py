"""What a recipe takes from the data, so that no robot or room needs tuning."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ..demos.demonstrations import Demonstrations
from ..runtime.guards import embedded
from ..runtime.policy import Envelope
from ..runtime.records import MAX_PATHS, MAX_STARTS
from ..task import Task


@dataclass(frozen=True)
class Scales:
    """In the robot's units."""

    length: float  # a quarter of the demonstrations' extent, or 3 s of travel if that is less
    radius: float  # the distance that one radian of heading counts as
    speed: float  # root mean square
    frequency: float  # 1/s: how briskly errors are corrected


def measure_scales(task: Task, demos: Demonstrations) -> Scales:
    is_twist = task.action.kind == "twist"
    robot = demos.states[:, task.columns(task.robot)]
    places = robot[:, :2] if is_twist else robot
    # From the commands where they say it, because noise in the poses looks like speed.
    if task.action.kind == "position":
        speed = _rms(_steps(places, demos) * task.rate)
    else:
        speed = _rms(demos.actions[:, :1] if is_twist else demos.actions)
    extent = float(np.linalg.norm(np.ptp(places, axis=0)))
    length = max(min(extent / 4, 3 * speed), 0.02 / task.unit)
    turning = _rms(demos.actions[:, 1:]) if is_twist else 0.0
    frequency = min(max(1.5 * speed / length, turning), task.rate / 5)
    return Scales(length, length / 2, max(speed, length / 30), frequency)


def measure_envelope(
    task: Task, demos: Demonstrations, routes: np.ndarray, scales: Scales
) -> tuple[Envelope, dict[str, np.ndarray]]:
    """The limits that the controller keeps, and the `starts` and `paths` they are taken from."""
    columns, space = task.columns(task.robot), (task.action.kind == "twist", scales.radius)
    chosen = np.sort(np.random.default_rng(0).permutation(len(demos))[:MAX_STARTS])
    demos = demos.select(chosen)
    phases = int(np.clip(demos.lengths.mean() / 2, 128, 2048))
    every_path = demos.over_phase(task, phases)[..., columns]
    paths = every_path[_spread_out(embedded(every_path[:, :: phases // 16], *space))]
    points, starts = embedded(demos.states[:, columns], *space), every_path[:, 0]
    kept = embedded(paths, *space).reshape(-1, points.shape[1])
    uncovered = cKDTree(kept).query(points[:: 1 + len(points) // 20_000])[0].max()
    gaps = cKDTree(points[demos.episode_starts]).query(points[demos.episode_starts], 2)[0][:, 1]
    spacing = min(2 * np.quantile(gaps, 0.9), scales.length) if len(gaps) > 1 else 0
    envelope = Envelope(
        *_action_limits(task, demos, scales),
        radius=scales.radius,
        slack=0.05 * scales.length,
        stall=0.14 * scales.length,
        start=float(0.35 * scales.length + spacing),
        stray=float(0.5 * scales.length + max(uncovered, spacing)),
        jump=0.2 * scales.length,
        speed=float(1.5 * task.rate * np.linalg.norm(_steps(points, demos), axis=1).max()),
    )
    tensors = {"starts": starts.astype(np.float32), "paths": paths.astype(np.float32)}
    return envelope, tensors | {"start_routes": routes[chosen].astype(np.int8)}


def _rms(vectors: np.ndarray) -> float:
    return float(np.sqrt(np.square(vectors).sum(axis=1).mean()))


def _steps(values: np.ndarray, demos: Demonstrations) -> np.ndarray:
    """The change from each step to the next of its episode."""
    return np.delete(np.diff(values, axis=0), demos.episode_ends[:-1] - 1, axis=0)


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
    low, high = np.array(task.action.low), np.array(task.action.high)
    if task.action.kind != "position":
        shown = np.array([demos.actions.min(axis=0), demos.actions.max(axis=0)])
        reach = np.maximum(1.5 * np.abs(shown).max(axis=0), scales.speed / 4)
        least, most = -reach, reach.copy()
        if task.action.kind == "twist":
            most[1] = max(1.5 * np.abs(shown[:, 1]).max(), scales.frequency / 2)
            least[1], least[0], most[0] = -most[1], min(shown[0, 0], 0), max(shown[1, 0], 0)
        low, high = np.maximum(low, least), np.minimum(high, most)
    return tuple(low.tolist()), tuple(high.tolist())
