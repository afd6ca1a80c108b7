"""Tells a known spot where furniture has moved from another spot that was built alike.

Both fit a scan about half. But walls do not move, so a beam through one speaks against the spot,
and furniture that is where it was speaks for it, since no other room has the same.
"""

from collections import deque
from statistics import fmean

import numpy as np

from ..compiling import inline, kernel
from ..geometry import Pose
from .local_map import LocalMap, load, write_ranges
from .place_search import Candidate, are_close
from .scan_map import Places
from .scan_matching import NOT_IN_VIEW, sight_of

WALL, WALL_REACH = 17, 2.0  # a wall has so many surfels in a line, within so many m
FEW, ENOUGH = 80, 40  # surfels: the least that a share is taken of, and the most furniture to count
# The weights were fitted to true and false starts on the tuning floors.
THROUGH_WALLS, THROUGH_FURNITURE, ON_FURNITURE = 1.2, 0.4, 0.25
LIKELY, SCATTER, SCANS = 0.65, 0.12, 8  # the latest n scans need a mean of LIKELY + SCATTER / n


class Evidence:
    """What the latest scans of a robot that stands say together. People hide something in each."""

    def __init__(self) -> None:
        self._seen: deque[tuple[Pose, float]] = deque(maxlen=SCANS)

    def suffices(self, pose: Pose, value: float) -> bool:
        """Take in a scan's `recognition` at a pose. The same scan again counts once."""
        if (pose, value) not in self._seen:
            self._seen.append((pose, value))
        values = [each for other, each in self._seen if are_close(pose, other, 0.08, 0.05)]
        return fmean(values) >= LIKELY + SCATTER / len(values)


def recognition(places: Places, points: np.ndarray, at: Candidate) -> float:
    """About 1 for a spot that is unchanged, and seldom over 0.7 for another one."""
    local, counts = LocalMap.zeros(), np.zeros((2, 2))
    load(local, places.surfels_of(at.place), places.poses[at.place])
    _count(local, points, at.pose, counts)
    (through_furniture, on_furniture), (through_walls, _) = counts.tolist()
    against = THROUGH_WALLS * through_walls + THROUGH_FURNITURE * through_furniture
    in_favour = ON_FURNITURE * min(on_furniture / ENOUGH, 1)
    return at.overlap + in_favour - against / max(counts.sum(), FEW)


@inline
def _is_wall(local: LocalMap, index: int) -> bool:
    own, count = local.surfels[index], 0
    for other in local.surfels[: local.count]:
        dx, dy = other[0] - own[0], other[1] - own[1]
        is_in_line = abs(dx * own[2] + dy * own[3]) < 0.06 and dx * dx + dy * dy < WALL_REACH**2
        count += is_in_line and own[2] * other[2] + own[3] * other[3] > 0.97
    return count >= WALL


@kernel
def _count(local: LocalMap, points: np.ndarray, pose: Pose, counts: np.ndarray) -> None:
    """Add up the surfels by [whether it is of a wall, whether the scan ended at it]."""
    write_ranges(local.ranges, points)
    cos, sin = np.cos(pose[2]), np.sin(pose[2])
    for index in range(local.count):
        sight = sight_of(local, index, pose, cos, sin)
        if sight and sight != NOT_IN_VIEW:
            counts[int(_is_wall(local, index)), int(sight > 0)] += 1
