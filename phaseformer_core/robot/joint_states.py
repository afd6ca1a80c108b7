"""An entity's joints, out of a topic that several publishers share."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

SILENCE = 0.4  # s after which a publisher has fallen silent
HANDOVER = 0.15  # s for which a joint waits for its publisher, before it takes a lesser one's word
OVERLAPS = 3  # times that a publisher speaks between another's messages, before it is a rival


@dataclass
class _Source:
    positions: Mapping[str, float]
    heard: float
    has_moved: bool = False
    overlaps: int = 0

    @property
    def rank(self) -> tuple[bool, int]:
        return self.has_moved, sum(map(bool, self.positions.values()))


class JointStates:
    """Takes each joint from the publisher that measures it.

    An arm's and a gripper's drivers each name only their own joints. A joint_state_publisher that
    was left running names them all, at zero or mid-range. It loses to a publisher whose values
    move, or else to one with fewer zeros, and it never stands in for one that has died.
    """

    def __init__(self, joints: Sequence[str], silence: float = SILENCE) -> None:
        self._joints, self._silence = joints, silence
        self._sources: dict[Hashable, _Source] = {}
        self._owners: dict[str, _Source] = {}

    @property
    def missing(self) -> list[str]:
        """The joints that no message has named."""
        return [joint for joint in self._joints if joint not in self._owners]

    @property
    def is_contested(self) -> bool:
        """Whether some publisher is being ignored."""
        return any(source.overlaps >= OVERLAPS for source in self._sources.values())

    def add(
        self, positions: Mapping[str, float], now: float, sender: Hashable = None
    ) -> tuple[float, ...] | None:
        """The entity's state, if this message has its first joint and the others are recent.

        `positions` are all of the message's, in its order, and `now` is in seconds. Where the
        `sender` is unknown, publishers are told apart by their joints, and by sending only zeros.
        """
        if not (ours := {joint: positions[joint] for joint in self._joints if joint in positions}):
            return None
        key = sender, tuple(positions), sender is None and not any(positions.values())
        self._sources = {k: s for k, s in self._sources.items() if abs(now - s.heard) <= SILENCE}
        source = self._sources.setdefault(key, _Source(ours, now))
        others = [self._owners[j] for j in ours if self._owners.get(j, source) is not source]
        source.overlaps += any(source.heard < other.heard for other in others)
        source.has_moved |= ours != source.positions
        source.positions, source.heard = ours, now
        for joint in ours:
            if _prevails(source, self._owners.get(joint, source), now):
                self._owners[joint] = source
        owners = [self._owners.get(joint) for joint in self._joints]
        if owners[0] is source and all(
            each and now - each.heard <= self._silence for each in owners
        ):
            return tuple(self._owners[joint].positions[joint] for joint in self._joints)
        return None


def _prevails(source: _Source, owner: _Source, now: float) -> bool:
    if source is owner or source.rank > owner.rank:
        return True
    is_blank_rival = source.overlaps >= OVERLAPS and not source.has_moved
    return not is_blank_rival and abs(now - owner.heard) > HANDOVER


class Unwrapper:
    """Counts the turns of joints whose readings wrap at ±π, or from 2π to 0.

    They are `columns` of a state. One that has left both ranges does not wrap, or is in degrees.
    """

    EDGE = math.pi - 0.5  # a wrap goes from beyond this on one side to beyond it on the other
    BOUND = math.pi + 0.01
    MIDDLES = 0.0, math.pi  # of the two ranges, from which those are counted

    def __init__(self, columns: Sequence[int]) -> None:
        self._previous = dict.fromkeys(columns, math.nan)
        self._middles: dict[int, Sequence[float]] = dict.fromkeys(columns, self.MIDDLES)
        #: What is added to the reading of each column that has wrapped, in rad.
        self.offsets: dict[int, float] = {}

    def add(self, state: Sequence[float]) -> None:
        for column, before in list(self._previous.items()):
            if not math.isfinite(angle := state[column]):
                continue
            self._previous[column] = angle
            self._middles[column] = [
                m for m in self._middles[column] if abs(angle - m) <= self.BOUND
            ]
            if not self._middles[column]:
                del self._previous[column]
                self.offsets.pop(column, None)
            elif abs(before - angle) > 2 * self.EDGE and any(
                min(abs(before - m), abs(angle - m)) > self.EDGE for m in self._middles[column]
            ):
                turn = math.copysign(math.tau, before - angle)
                self.offsets[column] = self.offsets.get(column, 0.0) + turn

    def rewind(self, near: Mapping[int, float]) -> None:
        """Count the turns anew, so that each joint that wraps is within half a turn of `near`."""
        for column in self.offsets.keys() & near:
            turns = round((near[column] - self._previous[column]) / math.tau)
            self.offsets[column] = turns * math.tau

    def unwrapped(self, state: Sequence[float]) -> tuple[float, ...]:
        return tuple(value + self.offsets.get(column, 0.0) for column, value in enumerate(state))

    def as_read(self, targets: Sequence[float], first: int) -> list[float]:
        """Targets for the columns from `first` on, in the turn that the driver now reports."""
        return [value - self.offsets.get(first + i, 0.0) for i, value in enumerate(targets)]
