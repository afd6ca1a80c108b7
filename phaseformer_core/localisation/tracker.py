"""Follows a robot from place to place of a map, scan by scan. Teaching and running share it."""

import math

import numpy as np

from ..geometry import Pose
from . import pose_filter
from .local_map import LocalMap, load
from .place_search import Candidate
from .pose_filter import PoseFilter
from .scan_map import Places


class Tracker:
    """It moves only along links, so where a route returns with drift it keeps to its own pass."""

    def __init__(self, places: Places) -> None:
        self.places, self.local, self.filter = places, LocalMap.zeros(), PoseFilter.zeros()
        self.place = 0

    def begin(self, at: Candidate, odometry: Pose) -> None:
        pose_filter.begin(self.filter, at.pose, at.covariance, odometry)
        self.enter(at.place)

    def enter(self, place: int) -> None:
        """Match to this place's map from now on."""
        self.place = place
        load(self.local, self.places.surfels_of(place), self.places.poses[place])

    def update(self, odometry: Pose, points: np.ndarray) -> Pose:
        """The pose in the taught frame, after a scan that was taken at `odometry`."""
        nearest = self._nearest_place(pose_filter.predict(self.filter, odometry))
        if nearest != self.place:
            self.enter(nearest)
        return pose_filter.correct(self.filter, self.local, points)

    def distance(self, pose: Pose, place: int) -> float:
        x, y, _ = self.places.poses[place]
        return math.hypot(pose[0] - x, pose[1] - y)

    def _nearest_place(self, pose: Pose) -> int:
        place, last = self.place, -1
        least = self.distance(pose, place)
        while place != last:
            last = place
            for other in self.places.neighbours[last]:
                if (distance := self.distance(pose, other)) < least:
                    place, least = other, distance
        return place
