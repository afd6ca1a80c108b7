"""The peer: pure pursuit of one demonstration, with its speeds, reversing, turns and stops.

One demonstration cannot tell a wait from a hesitation, so both are repeated. It has no guards.
"""

import math

import numpy as np

from ...compiling import inline, kernel
from ...datasets.demonstrations import Demonstrations, Episode
from ...geometry import between, wrap
from ...runtime.controller import Step

SPACING = 0.01  # m between the points of a path
SMOOTHING = 5  # steps over which the recorded positions are averaged
LEAST_SPEED, FASTEST_TURN = 0.05, 0.9  # m/s and rad/s; a tighter arc is driven more slowly
BRAKING, GAIN, CREEP, ARRIVED = 0.3, 1.2, 0.015, 0.003  # m/s², 1/s, m/s and m, towards a stop
HEADING_GAIN = 2.0  # 1/s, for a holonomic base and for a turn on the spot
RESUME_WITHIN = 3.0  # m along the path, either way, in which its place is sought after a takeover

# A point of a path is x, y, unwrapped yaw and speed. A leg is its first and last point, its
# direction (1, -1, or 0 on the spot) and the steps of rest after it.
_LEG, _POINT, _RESTING = range(3)


class PurePursuit:
    """Follows the first demonstration of each route, with that route's corrections spliced in."""

    def __init__(self, demos: Demonstrations, look_ahead: float) -> None:
        episodes: dict[str, Episode] = {}
        for episode, (route, is_correction) in zip(demos, demos.labels, strict=True):
            if is_correction:
                episodes[route] = _spliced(episodes[route], episode)
            episodes.setdefault(route, episode)
        self._paths = {route: _path(*episode) for route, episode in episodes.items()}
        self._look_ahead, self._size = look_ahead, demos.actions.shape[1]
        self.reset()

    def reset(self, seed: int = 0, route: str | None = None) -> None:
        self._points, self._legs = self._paths[route or next(iter(self._paths))]
        self._place, self._is_resuming = np.zeros(3, int), False

    def step(self, observation: np.ndarray, /) -> Step:
        if self._is_resuming:
            self._find_place(observation)
        action, path = np.zeros(self._size), (self._points, self._legs)
        done = _pursue(*path, self._place, observation, self._look_ahead, action)
        return Step(action, 0.0, done, "phase" if done else "")

    def stop(self) -> None:
        self._place[_RESTING] = 0

    def resume(self) -> None:
        self._is_resuming = True

    def _find_place(self, pose: np.ndarray) -> None:
        reach = round(RESUME_WITHIN / SPACING)
        first = max(self._place[_POINT] - reach, 0)
        point = first + _nearest(self._points[first : first + 2 * reach], pose)
        self._place[:] = np.searchsorted(self._legs[:, 1], point), point, 0
        self._is_resuming = False


def _nearest(poses: np.ndarray, pose: np.ndarray) -> int:
    apart = np.hypot(*(poses[:, :2] - pose[:2]).T) + 0.3 * (1 - np.cos(poses[:, 2] - pose[2]))
    return int(apart.argmin())


def _spliced(episode: Episode, correction: Episode) -> Episode:
    (poses, commands), is_moving = episode, correction[1].any(axis=1)
    first, last = (_nearest(poses, correction[0][end]) for end in (0, -1))
    return (
        np.vstack([poses[:first], correction[0][is_moving], poses[last:]]),
        np.vstack([commands[:first], correction[1][is_moving], commands[last:]]),
    )


