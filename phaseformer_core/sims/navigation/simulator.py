"""A wheeled base: a unicycle on an open floor, or a disc among a room's obstacles."""

import math
from collections import deque
from typing import Any

import numpy as np

from ...compiling import kernel
from ...errors import InputError
from ...geometry import drive, wrap
from ...task import Disturbances, Task
from ..base import Published
from .room import clearance, draw_start, obstacles, room_of

RAMP_STEP = 0.005  # s; a changing twist is held at its mean for this long
CONTACT_STEP = 0.005  # of the radius; the least travel between two collision checks


@kernel
def _roll(
    body: np.ndarray, speed: float, turn: float, seconds: float, boxes: np.ndarray, radius: float
) -> bool:
    """Follow one arc, and stop at the first contact. Returns whether there was one.

    Nothing can be hit within the present gap, so the next check comes that much further on.
    """
    start, elapsed = (body[0], body[1], body[2]), 0.0
    while True:
        gap = clearance(body[0], body[1], boxes)[0] - radius
        if gap < 0 or elapsed >= seconds:
            return gap < 0
        elapsed = min(seconds, elapsed + max(gap, CONTACT_STEP * radius) / abs(speed))
        body[0], body[1], body[2] = drive(start, speed, turn, elapsed)


@kernel
def _advance(
    body: np.ndarray,
    speed: float,
    turn: float,
    seconds: float,
    limits: np.ndarray,
    boxes: np.ndarray,
    radius: float,
) -> bool:
    """Move `body` (x, y, yaw, v, ω) under a command. Returns whether it hit something.

    The rows of `limits` are the lowest twist, the highest, and the greatest acceleration.
    """
    speed = min(max(speed, limits[0, 0]), limits[1, 0])
    turn = min(max(turn, limits[0, 1]), limits[1, 1])
    while seconds > 0:
        ramp = max(abs(speed - body[3]) / limits[2, 0], abs(turn - body[4]) / limits[2, 1])
        if ramp < 1e-12:
            body[3], body[4] = speed, turn
            return _roll(body, speed, turn, seconds, boxes, radius)
        piece = min(seconds, ramp, RAMP_STEP)
        faster = min(max(speed - body[3], -limits[2, 0] * piece), limits[2, 0] * piece)
        sharper = min(max(turn - body[4], -limits[2, 1] * piece), limits[2, 1] * piece)
        if _roll(body, body[3] + faster / 2, body[4] + sharper / 2, piece, boxes, radius):
            return True
        body[3] += faster
        body[4] += sharper
        seconds -= piece
    return False


class Unicycle:
    """A base that follows its commands along exact arcs, with no walls and no goal.

    Its episodes begin where it was last placed.
    """

    published: Published | None = None
    episode_score: float | None = None

    def __init__(self, task: Task) -> None:
        self.task = task
        self._period = 1 / task.rate
        self._limits = np.array([task.action.low, task.action.high, (math.inf, math.inf)])
        self._boxes, self._radius = np.empty((0, 4)), 1.0
        self._disturbances = Disturbances()
        self._random = np.random.default_rng(0)
        self.place(task.origin)

    def place(self, pose: Any) -> np.ndarray:
        """Put the robot at rest at `pose`, with no command on its way. Returns the observation."""
        self._start = float(pose[0]), float(pose[1]), float(pose[2])
        self._body = np.array([*self._start, 0.0, 0.0])
        self._pose = self._body[:3]
        self._command = 0.0, 0.0
        self._in_flight: deque[tuple[float, float, float]] = deque()  # time due, v, ω
        self._time = 0.0
        self.failure = ""
        return self._observe()

    def reset(self, seed: int) -> np.ndarray:
        return self.place(self._start)

    def step(self, action: Any, dt: float | None = None) -> np.ndarray | None:
        dt = self._period if dt is None else float(dt)
        loss, in_flight = self._disturbances.loss, self._in_flight
        if action is not None:
            speed, turn = float(action[0]), float(action[1])
            if math.isnan(speed + turn):
                raise InputError(f"the command ({speed}, {turn}) is not a number")
            if not (loss and self._random.random() < loss):
                in_flight.append((self._time + self._disturbances.delay, speed, turn))
        elapsed = 0.0
        while in_flight and (due := in_flight[0][0] - self._time) < dt:
            if due > elapsed:
                self._move(due - elapsed)
                elapsed = due
            self._command = in_flight.popleft()[1:]
        self._move(dt - elapsed)
        self._time += dt
        return None if loss and self._random.random() < loss else self._observe()

    @property
    def state(self) -> np.ndarray:
        return self._pose.copy()

    @property
    def twist(self) -> np.ndarray:
        """The true (v, ω)."""
        return self._body[3:].copy()

    @property
    def on_goal(self) -> bool:
        return False

    def _move(self, seconds: float) -> None:
        speed, turn = self._command
        body = self._body
        if not self.failure and _advance(
            body, speed, turn, seconds, self._limits, self._boxes, self._radius
        ):
            self.failure = "collision"
            body[3:] = 0.0

    def _observe(self) -> np.ndarray:
        if not self._disturbances.noise:
            return self._pose.copy()
        pose = self._pose + self._random.normal(0.0, self._disturbances.noise, 3)
        pose[2] = wrap(pose[2])
        return pose


class NavigationSimulator(Unicycle):
    """The disc in the task's room, with the task's disturbances. It stays where it collides."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._room = room = room_of(task)
        self._boxes, self._radius = obstacles(room), float(room.radius)
        self._disturbances = room.disturbances
        if acceleration := room.disturbances.acceleration:
            self._limits[2] = acceleration, acceleration / room.radius
        self.published = Published(room.steps, ends_on_success=False)

    def reset(self, seed: int) -> np.ndarray:
        self._random = np.random.default_rng(seed)
        return self.place(draw_start(self.task, self._boxes, self._random))

    @property
    def on_goal(self) -> bool:
        position, room = self._body[:2].tolist(), self._room
        return any(math.dist(position, route.goal) <= room.goal_radius for route in room.routes)
