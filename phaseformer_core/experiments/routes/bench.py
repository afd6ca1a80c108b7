"""What a case works with: one seed's layouts, demonstrations and starts, and one contender."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ... import Controller, Demonstrations, EpisodeLabel, Task, load_task
from ...datasets.demonstrations import Episode
from ...geometry import compose
from ...sims.navigation.course import Course
from ...sims.navigation.driver import Driver
from ...sims.navigation.unicycle import OPEN_FLOOR
from .drive import Drive, Pilot
from .figures import CROSS_TRACK, END_ERROR, FINISHED, Figure
from .pure_pursuit import PurePursuit

LAYOUT_SETS = ("tuning", "report")
START_SPREAD = (0.08, 0.08, 0.08)  # m, m and rad, either way
CORRIDOR, ARRIVAL = 0.3, 0.15  # m from the course, and from its end, for a run to have finished
LAYOUT, DEMONSTRATION, RUN = range(3)

#: Changes a drive before it begins, given its own random numbers and the seconds it should take.
Disturbance = Callable[[Drive, np.random.Generator, float], None]


class Taught(NamedTuple):
    pilot: Pilot
    cpu: float  # s of training
    wall: float


@dataclass
class Draws:
    """All contenders get the same random numbers for the same layout, demonstration or run.

    Attributes:
        family: Cases of one family share their layouts, demonstrations and starts.
        runs: On each layout.
    """

    family: str
    layouts: str
    seed: int
    runs: int
    _drawn: Counter[int] = field(default_factory=Counter, init=False)

    def layout(self) -> np.random.Generator:
        """The random numbers of the next layout."""
        return self._next(LAYOUT)

    def _next(self, stream: int) -> np.random.Generator:
        self._drawn[stream] += 1
        key = LAYOUT_SETS.index(self.layouts), self.seed, stream, self._drawn[stream]
        return np.random.default_rng([*key, *self.family.encode()])


@dataclass
class Bench(Draws):
    """The drives of one contender, and what was measured of them.

    Attributes:
        look_ahead: Pure pursuit's, in m, if that is the contender.
        speed, disturbance, task: Of every drive; a case may set them first.
    """

    look_ahead: float | None = None
    speed: float = 0.5  # m/s
    disturbance: Disturbance | None = None
    task: Task = field(default_factory=lambda: load_task("wheeled"))
    values: dict[Figure, list[float]] = field(default_factory=lambda: defaultdict(list))
    failures: Counter[str] = field(default_factory=Counter)

    def episodes(self, course: Course, count: int = 5) -> list[Episode]:
        randoms = (self._next(DEMONSTRATION) for _ in range(count))
        return [
            self._drive(course, random).demonstrate(Driver(self.task, course, self.speed, random))
            for random in randoms
        ]

    def teach(self, episodes: Sequence[Episode], labels: Sequence[EpisodeLabel] = ()) -> Taught:
        demos = Demonstrations.from_episodes(episodes, self.task.rate, labels=labels)
        if self.look_ahead:
            return Taught(PurePursuit(demos, self.look_ahead), 0.0, 0.0)
        from ... import train

        cpu, wall = time.process_time(), time.perf_counter()
        policy = train(self.task, demos, seed=self.seed)
        cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
        return Taught(Controller(policy), cpu, wall)

    def drives(
        self, course: Course, count: int | None = None, boxes: np.ndarray = OPEN_FLOOR
    ) -> Iterator[tuple[Drive, np.random.Generator]]:
        """By default `runs` of them, each with random numbers for what else befalls it."""
        for _ in range(count or self.runs):
            random = self._next(RUN)
            yield self._drive(course, random, boxes), random

    def run(
        self,
        pilot: Pilot,
        course: Course,
        count: int | None = None,
        route: str | None = None,
        boxes: np.ndarray = OPEN_FLOOR,
    ) -> Iterator[Drive]:
        """Whole runs, from the start."""
        for drive, _ in self.drives(course, count, boxes):
            pilot.reset(route=route)
            drive.follow(pilot)
            yield drive

    def note(self, figure: Figure, value: float) -> None:
        self.values[figure].append(float(value))

    def judge(
        self,
        drive: Drive,
        figure: Figure = FINISHED,
        corridor: float = CORRIDOR,
        arrival: float = ARRIVAL,
    ) -> bool:
        """Note whether it finished, and if not, why."""
        outcome = drive.outcome(corridor, arrival)
        self.note(figure, has_finished := outcome == "finished")
        self.failures[outcome] += not has_finished
        return has_finished

    def measure(self, drive: Drive) -> None:
        self.note(CROSS_TRACK, 100 * drive.cross_track)
        self.note(END_ERROR, 100 * drive.end_error)

    def _drive(
        self, course: Course, random: np.random.Generator, boxes: np.ndarray = OPEN_FLOOR
    ) -> Drive:
        start = compose(course.poses[0], random.uniform(-1, 1, 3) * START_SPREAD)
        seconds = course.length / self.speed + course.waits.sum()
        drive = Drive(self.task, course, start, 2 * seconds + 60, random, boxes)
        if self.disturbance:
            self.disturbance(drive, random, seconds)
        return drive
