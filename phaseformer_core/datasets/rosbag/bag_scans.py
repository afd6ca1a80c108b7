"""A bag's laser scans: collected, timed, and placed at the steps of its episodes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from rosbags.serde import SerdeError

from ...localisation.poses import between_poses, move_points
from ...messages.scan import EARLIEST, LATEST, SCAN_TYPE, Sweep, read_scan, sweep_middle
from ..notes import Notes
from ..scans import Scans
from ..size_limits import MAX_BAG_RETURNS
from .bag_tf import BagTf
from .serialisation import deserialise
from .tables import VALUES, Place, stamp_seconds
from .track import Track

OVERHEAD = 40  # returns' worth of memory that a scan takes besides its own


class TimedScans(NamedTuple):
    times: np.ndarray  # (scans,), on the clock of the tracks
    points: Sequence[np.ndarray]  # each (returns, 2), m in the base's frame at its time


class ScanTopic:
    """The scans of one topic. If they outgrow MAX_BAG_RETURNS, every other one is let go."""

    def __init__(self) -> None:
        self._kept: list[tuple[Place, Sweep]] = []
        self._heard = self._returns = self._unreadable = 0
        self._stride = 1

    def add(self, place: Place, content: bytes, ros1: bool) -> None:
        self._heard += 1
        if (self._heard - 1) % self._stride:
            return
        try:
            sweep = read_scan(deserialise(content, SCAN_TYPE, ros1))
        except SerdeError:
            self._unreadable += 1
            return
        self._kept.append((place, sweep))
        self._returns += len(sweep.points) + OVERHEAD
        if self._returns > MAX_BAG_RETURNS:
            self._kept, self._stride = self._kept[::2], 2 * self._stride
            self._returns = sum(len(sweep.points) + OVERHEAD for _, sweep in self._kept)

    def table(
        self, topic: str, tf: BagTf, base: str, notes: Notes
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """The rows, whose values are a duration and an index into the points, and those points."""
        notes.add(f"scans dropped as unreadable: # on {topic}", self._unreadable)
        if self._stride > 1:
            notes.say(f"{topic} has more scans than fit in memory: read one in {self._stride}")
        if self._kept and not any(len(sweep.points) for _, sweep in self._kept):
            notes.say(f"no scan on {topic} has a single return")
        mountings = {name: tf.mounting(name, base) for name in {s.frame for _, s in self._kept}}
        rows: list[tuple[float, ...]] = []
        points: list[np.ndarray] = []
        while self._kept:  # Each is let go as it is converted, so that no second copy builds up.
            place, sweep = self._kept.pop()
            if (mounting := mountings[sweep.frame]) is not None:
                rows.append((*place, stamp_seconds(sweep.stamp), 0, sweep.duration, len(points)))
                points.append(sweep.in_base(mounting))
            else:
                why = f"TF does not say where `{sweep.frame}` is on the base; record /tf_static too"
                notes.add(f"scans left out: # on {topic}, as {why}", 1)
        return np.array(rows[::-1]).reshape(-1, VALUES + 2), points


def scan_times(
    heard: Track, stamps: np.ndarray, robot: np.ndarray, robot_stamps: np.ndarray
) -> np.ndarray:
    """When each scan was taken, on the clock of the robot's poses, which are at times `robot`.

    `heard` has each scan's arrival and duration. Stamps decide where they share the poses' clock.
    """
    arrived, duration = heard.times, heard.values[:, 0]
    if not len(robot) or not np.ptp(robot_stamps):
        return arrived - duration / 2
    stamped = np.interp(stamps, np.maximum.accumulate(robot_stamps), robot, np.nan, np.nan)
    is_sound = (stamped > arrived + EARLIEST) & (stamped < arrived + LATEST)
    # A pose also takes time to arrive. With no sweep to judge, the stamps alone are exact.
    middle = np.where(
        duration > 0, sweep_middle(stamped, np.maximum(arrived, stamped), duration), stamped
    )
    return np.where(is_sound, middle, arrived - duration / 2)


def place_scans(scans: TimedScans, poses: Track, steps: np.ndarray, unit: float) -> Scans:
    """The scan nearest to each of the times `steps`, moved to where the base was at that step.

    The heading of `poses` must be unwrapped.
    """
    if not len(scans.times):
        return Scans.of([])
    period = steps[1] - steps[0]
    exact = (scans.times - steps[0]) / period
    nearest = exact.round()
    is_tracked = (scans.times >= poses.times[0]) & (scans.times <= poses.times[-1])
    within = np.flatnonzero((nearest >= 0) & (nearest < len(steps)) & is_tracked)
    within = within[np.abs(exact - nearest)[within].argsort(kind="stable")]
    at, first = np.unique(nearest[within].astype(int), return_index=True)
    chosen = within[first]
    moves = between_poses(poses.at(steps[at]), poses.at(scans.times[chosen])) * (unit, unit, 1)
    return Scans.of(
        (step, move_points(move, scans.points[index]).astype(np.float32))
        for step, move, index in zip(at, moves, chosen, strict=True)
    )
