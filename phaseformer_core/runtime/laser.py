"""All that scans add to a control step: the corrected pose, `lost`, `stale_scan` and `blocked`."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..geometry import Pose
from ..localisation.localiser import Localisation, Localiser
from ..localisation.place_search import Candidate
from ..localisation.poses import frame_between
from ..localisation.recognition import SCANS
from .monitors.base import GO
from .monitors.obstacles import Obstacles
from .policy_file import Policy
from .route_geometry import RouteGeometry, direction_if_straight
from .state import StepArrays

STALE = 1.0  # s without a scan
IN_DOUBT = 0.3  # of the speed, after a scan that did not fit the map
MAX_RETURNS = 100_000
FARTHEST = 1e3  # m
IN_SIGHT = 0.2  # of the latest scan that must lie on the map, to start by a followed pose


#: The observation in the policy's frame, or None while the place is unknown; a `Monitor`'s verdict.
Sensed = tuple[np.ndarray | None, float | str]


def as_points(scan: ArrayLike | None) -> np.ndarray | None:
    """A scan as kernels take it. Beams with no return, which are not finite, are dropped."""
    if scan is None:
        return None
    try:
        with np.errstate(over="ignore"):
            points = np.array(scan, np.float32, order="C")
    except (TypeError, ValueError):
        points = np.zeros(1, np.float32)
    if not points.size:
        return points.reshape(0, 2)
    if points.shape[1:] != (2,) or len(points) > MAX_RETURNS:
        raise InputError(
            f"a scan is up to {MAX_RETURNS:,} points (n, 2) in m in the base's frame, not "
            f"{' '.join(repr(scan).split()):.100}"
        )
    is_near = np.abs(points) < FARTHEST
    return points if is_near.all() else points[is_near.all(axis=1)]


class Laser:
    """Observations hold the odometry as it came. With no scan map, that is the pose."""

    def __init__(
        self,
        policy: Policy,
        arrays: StepArrays,
        footprint: ArrayLike | None,
        blocked_after: float,
    ) -> None:
        task, scan_map = policy.description.task, policy.scan_map
        if not task.takes_scans:
            raise InputError(
                f"task {task.name} is not a wheeled base in m; give it no scans or footprint"
            )
        settings, episode = arrays.settings[0], arrays.episode[0]
        self._reason = arrays.episode["reason"]  # quicker to read than an attribute
        self._episode, self._base, self._guards = (
            episode,
            task.columns(task.robot),
            bool(settings.guards),
        )
        self._tolerance = task.tolerance or policy.description.envelope.stray
        self._routes = RouteGeometry(policy)
        self._localiser = Localiser(scan_map) if scan_map else None
        part = task.robot_part
        self._to_twist = np.zeros((3, task.action_size))
        self._to_twist[part.kind.moves(3), part.columns] = np.diag(
            policy.description.response.gain[part.columns]
        )
        fastest = np.abs([settings.low, settings.high]).max(axis=0)[: task.action_size]
        forward, side, turn = np.abs(self._to_twist) @ fastest
        speed = float(min(math.hypot(forward, side), settings.max_speed[task.parts.index(part)]))
        top = speed, 0.0, float(min(turn, settings.max_turn_rate))
        self._obstacles = Obstacles(footprint, blocked_after, top, bool(scan_map))
        self._plan = episode.plan[0, : task.action_size]
        self._obstacles.compile()
        if self._localiser:
            self._localiser.compile()
        self._odometry: Pose = (0.0, 0.0, 0.0)
        self._was_idle = False
        self.begin(keeps_pose=False)

    def begin(self, keeps_pose: bool) -> None:
        """For a new or resumed episode. A pose that `localise` has kept up is always kept."""
        self._age, self._steps, self._has_scan, self._trust = 0.0, 0, False, GO
        self._looks, self._is_looking = 0, False  # at a start that one scan does not settle
        self._obstacles.reset()
        if self._localiser:
            if not self._was_idle:
                self._localiser.forget_doubts()
            self._localiser.is_found &= keeps_pose or self._was_idle
            self._localiser.forget_slip()

    def localise(self, observation: np.ndarray, points: np.ndarray | None) -> None:
        """Follow the robot between episodes, and look for it at the starts until it is found."""
        self._odometry, self._was_idle = self._base_of(observation), True
        if points is not None and (localiser := self._localiser):
            if localiser.is_found:
                localiser.update(self._odometry, points)
            if not localiser.is_found:
                self._take_up(localiser, self._at_start(localiser, points, ""), points)

    @property
    def localisation(self) -> Localisation | None:
        localiser = self._localiser
        return localiser.localisation(self._odometry) if localiser and localiser.is_found else None

    @property
    def correction(self) -> Pose | None:
        found = self.localisation
        return frame_between(found.pose, self._odometry) if found else None

    def at_start(
        self, observation: np.ndarray, points: np.ndarray | None, route: str
    ) -> np.ndarray | None:
        """The observation in the policy's frame, if the robot is at a start. Nothing changes."""
        if not (localiser := self._localiser):
            return observation
        if points is not None and (found := self._at_start(localiser, points, route)):
            return self._with_pose(observation, found.pose)
        # Nothing contradicts the followed pose of a robot that was carried into an empty hall.
        is_followed = (seen := self.localisation) and seen.matched > IN_SIGHT
        if is_followed and (points is None or self._was_idle):
            pose = localiser.pose(self._base_of(observation))
            if localiser.is_at_start(pose, self._routes.starts_among(localiser.map.starts, route)):
                return self._with_pose(observation, pose)
        return None

    def on_route(
        self, observation: np.ndarray, points: np.ndarray | None, route: str
    ) -> np.ndarray | None:
        """The observation in the policy's frame, if the robot can be found. Nothing changes."""
        if not (localiser := self._localiser):
            return observation
        if localiser.is_found:
            return self._with_pose(observation, localiser.pose(self._base_of(observation)))
        found = None if points is None else self._on_route(localiser, points, route)
        return found and self._with_pose(observation, found.pose)

    def sense(
        self, observation: np.ndarray, dt: float, points: np.ndarray | None, route: str
    ) -> Sensed:
        """Take in a step's observation, and its scan if it has one."""
        pose = self._odometry = self._base_of(observation)
        self._age, self._was_idle = self._age + dt if points is None else 0.0, False
        verdict: float | str = "stale_scan" if self._age > STALE and self._guards else GO
        if localiser := self._localiser:
            if points is not None:
                verdict = self._locate(localiser, points, route)
            if localiser.is_found:
                pose = localiser.pose(pose)
                observation = self._with_pose(observation, pose)
        self._has_scan |= points is not None and not self._is_looking
        if localiser and not (self._has_scan and localiser.is_found):
            return None, verdict
        if verdict == GO and not self._has_scan:
            return observation, 0.0
        if verdict == GO and self._guards and not self._reason[0]:
            verdict = self._watch_the_way(pose, dt, points)
        return observation, verdict

    def _locate(self, localiser: Localiser, points: np.ndarray, route: str) -> float | str:
        if localiser.is_found:
            localiser.update(self._odometry, points)
        if not self._has_scan and not self._episode.reason:
            if not self._episode.is_resuming:
                is_found, self._looks = self._find_start(localiser, points, route), self._looks + 1
                self._is_looking = not is_found and localiser.is_undecided and self._looks < SCANS
                return GO if is_found or self._is_looking else "far_start"
            if not localiser.is_found:
                self._take_up(localiser, self._on_route(localiser, points, route), points)
        self._trust = IN_DOUBT if localiser.is_at_odds else GO
        is_lost = not localiser.is_found or (self._guards and self._is_in_doubt(localiser))
        return "lost" if is_lost else GO

    def _find_start(self, localiser: Localiser, points: np.ndarray, route: str) -> bool:
        starts = self._routes.starts_among(localiser.map.starts, route)
        if localiser.is_found and localiser.is_at_start(localiser.pose(self._odometry), starts):
            return True
        if found := localiser.search_starts(points, starts):
            self._take_up(localiser, found, points)
        return bool(found)

    def _is_in_doubt(self, localiser: Localiser) -> bool:
        """An error along a straight way leaves the robot on it, so there only the rest counts."""
        if localiser.has_slipped or localiser.error() < self._tolerance:
            return localiser.has_slipped
        line = self._routes.ahead(self._episode, localiser.pose(self._odometry))
        return localiser.error(direction_if_straight(line)) >= self._tolerance

    def _watch_the_way(self, pose: Pose, dt: float, points: np.ndarray | None) -> float | str:
        obstacles, odometry, localiser = self._obstacles, self._odometry, self._localiser
        obstacles.move(odometry, dt)
        if points is not None:
            known = localiser.mapped(pose, points) if localiser else np.ones(len(points), bool)
            obstacles.see(points, known, odometry)
        self._steps += 1
        if self._steps == 1:  # which chooses the way, and plans the first command
            return 0.0
        if points is not None or self._steps == 2:
            forward, side, turn = (self._to_twist @ self._plan).tolist()
            line = self._routes.ahead(self._episode, pose)
            obstacles.look_ahead(line, pose, odometry, (forward, side, turn))
        return obstacles.verdict(dt, self._trust)

    def _take_up(self, localiser: Localiser, found: Candidate | None, points: np.ndarray) -> None:
        localiser.begin(found, self._odometry)
        if found:
            localiser.update(self._odometry, points)

    def _at_start(self, localiser: Localiser, points: np.ndarray, route: str) -> Candidate | None:
        return localiser.search_starts(
            points, self._routes.starts_among(localiser.map.starts, route)
        )

    def _on_route(self, localiser: Localiser, points: np.ndarray, route: str) -> Candidate | None:
        return localiser.search_places(
            points, self._routes.places_among(localiser.map.places, route)
        )

    def _base_of(self, observation: np.ndarray) -> Pose:
        x, y, yaw = observation[self._base].tolist()
        return x, y, yaw

    def _with_pose(self, observation: np.ndarray, pose: Pose) -> np.ndarray:
        observation = observation.copy()
        observation[self._base] = pose
        return observation
