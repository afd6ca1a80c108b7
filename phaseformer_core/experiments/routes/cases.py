"""The cases of the study. Each notes its figures on a bench, for whichever contender is on it."""

import math
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator

from ... import EpisodeLabel, load_task
from ...geometry import compose
from ...sims.navigation.course import Course
from ...sims.navigation.driver import Driver
from ..speed.stopwatch import Timer, time_interleaved
from . import layouts
from .bench import Bench
from .drive import Drive, Pilot
from .figures import Figure, share
from .report import Case

KILOMETRE_FINISHED = share("finished", 99.5)
DOCKED = share("docked within 2 cm")
WAITED = share("runs with every wait within 15%")
WAIT_ERROR = Figure("worst error of a wait, %", 1, max)
STEADY = share("runs with no hesitation")
REJOINING = Figure("top speed in the first second after resuming, m/s", 2, max)
REFUSED = share("refused from 2 m off, unmoved")
TELEPORTED = share("stopped at once by a teleport")
WENT_ON = share("finished after the takeover")
DETOURED = share("took the detour")
TRAINING_RATIO = Figure("training CPU, 10 km over 1 km", 1, max, at_most=10)

WIDE = 0.5  # m from the course, where a run is put off it on purpose
AT_STATION = 0.25  # m along the course
SHORTEST_HESITATION = 0.3  # s


def kilometre(bench: Bench, demonstrations: int) -> None:
    course = layouts.winding(bench.layout(), 1000)
    pilot = bench.teach(bench.episodes(course, demonstrations)).pilot
    for drive in bench.run(pilot, course):
        if bench.judge(drive, KILOMETRE_FINISHED):
            bench.measure(drive)


def cost(bench: Bench) -> None:
    bench.teach(bench.episodes(layouts.winding(bench.layout(), 10)))  # loads torch and the kernels
    timers, seconds = {}, {}
    for name, length in ("10 m", 10), ("1 km", 1000), ("10 km", 10_000):
        course = layouts.winding(bench.layout(), length)
        pilot, seconds[name], wall = bench.teach(bench.episodes(course, 10))
        limit = 10 if length <= 1000 else None
        bench.note(Figure(f"{name}: training, CPU s", 1, max, at_most=limit), seconds[name])
        bench.note(Figure(f"{name}: training, wall s", 1, max, at_most=limit), wall)
        for drive in bench.run(pilot, course):
            bench.judge(drive, share(f"{name}: finished"))
            timers[name] = _replay(pilot, drive.seen)
    bench.note(TRAINING_RATIO, seconds["10 km"] / seconds["1 km"])
    for name, timing in time_interleaved(timers, 0.3).items():
        bench.note(Figure(f"{name}: a step, median µs", 1), timing.median)


def plain(bench: Bench, layout: Callable[[Generator], Course], task: str = "wheeled") -> None:
    course, bench.task = layout(bench.layout()), load_task(task)
    for drive in bench.run(bench.teach(bench.episodes(course)).pilot, course):
        if bench.judge(drive):
            bench.measure(drive)


def docking(bench: Bench) -> None:
    course = layouts.reverse_dock(bench.layout())
    for drive in bench.run(bench.teach(bench.episodes(course)).pilot, course):
        bench.judge(drive, DOCKED, arrival=0.02)
        bench.measure(drive)


def waits(bench: Bench) -> None:
    course = layouts.stations(bench.layout())
    places, lengths = course.progress[course.stops[:-1]], course.waits[:-1]
    for drive in bench.run(bench.teach(bench.episodes(course)).pilot, course):
        has_finished = bench.judge(drive)
        where, seconds = np.reshape(drive.standstills(), (-1, 2)).T
        is_near = abs(where - places[:, None]) < AT_STATION
        error = abs(is_near @ seconds / lengths - 1).max()
        bench.note(WAITED, has_finished and error <= 0.15)
        bench.note(WAIT_ERROR, 100 * error)
        others = seconds[~is_near.any(axis=0)]
        bench.note(STEADY, has_finished and (others < SHORTEST_HESITATION).all())
        bench.measure(drive)


def named(bench: Bench) -> None:
    courses = layouts.network(bench.layout())
    episodes = [episode for course in courses.values() for episode in bench.episodes(course, 3)]
    pilot = bench.teach(episodes, [EpisodeLabel(name) for name in courses for _ in range(3)]).pilot
    for name, course in courses.items():
        for drive in bench.run(pilot, course, math.ceil(bench.runs / len(courses)), name):
            if bench.judge(drive):
                bench.measure(drive)


def resuming(bench: Bench) -> None:
    eight, laps = layouts.figure_of_eight(bench.layout()), layouts.laps(bench.layout())
    on_eight, on_laps = (bench.teach(bench.episodes(course)).pilot for course in (eight, laps))
    for drive, random in bench.drives(eight):
        place = random.uniform(1.5, eight.length - 2)
        _take_over(bench, drive, on_eight, place, random, share("finished, resumed anywhere"))
    for drive, random in bench.drives(eight):
        place = random.choice(layouts.crossings(eight)) + random.uniform(-0.2, 0.2)
        _take_over(bench, drive, on_eight, place, random, share("finished, resumed at a crossing"))
    for drive, random in bench.drives(laps):
        place = laps.length * random.uniform(1, 2) / 3
        _take_over(bench, drive, on_laps, place, random, share("finished, resumed on lap 2 of 3"))
    for drive, random in () if bench.look_ahead else bench.drives(laps):
        _interrupt(drive, on_laps, random.uniform(1, laps.length - 2))
        was_running, stopped = not drive.reason, drive.step
        drive.carry_to(_beside(laps, random, 2.0), 0)
        on_laps.resume()
        drive.follow(on_laps)
        is_unmoved = not drive.commands[stopped:].any()
        bench.note(REFUSED, was_running and drive.reason == "strayed" and is_unmoved)


