"""Carry the cube to pad A, to pad B and back to A, going home after each.

The arm is at home with the cube on A twice: once to go on, and once to stop. So no policy can tell
what to do from an observation alone.
"""

import math

import numpy as np

from .arm import ArmSimulator
from .expert import HOME, Moves, Person
from .kinematics import pan_towards

PADS = {"A": (0.19, 0.12), "B": (0.19, -0.12)}  # m
ORDER = ["A", "B", "A"]
ON_PAD, AT_HOME, LIFTED = 0.02, 0.04, 0.01  # m


class ThreePicksSimulator(ArmSimulator):
    """It is a success when the arm is home, after just those three picks.

    Attributes:
        visits: The pads on which the cube has been put down and released, in order.
    """

    usual_episodes = 50

    def places(self) -> str:
        return "".join(
            f'<geom class="mark" pos="{x} {y} 0" euler="0 0 {pan_towards(x, y)}" '
            'size="0.03 0.03 0.0003"/>'
            for x, y in PADS.values()
        )

    def lay_out(self, random: np.random.Generator) -> None:
        super().lay_out(random)
        self.visits: list[str] = []
        self._was_lifted = False

    def advance(self, action: np.ndarray, dt: float) -> np.ndarray:
        state = super().advance(action, dt)
        self._was_lifted |= self.cube[2] > self.width / 2 + LIFTED
        if self._was_lifted and (pad := self._pad()):
            self.visits.append(pad)
            self._was_lifted = False
        return state

    def moves(self, person: Person) -> Moves:
        for pad in ORDER:
            yield from person.pick()
            yield from person.place(*PADS[pad])
            yield from person.go_home()

    @property
    def on_goal(self) -> bool:
        is_home = math.dist(self.hand[:3], HOME[:3]) < AT_HOME
        return self.visits == ORDER and self._pad() == ORDER[-1] and is_home

    def _pad(self) -> str | None:
        return next((name for name, at in PADS.items() if self.rests_within(at, ON_PAD)), None)
