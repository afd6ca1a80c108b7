"""The tables in which a bag's messages are kept: one row of numbers for each."""

from typing import NamedTuple

# The columns. INDEX counts messages in the bag, and FRAME is a frame's number.
INDEX, ARRIVAL, STAMP, FRAME, VALUES = range(5)


class Place(NamedTuple):
    """Where a message is in its bag. These are the first two columns."""

    number: float
    arrival: float  # s after the first message


def stamp_seconds(stamp: int) -> float:
    """A float cannot hold all the nanoseconds, so the whole seconds are split off first."""
    return stamp // 10**9 + stamp % 10**9 / 1e9
