"""A simulated person who lines a peg up over the hole, looks, corrects, and slides it in."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from ... import rotations
from ..human_motion import Leader

STANDOFF, MOUTH, PRESS = 0.035, 0.006, 0.001  # m: above the hole, twice, and past its bottom
ROUGH, FINE = (0.002, 0.03), (0.0004, 0.008)  # σ of the person's aim, in m and rad


def insert(
    start: np.ndarray, hole: np.ndarray, depth: float, rate: float, random: np.random.Generator
) -> Iterator[np.ndarray]:
    """The wanted pose of the peg's tip, (7,), at each period."""
    axis = np.array(rotations.rotate(hole[3:], (0, 0, 1)))
    turn = rotations.turn_between(start[3:], hole[3:])

    def aimed(height: float, aim: tuple[float, float]) -> np.ndarray:
        errors = random.normal(0, np.repeat(aim, 3))
        errors[:3] -= axis * (axis @ errors[:3])
        return np.append(hole[:3] - height * axis, turn) + errors

    leader = Leader([*start[:3], 0, 0, 0], rate, random)
    for wanted in chain(
        leader.move((aimed(depth + STANDOFF, ROUGH), 2.0), (aimed(depth + MOUTH, FINE), 1.1)),
        leader.pause(0.05, 0.25),
        leader.move((aimed(-PRESS, FINE), 1.4)),
        leader.pause(0.4, 0.6),
    ):
        yield np.append(wanted[:3], rotations.multiply(rotations.exp(wanted[3:]), start[3:]))
