"""A box or a person that comes into the way of a run, beyond the braking distance."""

import numpy as np
from numpy.random import Generator

from ...geometry import compose
from ...sims.navigation.course import Course
from ...sims.navigation.room import gaps
from ...sims.navigation.settings import Person
from .floors import RADIUS, SPEED
from .run import Run

REACTION, BRAKING = 0.3, 0.5  # s and m/s², as the obstacle stop takes them to be
SPARE = 1.0  # m beyond the braking distance, at most
ASIDE = 0.15  # m from the line to an obstacle's centre, at most
STRIDE = 1.0  # m that a person walks into the way
FOREVER = 1e6  # s


def braking_distance(speed: float) -> float:
    return REACTION * abs(speed) + speed**2 / (2 * BRAKING)


class Box:
    """An event: the box drops ahead of the robot, and goes once that has stood for `stays` s."""

    def __init__(self, course: Course, random: Generator, stays: float) -> None:
        centre = np.repeat(_spot(course, random)[:2], 2)
        self._box = centre + random.uniform(0.1, 0.25, 2).repeat(2) * (-1, 1, -1, 1)
        self._spare, self._stays, self._has_dropped = random.uniform(0, SPARE), stays, False

    def __call__(self, run: Run) -> None:
        floor, period = run.floor, 1 / run.floor.task.rate
        speed = abs(floor.velocity[0])
        if not self._has_dropped:
            next_gap = gaps(self._box, floor.state[None, :2])[0] - RADIUS - speed * period
            if next_gap < braking_distance(speed) + self._spare:
                floor.boxes, self._has_dropped = np.vstack([floor.boxes, self._box]), True
        elif self._stays > 0 and speed < 0.01:
            self._stays -= period
            if self._stays <= 0:
                floor.boxes = floor.boxes[:-1]


def person(course: Course, random: Generator, stays: float) -> Person:
    """Waits beside the way, and reaches it when the robot is still beyond its braking distance."""
    while True:
        spot = _spot(course, random)
        waits = compose(spot, (0.0, random.choice([-STRIDE, STRIDE]), 0.0))
        if np.hypot(*(course.poses[:, :2] - waits[:2]).T).min() > 0.7 * STRIDE:
            break
    walker = Person(((0, 0), (0, 0)))
    berth = braking_distance(SPEED)
    nearest = RADIUS + walker.radius + berth + 1.3 * SPEED * (STRIDE / walker.speed + 0.1)
    path = tuple((float(x), float(y)) for x, y, _ in (waits, spot))
    return Person(path, stays=stays, steps_in=nearest + random.uniform(0, SPARE), berth=berth)


def _spot(course: Course, random: Generator) -> tuple[float, float, float]:
    """On the way, and well clear of its start."""
    is_far = np.hypot(*(course.poses - course.poses[0])[:, :2].T) > 2
    rows = np.flatnonzero(is_far & (course.progress < course.length - 0.5))
    return compose(course.poses[random.choice(rows)], (0.0, random.uniform(-ASIDE, ASIDE), 0.0))
