"""The interface of a kind of action: how one part of a command moves its entity."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..spaces import Space

MARGIN = 1.5  # on the fastest motion and the largest steady error that were shown


class Steering(NamedTuple):
    """How the corrective tube steers an error away."""

    gain: float  # 1/s
    speed: float  # the robot's typical one
    period: float  # s between two actions


class ActionKind(ABC):
    """Each value of an action moves one value of its entity's state.

    The static methods are kernels: they are compiled into the control step, so they must not
    allocate, and may call only `inline` functions. Each gets the part's own slices. A part's
    *travel* is its position if it `is_target`, and otherwise the integral of its velocity.
    """

    #: The `kind` in a task file.
    name: str
    #: True for a place to go to and hold, false for a velocity, which zero stops.
    is_target: bool = False
    #: Whether the values are along the entity's own axes, and not its frame's.
    in_body_frame: bool = False
    #: Whether it closes on things, so that the state says nothing of how well it is followed.
    grips: bool = False
    #: The greatest magnitude of each last value, for which a task gives no `low` and `high`.
    implied_limits: tuple[float, ...] = ()

    def suits(self, space: Space) -> bool:
        """Whether it can move an entity of that space."""
        return not space.is_oriented

    def moves(self, size: int) -> list[int]:
        """For each value of the action, the value of a tangent vector of `size` that it drives."""
        return list(range(size))

    def names(self, axes: Sequence[str]) -> list[str]:
        """Of the action's values, given those of the state's."""
        return [f"{self.name}.{axis}" for axis in axes]

    def limits(self, back: np.ndarray, ahead: np.ndarray, room: np.ndarray) -> np.ndarray:
        """The lowest and highest action that a policy may send, (2, size).

        `back` and `ahead` are the largest magnitudes shown below and above zero. `room` is the
        least with which the robot can still be steered back to its path.
        """
        most = np.maximum(MARGIN * np.maximum(back, ahead), room)
        return np.array([-most, most])

    def mirror(self, directions: np.ndarray) -> np.ndarray:
        """(n, size) velocities, or changes of a target, reflected in a line of constant x."""
        return directions * [-1, 1]

    @staticmethod
    def add_travel(before: np.ndarray, after: np.ndarray, travel: np.ndarray) -> None:
        """Bring `travel` up to date, now that the state has gone from `before` to `after`."""
        for index in range(len(travel)):
            travel[index] = after[index]

    @staticmethod
    @abstractmethod
    def move(state: np.ndarray, distance: np.ndarray) -> None:
        """Move `state` in place by the integral of a velocity."""

    @staticmethod  # noqa: B027
    def shift(action: np.ndarray, state: np.ndarray, gains: np.ndarray, sign: float) -> None:
        """Make a target relative to `state` (`sign` −1), or undo that (+1)."""

    @staticmethod
    @abstractmethod
    def correct(action: np.ndarray, error: np.ndarray, gains: np.ndarray, by: Steering) -> None:
        """Make `action` steer a tangent `error` away, and step the error on by one period.

        `gains` are the robot's motion for each unit of the action.
        """

    @staticmethod
    def stop(sent: float, measured: float, bears_load: bool) -> float:
        """The motion to ask for, of one value, once the episode is over.

        `sent` is where earlier commands will bring it, and `measured` is where it is.
        """
        return 0.0
