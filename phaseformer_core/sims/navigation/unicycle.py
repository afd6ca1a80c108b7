"""A wheeled base: a unicycle that follows exact arcs, with delay, noise and collisions."""

import math
from collections import deque

import numpy as np
from numpy.typing import ArrayLike

from ...compiling import kernel
from ...geometry import drive, wrap
from ...task import Task
from ..base import Simulator
from .room import clearance
from .settings import Disturbances

RAMP_STEP = 0.005  # s; a changing twist is held at its mean for this long
CONTACT_STEP = 0.005  # of the radius; the least travel between two collision checks
OPEN_FLOOR, UNDISTURBED = np.empty((0, 4)), Disturbances()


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


class Unicycle(Simulator):
    """A disc of `radius` among `boxes`, with no goal. Episodes begin where it was last placed."""

    def __init__(
        self,
        task: Task,
        boxes: np.ndarray = OPEN_FLOOR,
        radius: float = 1.0,
        disturbances: Disturbances = UNDISTURBED,
    ) -> None:
        super().__init__(task)
        self._boxes, self._radius, self._disturbances = boxes, float(radius), disturbances
        acceleration = disturbances.acceleration or math.inf
        self._limits = np.vstack([task.action_limits, (acceleration, acceleration / radius)])
        self._random = np.random.default_rng(0)
        self.place(task.origin)

    def place(self, pose: ArrayLike) -> np.ndarray:
        """Put the robot at rest at `pose`, with no command on its way. Returns the observation."""
        self.failure = ""
        return self._start_from(self._rest_at(pose))

    def begin(self, seed: int) -> np.ndarray:
        return self._rest_at(self._start)

    def advance(self, action: np.ndarray, dt: float) -> np.ndarray:
        """Commands act when they are due, so they come from the queue and not from `action`."""
        elapsed, in_flight = 0.0, self._in_flight
        while in_flight and (due := in_flight[0][0] - self._time) < dt:
            if due > elapsed:
                self._move(due - elapsed)
                elapsed = due
            self._command = in_flight.popleft()[1:]
        self._move(dt - elapsed)
        self._time += dt
        return self._body[:3]

    def observe(self) -> np.ndarray | None:
        if self._time and self._is_lost():
            return None
        if not self._disturbances.noise:
            return self.state.copy()
        pose = self.state + self._random.normal(0.0, self._disturbances.noise, 3)
        pose[2] = wrap(pose[2])
        return pose

    @property
    def on_goal(self) -> bool:
        return False

    @property
    def velocity(self) -> np.ndarray:
        return self._body[3:].copy()

    def collides(self, state: ArrayLike) -> bool:
        x, y = np.asarray(state, float)[:2]
        return clearance(x, y, self._boxes)[0] < self._radius

    def _receive(self, action: np.ndarray) -> None:
        if not self._is_lost():
            speed, turn = action.tolist()
            self._in_flight.append((self._time + self._disturbances.delay, speed, turn))

    def _is_lost(self) -> bool:
        loss = self._disturbances.loss
        return bool(loss) and self._random.random() < loss

    def _rest_at(self, pose: ArrayLike) -> np.ndarray:
        self._start = np.array(pose, float)
        self._body = np.append(self._start, (0.0, 0.0))
        self._command = 0.0, 0.0
        self._in_flight: deque[tuple[float, float, float]] = deque()  # time due, v, ω
        self._time: float = 0.0
        return self._start

    def _move(self, seconds: float) -> None:
        speed, turn = self._command
        body = self._body
        if not self.failure and _advance(
            body, speed, turn, seconds, self._limits, self._boxes, self._radius
        ):
            self.failure = "collision"
            body[3:] = 0.0
