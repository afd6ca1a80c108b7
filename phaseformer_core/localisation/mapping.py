"""Follows one drive through the map, adding places on new ground and closing the loops it makes."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..geometry import Pose, between, compose
from .growing_map import GrowingMap
from .place_search import Candidate, Window, are_close, find, is_clear
from .pose_filter import TELLING
from .poses import rotations
from .scan_map import SPACING
from .tracker import Tracker

KEY_SCAN = np.diag([0.002, 0.002, 0.001]) ** 2  # the covariance of a pose on its own scan
DRIFT = 0.03, 0.004  # m and rad for each link, that a loop may be open by
WIDEST = 2.5, 0.25  # m and rad


class Sighting(NamedTuple):
    """Where a scan was taken, as seen from a place."""

    place: int
    pose: Pose
    information: np.ndarray  # a `Symmetric`, along the axes that the place then had
    heading: float  # the place's, then


@dataclass
class Drive:
    """The scans of an episode that are matched, and what that finds."""

    route: str
    path: np.ndarray  # (steps, 3), the odometry at every step
    steps: np.ndarray  # of the scans
    odometry: list[Pose]  # at each scan
    points: list[np.ndarray]
    sightings: dict[int, Sighting] = field(default_factory=dict)  # by scan
    founded: dict[int, int] = field(default_factory=dict)  # by scan, the place that it began
    wheels: np.ndarray = field(default_factory=lambda: np.zeros(3))  # see `PoseFilter`
    roughness: dict[int, list[float]] = field(default_factory=dict)  # by scan


class Mapper:
    def __init__(self, reach: np.ndarray) -> None:
        self.map = GrowingMap(reach)
        self._tracker = Tracker(self.map)
        self._scores = [0.8]  # of the matches so far
        self._newest = -1  # the place that this drive is building, if it is on new ground
        self._drift = np.zeros((3, 3))  # the covariance gathered on new ground since that began

    @property
    def good_score(self) -> float:
        """A little under the usual, which depends on the laser and on how many people are about."""
        return float(np.median(self._scores)) - 0.12

    def begin_part(self, drive: Drive) -> None:
        """Map a drive that meets none of the others, in the frame of its odometry."""
        place = self.map.add_place(drive.odometry[0])
        self.map.roots.append(place)
        self.map.add_key_scan(place, drive.points[0], drive.odometry[0])
        drive.founded[0] = place
        self._follow(
            drive, range(len(drive.points)), Candidate(place, drive.odometry[0], KEY_SCAN, 1.0)
        )

    def add(self, drive: Drive, scan: int, at: Candidate) -> None:
        """Map a drive both ways from one scan whose pose is known."""
        seen = between(self.map.poses[at.place], at.pose)
        for scans in sorted([range(scan, -1, -1), range(scan, len(drive.points))], key=len):
            self._follow(drive, scans, at._replace(pose=compose(self.map.poses[at.place], seen)))

    def _follow(self, drive: Drive, scans: range, start: Candidate) -> None:
        tracker, state = self._tracker, self._tracker.filter
        covariance, match, roughness = state.covariance, state.match, state.roughness
        tracker.begin(start, drive.odometry[scans[0]])
        self._newest, self._drift = drive.founded.get(scans[0], -1), np.zeros((3, 3))
        for scan in scans:
            points = drive.points[scan]
            pose = tracker.update(drive.odometry[scan], points)
            origin, information = (
                self.map.poses[tracker.place],
                match.information * state.is_matched,
            )
            drive.sightings[scan] = Sighting(
                tracker.place, between(origin, pose), information, origin[2]
            )
            self._scores += [match.score] * int(match.in_view >= TELLING)
            drive.roughness[scan] = roughness.tolist()
            if tracker.distance(pose, tracker.place) > SPACING:
                if self._close_loop(points, pose):
                    continue
                drive.founded[scan] = self._found_place(pose)
            # On old ground, a scan whose pose is in doubt would draw the walls twice.
            is_new = tracker.place == self._newest
            is_sure = is_new or covariance[0, 0] + covariance[1, 1] < 0.03**2
            if is_sure and self.map.add_key_scan(tracker.place, points, pose):
                tracker.enter(tracker.place)
                if is_new:
                    self._drift += self._take_covariance(KEY_SCAN)
        drive.wheels = state.wheels.copy()

    def _take_covariance(self, replacement: np.ndarray) -> np.ndarray:
        """Return the pose's covariance, and start it afresh: the map now shares its error."""
        covariance = self._tracker.filter.covariance
        taken = covariance[:3, :3].copy()
        covariance[:3] = covariance[:, :3] = 0
        covariance[:3, :3] = replacement
        return taken

    def _link(self, place: int, pose: Pose, covariance: np.ndarray) -> None:
        """Go on to a place that lies at `pose`, in the frame as it is around the present one."""
        origin = self.map.poses[self._tracker.place]
        turn, total = (
            rotations(-origin[2]),
            self._drift + self._take_covariance(covariance) + covariance,
        )
        self.map.link(self._tracker.place, place, between(origin, pose), turn @ total @ turn.T)
        self._tracker.place, self._drift = place, np.zeros((3, 3))

    def _found_place(self, pose: Pose) -> int:
        self._newest = self.map.add_place(pose)
        self._link(self._newest, pose, KEY_SCAN)
        return self._newest

    def _close_loop(self, points: np.ndarray, pose: Pose) -> bool:
        """Join an older place, if the robot has surely come back to one."""
        windows = self._windows(pose)
        candidates = find(self.map, points, windows) if windows else []
        if not candidates:
            return False
        best = candidates[0]
        window = next(window for window in windows if window.place == best.place)
        is_near = window.radius < 0.2 and best.score > 0.5
        if not (
            (is_near or is_clear(candidates, 0.65, 0.15))
            and are_close(best.pose, pose, window.radius + 0.05, window.turn + 0.03)
            and self._tracker.distance(best.pose, best.place) < SPACING
        ):
            return False
        seen = between(self.map.poses[best.place], best.pose)
        covariance = np.linalg.inv(np.linalg.inv(best.covariance) + np.eye(3) / window.radius**2)
        self._link(
            best.place, compose(pose, between(best.pose, self.map.poses[best.place])), covariance
        )
        if not are_close(best.pose, pose, 0.01, 0.004):
            self.map.relax()
        self._tracker.filter.pose[:] = compose(self.map.poses[best.place], seen)
        self._tracker.enter(best.place)
        return True

    def _windows(self, pose: Pose) -> list[Window]:
        """The older places that the robot may be at, for all that it has drifted since."""
        here, distances = self._tracker.place, self.map.distances(pose)
        near = set(np.flatnonzero(distances < SPACING + WIDEST[0]).tolist())
        own = np.trace((self._drift + self._tracker.filter.covariance[:3, :3])[:2, :2])
        windows = []
        for place, (links, variance) in self.map.paths_from(here, near).items():
            radius = min(0.03 + DRIFT[0] * links + 3 * (own + variance) ** 0.5, WIDEST[0])
            if links > 1 and distances[place] < SPACING + radius:
                windows.append(Window(place, pose, radius, min(0.02 + DRIFT[1] * links, WIDEST[1])))
        return sorted(windows, key=lambda window: distances[window.place])[:6]
