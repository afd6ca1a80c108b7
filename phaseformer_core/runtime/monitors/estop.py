"""The monitor of an emergency stop topic, which several publishers may share."""

from collections.abc import Set

import numpy as np

from .base import GO

Senders = frozenset[object]


class EmergencyStop:
    """A `Monitor` that stops the robot on a `true`, until its own publisher sends `false`.

    If that publisher has gone, as `ros2 topic pub --once` does, the first `false` of a new one
    releases it. One that was there at the press, or has spoken since, releases nothing.
    """

    def __init__(self) -> None:
        self._presses: set[Senders] = set()  # for each, who may have sent it
        self._known: set[object] = set()  # who may have spoken before, or was there at a press
        self.heard = False

    def __call__(self, observation: np.ndarray, dt: float) -> float | str:
        return self.reason or GO

    @property
    def reason(self) -> str:
        """`estop` while it is pressed, and otherwise empty."""
        return "estop" if self._presses else ""

    def hear(self, pressed: bool, sender: str | None, publishers: Set[str]) -> None:
        """`publishers` are the topic's present ones. A `sender` of None may be any of them."""
        senders: Senders = frozenset([sender] if sender else publishers or [object()])
        is_new = not senders <= self._known
        self._known |= senders
        self.heard = True
        if pressed:
            self._presses.add(senders)
            self._known |= publishers
            return
        if len(senders) == 1:
            self._presses.discard(senders)
        if is_new:
            self._presses = {press for press in self._presses if press <= publishers}
