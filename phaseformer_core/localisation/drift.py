"""How far wheel odometry drifts between drives, and how long a route it can be trusted on.

An error that the wheels repeat does no harm, since a run repeats it too. What they do not repeat,
and a start that is a little askew, shows as scatter among the ends of drives of the same way.
"""

import math
from collections.abc import Sequence
from typing import TypedDict

import numpy as np

ROOM = 0.2  # m that a run may be off, if the task has no `tolerance`
SIGMAS = 2.0  # about 19 runs in 20
FEWEST = 3  # drives of one way from which their scatter is told
FARTHEST = 10.0  # times the length that was driven, beyond which nothing is promised


class Drift(TypedDict):
    """In metres and radians. What the drives cannot show is None."""

    anchored: int  # episodes
    distance: float | None  # by which the start usually moved from one drive to the next
    turn: float | None
    longest: float  # of the routes
    room: float
    trusted: float | None  # the length of route over which a run stays within `room`


def measure_drift(
    misses: np.ndarray, ends: Sequence[np.ndarray], lengths: Sequence[float], room: float | None
) -> Drift:
    """Sum up the anchored drives.

    Args:
        misses: (n, 2), the distance and the turn by which each return missed its start.
        ends, lengths: For each way, the (drives, 2) last positions and the length.
    """
    distance, turn = np.median(misses, axis=0).tolist() if len(misses) else (None, None)
    room = room or ROOM
    trusted = [
        length * min(room / max(SIGMAS * _scatter(places), 1e-9), FARTHEST)
        for places, length in zip(ends, lengths, strict=True)
        if len(places) >= FEWEST
    ]
    return Drift(
        anchored=sum(map(len, ends)),
        distance=distance,
        turn=turn,
        longest=max(lengths),
        room=room,
        trusted=float(np.median(trusted)) if trusted else None,
    )


def describe_drift(drift: Drift) -> str:
    """One line for `inspect`."""
    found = "not measured, as no two drives of one way share a mark"
    if drift["distance"] is not None and drift["turn"] is not None:
        found = f"{drift['distance']:.2f} m and {math.degrees(drift['turn']):.1f}° a round trip"
    trust = f"record {FEWEST} drives of one way to learn how far the wheels can be trusted"
    if drift["trusted"] is not None:
        trust = f"the wheels hold {drift['room']:.2g} m for about {drift['trusted']:.0f} m of route"
    return f"{found}; {trust}"


def drift_warnings(drift: Drift | None) -> list[str]:
    if not drift or drift["trusted"] is None or drift["longest"] <= drift["trusted"]:
        return []
    return [
        f"The longest route is {drift['longest']:.0f} m, but its drives end so far apart that runs "
        f"may be {drift['room']:.2g} m off after {drift['trusted']:.0f} m. Line the robot up more "
        "exactly at the start, shorten the route, or record a laser or a map's pose."
    ]


def _scatter(places: np.ndarray) -> float:
    """The root mean square distance of a further drive from the mean of these."""
    return math.sqrt(places.var(axis=0, ddof=1).sum() * (1 + 1 / len(places)))
