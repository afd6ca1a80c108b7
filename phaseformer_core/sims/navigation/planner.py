"""Navigation demonstrations: optimised paths through a route's jittered waypoints."""

import math
from collections import Counter
from collections.abc import Callable

import numpy as np

from ...compiling import kernel
from ...datasets.demonstrations import Demonstrations
from ...errors import InputError
from ...geometry import between
from ...task import Task
from ..base import read_settings
from .ilqr import Problem, advance, optimise
from .room import draw_start, nearest_route, obstacles, route_corners
from .settings import Navigation
from .unicycle import Unicycle

# The paper's robot, and its costs. Other robots get them in proportion to their size and limits.
RADIUS, TOP_SPEED, MARGIN, MISS = 0.3, 2.0, 0.45, 0.25
AVOIDANCE, SMOOTHNESS, EFFORT, GOAL = 60.0, 2.0, 0.05, 200.0
WAYPOINT = 1.3  # keeps about half of the jitter, as the paper's plans do
TRUNK_END = 3.0  # firmer, and a waypoint jittered towards a wall would steer plans into it
BARRIER, SLACK = 200.0, 0.02  # the cost of a twist within this share of the range of its limit
LOOK_AHEAD = 4  # steps, of the first guess
ATTEMPTS = 100  # for one demonstration
PLANNED = [0, -1]  # v and ω in an action; no plan moves sideways


def plan(
    task: Task, episodes: int = 1024, seed: int = 0, progress: Callable[[], object] = lambda: None
) -> Demonstrations:
    """Demonstrations of `steps` + 1 states, in equal shares per route, whatever their starts.

    The robot does not brake: its last action repeats the one before. `progress` is called once
    for each demonstration.
    """
    planner = _Planner(task, np.random.default_rng([seed, 1]))
    planned = []
    for route in planner.random.permutation(episodes) % len(planner.routes):
        planned.append(planner.demonstrate(route))
        progress()
    return Demonstrations.from_episodes(planned, task.rate)


