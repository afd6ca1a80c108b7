"""A stretch of a bag on one clock, as each step of the conversion hands it to the next."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...robot.route_state import RouteState
from ..demonstrations import EpisodeLabel
from .bag_scans import TimedScans
from .track import Track, Tracks

NOTHING = Track(np.empty(0), np.empty((0, 1)))


class Run(NamedTuple):
    tracks: Tracks  # of each entity, and each part of the action
    label: EpisodeLabel = EpisodeLabel()
    is_recorded: bool = False  # by the recorder, which never pauses within an episode
    is_mid_route: bool = False  # begins where a policy was interrupted, yet is no correction
    policy: tuple[tuple[float, RouteState], ...] = ()  # what a policy node said, and when
    sideways: Track = NOTHING  # the linear.y sent to a base whose task does not take it, in m/s
    scans: TimedScans = TimedScans(np.empty(0), ())
    map_corrections: Track = NOTHING  # what `remove_map_corrections` took out of the robot's poses
    derived: frozenset[str] = frozenset()  # the roles of the parts that the bag has no commands for
    wrapping: Mapping[int, float] = {}  # the lowest reading of each joint that wraps, by its column

    def between(self, start: float, end: float) -> "Run":
        """The same, with only the states and commands from `start` to `end`."""
        return self._replace(tracks={r: t.between(start, end) for r, t in self.tracks.items()})
