"""Push-T on pymunk, with the physics and the starts of the gym-pusht benchmark.

On pymunk 6 the two agree exactly. On pymunk 7, where gym-pusht does not run, about one episode in
a hundred ends a few pixels apart.
"""

import math
from typing import Any

import numpy as np
import pymunk

from ...errors import InputError
from ...task import Task
from ..base import Published
from . import shapes as tee

PUBLISHED = Published(steps=300, ends_on_success=True)
STIFFNESS, DAMPING, TICK = 100.0, 20.0, 0.01  # the pusher's servo; seconds per physics step


def _build_table() -> tuple[pymunk.Space, pymunk.Body, pymunk.Body]:
    """The space, the pusher and the block. Nothing has friction, and nothing coasts."""
    space = pymunk.Space()
    space.damping = 0.0
    low, high = tee.WALLS
    ends = [((low, high), (low, low)), ((low, low), (high, low))]
    ends += [((high, low), (high, high)), ((low, high), (high, high))]
    space.add(*(pymunk.Segment(space.static_body, a, b, tee.WALL_RADIUS) for a, b in ends))
    pusher = pymunk.Body(body_type=pymunk.Body.KINEMATIC)
    pusher.position = 256, 400
    space.add(pusher, pymunk.Circle(pusher, tee.PUSHER_RADIUS))
    # The benchmark's block has twice the bar's inertia, centred midway between its two parts.
    block = pymunk.Body(1.0, 2 * pymunk.moment_for_poly(1.0, tee.corners(tee.BAR)))
    bar, stem = (pymunk.Poly(block, tee.corners(part)) for part in (tee.BAR, tee.STEM))
    block.center_of_gravity = (bar.center_of_gravity + stem.center_of_gravity) / 2
    block.position = 256, 300
    space.add(block, bar, stem)
    return space, pusher, block


class PushTSimulator:
    """A state is (pusher x, y, block x, y, yaw), in pixels, with the yaw in [0, 2π)."""

    published: Published | None = PUBLISHED
    failure = ""
    episode_score: float | None

    def __init__(self, task: Task) -> None:
        self.task = task
        self.reset(0)

    def reset(self, seed: int) -> np.ndarray:
        random = np.random.default_rng(seed)
        ranges = (50, 450), (50, 450), (100, 400), (100, 400)
        pusher_x, pusher_y, x, y = (float(random.integers(*bounds)) for bounds in ranges)
        self._begin(pusher_x, pusher_y)
        # The benchmark turns the block after moving it, which swings it about its centre.
        self._block.position = x, y
        self._block.angle = random.uniform(-math.pi, math.pi)
        self._space.step(TICK)
        return self._observe()

    def place(self, state: Any) -> np.ndarray:
        """Begin an episode at rest in exactly `state`, such as a demonstration's first."""
        pusher_x, pusher_y, x, y, yaw = map(float, state)
        self._begin(pusher_x, pusher_y)
        self._block.angle = yaw
        self._block.position = x, y
        return self._observe()

    def step(self, action: Any, dt: float | None = None) -> np.ndarray:
        if action is not None:
            self._aim(float(action[0]), float(action[1]))
        self._owed += 1 / self.task.rate if dt is None else dt
        ticks = int(self._owed / TICK + 1e-6)
        self._owed -= ticks * TICK
        self._run(ticks)
        observation = self._observe()
        self.episode_score = max(self.episode_score or 0.0, min(self.coverage / tee.SUCCESS, 1.0))
        return observation

    @property
    def state(self) -> np.ndarray:
        return np.array(self._state)

    @property
    def on_goal(self) -> bool:
        return self.coverage > tee.SUCCESS

    def _begin(self, x: float, y: float) -> None:
        # A used space remembers contacts, and the episode would depend on the one before.
        self._space, self._pusher, self._block = _build_table()
        self._pusher.position = self._target = x, y
        self._motion = x, y, 0.0, 0.0
        self._owed = 0.0  # s, short of a whole tick
        self.episode_score = 0.0

    def _aim(self, x: float, y: float) -> None:
        if math.isnan(x + y):
            raise InputError(f"the target ({x}, {y}) is not a number")
        low, high = self.task.action.low, self.task.action.high
        self._target = min(max(x, low[0]), high[0]), min(max(y, low[1]), high[1])

    def _run(self, ticks: int) -> None:
        """Nothing deflects the pusher, so its motion is kept here and never read back."""
        x, y, vx, vy = self._motion
        target_x, target_y = self._target
        pusher, step = self._pusher, self._space.step
        for _ in range(ticks):
            vx += (STIFFNESS * (target_x - x) - DAMPING * vx) * TICK
            vy += (STIFFNESS * (target_y - y) - DAMPING * vy) * TICK
            pusher.velocity = vx, vy
            step(TICK)
            x += vx * TICK
            y += vy * TICK
        self._motion = x, y, vx, vy

    def _observe(self) -> np.ndarray:
        x, y = self._block.position
        yaw = self._block.angle % math.tau
        self._state = self._motion[0], self._motion[1], x, y, yaw
        self.coverage: float = tee.coverage(x, y, yaw)
        return np.array(self._state)
