"""A stream of gripper commands as the goals of an action, and back."""

import math

CHANGE = 0.02  # of a gripper's range; less is noise
INTERVAL = 0.1  # s between goals, at least, since each one interrupts the last
STILL, AT_REST = 0.005, 0.15  # a jaw that moves by less of its range for so many s is at rest


class GoalFilter:
    """Says when a command between `low` and `high` is worth a new goal."""

    def __init__(self, low: float, high: float) -> None:
        self._least = CHANGE * (high - low)
        self._sent, self._time = math.nan, -math.inf

    def forget(self) -> None:
        """The latest goal no longer stands, so any command is a change."""
        self._sent = math.nan

    def accepts(self, command: float, now: float) -> bool:
        """If so, it counts as sent. `now` is in seconds."""
        if abs(command - self._sent) <= self._least or now - self._time < INTERVAL:
            return False
        self._sent, self._time = command, now
        return True


class GripEstimate:
    """What a gripper has been told, as a third node can know it: ROS shows it no goal's content.

    That is the jaw's position, or while it presses on something, the limit that it was moving to.
    The position alone would teach a policy to touch an object and not to grip it.
    """

    def __init__(self, low: float, high: float) -> None:
        self._low, self._high = low, high
        self._is_active = self._is_pressing = False
        self._aim: float | None = None  # the limit that it last moved towards
        self._place, self._moved = math.nan, -math.inf

    def begin(self) -> None:
        """A goal has been accepted."""
        self._is_active = True

    def end(self, stalled: bool) -> None:
        """The latest goal has its result."""
        self._is_active, self._is_pressing = False, stalled
        self._aim = self._aim if stalled else None

    def command(self, position: float, now: float) -> float:
        """Call it for each measured position. `now` is in seconds."""
        step = position - self._place
        if not abs(step) <= STILL * (self._high - self._low):
            self._place, self._moved = position, now
            if self._is_active and math.isfinite(step):
                aim = self._high if step > 0 else self._low
                self._is_pressing, self._aim = self._is_pressing and aim == self._aim, aim
        elif self._is_active and self._aim is not None and now - self._moved > AT_REST:
            self._is_pressing = True
        if self._is_pressing and self._aim is not None:
            return self._aim
        return min(max(position, self._low), self._high)
