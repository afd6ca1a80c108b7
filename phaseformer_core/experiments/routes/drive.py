"""One drive of a base with delay, acceleration limits and pose noise, measured against a course."""

import math
from typing import Protocol

import numpy as np

from ...compiling import kernel
from ...evaluation.episodes import OWN_STOPS, SETTLING
from ...geometry import PoseLike, wrap
from ...runtime.controller import Step
from ...sims.navigation.course import Course
from ...sims.navigation.driver import Driver
from ...sims.navigation.unicycle import OPEN_FLOOR, move_body, twist_limits
from ...task import Task

RADIUS, ACCELERATION = 0.25, 0.8  # m, m/s². A command acts one period, 0.1 s, after it is sent
NOISE = 0.003  # σ of the reported pose, in m and in rad
STILL = 0.005  # m/s, at the centre and at the rim
LOST = 1.0  # m from the course, at which a run is given up
BEHIND, AHEAD = 12, 20  # rows of the course, among which the robot is sought after a step
HEADING_WEIGHT = 0.3  # m that a radian counts as in that search

# The columns of the log.
_TRUE, _SEEN, _TWIST, _ROW, _ERROR = slice(0, 3), slice(3, 6), slice(6, 9), 9, 10


class Pilot(Protocol):
    """What the study asks of a `Controller`, and of its peer."""

    def reset(self, seed: int = 0, route: str | None = None) -> None: ...

    def step(self, observation: np.ndarray, /) -> Step: ...

    def stop(self) -> object: ...

    def resume(self) -> None: ...


