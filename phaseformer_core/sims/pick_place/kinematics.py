"""Between the SO-ARM100's five joints and its hand.

A hand is (x, y, z, roll): the point between the fingertips in m, and the wrist's roll in rad. It
points straight down at the table, and leans outwards as it rises: the wrist bends only so far.
Points in the arm's own plane are complex: outwards + i up.
"""

import cmath
import math

import numpy as np
from numpy.typing import ArrayLike

PAN_AXIS = 0.0452  # its x
SHOULDER, UPPER_ARM, FOREARM = 0.0306 + 0.119j, 0.11257 - 0.028j, 0.1349 + 0.0052j
HAND = 0.1591  # m from the wrist
UPRIGHT_BELOW, LEAN = 0.03, 4.0  # m; rad for each m above that
LOW, HIGH = (-1.92, -3.32, -0.174, -1.66, -2.79), (1.92, 0.174, 3.14, 1.66, 2.79)
OPEN, SHUT = 0.6, -0.1  # the jaw's targets in rad. It meets a 25 mm cube at 0.12
FIXED_PAD = 0.0079  # m from the roll axis


def pan_towards(x: float, y: float) -> float:
    return math.atan2(y, x - PAN_AXIS)


def hand_of(joints: ArrayLike) -> np.ndarray:
    """Forward kinematics. Any values after the fifth are ignored."""
    pan, lift, elbow, flex, roll = np.asarray(joints)[:5].tolist()
    upper, fore, hand = (cmath.rect(1, -a) for a in (lift, lift + elbow, lift + elbow + flex))
    tip = SHOULDER + UPPER_ARM * upper + FOREARM * fore + HAND * hand
    return np.array([PAN_AXIS + tip.real * math.cos(pan), tip.real * math.sin(pan), tip.imag, roll])


def joints_for(hand: ArrayLike) -> np.ndarray:
    """Inverse kinematics, elbow up. Beyond its reach the arm points there; limits are ignored."""
    x, y, z, roll = np.asarray(hand)[:4].tolist()
    pitch = math.pi / 2 - LEAN * max(z - UPRIGHT_BELOW, 0)
    wrist = complex(math.hypot(x - PAN_AXIS, y), z) - cmath.rect(HAND, -pitch) - SHOULDER
    upper, fore = abs(UPPER_ARM), abs(FOREARM)
    bend = math.acos(min(max((abs(wrist) ** 2 - upper**2 - fore**2) / (2 * upper * fore), -1), 1))
    elbow = bend + cmath.phase(FOREARM / UPPER_ARM)
    lift = cmath.phase((UPPER_ARM + FOREARM * cmath.rect(1, -elbow)) * wrist.conjugate())
    return np.array([pan_towards(x, y), lift, elbow, pitch - lift - elbow, roll])


def reaches(hand: ArrayLike) -> bool:
    """Whether `joints_for` puts the hand there, within the joints' limits."""
    joints = joints_for(hand)
    is_there = np.allclose(hand_of(joints), hand, rtol=0, atol=1e-6)
    return bool(is_there and (joints == joints.clip(LOW, HIGH)).all())
