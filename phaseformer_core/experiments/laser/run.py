"""One run on a floor, and how far it truly was from a line."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ... import Controller
from ...evaluation.episodes import OWN_STOPS, SETTLING
from ...geometry import PoseLike, between, compose, exp
from ...sims.navigation.course import Course
from ..routes.bench import ARRIVAL, CORRIDOR
from ..routes.drive import Pilot, place_on
from .floors import SPEED, Floor

JOINING = 3.0  # m of a course, in which a run that began beside it is not held to it


class Deviation(NamedTuple):
    """From a line, in m, once `JOINING` is past."""

    rms: float  # over the distance travelled
    worst: float
    end: float  # from the end of the line
    left: float  # of its length


class Run:
    """Begins at rest at `start`. The `seed` gives the wheels, their zero and the moved furniture.

    Attributes:
        is_blind: Set it, and no more scans come.
        is_spinning: Set it, and the wheels count what is commanded while the robot stays put.
        reason: Why the pilot is done, or `collision` or `timeout`.
    """

    def __init__(self, floor: Floor, seed: int, start: Callable[[], PoseLike]) -> None:
        """`start` is asked once the furniture has moved."""
        self.floor, self.reason, self.is_blind, self.is_spinning = floor, "", False, False
        floor.reset(seed)
        floor.place(start())
        self.poses, self.spun = [floor.state], 0.0

    @property
    def seconds(self) -> float:
        return (len(self.poses) - 1) / self.floor.task.rate

    def by_laser(
        self, controller: Controller, event: Callable[["Run"], None] | None = None
    ) -> None:
        """With raw odometry and scans. `event` is called before each step."""

        def step() -> tuple[np.ndarray, float, bool, str]:
            if event:
                event(self)
            scan = None if self.is_blind else self.floor.scan()
            return controller.step(self.floor.sensed, scan=scan)

        self._follow(step)

    def by_wheels(self, pilot: Pilot, frame: PoseLike) -> None:
        """With no scans, from a start that is known exactly. `frame` is the floor's, as taught."""
        start, zero = compose(frame, self.floor.state), self.floor.sensed
        self._follow(lambda: pilot.step(np.array(compose(start, between(zero, self.floor.sensed)))))

    def deviation(self, line: Course) -> Deviation:
        poses = np.array(self.poses)
        rows, errors = place_on(line, poses)
        travel = np.append(0, np.hypot(*np.diff(poses[:, :2], axis=0).T))
        errors[travel.cumsum() < JOINING] = 0
        weights = travel * (travel.cumsum() >= JOINING) + 1e-12
        end, left = (
            math.dist(poses[-1, :2], line.poses[-1, :2]),
            line.length - line.progress[rows[-1]],
        )
        return Deviation(math.sqrt(np.average(errors**2, weights=weights)), errors.max(), end, left)

    def outcome(self, course: Course) -> str:
        """`finished`, why it stopped on the way, or how it went wrong."""
        _, worst, end, left = self.deviation(course)
        if self.reason == "collision" or worst > CORRIDOR:
            return self.reason if self.reason == "collision" else "off_course"
        if self.reason not in OWN_STOPS:
            return self.reason
        return (
            "wrong_end" if max(end, left) > CORRIDOR else "missed" if end > ARRIVAL else "finished"
        )

    def _follow(self, step: Callable[[], tuple[np.ndarray, float, bool, str]]) -> None:
        floor, reason = self.floor, ""
        limit = 60 + 4 * max(course.length for course in floor.courses) / SPEED
        while not (reason or floor.failure):
            action, _, done, why = step()
            self._send(action)
            reason = why if done else "timeout" * (self.seconds > limit)
        for _ in range(round(SETTLING * floor.task.rate)):
            self._send(np.zeros(2))
        self.reason = floor.failure or reason

    def _send(self, action: np.ndarray) -> None:
        floor = self.floor
        if self.is_spinning and floor.odometry:
            forward, turn = action / floor.task.rate
            floor.odometry.advance((0.0, 0.0, 0.0), exp(forward, 0.0, turn))
            self.spun += abs(forward)
            floor.place(floor.state)
        floor.step(action * (not self.is_spinning))
        self.poses.append(floor.state)


def mean_line(course: Course, drives: list[np.ndarray]) -> Course:
    """The course, moved to the mean of true paths along it."""
    offsets, every = [], np.arange(len(course.poses))
    for poses in drives:
        rows = np.maximum.accumulate(place_on(course, poses)[0])
        offsets.append(np.interp(every, rows, (poses - course.poses[rows])[:, :2] @ (1, 1j)))
    line = course.poses.copy()
    line[:, :2] += np.mean(offsets, axis=0).view(float).reshape(-1, 2)
    line[-1, :2] = np.mean([poses[-1, :2] for poses in drives], axis=0)
    return course._replace(poses=line)
