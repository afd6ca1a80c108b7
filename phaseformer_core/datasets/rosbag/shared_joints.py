"""Reads an entity's joints, or a part's commands, from a topic that several publishers share."""

import numpy as np

from ...messages import Message, Reading, read_header
from ...messages.joints import JointMessage, select
from ...robot.joint_states import JointStates
from ...task import Entity, Part
from .tables import ARRIVAL, VALUES

SILENCE = 2.5  # s for which a joint's position stands; a gripper's driver may be slow
MOST_NAMED = 256  # joints that are remembered, to say what a topic has in place of the task's
LEAP, LEAPS = 0.05, 5  # A rival's posture is this far from the arm's, at least this often.
BESIDE = 0.5  # s within which two publishers count as speaking at once


class SharedJoints:
    """One topic, for one entity's states or for one part's commands."""

    def __init__(self, entity: Entity, part: Part | None) -> None:
        self._entity, self._part = entity, part
        self._states = JointStates(entity.joints, SILENCE)
        self._latest: dict[str, float] = {}
        self._is_whole = False  # whether every joint has been named

    @property
    def is_contested(self) -> bool:
        return self._states.is_contested

    def read(self, message: Message, known: JointMessage, arrival: float) -> Reading | None:
        """None if the message gives nothing new. InputError while a joint has never been named."""
        is_target = not self._part or self._part.kind.is_target
        joints, ours = known.read_joints(message, is_target), self._entity.joints
        # A gripper's own message is all zeros whenever it is shut, and is no rival's for that.
        sender = "gripper" if len(joints) <= 2 else None
        values = None if self._part else self._states.add(joints, arrival, sender)
        if self._part or not self._is_whole:
            has_room = len(self._latest) < MOST_NAMED
            self._latest |= {j: value for j, value in joints.items() if has_room or j in ours}
            held, self._is_whole = select(self._latest, self._entity, is_target), True
            if self._part and not joints.keys().isdisjoint(ours):
                values = held
        return Reading(values, read_header(message)[0]) if values else None


def is_rival(rows: np.ndarray) -> np.ndarray:
    """Which rows of a table of joint states repeat one posture between those of the real arm.

    A bag does not say who sent a message. A joint_state_publisher names the same joints as the
    driver, and holds each at zero or, if its limits exclude that, in the middle of its range.
    """
    times, values, none = rows[:, ARRIVAL], rows[:, VALUES:], np.zeros(len(rows), bool)
    if (posture := _recurring_posture(values)) is None:
        return none
    is_same = (values == posture).all(axis=1)
    starts, ends = np.flatnonzero(np.diff(is_same, prepend=False, append=False)).reshape(-1, 2).T
    # A jaw that snaps shut and open stays for a while. A rival is interrupted again and again.
    is_brief = times[ends - 1] - times[starts] < BESIDE
    is_soon = np.diff(times[starts], append=np.inf) < 2 * BESIDE + 0.1
    is_same[is_same] = np.repeat(is_brief, ends - starts)
    return is_same if (is_brief & is_soon).mean() >= 0.8 else none


def _recurring_posture(values: np.ndarray) -> np.ndarray | None:
    """One that the (n, joints) `values` often leap to, by more than an encoder flickers."""
    sizes = np.abs(np.diff(values, axis=0)).max(axis=1, initial=0)
    if len(leaps := np.flatnonzero(sizes > LEAP)) < 2 * LEAPS:
        return None
    postures, counts = np.unique(values[leaps + 1], axis=0, return_counts=True)
    # An arm at rest repeats its own posture too, but not throughout the bag, nor with such zeros.
    if not len(often := postures[counts >= max(LEAPS, 0.9 * counts.max())]):
        return None
    posture = often[(often == 0).sum(axis=1).argmax()]
    longest = sizes[(values[1:] == posture).all(axis=1)].max()
    is_far = longest > np.ptp(values, axis=0).max() / 4 and (longest > 1 or not posture.all())
    return posture if is_far else None