class Drive:
    """A base that begins at rest at `start`, and may be driven for `seconds`.

    Attributes:
        pose_errors: (steps, 3), added to the true pose at each step to give the observation.
        reason: Why the pilot is done, or `collision`, `off_course` or `timeout`; else empty.
    """

    def __init__(
        self,
        task: Task,
        course: Course,
        start: PoseLike,
        seconds: float,
        random: np.random.Generator,
        boxes: np.ndarray = OPEN_FLOOR,
    ) -> None:
        self.task, self.course, self.step, self.reason = task, course, 0, ""
        self._last = round(seconds * task.rate)
        self._settling = round(SETTLING * task.rate)
        self.pose_errors = random.normal(0, NOISE, (self._last + 8 * self._settling, 3))
        self._log = np.zeros((len(self.pose_errors), 11))
        self._body = np.zeros(6)
        limits = twist_limits(task, ACCELERATION, RADIUS)
        self._world = self._log, self.pose_errors, course.poses, self._body, limits, boxes
        self._period = 1 / task.rate
        self.carry_to(start, 0)

    def carry_to(self, pose: PoseLike, row: int) -> None:
        """Put the base at rest at `pose`, which is near that row of the course."""
        self._body[:] = *pose, 0, 0, 0
        self._log[self.step, _ROW] = row
        _record(*self._world[:4], self.step, row)

    def follow(self, pilot: Pilot, until: float = math.inf) -> None:
        """Obey `pilot` until it is done and the base has settled, or up to that much progress."""
        seen, world, period = self._log[:, _SEEN], self._world, self._period
        row = self.course.row_at(until) if until < math.inf else len(self.course.poses)
        self.reason = "timeout"
        for step in range(self.step, self._last):
            action, _, done, reason = pilot.step(seen[step])
            event, self.step = _advance(*world, step, action, period, row), step + 1
            if done or event:
                self.reason = reason if done else ("", "collision", "off_course", "")[event]
                break
        if self.reason:
            self.rest()

    def demonstrate(self, driver: Driver) -> tuple[np.ndarray, np.ndarray]:
        """Obey `driver` until it arrives. Returns what a recorder keeps: poses and commands."""
        first, true = self.step, self._log[:, _TRUE]
        while not driver.has_arrived:
            if self.step >= self._last:
                raise RuntimeError("the simulated driver did not arrive")
            self._send(driver.command(true[self.step]))
        self.rest(self._settling // 4)
        return self.seen[first:-1].copy(), self.commands[first:]

    def rest(self, steps: int | None = None) -> None:
        """Send zeros, by default until the base has settled."""
        for _ in range(steps or self._settling):
            self._send(np.zeros(self.task.action_size))

    @property
    def poses(self) -> np.ndarray:
        """The true ones so far, (steps + 1, 3)."""
        return self._log[: self.step + 1, _TRUE]

    @property
    def seen(self) -> np.ndarray:
        return self._log[: self.step + 1, _SEEN]

    @property
    def commands(self) -> np.ndarray:
        return self._log[: self.step, _TWIST][:, self.task.moved_columns]

    @property
    def progress(self) -> np.ndarray:
        """Along the course, at each of `poses`."""
        return self.course.progress[self._log[: self.step + 1, _ROW].astype(int)]

    @property
    def cross_track(self) -> float:
        """The rms distance from the course, over the distance travelled."""
        travel = np.hypot(*np.diff(self.poses[:, :2], axis=0).T).clip(1e-12, 0.1)  # if carried
        return math.sqrt(np.average(self._log[1 : self.step + 1, _ERROR] ** 2, weights=travel))

    @property
    def end_error(self) -> float:
        return math.dist(self.poses[-1, :2], self.course.poses[-1, :2])

    def outcome(self, corridor: float, arrival: float) -> str:
        """`finished` if it kept within `corridor` all the way, and stopped within `arrival`."""
        if self.reason not in OWN_STOPS:
            return self.reason
        if self._log[: self.step + 1, _ERROR].max() > corridor:
            return "off_course"
        is_short = self.course.length - self.progress[-1] > corridor
        return "missed" if is_short or self.end_error > arrival else "finished"

    def standstills(self) -> list[tuple[float, float]]:
        """The progress and the seconds of each, other than before setting off and at the end."""
        x, y, yaw = np.diff(np.unwrap(self.poses, axis=0), axis=0).T
        is_still = np.maximum(np.hypot(x, y), RADIUS * abs(yaw)) < STILL * self._period
        edges = np.flatnonzero(np.diff(is_still))[int(is_still[0]) :] + 1
        progress, spans = self.progress, zip(edges[::2], edges[1::2], strict=False)
        return [(progress[first], (last - first) * self._period) for first, last in spans]

    def _send(self, action: np.ndarray) -> None:
        _advance(*self._world, self.step, action, self._period, 0)
        self.step += 1


def place_on(course: Course, poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For a path (steps, 3) from the start of the course: the rows, and the distances off."""
    log = np.zeros((len(poses), 11))
    _record_all(log, np.zeros_like(poses), course.poses, poses)
    return log[:, _ROW].astype(int), log[:, _ERROR]


@kernel
def _record_all(log: np.ndarray, zeros: np.ndarray, course: np.ndarray, poses: np.ndarray) -> None:
    for step in range(len(poses)):
        _record(log, zeros, course, poses[step], step, int(log[step - 1, _ROW]))


@kernel
def _advance(
    log: np.ndarray,
    pose_errors: np.ndarray,
    course: np.ndarray,
    body: np.ndarray,
    limits: np.ndarray,
    boxes: np.ndarray,
    step: int,
    action: np.ndarray,
    period: float,
    until: int,
) -> int:
    """Returns 1 on a collision, 2 when it is lost, 3 once it is at the row `until`, or else 0."""
    sent, due = log[step, 6:9], log[step - 1, 6:9]  # before the first, the log's zeros at its end
    sent[0], sent[1], sent[2] = action[0], action[1] if len(action) == 3 else 0.0, action[-1]
    has_hit = move_body(body, (due[0], due[1], due[2]), period, limits, boxes, RADIUS)
    _record(log, pose_errors, course, body, step + 1, int(log[step, _ROW]))
    if has_hit:
        return 1
    return 2 if log[step + 1, _ERROR] > LOST else 3 * (log[step + 1, _ROW] >= until)


@kernel
def _record(
    log: np.ndarray,
    pose_errors: np.ndarray,
    course: np.ndarray,
    body: np.ndarray,
    step: int,
    near: int,
) -> None:
    """Log the pose, the observation, the nearest row around `near`, and the distance off."""
    entry, heading = log[step], course[near, 2] + wrap(body[2] - course[near, 2])
    for axis in range(3):
        entry[axis], entry[3 + axis] = body[axis], body[axis] + pose_errors[step, axis]
    entry[5] = wrap(entry[5])
    nearest, off = math.inf, math.inf
    for row in range(max(near - BEHIND, 0), min(near + AHEAD, len(course))):
        x, y, after = body[0] - course[row, 0], body[1] - course[row, 1], (row + 1) % len(course)
        apart = x * x + y * y + (HEADING_WEIGHT * (heading - course[row, 2])) ** 2
        if apart < nearest:
            nearest, entry[_ROW] = apart, row
        dx, dy = course[after, 0] - course[row, 0], course[after, 1] - course[row, 1]
        along = min(max((x * dx + y * dy) / (dx * dx + dy * dy + 1e-18), 0.0), 1.0) * (after > 0)
        off = min(off, (x - along * dx) ** 2 + (y - along * dy) ** 2)
    entry[_ERROR] = math.sqrt(off)
