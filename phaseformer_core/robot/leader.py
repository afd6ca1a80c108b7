"""Hands an arm to a leader arm that is somewhere else, without a jump."""

import math
from collections.abc import Sequence

import numpy as np

from ..errors import InputError
from ..task import Task

MOVED = 0.01  # of a joint's range in the task; a leader that lies still stays within that
GAP = 0.25  # s of silence after which what the leader did meanwhile is not followed
CATCH_UP = 0.5  # of a joint's own motion goes to close its distance from the leader
HELD = 0.05  # of a joint's range; a target that is farther from it no longer holds it


class Leader:
    """The follower moves only as the leader does, at 0.5 to 1.5 times its speed until they agree.

    Positions are of all the task's commanded joints, in the order and the units of an action.
    """

    def __init__(self, task: Task) -> None:
        if not all(part.entity.joints and part.kind.is_target for part in task.parts):
            raise InputError(
                f"task {task.name} has no joint targets for a leader; drop `leader_topic`"
            )
        self.joints = [joint for part in task.parts for joint in part.entity.joints]
        self._low, self._high = task.action_limits
        self._columns, self._is_grip = task.moved_columns, task.is_grip
        self._rest = self._latest = self._change = self._credit = np.zeros(task.action_size)
        self._heard = -math.inf
        self._target: np.ndarray | None = None

    @property
    def is_followed(self) -> bool:
        return self._target is not None

    def hear(self, positions: Sequence[float], now: float) -> bool:
        """Whether somebody has moved the leader since this was last true. `now` is in seconds."""
        values = np.array(positions)
        if not np.isfinite(values).all():
            self._change = np.zeros(len(values))
            return False
        span = self._high - self._low
        # Nobody moves so far between two messages: it is an encoder's wrap, or a fault.
        is_unknown = (np.abs(values - self._latest) > span / 4) & ~self._is_grip
        is_unknown |= now - self._heard > GAP
        self._change = np.where(is_unknown, 0.0, values - self._latest)
        self._rest = np.where(is_unknown, values, self._rest)
        self._latest, self._heard = values, now
        has_moved = (travel := np.abs(values - self._rest)) > MOVED * span
        self._rest = np.where(has_moved, values, self._rest)
        self._credit = np.where(has_moved, CATCH_UP * travel, self._credit)
        return bool(has_moved.any())

    def engage(
        self, observation: Sequence[float], sent: np.ndarray | None, is_recent: bool
    ) -> None:
        """Set out from the action last `sent`, or where that has lapsed, from the state."""
        state = np.array(observation)[self._columns]
        held = state if sent is None else sent
        is_near = np.abs(held - state) <= HELD * (self._high - self._low)
        self._target = np.where(is_near | self._is_grip | is_recent, held, state)
        self._change = np.zeros(len(state))

    def release(self) -> None:
        self._target, self._rest = None, self._latest

    def target(self) -> np.ndarray:
        """The follower's next action. Call it once after each `hear`, while `is_followed`."""
        assert self._target is not None
        target = self._target + self._change
        # Only by true travel, or a tremor would draw the follower to a leader that lies still.
        most = np.minimum(CATCH_UP * np.abs(self._change), self._credit)
        self._credit = self._credit - most
        self._target = (target + (self._latest - target).clip(-most, most)).clip(
            self._low, self._high
        )
        return self._target
