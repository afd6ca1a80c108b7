"""A simulated person who picks and places with a leader arm, and sees where the cube truly is."""

import cmath
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..human_motion import Leader
from .kinematics import FIXED_PAD, OPEN, SHUT, hand_of, pan_towards

HOME = 0.18, 0.0, 0.1, 0.0, OPEN  # a hand, and the jaw
HOVER, GRIP, DROP = 0.065, 0.012, 0.014  # the hand's heights, in m
GAP = 0.007  # m left between the fixed finger and the cube on the way down
AIM = np.array([0.0012, 0.0012, 0.0007, 0.03, 0.03])  # σ of the person's errors, in m and rad
ROUGHLY = 3  # times as far off, where it does not matter
HOLDING = 0.02  # rad; a jaw that closes further is empty
ATTEMPTS = 3

Moves = Iterator[np.ndarray]


class View(NamedTuple):
    """What the person sees."""

    joints: np.ndarray  # (6,), the jaw last
    cube: complex  # x + i y
    yaw: float
    width: float


class Person:
    """Each method gives the wanted hand and jaw, (5,), at each period."""

    def __init__(self, look: Callable[[], View], rate: float, random: np.random.Generator) -> None:
        self._look, self._random = look, random
        joints = look().joints
        self._leader = Leader([*hand_of(joints), joints[5]], rate, random)

    def pick(self) -> Moves:
        """Grip the cube by its nearest faces, and try again after a miss."""
        for _ in range(ATTEMPTS):
            grip = self._aimed(self._grip())
            yield from self._leader.move((self._above(grip), 1.5), (grip, 1.1))
            yield from self._set_jaw(SHUT)
            if self._look().joints[5] > HOLDING:
                return
            yield from self._leader.move((self._above([*grip[:4], OPEN]), 1.0))

    def place(self, x: float, y: float) -> Moves:
        """Carry the cube there, and let go with the wrist unrolled."""
        view = self._look()
        in_hand = FIXED_PAD - view.width / 2
        hand = complex(x, y) + cmath.rect(in_hand, pan_towards(x, y))
        drop = self._aimed([hand.real, hand.imag, DROP, 0.0, SHUT])
        lifted = self._above(self._leader.now)
        yield from self._leader.move((lifted, 0.9), (self._above(drop), 1.5), (drop, 1.0))
        yield from self._set_jaw(OPEN)

    def retreat(self) -> Moves:
        yield from self._leader.move((self._above(self._leader.now, HOME[2]), 1.1))
        yield from self._leader.pause(0.4, 0.6)

    def go_home(self) -> Moves:
        lifted = self._above(self._leader.now)
        yield from self._leader.move((lifted, 0.9), (self._aimed(HOME, ROUGHLY), 1.3))
        yield from self._leader.pause(0.4, 0.6)

    def _grip(self) -> list[float]:
        view = self._look()
        pan = pan_towards(view.cube.real, view.cube.imag)
        heading = pan + math.remainder(view.yaw - pan, math.pi / 2)
        hand = view.cube + cmath.rect(FIXED_PAD - GAP - view.width / 2, heading)
        return [hand.real, hand.imag, GRIP, heading - pan_towards(hand.real, hand.imag), OPEN]

    def _set_jaw(self, angle: float) -> Moves:
        yield from self._leader.pause(0.05, 0.2)
        yield from self._leader.move((self._aimed_jaw(angle), 0.6))
        yield from self._leader.pause(0.15, 0.3)

    def _aimed_jaw(self, angle: float) -> list[float]:
        return [*self._leader.now[:4], angle + self._random.normal(0, AIM[4] / 2)]

    def _above(self, place: ArrayLike, height: float = HOVER) -> np.ndarray:
        above = np.array(place, float)
        above[2] = height
        above[:3] += self._random.normal(0, AIM[:3] * (1, 1, 2 * ROUGHLY))
        return above

    def _aimed(self, place: ArrayLike, spread: float = 1.0) -> np.ndarray:
        return np.add(place, self._random.normal(0, AIM * (spread, spread, spread, 1, 0.5)))
