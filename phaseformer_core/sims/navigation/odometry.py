"""The pose that drifting wheels report."""

import math

import numpy as np

from ...geometry import Pose, PoseLike, between, compose, exp, log
from .settings import Drift

FRAME_SPREAD = 50.0  # m either way, of where an arbitrary frame has the start


class Odometry:
    """Each of the three errors is drawn once, evenly up to its limit either way."""

    def __init__(self, drift: Drift, start: PoseLike, random: np.random.Generator) -> None:
        limits = drift.distance / 100, drift.turn / 360, math.radians(drift.veer) / 10
        #: A share of the distance, a share of the turn, and rad for each metre forwards.
        self.errors: list[float] = (random.uniform(-1, 1, 3) * limits).tolist()
        anywhere = random.uniform(-1, 1, 3) * (FRAME_SPREAD, FRAME_SPREAD, math.pi)
        x, y, yaw = map(float, anywhere if drift.arbitrary_frame else start)
        self.pose: Pose = x, y, yaw
        self._slip, self._random = drift.slip, random

    def advance(self, before: PoseLike, after: PoseLike) -> None:
        """Count the base's true motion, which must be less than half a turn."""
        (forward, side, turn), (longer, sharper, veer) = log(between(before, after)), self.errors
        counted = [
            forward * (1 + longer),
            side * (1 + longer),
            turn * (1 + sharper) + veer * forward,
        ]
        if self._slip:
            spread = self._slip * math.sqrt(math.hypot(forward, side) + abs(turn))
            counted = self._random.normal(counted, spread).tolist()
        self.pose = compose(self.pose, exp(*counted))
