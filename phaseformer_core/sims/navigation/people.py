"""People who walk to and fro, or step into the robot's way and out again."""

import math
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from .settings import Person

Point = Sequence[float]
PATIENCE, SQUEEZE = 1.0, 0.05  # s past `stays`; m that a cornered person then leaves to the robot


class Walker:
    """Keeps `berth` from the robot, unless it is cornered. A collision is the robot's doing."""

    def __init__(
        self, person: Person, robot: Point, robot_radius: float, random: np.random.Generator
    ) -> None:
        self.person, self._nearest = person, robot_radius + person.radius + person.berth
        self._path = np.array(person.path) @ (1, 1j)
        self._marks = np.array([0.0, *accumulate(abs(np.diff(self._path)))])
        self._length = float(self._marks[-1])
        self._along = 0.0 if person.steps_in else random.uniform(0, self._length)
        self._way = 0 if person.steps_in else int(random.choice([-1, 1]))  # along the path
        self._resting, self._standing, self._has_stepped_in = 0.0, 0.0, False
        if math.dist(self._at(self._along), robot) < self._nearest and not person.steps_in:
            self._along = float(self._marks[abs(self._path - complex(*robot)).argmax()])
        self.position = self._at(self._along)

    def advance(self, robot: Point, seconds: float) -> None:
        person = self.person
        if person.steps_in and not self._has_stepped_in:
            self._has_stepped_in = math.dist(robot, person.path[-1]) < person.steps_in
            self._way = int(self._has_stepped_in)
        self._resting -= seconds
        self._standing += seconds * abs(self._way)
        if self._resting > 0 or not (self._way and seconds):
            return
        along = min(max(self._along + self._way * person.speed * seconds, 0.0), self._length)
        position = self._at(along)
        apart, is_cornered = (
            math.dist(self.position, robot),
            self._standing > person.stays + PATIENCE,
        )
        nearest = self._nearest - is_cornered * max(person.berth - SQUEEZE, 0.0)
        is_barred = math.dist(position, robot) < min(nearest, apart)
        if along != self._along and not is_barred:
            self._standing *= is_cornered and apart < self._nearest
            self._along, self.position = along, position
        if is_barred or along in (0.0, self._length):
            self._turn_back(has_arrived=not is_barred)

    def _turn_back(self, has_arrived: bool) -> None:
        if not self.person.steps_in:
            self._way, self._resting = -self._way, self.person.stays * has_arrived
        elif self._way > 0:
            self._way, self._resting = -1, self.person.stays

    def _at(self, along: float) -> tuple[float, float]:
        point = complex(np.interp(along, self._marks, self._path))
        return point.real, point.imag
