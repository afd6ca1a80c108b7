"""The targets with which a gripper's jaw repeats what it was seen to do."""

import re
from itertools import pairwise

import numpy as np

from ..task import Part

SQUEEZE = 0.15  # of a jaw's range: how far its target lies past the place where it stopped
REVERSAL = 0.1  # of a jaw's stroke; going back by less is a tremor
JAW = re.compile(r"(?!.*(roll|pitch|yaw|rot|wrist)).*(grip|finger|jaw|claw|knuckle)", re.I)


def jaw_columns(part: Part) -> list[int]:
    """The joints that close on things: a gripper's, and any others that are named so."""
    joints = part.entity.joints
    is_hand = part.kind.grips or (len(joints) <= 2 and JAW.match(part.name))
    return [index for index, joint in enumerate(joints) if is_hand or JAW.match(joint)]


def has_other_units(states: np.ndarray, part: Part) -> bool:
    """Whether a gripper's (n, size) states cannot be in the units of its commands.

    They lie far outside of its limits, or are metres or radians beside a range that dwarfs them.
    """
    if not part.kind.grips:
        return False
    low, high = part.limits
    largest, span = np.abs(states).max(axis=0), high - low
    is_outside = (np.abs(states - states.clip(low, high)) > span / 2).any(axis=0)
    is_dwarfed = (largest < np.minimum(0.05 * span, 1)) & (np.ptp(states, axis=0) > 0.25 * largest)
    return bool((is_outside | is_dwarfed & (largest > 0.005)).any())


def pressure(opening: np.ndarray, span: float) -> np.ndarray:
    """What to add to a jaw's (steps,) positions, so that it grips what it stopped on.

    A servo that is told to stay where it touches an object exerts no force. Nothing says which
    way a jaw closes, so it presses on wherever it turned back or ended, except at the opening
    with which it began: that one held nothing.
    """
    stroke, shares = np.ptp(opening), np.zeros(len(opening))
    turns = _turning_points(opening, REVERSAL * stroke)
    for (before, turn), after in zip(pairwise(turns), [*turns[2:], len(opening)], strict=False):
        if abs(opening[turn] - opening[0]) > REVERSAL * stroke:
            gaps = np.abs(opening[before:after] - opening[turn])
            nearness = np.clip(2 - gaps / (0.5 * REVERSAL * stroke), 0, 1)
            shares[before:after] += np.sign(opening[turn] - opening[before]) * nearness
    return shares * min(SQUEEZE * span, stroke / 2)


def _turning_points(values: np.ndarray, least: float) -> list[int]:
    """0, and then the index of the far end of each stroke that is longer than `least`."""
    turns, direction, numbers = [0], 0.0, values.tolist()
    for index, value in enumerate(numbers):
        change = value - numbers[turns[-1]]
        if change * direction > 0:
            turns[-1] = index
        elif abs(change) > least:
            turns.append(index)
            direction = change
    return turns
