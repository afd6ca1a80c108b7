"""Courses drawn at random. Lengths are in metres."""

import math
from itertools import permutations
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ...geometry import Pose, compose
from ...sims.navigation.course import Course, Move, arc, course_through, lay_course

QUARTER = math.pi / 2
BOX = 0.3  # half the side of the box that blocks a route


class Blocked(NamedTuple):
    """A course, a box that is later put on it, and the way around."""

    before: Course
    box: np.ndarray  # (1, 4)
    after: Course
    detour: Course  # the part of `after` that a person drives
    begins: float  # the progress at which it does


def winding(random: Generator, length: float) -> Course:
    """Straights and bends. A long one crosses itself."""
    return lay_course(_start(random), _bends(random, length))


def laps(random: Generator, count: int = 3) -> Course:
    corner = arc(random.uniform(0.7, 1.2), random.choice([-QUARTER, QUARTER]))
    half = [Move(random.uniform(2, 5)), corner, Move(random.uniform(1, 3)), corner]
    return lay_course(_start(random), half * 2 * count)


def figure_of_eight(random: Generator) -> Course:
    """It ends where it begins. It crosses itself at `crossings`."""
    radius, turn = random.uniform(1.2, 2), random.choice([-3, 3]) * QUARTER
    moves = [Move(2 * radius), arc(radius, turn), Move(2 * radius), arc(radius, -turn)]
    return lay_course(_start(random), moves)


def crossings(eight: Course) -> np.ndarray:
    """The progress at both passes through the middle of a figure of eight."""
    return eight.length * (1 / (4 + 6 * QUARTER) + np.array([0, 0.5]))


def out_and_back(random: Generator) -> Course:
    """The same way home, after a turn on the spot."""
    out = _bends(random, 10)
    back = [Move(move.forward, -move.turn) for move in reversed(out)]
    return lay_course(_start(random), [*out, Move(turn=random.choice([-2, 2]) * QUARTER), *back])


def reverse_dock(random: Generator) -> Course:
    """Past a bay, then slowly backwards round a corner into it."""
    corner = arc(-random.uniform(0.7, 1.1), random.choice([-QUARTER, QUARTER]))._replace(pace=0.5)
    into = Move(-random.uniform(1, 1.5), pace=0.4)
    return lay_course(_start(random), [*_bends(random, 5), Move(1.5), corner, into])


def stations(random: Generator) -> Course:
    """With a short, a middling and a long wait on the way."""
    moves = []
    for wait in random.permutation(random.uniform((3, 4.5, 8), (4, 6, 12))):
        moves += [*_bends(random, 8), Move(1, wait=wait)]
    return lay_course(_start(random), [*moves, *_bends(random, 8)])


def network(random: Generator) -> dict[str, Course]:
    """The 20 routes between 5 stations. Four leave each station, and four end on it."""
    angles = math.tau * (np.arange(5) + random.uniform(-0.15, 0.15, 5)) / 5
    places = random.uniform(6, 8, 5) * np.exp(1j * angles)
    ahead = 4j * np.exp(1j * angles)
    courses = {}
    for a, b in permutations(range(5), 2):
        hub = complex(*random.uniform(-2, 2, 2))
        way = np.array([places[a], places[a] + ahead[a], hub, places[b] - ahead[b], places[b]])
        name = f"{'ABCDE'[a]} to {'ABCDE'[b]}"
        courses[name] = course_through(np.column_stack([way.real, way.imag]), 1.0)
    return courses


def blocked(random: Generator) -> Blocked:
    start, lead_in, lead_out = _start(random), _bends(random, 7), _bends(random, 7)
    radius, turn = random.uniform(1.3, 1.6), random.choice([-1, 1]) * random.uniform(0.8, 0.9)
    aside, back = [arc(radius, turn), arc(radius, -turn)], [arc(radius, -turn), arc(radius, turn)]
    around = [Move(0.6), *aside, Move(0.8), *back, Move(0.8)]
    span = 2.2 + 4 * radius * math.sin(abs(turn))
    approach = lay_course(start, lead_in)
    x, y, _ = compose(approach.poses[-1], (span / 2 - 0.1, 0, 0))
    return Blocked(
        lay_course(start, [*lead_in, Move(span), *lead_out]),
        np.array([[x - BOX, x + BOX, y - BOX, y + BOX]]),
        lay_course(start, [*lead_in, *around, *lead_out]),
        lay_course(approach.poses[-1], around),
        approach.length,
    )


def sideways(random: Generator) -> Course:
    """For a holonomic base: ahead, aslant, sideways, round a point, and into a bay."""
    way, (ahead, aslant, across, bay) = random.choice([-1, 1]), random.uniform(1.5, 3, 4)
    moves = [Move(ahead), Move(aslant, side=way * aslant), Move(side=way * across)]
    moves += [Move(turn=-way * QUARTER, side=way * 1.5 * QUARTER), *_bends(random, 6)]
    return lay_course(_start(random), [*moves, Move(side=-way * bay / 2, pace=0.5)])


def _start(random: Generator) -> Pose:
    x, y, yaw = random.uniform(-1, 1, 3) * (20, 20, math.pi)
    return x, y, yaw


def _bends(random: Generator, length: float) -> list[Move]:
    """Moves of that length in all, which begin and end straight."""
    moves: list[Move] = []
    while True:
        straight = Move(random.uniform(1, min(10, length / 3 + 1)))
        bend = arc(random.uniform(0.8, 2), random.choice([-1, 1]) * random.uniform(0.4, 1.8))
        if straight.forward + bend.forward + 0.5 < length:
            moves += [straight, bend]
            length -= straight.forward + bend.forward
        elif moves:
            return [*moves, Move(length)]
