"""Push-T on pymunk, with the physics and the starts of the gym-pusht benchmark.

On pymunk 6 the two agree exactly. On pymunk 7, where gym-pusht does not run, about one episode in
a hundred ends a few pixels apart.
"""

import math
from collections.abc import Sequence

import numpy as np
import pymunk
from msgspec.structs import replace
from numpy.typing import ArrayLike

from ...geometry import compose, wrap
from ...task import Task
from ..base import Published, Simulator, require_layout
from ..gymnasium import GymnasiumSimulator
from ..scene import Scene, disc, placed, rectangle
from . import shapes as tee

GYM_PUSHT = {
    "kind": "gym_pusht:gym_pusht/PushT-v0",
    "action_dtype": "float64",  # it takes them unrounded, as this simulator does
    "score": "reward",
    "runs_on": True,  # the default protocol judges the block once the pusher has stopped
}
STIFFNESS, DAMPING, TICK = 100.0, 20.0, 0.01  # the pusher's servo; seconds per physics step
CENTRE = 0.0, 45.0, 0.0  # the block's, in its own frame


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
    block = pymunk.Body(1.0, 2 * pymunk.moment_for_poly(1.0, rectangle(tee.BAR).tolist()))
    bar, stem = (pymunk.Poly(block, rectangle(part).tolist()) for part in (tee.BAR, tee.STEM))
    block.center_of_gravity = (bar.center_of_gravity + stem.center_of_gravity) / 2
    block.position = 256, 300
    space.add(block, bar, stem)
    return space, pusher, block


class PushTSimulator(Simulator):
    """A state is (pusher x, y, block x, y, yaw), in pixels, with the yaw in [0, 2π)."""

    published = Published(steps=300, ends_on_success=True)

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._low, self._high = task.action_limits

    @classmethod
    def check(cls, task: Task) -> None:
        require_layout(task, ["point", "pose"], "position")

    def begin(self, seed: int) -> ArrayLike:
        random = np.random.default_rng(seed)
        ranges = (50, 450), (50, 450), (100, 400), (100, 400)
        pusher_x, pusher_y, x, y = (float(random.integers(*bounds)) for bounds in ranges)
        self._clear_table(pusher_x, pusher_y)
        # The benchmark turns the block after moving it, which swings it about its centre.
        self._block.position = x, y
        self._block.angle = random.uniform(-math.pi, math.pi)
        self._space.step(TICK)
        return self._measure()

    def place(self, state: ArrayLike) -> np.ndarray:
        """Begin an episode at rest in exactly `state`, such as a demonstration's first."""
        pusher_x, pusher_y, x, y, yaw = np.array(state, float).tolist()
        self._clear_table(pusher_x, pusher_y)
        self._block.angle = yaw
        self._block.position = x, y
        return self._start_from(self._measure())

    def advance(self, action: np.ndarray, dt: float) -> ArrayLike:
        self._owed += dt
        ticks = int(self._owed / TICK + 1e-6)
        self._owed -= ticks * TICK
        self._run(ticks, *action.clip(self._low, self._high).tolist())
        state = self._measure()
        self.episode_score = max(self.episode_score or 0.0, min(self.coverage / tee.SUCCESS, 1.0))
        return state

    @property
    def on_goal(self) -> bool:
        return self.coverage > tee.SUCCESS

    def scene(self) -> Scene:
        low, high, end = tee.WALLS[0] + tee.WALL_RADIUS, tee.WALLS[1] - tee.WALL_RADIUS, tee.TABLE
        walls = (0, low, 0, end), (high, end, 0, end), (0, end, 0, low), (0, end, high, end)
        parts, (pusher, block) = [rectangle(tee.BAR), rectangle(tee.STEM)], self.task.entities
        return Scene(
            self.task,
            bounds=(0.0, end, 0.0, end),
            obstacles=[rectangle(wall) for wall in walls],
            goals=[placed(part, tee.GOAL) for part in parts],
            outlines={pusher: [disc(tee.PUSHER_RADIUS)], block: parts},
        )

    def metrics(self, paths: Sequence[np.ndarray]) -> dict[str, float | list[float]]:
        """How far the block ends from the goal on average: its centre in px, its yaw in degrees."""
        ends = [tuple(states[-1, 2:]) for states in paths]
        goal = compose(tee.GOAL, CENTRE)[:2]
        distances = [math.dist(compose(end, CENTRE)[:2], goal) for end in ends]
        angles = [math.degrees(abs(wrap(end[2] - tee.GOAL[2]))) for end in ends]
        return {"position_error": float(np.mean(distances)), "angle_error": float(np.mean(angles))}

    def in_gymnasium(self) -> Simulator:
        task = replace(self.task, simulator=GYM_PUSHT)
        return GymnasiumSimulator(task, advice="pip install gym-pusht 'pymunk<7'")

    def _clear_table(self, x: float, y: float) -> None:
        # A used space remembers contacts, and the episode would depend on the one before.
        self._space, self._pusher, self._block = _build_table()
        self._pusher.position = x, y
        self._motion = x, y, 0.0, 0.0
        self._owed = 0.0  # s, short of a whole tick
        self.episode_score = 0.0

    def _run(self, ticks: int, target_x: float, target_y: float) -> None:
        """Nothing deflects the pusher, so its motion is kept here and never read back."""
        x, y, vx, vy = self._motion
        pusher, step = self._pusher, self._space.step
        for _ in range(ticks):
            vx += (STIFFNESS * (target_x - x) - DAMPING * vx) * TICK
            vy += (STIFFNESS * (target_y - y) - DAMPING * vy) * TICK
            pusher.velocity = vx, vy
            step(TICK)
            x += vx * TICK
            y += vy * TICK
        self._motion = x, y, vx, vy

    def _measure(self) -> ArrayLike:
        x, y = self._block.position
        yaw = self._block.angle % math.tau
        self.coverage: float = tee.coverage(x, y, yaw)
        return self._motion[0], self._motion[1], x, y, yaw
