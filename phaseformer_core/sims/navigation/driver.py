"""A simulated person who drives a base along a course: wandering, unevenly, and with hesitations.

The driver sees the true pose, and takes more care near a place to stop.
"""

import math

import numpy as np

from ...compiling import inline, kernel
from ...geometry import between, rotate
from ...task import Task
from .course import SPIN_RADIUS, Course

WANDER, WANDER_LENGTH = 0.037, 1.5  # m: σ of the line aimed for, and the travel that renews it
CARE, CARE_LENGTH = 0.1, 2.0  # the share of the wander that is left at a stop, and from how far
PACE, PACE_SECONDS = 0.15, 5.0  # σ of the logarithm of the speed, and the time that renews it
JITTER = 0.04  # rad/s, σ of the commanded turn rate
HESITATION_EVERY, HESITATION = 40.0, (0.5, 3.0)  # s between two, and the shortest and longest
WAIT_SPREAD = 0.05  # σ of a wait, as a share of it
STEERING_LENGTH = 0.4  # m of travel in which an error is steered away
SLIDING_GAIN = 1.5  # 1/s, with which a holonomic base is steered
FORESIGHT = 0.2  # s by which a bend is anticipated
SPEEDING_UP, BRAKING = 0.6, 0.3  # m/s²
DOCKING_GAIN, CREEP, ARRIVED = 1.2, 0.015, 0.003  # 1/s, m/s and m, in the last of an approach
FASTEST_TURN = 1.0  # rad/s, for which a bend is slowed
DRAWS = 4096  # steps' worth of random numbers at a time

# What a driver keeps in mind.
_ROW, _STOP, _SPEED, _AIM, _PACE, _RESTING = range(6)


class Driver:
    """Drives `course` once, at about `speed` m/s, in the action of a task with one base."""

    def __init__(
        self, task: Task, course: Course, speed: float, random: np.random.Generator
    ) -> None:
        self._random, self._size = random, task.action_size
        self._rows = np.column_stack(course[:4])
        waits = course.waits * (1 + WAIT_SPREAD * random.standard_normal(len(course.waits)))
        self._stops = np.column_stack([course.stops, waits])
        self._speed, self._period = float(speed), 1 / task.rate
        self._mind = np.zeros(6)
        self._mind[[_AIM, _PACE]] = random.standard_normal(2)
        self._draws, self._drawn = np.empty((0, 5)), 0

    @property
    def has_arrived(self) -> bool:
        return bool(self._mind[_STOP] == len(self._stops))

    @property
    def row(self) -> int:
        """Of the course, where the base was at the last command."""
        return int(self._mind[_ROW])

    def give_way(self) -> np.ndarray:
        """The action for a period in which the way is not clear."""
        self._mind[_SPEED] = 0.0
        return np.zeros(self._size)

    def command(self, pose: np.ndarray) -> np.ndarray:
        """The action for the next period."""
        if self._drawn == len(self._draws):
            normal, uniform = self._random.normal(size=(DRAWS, 3)), self._random.random((DRAWS, 2))
            self._draws, self._drawn = np.hstack([normal, uniform]), 0
        action, draws = np.zeros(self._size), self._draws[self._drawn]
        self._drawn += 1
        _drive(self._rows, self._stops, self._mind, pose, draws, self._speed, self._period, action)
        return action


@inline
def _beyond(row: np.ndarray, pose: np.ndarray) -> float:
    """How much progress the pose has made past a row: x, y, yaw, progress, twist (3), pace."""
    forward, side, turn = between(row, pose)
    return forward * row[4] + side * row[5] if row[4] or row[5] else turn * row[6] * SPIN_RADIUS**2


@inline
def _renewed(value: float, share: float, draw: float) -> float:
    """One step of an Ornstein-Uhlenbeck process of unit variance."""
    kept = math.exp(-share)
    return kept * value + math.sqrt(1 - kept**2) * draw


@kernel
def _drive(
    rows: np.ndarray,
    stops: np.ndarray,
    mind: np.ndarray,
    pose: np.ndarray,
    draws: np.ndarray,
    cruise: float,
    period: float,
    action: np.ndarray,
) -> None:
    """Write the command into `action`, which holds zeros."""
    if mind[_RESTING] > period / 2 or mind[_STOP] == len(stops):
        mind[_RESTING] -= period
        return
    at, last = int(mind[_ROW]), int(stops[int(mind[_STOP]), 0])
    while at < last and _beyond(rows[at], pose) > 0:
        at += 1
    mind[_ROW], left = at, rows[last, 3] - rows[at, 3] - _beyond(rows[at], pose)
    if left < ARRIVED:
        mind[_ROW], mind[_SPEED] = last + 1, 0.0
        mind[_RESTING] = stops[int(mind[_STOP]), 1] - period
        mind[_STOP] += 1
        return
    if left > CARE_LENGTH and mind[_SPEED] > cruise / 2 and draws[3] < period / HESITATION_EVERY:
        mind[_RESTING] = HESITATION[0] + draws[4] * (HESITATION[1] - HESITATION[0])
        mind[_SPEED] = 0.0
        return
    ahead = at
    while ahead < last and rows[ahead, 3] - rows[at, 3] < FORESIGHT * mind[_SPEED]:
        ahead += 1
    mind[_PACE] = _renewed(mind[_PACE], period / PACE_SECONDS, draws[0])
    speed = mind[_SPEED] = min(
        cruise * rows[ahead, 7] * math.exp(PACE * mind[_PACE]),
        mind[_SPEED] + SPEEDING_UP * period,
        FASTEST_TURN / abs(rows[ahead, 6]),
        math.sqrt(2 * BRAKING * left),
        CREEP + DOCKING_GAIN * left,
    )
    mind[_AIM] = _renewed(mind[_AIM], speed * period / WANDER_LENGTH, draws[1])
    care = min(max(2 * left / CARE_LENGTH - 1, CARE), 1.0)
    _steer(rows[at], pose, speed, care * WANDER * mind[_AIM], action)
    action[-1] += speed * rows[ahead, 6] + care * JITTER * draws[2]


@inline
def _steer(row: np.ndarray, pose: np.ndarray, speed: float, aim: float, action: np.ndarray) -> None:
    """Travel along the row, `aim` to its left. The turn of the course itself is not included."""
    if not (row[4] or row[5]):
        return
    forward, side, heading = between(row, pose)
    heading -= row[6] * _beyond(row, pose)
    off = side * row[4] - forward * row[5] - aim
    if len(action) == 2:
        action[0] = speed * row[4]
        action[1] = -speed * (off / STEERING_LENGTH + 1.8 * heading) / STEERING_LENGTH
    else:
        across = -SLIDING_GAIN * off
        along_x, along_y = speed * row[4] - across * row[5], speed * row[5] + across * row[4]
        action[0], action[1] = rotate(along_x, along_y, -heading)
        action[2] = -SLIDING_GAIN * heading
