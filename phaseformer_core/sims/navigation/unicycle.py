"""A wheeled base that follows exact arcs, with delay, noise and collisions.

It is a unicycle, which also slides sideways if the task's action is holonomic.
"""

import math
from collections import deque

import numpy as np
from numpy.typing import ArrayLike

from ...compiling import inline, kernel
from ...geometry import compose, exp, wrap
from ...task import Task
from ..base import Simulator
from .room import NearbyBoxes, clearance
from .settings import Disturbances

RAMP_STEP = 0.005  # s; a changing twist is held at its mean for this long
CONTACT_STEP = 0.005  # of the radius; the least travel between two collision checks
OPEN_FLOOR, UNDISTURBED = np.empty((0, 4)), Disturbances()


Twist = tuple[float, float, float]  # forward speed, sideways speed, turn rate


@kernel
def _roll(body: np.ndarray, twist: Twist, seconds: float, boxes: np.ndarray, radius: float) -> bool:
    """Follow one arc, and stop at the first contact. Returns whether there was one.

    Nothing can be hit within the present gap, so the next check comes that much further on.
    """
    start, elapsed, speed = (body[0], body[1], body[2]), 0.0, math.hypot(twist[0], twist[1])
    while True:
        gap = clearance(body[0], body[1], boxes)[0] - radius
        if gap < 0 or elapsed >= seconds:
            return gap < 0
        elapsed = min(seconds, elapsed + max(gap, CONTACT_STEP * radius) / speed)
        arc = exp(twist[0] * elapsed, twist[1] * elapsed, twist[2] * elapsed)
        body[0], body[1], body[2] = compose(start, arc)


@inline
def _clipped(twist: Twist, low: np.ndarray, high: np.ndarray, scale: float) -> Twist:
    return (
        min(max(twist[0], low[0] * scale), high[0] * scale),
        min(max(twist[1], low[1] * scale), high[1] * scale),
        min(max(twist[2], low[2] * scale), high[2] * scale),
    )


@kernel
def move_body(
    body: np.ndarray,
    command: Twist,
    seconds: float,
    limits: np.ndarray,
    boxes: np.ndarray,
    radius: float,
) -> bool:
    """Move `body` (x, y, yaw, vx, vy, ω) under a command. Returns whether it hit something.

    `limits` are those of `twist_limits`.
    """
    twist, most = _clipped(command, limits[0], limits[1], 1.0), limits[3]
    while seconds > 0:
        gap = twist[0] - body[3], twist[1] - body[4], twist[2] - body[5]
        ramp = max(abs(gap[0]) / most[0], abs(gap[1]) / most[1], abs(gap[2]) / most[2])
        if ramp < 1e-12:
            body[3], body[4], body[5] = twist
            return _roll(body, twist, seconds, boxes, radius)
        piece = min(seconds, ramp, RAMP_STEP)
        change = _clipped(gap, limits[2], most, piece)
        mean = body[3] + change[0] / 2, body[4] + change[1] / 2, body[5] + change[2] / 2
        if _roll(body, mean, piece, boxes, radius):
            return True
        for axis in range(3):
            body[3 + axis] += change[axis]
        seconds -= piece
    return False


def twist_limits(task: Task, acceleration: float, radius: float) -> np.ndarray:
    """(4, 3): the lowest twist, the highest, and the lowest and highest acceleration.

    `acceleration`, in m/s², holds at the centre and at the rim of a disc of `radius`.
    """
    limits = np.zeros((4, 3))
    limits[:2, task.moved_columns] = task.action_limits
    limits[3] = acceleration, acceleration, acceleration / radius
    limits[2] = -limits[3]
    return limits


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
        self._boxes, self._radius = NearbyBoxes(boxes), float(radius)
        self._disturbances = disturbances
        acceleration = disturbances.acceleration or math.inf
        self._limits = twist_limits(task, acceleration, radius)
        self._axes = task.moved_columns
        self._top_speed = math.hypot(*abs(self._limits[:2, :2]).max(axis=0))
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
            self._command = in_flight.popleft()[1]
        self._move(dt - elapsed)
        self._time += dt
        return self._body[:3]

    def observe(self) -> np.ndarray | None:
        if self._time and self._is_lost():
            return None
        if not self._disturbances.noise:
            return self.sensed
        pose = self.sensed + self._random.normal(0.0, self._disturbances.noise, 3)
        pose[2] = wrap(pose[2])
        return pose

    @property
    def on_goal(self) -> bool:
        return False

    @property
    def velocity(self) -> np.ndarray:
        return self._body[3:][self._axes]

    def collides(self, state: ArrayLike) -> bool:
        x, y = np.asarray(state, float)[:2]
        return clearance(x, y, self._boxes.all)[0] < self._radius

    def _receive(self, action: np.ndarray) -> None:
        if not self._is_lost():
            given = dict(zip(self._axes, action.tolist(), strict=True))
            twist = given[0], given.get(1, 0.0), given[2]
            self._in_flight.append((self._time + self._disturbances.delay, twist))

    def _is_lost(self) -> bool:
        loss = self._disturbances.loss
        return bool(loss) and self._random.random() < loss

    def _rest_at(self, pose: ArrayLike) -> np.ndarray:
        self._start = np.array(pose, float)
        self._body = np.append(self._start, (0.0, 0.0, 0.0))
        self._command = 0.0, 0.0, 0.0
        self._in_flight: deque[tuple[float, Twist]] = deque()  # with the time each is due
        self._time: float = 0.0
        return self._start

    def _move(self, seconds: float) -> None:
        body = self._body
        boxes = self._boxes.within(self._radius + self._top_speed * seconds, body[0], body[1])
        if not self.failure and move_body(
            body, self._command, seconds, self._limits, boxes, self._radius
        ):
            self.failure = "collision"
            body[3:] = 0.0