class _Planner:
    def __init__(self, task: Task, random: np.random.Generator) -> None:
        self.task, self.random = task, random
        self.room = room = read_settings(task, Navigation)
        self.boxes, self.routes = obstacles(room), route_corners(room)
        self.simulator = Unicycle(task, self.boxes, room.radius)
        self.low, self.high = low, high = task.action_limits[:, PLANNED]
        self.size = room.radius / RADIUS
        self.twist_weight = (TOP_SPEED / np.maximum(np.maximum(high, -low), 1e-9)) ** 2
        slack = SLACK * (high - low)
        self.limits = np.array([low + slack, high - slack, BARRIER * self.twist_weight])
        self.shared = _shared_corners(self.routes)
        reach = np.mean([_fractions(route)[self.shared - 1] for route in self.routes])
        self.trunk_steps = round(reach * room.steps)

    def demonstrate(self, route: int) -> tuple[np.ndarray, np.ndarray]:
        faults: Counter[str] = Counter()
        for _ in range(ATTEMPTS):
            corners = self._draw_corners(route)
            start = draw_start(self.room, self.boxes, self.random)
            actions = np.zeros((self.room.steps, self.task.action_size))
            actions[:, PLANNED] = planned = self._actions(start, corners)
            if not ((self.low <= planned) & (planned <= self.high)).all():
                faults["break the action's limits; raise `simulator.steps`"] += 1
                continue
            states = np.array([self.simulator.place(start), *map(self.simulator.step, actions)])
            if self.simulator.failure:
                faults["collide; move its `waypoints` and `goal` clear of the boxes"] += 1
            elif math.dist(states[-1, :2], corners[-1]) > MISS * self.size:
                faults["miss the goal; raise `simulator.steps`, or move its `goal`"] += 1
            elif nearest_route(self.routes, states) != route:
                faults["follow another route; move its `waypoints` apart from the others"] += 1
            else:
                return states, np.vstack([actions, actions[-1]])
        raise InputError(
            f"task {self.task.name}: {ATTEMPTS} plans in a row failed on "
            f"`simulator.routes[{route}]`, and most {faults.most_common(1)[0][0]}"
        )

    def _draw_corners(self, route: int) -> np.ndarray:
        corners = self.routes[route].copy()
        corners[1:-1] += self.random.normal(0, self.room.waypoint_spread, corners[1:-1].shape)
        corners[-1] += self.random.normal(0, self.room.goal_spread, 2)
        return corners

    def _actions(self, start: np.ndarray, corners: np.ndarray) -> np.ndarray:
        """One optimised path would lean to its side from the first step.

        So the first half of the way that all routes share is planned without knowing the route.
        """
        states = np.array([[*start, 0.0, 0.0]])
        if fork := self.trunk_steps // 2:
            trunk = self._extend(states, corners[1 : self.shared], self.trunk_steps, final=False)
            states = trunk[: fork + 1]
        passed = round(fork * (self.shared - 1) / max(self.trunk_steps, 1) - 0.49)
        return self._extend(states, corners[1 + passed :], self.room.steps - fork, True)[1:, 3:]

    def _extend(self, begun: np.ndarray, via: np.ndarray, steps: int, final: bool) -> np.ndarray:
        """`begun` and `steps` more states, near the points `via`; at the last one if `final`."""
        corners = np.vstack([begun[-1, :2], via])
        times = _fractions(corners) * steps
        line = np.column_stack([np.interp(np.arange(steps + 1), times, c) for c in corners.T])
        targets, weights = np.zeros((2, steps + 1, 5))
        targets[:, :2] = line
        weights[:, 3:] = EFFORT * self.twist_weight
        weights[np.rint(times[1:]).astype(int), :2] = WAYPOINT / self.size**2
        weights[-1, :2] = (GOAL if final else TRUNK_END) / self.size**2
        if final and self.room.goal_heading is not None:
            targets[-1, 2], weights[-1, 2] = self.room.goal_heading, GOAL
        smoothness = np.tile(SMOOTHNESS * self.twist_weight, (steps, 1))
        if len(begun) == 1:
            smoothness[0] = 0.0  # the robot may start at speed
        margin, avoidance, dt = MARGIN * self.size, AVOIDANCE / self.size**2, 1 / self.task.rate
        problem = Problem(
            targets, weights, smoothness, self.limits, self.boxes, margin, avoidance, dt
        )
        guess = np.tile(begun[-1], (steps + 1, 1))
        _pursue(line, self.limits, dt, guess)
        return np.vstack([begun[:-1], optimise(problem, guess)])


@kernel
def _pursue(line: np.ndarray, limits: np.ndarray, dt: float, states: np.ndarray) -> None:
    """Fill `states` by steering towards a point further along `line`."""
    for t in range(len(line) - 1):
        ahead = min(LOOK_AHEAD, len(line) - 1 - t)
        forward, side, _ = between(states[t], (line[t + ahead, 0], line[t + ahead, 1], 0.0))
        speed = min(max(forward / (ahead * dt), limits[0, 0]), limits[1, 0])
        turn = 2 * math.atan2(side, forward) / (LOOK_AHEAD * dt)
        advance(states, t, speed, min(max(turn, limits[0, 1]), limits[1, 1]), dt)


def _fractions(corners: np.ndarray) -> np.ndarray:
    """How far along a polyline each corner lies, from 0 to 1."""
    lengths = np.cumsum([0.0, *map(math.dist, corners.tolist(), corners[1:].tolist())])
    return lengths / max(lengths[-1], 1e-9)


def _shared_corners(routes: list[np.ndarray]) -> int:
    """How many corners, the start included, come before the routes part; 1 if they never do."""
    for count, corners in enumerate(zip(*routes, strict=False)):
        if np.ptp(corners, axis=0).any():
            return count
    return 1
