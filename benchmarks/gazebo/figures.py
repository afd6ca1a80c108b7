"""Errors by Gazebo's ground truth. A trail is (n, 3) true poses, in m and rad."""

import json
import math
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from phaseformer_core.geometry import between, compose

RADIUS, BOX_SIDE = 0.105, 0.3  # m, as in robot.sdf and world.sdf


class Trip(NamedTuple):
    trail: np.ndarray
    by_wheels: tuple[float, float, float]  # the end as seen from the start, by odometry
    outcome: str

    @property
    def wheel_error(self):
        """How far from the true end the wheels put it, even if they know the true start."""
        return math.dist(compose(self.trail[0], self.by_wheels)[:2], self.trail[-1, :2])


def trip_of(robot, move):
    """Calls `move`, which gives the outcome, and follows the robot meanwhile."""
    first, odometry = len(robot.trail) - 1, robot.odometry
    outcome = move()
    return Trip(np.array(robot.trail[first:]), between(odometry, robot.odometry), outcome)


def save_trips(path, trips):
    path.write_text(json.dumps(trips, default=np.ndarray.tolist))


def load_trips(path):
    return [Trip(np.array(trail), *rest) for trail, *rest in json.loads(path.read_text())]


def lengths(points):
    return np.r_[0, np.linalg.norm(np.diff(points[:, :2], axis=0), axis=1).cumsum()]


def evenly(points, count=10_000):
    """(count, 2) points at equal distances along a path, so that standing still weighs nothing."""
    along = lengths(points)
    places = np.linspace(0, along[-1], count)
    return np.column_stack([np.interp(places, along, points[:, axis]) for axis in (0, 1)])


def mean_path(drives):
    """The mean of each drive's nearest point, along a first mean by share of length."""
    paths = [evenly(drive.trail) for drive in drives]
    rough = np.mean(paths, axis=0)
    return evenly(np.mean([path[KDTree(path).query(rough)[1]] for path in paths], axis=0))


def end_error(trip, drives):
    return math.dist(trip.trail[-1, :2], np.mean([d.trail[-1, :2] for d in drives], axis=0))


def path_error(trip, drives, skipped=0.0):
    """The rms distance from the drives' mean path, after the first `skipped` metres."""
    points = evenly(trip.trail)
    distances, _ = KDTree(mean_path(drives)).query(points[lengths(points) >= skipped])
    return math.sqrt(np.mean(distances**2))


def least_gap(trail, box):
    """Between the robot's body and a box that is square to the world. Contact is 0 or less."""
    outside = np.maximum(np.abs(np.asarray(trail)[:, :2] - box[:2]) - BOX_SIDE / 2, 0)
    return np.linalg.norm(outside, axis=1).min() - RADIUS