def map_corrections(bench: Bench) -> None:
    course = layouts.winding(bench.layout(), 25)
    bench.speed, bench.disturbance = 0.2, _drift_and_correct
    pilot = bench.teach(bench.episodes(course)).pilot
    for drive in bench.run(pilot, course):
        if bench.judge(drive, corridor=WIDE):
            bench.measure(drive)
    for drive, random in () if bench.look_ahead else bench.drives(course):
        pilot.reset()
        drive.follow(pilot, random.uniform(1, course.length - 2))
        was_running, jumps = not drive.reason, drive.step + 1
        jump = random.uniform(0.6, 3) * np.exp(1j * random.uniform(0, math.tau))
        drive.pose_errors[jumps:, :2] += jump.real, jump.imag
        drive.follow(pilot)
        bench.note(TELEPORTED, was_running and not drive.commands[jumps:].any())


def detour(bench: Bench) -> None:
    before, box, after, around, begins = layouts.blocked(bench.layout())
    episodes = bench.episodes(before)
    pilot = bench.teach(episodes).pilot
    drive, random = next(bench.drives(after, 1, box))
    _interrupt(drive, pilot, begins)
    if drive.reason:
        bench.judge(drive, WENT_ON)
        return
    correction = drive.demonstrate(Driver(bench.task, around, bench.speed, random))
    pilot.resume()
    drive.follow(pilot)
    bench.judge(drive, WENT_ON)
    labels = [EpisodeLabel()] * len(episodes) + [EpisodeLabel(is_correction=True)]
    for drive in bench.run(bench.teach([*episodes, correction], labels).pilot, after, boxes=box):
        if bench.judge(drive, DETOURED):
            bench.measure(drive)


def _interrupt(drive: Drive, pilot: Pilot, progress: float) -> None:
    pilot.reset()
    drive.follow(pilot, progress)
    pilot.stop()
    drive.rest()


def _take_over(
    bench: Bench, drive: Drive, pilot: Pilot, place: float, random: Generator, figure: Figure
) -> None:
    """Stop up to 1 m before `place` or 0.5 m after, and resume there, 0.2 m and 15° off at most."""
    _interrupt(drive, pilot, max(place + random.uniform(-1, 0.5), 0.3))
    if not drive.reason:
        row, off = drive.course.row_at(place), random.uniform(-1, 1, 3) * (0, 0.2, 0.26)
        drive.carry_to(compose(drive.course.poses[row], off), row)
        resumed = drive.step
        pilot.resume()
        drive.follow(pilot)
        bench.note(REJOINING, abs(drive.commands[resumed:][: round(bench.task.rate), 0]).max())
    if bench.judge(drive, figure, corridor=WIDE):
        bench.measure(drive)


def _beside(course: Course, random: Generator, distance: float) -> tuple[float, float, float]:
    """A pose parallel to the course, and that far from all of it."""
    while True:
        side = random.choice([-distance, distance])
        pose = compose(random.choice(course.poses), (0, side, 0))
        if np.hypot(*(course.poses[:, :2] - pose[:2]).T).min() > 0.99 * distance:
            return pose


def _drift_and_correct(drive: Drive, random: Generator, seconds: float) -> None:
    """The pose drifts by 5 to 20 cm and up to 2° in 8 to 20 s, and jumps back, again and again.

    That ceases well before the end, so that arriving can be judged as in the other cases.
    """
    step, rate = 0, drive.task.rate
    while step + (steps := round(random.uniform(8, 20) * rate)) < 0.8 * seconds * rate:
        drift = random.uniform(0.05, 0.2) * np.exp(1j * random.uniform(0, math.tau))
        error = drift.real, drift.imag, random.uniform(-0.035, 0.035)
        drive.pose_errors[step : step + steps] += np.linspace(0, error, steps)
        step += steps


def _replay(pilot: Pilot, observations: np.ndarray) -> Timer:
    """Times the steps of a run, a thousand at a call, and begins it again when it ends."""
    pilot.reset()
    rest, clock = iter(observations), time.perf_counter_ns

    def timer() -> list[int]:
        nonlocal rest
        times = []
        for _, observation in zip(range(1000), rest, strict=False):
            began = clock()
            done = pilot.step(observation).done
            times.append(clock() - began)
            if done:
                break
        if len(times) < 1000 or done:
            pilot.reset()
            rest = iter(observations)
        return times

    return timer


CASES: dict[str, Case[Bench]] = {
    "km1": Case("1 km from 1 demonstration", partial(kilometre, demonstrations=1), 70, 1),
    "km3": Case("1 km from 3", partial(kilometre, demonstrations=3), 70, 1, "km1"),
    "km10": Case("1 km from 10", partial(kilometre, demonstrations=10), 70, 1, "km1", 40),
    "cost": Case("Cost, from 10", cost, 1, 1, None),
    "laps": Case("Three laps", partial(plain, layout=layouts.laps)),
    "eight": Case("Figure of eight", partial(plain, layout=layouts.figure_of_eight)),
    "back": Case("Out and back", partial(plain, layout=layouts.out_and_back)),
    "docking": Case("Reverse docking", docking),
    "waits": Case("Three waits", waits),
    "named": Case("20 named routes, from 3 each", named, 100, 1),
    "resume": Case("Resuming", resuming),
    "corrections": Case("Map corrections", map_corrections),
    "detour": Case("Detour by takeover", detour),
    "holonomic": Case("Holonomic", partial(plain, layout=layouts.sideways, task="holonomic")),
}