def _path(poses: np.ndarray, commands: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Points and legs. A leg ends where the base came to rest after its commands did."""
    padded = np.pad(np.unwrap(poses, axis=0), ((SMOOTHING // 2,) * 2, (0, 0)), "edge")
    smooth = np.lib.stride_tricks.sliding_window_view(padded, SMOOTHING, axis=0).mean(axis=2)
    speeds, is_moving = np.linalg.norm(commands[:, :-1], axis=1), abs(commands).sum(axis=1) > 0
    begins = np.flatnonzero(is_moving & ~np.append(False, is_moving[:-1]))
    paths, legs, count = [], [], 0
    for first, end in zip(begins, [*begins[1:], len(poses)], strict=True):
        driven, leg = is_moving[first:end].sum(), smooth[first : end + 1]
        shown = speeds[first:][np.minimum(np.arange(len(leg)), driven - 1)]
        reverses = commands.shape[1] == 2 and commands[first:end, 0].sum() < 0
        paths.append(_resampled(leg, shown) if shown.any() else np.append(leg[-1], 0)[None])
        direction = shown.any() * (-1 if reverses else 1)
        legs.append((count, count + len(paths[-1]) - 1, direction, end - first - driven))
        count += len(paths[-1])
    return np.vstack(paths), np.array(legs, int)


def _resampled(poses: np.ndarray, speeds: np.ndarray) -> np.ndarray:
    """Points `SPACING` apart. Noise at rest must not count as travel, so near poses are dropped."""
    kept, positions = [len(poses) - 1], poses[:, :2].tolist()
    for step in reversed(range(len(poses) - 1)):
        if not step or math.dist(positions[step], positions[kept[-1]]) > 3 * SPACING:
            kept.append(step)
    points = np.column_stack([poses, speeds])[kept[::-1]]
    along = np.append(0, np.cumsum(np.hypot(*np.diff(points[:, :2], axis=0).T)))
    even = np.linspace(0, along[-1], max(round(along[-1] / SPACING), 1) + 1)
    return np.column_stack([np.interp(even, along, column) for column in points.T])


@inline
def _apart(point: np.ndarray, pose: np.ndarray) -> float:
    return (point[0] - pose[0]) ** 2 + (point[1] - pose[1]) ** 2


@kernel
def _pursue(
    points: np.ndarray,
    legs: np.ndarray,
    place: np.ndarray,
    pose: np.ndarray,
    look_ahead: float,
    action: np.ndarray,
) -> bool:
    """Write the command into `action`, which holds zeros. Returns whether the path has ended."""
    if place[_LEG] == len(legs) or place[_RESTING] > 0:
        place[_RESTING] -= 1
        return place[_LEG] == len(legs)
    first, last, direction, rest = legs[place[_LEG]]
    at = max(place[_POINT], first)
    for point in range(at, min(at + 30, last) + 1):
        at = point if _apart(points[point], pose) < _apart(points[at], pose) else at
    place[_POINT] = at
    if direction:
        left = _chase(points[first : last + 1], at - first, direction, pose, look_ahead, action)
    else:
        left = _spin(points[first - 1, 2] if first else pose[2], points[last, 2], pose[2], action)
    if left < ARRIVED:
        action[:] = 0.0
        place[_LEG], place[_RESTING] = place[_LEG] + 1, rest - 1
    return False


@inline
def _spin(begin: float, end: float, yaw: float, action: np.ndarray) -> float:
    """Turn the way that was shown. Returns the angle that is left."""
    way, middle = math.copysign(1.0, end - begin), (begin + end) / 2
    left = way * (end - middle - wrap(yaw - middle))
    action[-1] = way * min(FASTEST_TURN, CREEP + HEADING_GAIN * left)
    return left


@inline
def _chase(
    leg: np.ndarray, at: int, direction: int, pose: np.ndarray, reach: float, action: np.ndarray
) -> float:
    """Steer for the point `reach` ahead, on a line past the end. Returns the distance left."""
    last = len(leg) - 1
    end, before = leg[last], leg[max(last - 20, 0)]
    span = math.sqrt(_apart(end, before)) + 1e-9
    out_x, out_y = (end[0] - before[0]) / span, (end[1] - before[1]) / span
    left = (last - at) * SPACING
    if left < 0.1:
        left = (end[0] - pose[0]) * out_x + (end[1] - pose[1]) * out_y
    goal, past = leg[min(at + round(reach / SPACING), last)], max(reach - left, 0.0)
    x, y, _ = between(pose, (goal[0] + past * out_x, goal[1] + past * out_y, 0.0))
    soon = leg[min(at + 8, last)]
    braking = min(math.sqrt(2 * BRAKING * abs(left)), CREEP + GAIN * left)
    speed = min(max(soon[3], LEAST_SPEED), braking)
    if len(action) == 2:
        curvature = 2 * y / (x * x + y * y)
        action[0] = direction * min(speed, FASTEST_TURN / abs(curvature))
        action[1] = action[0] * curvature
    else:
        action[0], action[1] = speed * x / math.hypot(x, y), speed * y / math.hypot(x, y)
        action[2] = HEADING_GAIN * wrap(
            leg[min(at + round(speed / HEADING_GAIN / SPACING), last), 2] - pose[2]
        )
    return left
