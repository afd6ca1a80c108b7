"""Slows a base, and then holds it, while its footprint would hit something on the way ahead."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ...geometry import Pose, wrap
from ..footprint import clearance, describe_footprint
from ..free_distance import MARGIN, Surroundings, free_distance, remember

REACTION, BRAKING = 0.3, 0.5  # s, and m/s²; what any base is taken to manage
GAP = 0.1  # m of the way that are left free in front of an obstacle
SLOWING = 1.0  # s at the top speed, over whose distance the speed falls to nothing
CREEPING, HELD = 0.1, 0.25  # shares of the speed below which it stands, and counts as held up
MEMORY = 1.0  # s for which the way must look clear
SMALLEST = 0.08  # m; the radius of the smallest base


def braking_distance(speed: float) -> float:
    return REACTION * speed + speed * speed / (2 * BRAKING)


class Obstacles:
    """`odometry` is the pose as it came, and `pose` the same in the policy's frame.

    With no map, a return that the taught footprint never covered counts as one that was passed.
    """

    def __init__(
        self, footprint: ArrayLike | None, blocked_after: float, top: Pose, has_map: bool
    ) -> None:
        """`top` is the fastest twist that may be sent."""
        self._around = around = Surroundings.zeros()
        describe_footprint(around.footprint, footprint)
        self._lever = around.lever = float(around.footprint.radius * (around.footprint.count > 0))
        speed = max(math.hypot(*top[:2]), self._lever * top[2])
        self._ramp, self._blocked_after = max(SLOWING * speed, 0.3), blocked_after
        around.horizon = GAP + braking_distance(speed) + self._ramp
        # The default footprint is mostly air, so much that is inside it is not the robot.
        inmost = min(clearance(around.footprint, 0.0, 0.0) + SMALLEST, -MARGIN)
        around.body = inmost if footprint is None else -0.02
        around.deepest = (
            max(inmost, -math.inf if footprint is None else -0.12) if has_map else -MARGIN
        )
        self.reset()

    def compile(self) -> None:
        zero = 0.0, 0.0, 0.0
        self.see(np.zeros((0, 2), np.float32), np.zeros(0, bool), zero)
        self.look_ahead(np.zeros((1, 3)), zero, zero, zero)
        self.reset()

    def reset(self) -> None:
        self._around.scans = 0
        self._free, self._unseen, self._held, self._speed = math.inf, 0.0, 0.0, 0.0
        self._last: Pose | None = None

    def see(self, points: np.ndarray, known: np.ndarray, odometry: Pose) -> None:
        remember(self._around, points, known, odometry)

    def move(self, odometry: Pose, dt: float) -> None:
        """Count the way that was driven off what is free, until the next look ahead."""
        last, self._last = self._last or odometry, odometry
        moved = math.hypot(odometry[0] - last[0], odometry[1] - last[1])
        if self._lever:
            moved += self._lever * abs(wrap(odometry[2] - last[2]))
        self._free -= moved
        self._speed += (moved - self._speed * dt) / (dt + 0.1)

    def look_ahead(self, line: np.ndarray, pose: Pose, odometry: Pose, twist: Pose) -> None:
        """See `free_distance`."""
        coast = GAP + braking_distance(min(self._speed, 10.0))
        free = free_distance(self._around, line, pose, odometry, twist, coast)
        # What is out of sight may only be behind a blocked beam, or too near for the laser.
        if free < self._free + 0.1 or self._unseen > MEMORY:
            self._free, self._unseen = free, 0.0

    def verdict(self, dt: float, most: float) -> float | str:
        """A speed scale up to `most`, or `blocked`."""
        self._unseen += dt
        room = self._free - GAP - braking_distance(self._speed)
        scale = min(room / self._ramp, most)
        self._held = self._held + dt if scale < HELD else 0.0
        if self._held > self._blocked_after:
            return "blocked"
        return scale if scale >= CREEPING else 0.0
