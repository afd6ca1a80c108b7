"""The returns of a planar laser."""

from typing import NamedTuple, TypeVar

import numpy as np

from .base import Message, read_header

SCAN_TYPE, SCAN_TOPIC = "sensor_msgs/msg/LaserScan", "scan"
FARTHEST = 1000.0  # m, for a driver that states no sound `range_max`
LONGEST_SWEEP = 1.0  # s
EARLIEST, LATEST = -2.0, 0.5  # s from a scan's arrival to its stamp; any other is on another clock

Seconds = TypeVar("Seconds", float, np.ndarray)


class Sweep(NamedTuple):
    """One LaserScan."""

    points: np.ndarray  # (returns, 2) float32, m in the laser's frame, in the order of the beams
    stamp: int  # ns, of the first beam
    frame: str
    duration: float  # s from the first beam to the last; 0 if the driver does not say
    beams: int = 0  # with or without a return

    def in_base(self, mounting: np.ndarray) -> np.ndarray:
        """The points in the base's frame, given the laser's (4, 4) pose in it.

        That pose is in three dimensions, so a laser that hangs upside down is mirrored.
        """
        return (self.points @ mounting[:2, :2].T + mounting[:2, 3]).astype(np.float32)


def read_scan(message: Message, too_close: bool = False) -> Sweep:
    """Only true returns are kept. Drivers mark the rest as 0, NaN, ±Inf or `range_max`.

    With `too_close`, −Inf is a return at `range_min`: no wall for a map, but an obstacle (REP 117).
    """
    ranges = np.array(message.ranges, np.float32)
    if too_close:
        ranges[ranges == -np.inf] = message.range_min
    farthest = message.range_max if 0 < message.range_max < FARTHEST else FARTHEST
    beams = np.flatnonzero((ranges > 0) & ~(ranges < message.range_min) & (ranges < farthest))
    if not np.isfinite([message.angle_min, message.angle_increment]).all():
        beams = beams[:0]
    angles = message.angle_min + message.angle_increment * beams
    points = np.empty((len(beams), 2), np.float32)
    points[:, 0], points[:, 1] = ranges[beams] * np.cos(angles), ranges[beams] * np.sin(angles)
    duration = abs(message.time_increment) * len(ranges)
    duration = duration if duration < LONGEST_SWEEP else 0.0
    return Sweep(points, *read_header(message), duration, len(ranges))


def sweep_middle(stamped: Seconds, arrived: Seconds, duration: Seconds) -> Seconds:
    """When sweeps were half done, given their stamps and arrivals in seconds on one clock.

    A stamp should be the first beam's, but some drivers stamp the last. No sweep ends after it
    has arrived, which tells the two apart.
    """
    return np.minimum(stamped + duration / 2, arrived - duration / 2)
