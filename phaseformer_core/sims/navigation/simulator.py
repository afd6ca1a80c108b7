"""The navigation simulator: a disc-shaped base among boxes and people, with a laser if asked.

Its expert is a planner, or a simulated driver.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from ...datasets.demonstrations import Demonstrations, EpisodeLabel
from ...task import Task
from ..base import Published, Shown, join_shown, read_settings, require_layout
from ..scene import NOBODY, Scene, disc, rectangle
from .course import SPACING, Course, course_through
from .driver import Driver
from .laser import Scanner
from .odometry import Odometry
from .people import Walker
from .planner import plan
from .room import NearbyBoxes, draw_start, move_furniture, nearest_route, obstacles, route_corners
from .settings import Driving, Navigation
from .unicycle import Unicycle

WALL = 0.0125  # drawn thickness of the walls, as a share of the room's longer side
LOOK_OUT, ELBOW_ROOM = 1.0, 0.2  # m ahead and beside the robot, in which a driver minds people
# Each has its own random numbers, so that turning one on changes no other.
_LASER, _WHEELS, _PEOPLE, _FURNITURE, _DRIVER = range(2, 7)


class NavigationSimulator(Unicycle):
    """The disc in the task's room, with the task's disturbances. It stays where it collides.

    `place` carries the robot: drifting wheels do not count that.
    """

    settings_type = Navigation
    settings: Navigation
    #: This episode's laser and drifting wheels, if the task has them.
    scanner: Scanner | None = None
    odometry: Odometry | None = None

    def __init__(self, task: Task) -> None:
        self.settings = room = read_settings(task, Navigation)
        self._as_given = obstacles(room)
        super().__init__(task, self._as_given, room.radius, room.disturbances)
        self._routes, self._in_sight = route_corners(room), NearbyBoxes(self._as_given)
        self._walkers: list[Walker] = []
        self._driver: Driver | None = None
        self._ranges: np.ndarray | None = None
        self._seed, self._people = 0, NOBODY
        self.footprint = room.radius if room.laser else None
        self.laser_mounting = room.laser.mounting if room.laser else None
        if room.driver:
            self.usual_episodes = room.driver.drives * len(room.routes)
            longest = max(course.length for course in self.courses)
            self.expert_seconds += 3 * longest / room.driver.speed
        else:
            self.published = Published(room.steps, ends_on_success=False)

    @classmethod
    def check(cls, task: Task) -> None:
        require_layout(task, ["pose"], "twist", "holonomic")

    @cached_property
    def courses(self) -> list[Course]:
        """For each route, the line that a driver means to follow."""
        radius, yaw = (self.settings.driver or Driving()).corner_radius, self.settings.start[2]
        return [course_through(corners, radius, yaw) for corners in self._routes]

    @property
    def boxes(self) -> np.ndarray:
        """This episode's obstacles, as `room.obstacles` gives them. Set it to add or move some."""
        return self._boxes.all

    @boxes.setter
    def boxes(self, boxes: np.ndarray) -> None:
        self._boxes, self._in_sight = NearbyBoxes(boxes), NearbyBoxes(boxes)

    def begin(self, seed: int) -> np.ndarray:
        room, self._seed, self._driver = self.settings, seed, None
        self._random, self.boxes = np.random.default_rng(seed), self._as_given
        if room.furniture.moved and self.demonstration is None:
            ways = np.vstack([course.poses[::5, :2] for course in self.courses])
            self.boxes = move_furniture(room, self.boxes, ways, self._stream(_FURNITURE))
        start = draw_start(room, self.boxes, self._random)
        self._switch_on(start)
        self._bring_in_people(start[:2].tolist())
        return self._rest_at(start)

    def advance(self, action: np.ndarray, dt: float) -> np.ndarray:
        pose = super().advance(action, dt)
        if self._walkers:
            self._move_people(pose[:2].tolist(), dt)
        self._sense(self.state, pose, dt)
        return pose

    @property
    def sensed(self) -> np.ndarray:
        return np.array(self.odometry.pose if self.odometry else self.state)

    @property
    def people(self) -> np.ndarray:
        return self._people

    def ranges(self) -> np.ndarray | None:
        """`scan` as a laser's driver gives it: m along each of `scanner.angles`, or inf."""
        if not (self.scanner and (laser := self.settings.laser) and self._is_scan_due):
            return None
        if self._ranges is None:
            boxes = self._in_sight.within(
                laser.reach + math.hypot(*laser.mounting[:2]), *self.state[:2]
            )
            self._ranges = self.scanner.ranges(self.state, boxes, self._people)
        return self._ranges

    def beams(self) -> tuple[np.ndarray, np.ndarray] | None:
        ranges = self.ranges()
        return (self.scanner.angles, ranges) if self.scanner and ranges is not None else None

    def scan(self) -> np.ndarray | None:
        ranges = self.ranges()
        return self.scanner.points(ranges) if self.scanner and ranges is not None else None

    @property
    def on_goal(self) -> bool:
        """At the goal of any route, or of those with the name that was asked for."""
        position, room = self.state[:2].tolist(), self.settings
        routes = [route for route in room.routes if route.name == self.route] or room.routes
        return any(math.dist(position, route.goal) <= room.goal_radius for route in routes)

    def scene(self) -> Scene:
        room = self.settings
        centres = dict.fromkeys(route.goal for route in room.routes)
        wall = WALL * max(room.size)
        drawn = self.boxes.clip(-wall, np.repeat(room.size, 2) + wall)
        return Scene(
            self.task,
            bounds=(0.0, room.size[0], 0.0, room.size[1]),
            obstacles=[rectangle(box) for box in drawn],
            goals=[disc(room.goal_radius) + centre for centre in centres],
            outlines={self.task.robot: [disc(room.radius)]},
            walkways=[np.array(person.path) for person in room.people],
            people=self._people,
        )

    def route_of(self, states: np.ndarray) -> int | None:
        return nearest_route(self._routes, states)

    def metrics(self, paths: Sequence[np.ndarray]) -> dict[str, float | list[float]]:
        """`route_shares`, among the episodes that got as far as where the routes part."""
        taken = [route for route in map(self.route_of, paths) if route is not None]
        counts = [taken.count(route) for route in range(len(self._routes))]
        return {"route_shares": [count / max(len(taken), 1) for count in counts]}

    def expert(self) -> np.ndarray:
        """The driver's action. It takes the routes in turn, and gives way to people."""
        course = self.courses[(self.demonstration or 0) % len(self.courses)]
        if not self._driver:
            speed = (self.settings.driver or Driving()).speed
            self._driver = Driver(self.task, course, speed, self._stream(_DRIVER))
        if self._walkers:
            way = course.poses[self._driver.row :][: round(LOOK_OUT / SPACING) : 5, None, :2]
            gaps = np.linalg.norm(way - self._people[:, :2], axis=2) - self._people[:, 2]
            if (gaps < self._radius + ELBOW_ROOM).any():
                return self._driver.give_way()
        return self._driver.command(self.state)

    @property
    def expert_is_done(self) -> bool:
        return bool(self._driver and self._driver.has_arrived and not self.velocity.any())

    def demonstrate(
        self,
        episodes: int | None = None,
        seed: int = 0,
        progress: Callable[[], object] = lambda: None,
    ) -> Demonstrations:
        room = self.settings
        if room.driver:
            demos = super().demonstrate(episodes, seed, progress)
            taken = [number % len(room.routes) for number in range(len(demos))]
        else:
            demos = plan(self.task, episodes or self.usual_episodes, seed, progress)
            taken = [self.route_of(states) or 0 for states, _ in demos]
            demos = self._as_sensed(demos, seed) if room.laser or room.drift else demos
        return replace(demos, labels=tuple(EpisodeLabel(room.routes[i].name) for i in taken))

    def _as_sensed(self, planned: Demonstrations, seed: int) -> Demonstrations:
        """What the wheels and the laser report along planned paths, with nobody about."""
        self.boxes, self._people, self._walkers, shown = self._as_given, NOBODY, [], []
        seeds = np.random.default_rng([seed, 1]).integers(2**24, 2**31, len(planned)).tolist()
        for self._seed, (poses, actions) in zip(seeds, planned, strict=True):
            self._switch_on(poses[0])
            self.state = poses[0]
            states, scans = [self.sensed], [self.scan()]
            for pose in poses[1:]:
                self._sense(self.state, pose, 1 / self.task.rate)
                self.state = pose
                states.append(self.sensed)
                scans.append(self.scan())
            shown.append(Shown(np.array(states), actions, scans))
        return join_shown(shown, self.task.rate)

    def _stream(self, use: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, use])

    def _switch_on(self, start: np.ndarray) -> None:
        room = self.settings
        self.scanner = Scanner(room.laser, self._stream(_LASER)) if room.laser else None
        self.odometry = Odometry(room.drift, start, self._stream(_WHEELS)) if room.drift else None
        self._sweep, self._is_scan_due = 0.0, True  # the first observation has a scan
        self._ranges = None

    def _sense(self, before: np.ndarray, after: np.ndarray, seconds: float) -> None:
        if self.odometry:
            self.odometry.advance(before.tolist(), after.tolist())
        if self.scanner and (laser := self.settings.laser):
            sweeps, self._sweep = divmod(self._sweep + laser.rate * seconds + 1e-9, 1)
            self._is_scan_due, self._ranges = sweeps > 0, None

    def _bring_in_people(self, robot: list[float]) -> None:
        """Nobody steps in on a demonstration: in all of them, that would teach a wait."""
        people = [p for p in self.settings.people if self.demonstration is None or not p.steps_in]
        self._walkers, self._people = [], NOBODY
        if people:
            random = self._stream(_PEOPLE)
            self._walkers = [Walker(person, robot, self._radius, random) for person in people]
            self._move_people(robot, 0.0)

    def _move_people(self, robot: list[float], seconds: float) -> None:
        for walker in self._walkers:
            if math.dist(walker.position, robot) < self._radius + walker.person.radius:
                self.failure, self._body[3:] = "collision", 0.0
            walker.advance(robot, seconds)
        self._people = np.array([(*w.position, w.person.radius) for w in self._walkers])
