"""What a case works with: one seed's floors, drives and starts, and what each contender did."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.random import Generator

from ... import Controller, Demonstrations, Policy, load_task
from ...geometry import Pose, between, compose
from ...sims.navigation.course import Course
from ...sims.navigation.room import clearance
from ..routes.bench import DEMONSTRATION, RUN, Draws
from ..routes.drive import Pilot
from ..routes.figures import FINISHED, Figure, rms, share
from ..routes.pure_pursuit import PurePursuit
from ..routes.report import OURS, PURE_PURSUIT, Measured, Results
from .floors import RADIUS, Floor
from .run import Run, mean_line

WHEELS_ALONE = "wheels alone"
LOOK_AHEAD = 0.3  # m
ANYWHERE_NEAR, AT_THE_START = (0.5, math.radians(20)), (0.1, math.radians(5))
ELBOW_ROOM = 0.1  # m between a robot that is put down and any box
WRONG = "collision", "off_course", "wrong_end"

UNNOTICED = Figure("runs that left the tolerance without stopping", 0, sum, at_most=0)
FROM_MEAN = Figure("from the drives' mean, cm rms", 2, rms, at_most=2)
FROM_LINE = Figure("from the intended line, cm rms", 2, rms)
END_ERROR = Figure("at the end, from the drives' mean, cm rms", 2, rms, at_most=2)
ENDED_NEAR = share("finished within 2 cm of that end")


class Way(NamedTuple):
    """One route of a floor, and the truth about its drives."""

    floor: Floor
    name: str
    course: Course
    mean: Course
    start: np.ndarray  # of the first drive


class Taught(NamedTuple):
    policy: Policy
    demos: Demonstrations
    ways: list[Way]

    def controller(self, blocked_after: float = 30.0) -> Controller:
        return Controller(self.policy, footprint=RADIUS, blocked_after=blocked_after)


class _Witness(Floor):
    """Keeps the true poses of its latest episode."""

    def begin(self, seed: int) -> np.ndarray:
        self.trail = [super().begin(seed).copy()]
        return self.trail[0]

    def advance(self, action: np.ndarray, dt: float) -> np.ndarray:
        self.trail.append(super().advance(action, dt).copy())
        return self.trail[-1]


@dataclass
class FloorBench(Draws):
    log: str = ""
    results: Results = field(default_factory=dict)

    def teach(self, *floors: Floor, tolerance: float | None = None) -> Taught:
        """One policy for all routes of the floors, from 5 drives of each."""
        from ... import train

        shown, ways = zip(*map(self._demonstrate, floors), strict=True)
        task = replace(load_task("wheeled"), tolerance=tolerance)
        demos = Demonstrations.from_episodes(
            (episode for part in shown for episode in part),
            task.rate,
            labels=(label for part in shown for label in part.labels),
            scans=(scans for part in shown for scans in part.scans),
        )
        return Taught(train(task, demos, seed=self.seed), demos, sum(ways, []))

    def randoms(self, count: int | None = None) -> Iterator[Generator]:
        """For each run; by default `runs` of them."""
        return (self._next(RUN) for _ in range(count or self.runs))

    def compare(self, taught: Taught, spread: tuple[float, float]) -> Iterator[tuple[str, Run]]:
        """Each contender's runs of the first route, from the same starts and on the same wheels."""
        way, controller = taught.ways[0], taught.controller()
        first = taught.demos.select([0])
        frame = compose(first.states[0], between(way.start, (0.0, 0.0, 0.0)))
        peers: dict[str, Pilot] = {
            WHEELS_ALONE: Controller(taught.policy),
            PURE_PURSUIT: PurePursuit(first, LOOK_AHEAD),
        }
        for random in self.randoms():
            seed = int(random.integers(2**24))
            run = begin(way, np.random.default_rng(seed), spread)
            controller.reset()
            run.by_laser(controller)
            yield OURS, run
            for name, pilot in peers.items():
                run = begin(way, np.random.default_rng(seed), spread)
                pilot.reset()
                run.by_wheels(pilot, frame)
                yield name, run

    def note(self, figure: Figure, value: float, contender: str = OURS) -> None:
        self._of(contender).values[figure].append(float(value))

    def expect(self, outcome: str, wanted: str, figure: Figure, contender: str = OURS) -> bool:
        """Note whether the outcome is the one that is wanted, and if not, what it was."""
        self.note(figure, outcome == wanted, contender)
        self._of(contender).failures[outcome] += outcome != wanted
        return outcome == wanted

    def judge(self, run: Run, way: Way, contender: str = OURS, figure: Figure = FINISHED) -> bool:
        """Note whether it finished, and whether it went wrong unawares."""
        outcome = run.outcome(way.course)
        has_finished = self.expect(outcome, "finished", figure, contender)
        self.note(UNNOTICED, outcome in WRONG, contender)
        return has_finished

    def measure(self, run: Run, way: Way, contender: str = OURS) -> None:
        """Judge it, and note its errors if it finished."""
        has_finished, off = self.judge(run, way, contender), run.deviation(way.mean)
        self.note(ENDED_NEAR, has_finished and off.end <= 0.02, contender)
        if has_finished:
            self.note(FROM_MEAN, 100 * off.rms, contender)
            self.note(FROM_LINE, 100 * run.deviation(way.course).rms, contender)
            self.note(END_ERROR, 100 * off.end, contender)

    def _of(self, contender: str) -> Measured:
        return self.results.setdefault(contender, Measured(defaultdict(list), Counter()))

    def _demonstrate(self, floor: Floor) -> tuple[Demonstrations, list[Way]]:
        witness, trails = _Witness(floor.task), []
        seed = int(self._next(DEMONSTRATION).integers(2**24))
        demos = witness.demonstrate(None, seed, lambda: trails.append(np.array(witness.trail)))
        ways = []
        for index, (route, course) in enumerate(
            zip(floor.settings.routes, floor.courses, strict=True)
        ):
            drives = trails[index :: len(floor.courses)]
            ways.append(Way(floor, route.name, course, mean_line(course, drives), drives[0][0]))
        return demos, ways


def begin(way: Way, random: Generator, spread: tuple[float, float] = ANYWHERE_NEAR) -> Run:
    """A run from a clear spot within that distance and angle of the first drive's start."""

    def start() -> Pose:
        while True:
            offset = (
                spread[0] * math.sqrt(random.random()) * np.exp(1j * math.tau * random.random())
            )
            pose = compose(way.start, (offset.real, offset.imag, random.uniform(-1, 1) * spread[1]))
            if is_clear(way.floor, pose):
                return pose

    return Run(way.floor, int(random.integers(2**24)), start)


def is_clear(floor: Floor, pose: Pose) -> bool:
    return clearance(pose[0], pose[1], floor.boxes)[0] > RADIUS + ELBOW_ROOM
