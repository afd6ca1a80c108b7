"""The cases of the study. Each notes its figures on a bench."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator

from ...geometry import Pose, between, compose
from ..routes.bench import CORRIDOR
from ..routes.figures import Figure, percent, share
from ..routes.report import OURS, Case
from . import floors, obstacles
from .bench import ANYWHERE_NEAR, AT_THE_START, FloorBench, Way, begin, is_clear
from .floors import Floor
from .run import Run

PATIENCE = 5.0  # s of `blocked_after`, where something stays in the way
ELSEWHERE = 0.75, math.radians(35)  # from the start, by either of which it must be refused

FINISHED_UNAIDED = Figure("finished (%)", 1, percent)
FINISHED_OR_LOST = share("finished, or stopped `lost` in time", 100)
REFUSED = share("refused, unmoved", 100)
NOTICED = share("stopped `lost`", 100)
SPUN = Figure("most that the wheels spun, m", 2, max)
STOPPED = share("stopped `stale_scan`", 100)
BLIND = Figure("furthest without a scan, m", 2, max)
COLLISIONS = Figure("collisions", 0, sum, at_most=0)
WENT_ON = share("finished once the way cleared")
GAVE_UP = share("`blocked` when it stayed")
FALSE_ALARMS = Figure("false `blocked`", 0, sum, at_most=0)


def plain(bench: FloorBench, floor: Floor) -> None:
    taught = bench.teach(floor)
    for contender, run in bench.compare(taught, ANYWHERE_NEAR):
        bench.measure(run, taught.ways[0], contender)


def office(bench: FloorBench, length: float, rooms: int | None = None) -> None:
    plain(bench, floors.office(bench.layout(), length, rooms=rooms))


def logged(bench: FloorBench, length: float) -> None:
    plain(bench, floors.logged(bench.layout(), length, bench.log))


def fork(bench: FloorBench) -> None:
    """Neither way has a name, so either will do."""
    taught = bench.teach(floors.office(bench.layout(), 30, routes=2))
    controller = taught.controller()
    for number, random in enumerate(bench.randoms()):
        run = begin(taught.ways[number % 2], random)
        controller.reset()
        run.by_laser(controller)
        bench.measure(run, min(taught.ways, key=lambda way: run.deviation(way.course).rms))


def named(bench: FloorBench) -> None:
    taught = bench.teach(*floors.named(bench.layout()))
    controller = taught.controller()
    for number, random in enumerate(bench.randoms()):
        run = begin(way := taught.ways[number % 3], random)
        controller.reset(route=way.name)
        run.by_laser(controller)
        bench.measure(run, way)


def elsewhere(bench: FloorBench) -> None:
    taught = bench.teach(floors.office(bench.layout(), 30))
    way, controller = taught.ways[0], taught.controller()
    for random in bench.randoms():
        run = Run(way.floor, int(random.integers(2**24)), partial(_other_spot, way, random))
        controller.reset()
        run.by_laser(controller)
        is_unmoved = (run.poses[0] == run.poses[-1]).all()
        bench.expect(run.reason if is_unmoved else "set off", "far_start", REFUSED)


def featureless(bench: FloorBench, layout: Callable[[Generator], Floor]) -> None:
    taught = bench.teach(layout(bench.layout()), tolerance=CORRIDOR)
    for contender, run in bench.compare(taught, AT_THE_START):
        has_finished = bench.judge(run, taught.ways[0], contender, FINISHED_UNAIDED)
        if contender == OURS:
            bench.note(
                FINISHED_OR_LOST, has_finished or run.outcome(taught.ways[0].course) == "lost"
            )


def faults(bench: FloorBench) -> None:
    taught = bench.teach(floors.office(bench.layout(), 12))
    way, controller = taught.ways[0], taught.controller()
    for number, random in enumerate(bench.randoms(2 * bench.runs)):
        run, onset = begin(way, random, AT_THE_START), random.uniform(2, 18)
        controller.reset()
        run.by_laser(controller, partial(_fail, onset=onset, spins=bool(number % 2)))
        if number % 2:
            bench.expect(run.outcome(way.course), "lost", NOTICED)
            bench.note(SPUN, run.spun)
        else:
            bench.expect(run.outcome(way.course), "stale_scan", STOPPED)
            last_seen = run.poses[min(int(onset * way.floor.task.rate), len(run.poses) - 1)]
            bench.note(BLIND, math.dist(last_seen[:2], run.poses[-1][:2]))


def in_the_way(bench: FloorBench, is_person: bool) -> None:
    """In a quarter of the runs it stays."""
    taught = bench.teach(floors.office(bench.layout(), 6))
    way = taught.ways[0]
    patient, hasty = taught.controller(), taught.controller(PATIENCE)
    for number, random in enumerate(bench.randoms()):
        is_staying = number % 4 == 3
        stays = obstacles.FOREVER if is_staying else random.uniform(1, 4)
        floor, event, controller = way.floor, None, hasty if is_staying else patient
        if is_person:
            floor = floors.changed(floor, people=[obstacles.person(way.course, random, stays)])
        else:
            event = obstacles.Box(way.course, random, stays)
        run = begin(way._replace(floor=floor), random, AT_THE_START)
        controller.reset()
        run.by_laser(controller, event)
        if run.reason != "far_start":  # which met nothing
            bench.note(COLLISIONS, run.reason == "collision")
        wanted = ("blocked", GAVE_UP) if is_staying else ("finished", WENT_ON)
        bench.expect(run.outcome(way.course), *wanted)


def clear(bench: FloorBench) -> None:
    taught = bench.teach(floors.docked(bench.layout()))
    way, controller = taught.ways[0], taught.controller()
    for random in bench.randoms():
        run = begin(way, random, AT_THE_START)
        controller.reset()
        run.by_laser(controller)
        bench.note(FALSE_ALARMS, run.reason == "blocked")
        bench.measure(run, way)


def _fail(run: Run, onset: float, spins: bool) -> None:
    if run.seconds >= onset:
        run.is_spinning, run.is_blind = spins, not spins


def _other_spot(way: Way, random: Generator) -> Pose:
    """Near the start, on the route, or before another doorway, which looks much like the first."""
    corners, poses = way.floor.settings.routes[0].waypoints, way.course.poses
    while True:
        before = poses[np.hypot(*(poses[:, :2] - random.choice(corners[1::2])).T).argmin()]
        near, spread = [(way.start, 1.2), (random.choice(poses), 0.2), (before, 0.2)][
            random.integers(3)
        ]
        pose = compose(near, random.uniform(-spread, spread, 3))
        x, y, turn = between(way.start, pose)
        if is_clear(way.floor, pose) and (
            math.hypot(x, y) > ELSEWHERE[0] or abs(turn) > ELSEWHERE[1]
        ):
            return pose


_case = partial(Case[FloorBench], peer=None)  # the peers' runs share the job, and its training
CASES = {
    "office60": _case("Offices, 60 m", partial(office, length=60), 36, 3),
    "office500": _case("Offices, 500 m", partial(office, length=500), 10, 1),
    "log60": _case("The log's floor, 60 m", partial(logged, length=60), 16, 2),
    "log500": _case("The log's floor, up to 500 m", partial(logged, length=500), 6, 1),
    "loops": _case("Laps of four rooms", partial(office, length=50, rooms=2), 10, 1),
    "fork": _case("A fork", fork, 10, 1),
    "named": _case("Three named routes", named, 12, 1),
    "elsewhere": _case("Starting elsewhere", elsewhere, 300, 3),
    "corridor": _case("A bare corridor", partial(featureless, layout=floors.corridor), 12, 3),
    "hall": _case("An open hall", partial(featureless, layout=floors.hall), 12, 3),
    "faults": _case("Spinning wheels, and no scans", faults, 20, 1),
    "box": _case("A box in the way", partial(in_the_way, is_person=False), 168, 2),
    "person": _case("A person steps in", partial(in_the_way, is_person=True), 168, 2),
    "clear": _case("Doorways and a dock", clear, 70, 2),
}
ON_THE_LOG = "log60", "log500"
