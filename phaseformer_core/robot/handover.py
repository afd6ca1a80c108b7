"""When the robot passes between a policy and a person, as a recorder must know it."""

from collections import deque
from typing import NamedTuple

from .route_state import RouteState

MARGIN = 100_000_000  # ns by which a command may travel faster than the word that it is coming


class Handover(NamedTuple):
    """What has happened since a policy's previous word."""

    policy_since: int | None  # it has set off, and commands that arrived from then may be its own
    resumed: bool  # that was by `resume`, straight after a takeover, and from the same mark
    taken_over: bool  # a person has taken over, and the policy has just fallen silent
    lapsed: bool  # an earlier takeover can no longer end in a correction


class Handovers:
    """Follows one policy node. Times are in ns.

    Before Kilted a message does not say who sent it, and a policy's first command may overtake its
    word on another topic. So the two drivers are told apart by time.
    """

    def __init__(self) -> None:
        self.latest: RouteState | None = None
        self._offsets: deque[int] = deque(maxlen=3)  # our clock minus its clock, plus the delay

    def hear(self, state: RouteState, now: int) -> Handover:
        before, self.latest = self.latest, state
        self._offsets.append(now - state.stamp)
        if before is None:  # this word was latched, so its age is unknown
            return Handover(0 if state.leg else None, False, False, True)
        set_off = state.leg not in (0, before.leg)
        since = state.since + min(self._offsets) - MARGIN if set_off else None
        stood = before.is_taken_over and before.origin == state.origin
        resumed = stood and state.resumed and state.leg == before.leg + 1
        taken_over = state.is_taken_over and (before.driving or set_off)
        return Handover(since, resumed, taken_over, set_off or not (stood and state.is_taken_over))
