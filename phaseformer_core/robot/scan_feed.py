"""A live laser's scans, each moved from the pose of its own time to the robot's latest."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..localisation.poses import between_poses, move_points
from ..messages.scan import EARLIEST, LATEST, Sweep, sweep_middle
from .lag import Lag

STALE = 1.0  # s without a scan, or by which scans have fallen behind
LONGEST_WAIT = 0.1  # s for which a scan waits for a pose that is as new as itself
LONGEST_GAP = 1.0  # s between two poses' stamps; any more is a step of their clock


class _Scan(NamedTuple):
    points: np.ndarray  # (returns, 2), m in the base's frame at `time`
    time: float
    arrived: float


class ScanFeed:
    """Poses are the base's as they came, in m. Stamps are in ns, and `now` is steady, in seconds.

    Its own time advances with the poses' stamps, or where those are unsound, with their arrivals.
    """

    def __init__(self) -> None:
        self._poses: deque[tuple[float, ...]] = deque()  # time, x, y, yaw
        self._time, self._stamp, self._posed, self._is_stamped = 0.0, 0, -math.inf, False
        self._unused: deque[_Scan] = deque(maxlen=2)
        self._latest: _Scan | None = None
        self._lag = Lag()
        self.heard = -math.inf  # when the latest scan came that was of use
        self.stamp = -1  # of the latest scan

    @property
    def lag(self) -> float:
        """The seconds by which scans have fallen behind the poses."""
        return self._lag.seconds

    def add_pose(self, pose: Sequence[float], stamp: int, now: float) -> None:
        step = (stamp - self._stamp) / 1e9
        self._is_stamped = 0 < step <= LONGEST_GAP
        self._time += step if self._is_stamped else min(now - self._posed, LONGEST_GAP)
        self._stamp, self._posed = stamp, now
        if math.isfinite(sum(pose)):
            self._poses.append((self._time, *pose))
            while self._poses[0][0] < self._time + EARLIEST:
                self._poses.popleft()

    def add_scan(self, sweep: Sweep, mounting: np.ndarray, now: float) -> None:
        """`mounting` is the laser's (4, 4) pose on the base."""
        if now - self._posed > LONGEST_GAP:
            return
        arrived = self._time + now - self._posed
        self._lag.add(sweep.stamp / 1e9, arrived)
        is_repeat, self.stamp = 0 != sweep.stamp == self.stamp, sweep.stamp
        if is_repeat or self.lag > STALE:
            return
        stamped, half = self._time + (sweep.stamp - self._stamp) / 1e9, sweep.duration / 2
        time = arrived - half
        if self._is_stamped and EARLIEST < stamped - arrived < LATEST:
            time = float(sweep_middle(stamped, max(arrived, stamped), sweep.duration))
        self._add(_Scan(sweep.in_base(mounting), time, arrived))
        self.heard = now

    def add_exact(self, sweep: Sweep, mounting: np.ndarray) -> None:
        """In lockstep: a scan that was taken at the latest pose."""
        self._add(_Scan(sweep.in_base(mounting), self._time, self._time))

    def take(self) -> np.ndarray | None:
        """The newest scan that poses have caught up with, once, as seen from the latest pose."""
        unused, scan = self._unused, None
        while unused and self._time >= min(unused[0].time, unused[0].arrived + LONGEST_WAIT):
            scan = unused.popleft()
        return self._moved(scan)

    def latest(self) -> np.ndarray | None:
        """The newest scan, taken or not, as seen from the latest pose."""
        return self._moved(self._latest)

    def _add(self, scan: _Scan) -> None:
        self._latest = scan
        self._unused.append(scan)

    def _moved(self, scan: _Scan | None) -> np.ndarray | None:
        if not (scan and self._poses):
            return None
        poses = [self._poses[-1]]
        for pose in reversed(self._poses):
            poses = [pose, poses[0]]
            if pose[0] <= scan.time:
                break
        times, *columns = np.transpose(poses)
        columns[2] = np.unwrap(columns[2])
        then = np.array([np.interp(scan.time, times, column) for column in columns])
        return move_points(between_poses(np.array(self._poses[-1][1:]), then), scan.points)
