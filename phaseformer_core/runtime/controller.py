"""The one control step that evaluation, the Python API and the nodes all call."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numba
import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..geometry import Pose
from ..localisation.localiser import Localisation
from . import commands, control_step
from .distances import nearest_start
from .inference.engines import Engine, load_engine
from .laser import Laser, as_points
from .monitors.base import GO, Monitor
from .policy_file import COMPILED, Policy
from .preparation import prepare_arrays
from .reasons import ASKED, REASONS
from .resuming import find_place, prepare_resume
from .state import EpisodeState, StepArrays, StepSettings

_OBSERVATION = numba.types.Array(numba.float64, 1, "A", readonly=True)
_FLOAT = np.dtype(float)
MAX_DT = 1e6


class Step(NamedTuple):
    """The result of one control step."""

    action: np.ndarray
    phase: float
    done: bool
    reason: str  # why it is done; empty until then


class Controller:
    """Runs a policy, and owns all that an episode remembers.

    Args:
        max_speed, max_turn_rate: The robot's limits, in m/s and rad/s. A faster action is slowed
            whole, and phase and the time limit with it, so the path stays the same.
        until: Done on reaching the task's `goal` (or, if it has none, when phase ends), when
            `phase` ends, or only when `time` runs out. The time limit always holds.
        guards: Also stop on a start or a path far from the demonstrations, on a pose jump, and
            when commanded motion does not happen. With scans, also when lost or blocked.
        monitors: Each is called before a step with (observation, dt), and returns a speed scale
            from 0 to 1, or a reason to stop. Any other number stops with `fault`.
        footprint: A base's radius, or its corners (x, y) in order, in m. Scans keep it clear.
        blocked_after: The seconds for which it waits at an obstacle.
    """

    def __init__(
        self,
        policy: Policy,
        max_speed: float | None = None,
        max_turn_rate: float | None = None,
        until: Literal["goal", "phase", "time"] = "goal",
        guards: bool = True,
        monitors: Sequence[Monitor] = (),
        footprint: ArrayLike | None = None,
        blocked_after: float = 30.0,
    ) -> None:
        self.policy, self.task = policy, policy.description.task
        try:
            self._arrays, self._embedding = prepare_arrays(policy)
            self.needs_scans = policy.scan_map is not None
        except ValueError as error:
            raise InputError(f"{policy.source}: damaged ({error}); train it again") from None
        self.routes = policy.description.routes
        self._shape, self._size = (self.task.state_size,), self.task.action_size
        self._period, self._reasons = 1 / self.task.rate, list(REASONS)
        self._settings: StepSettings = self._arrays.settings[0]
        self._episode: EpisodeState = self._arrays.episode[0]
        self.start_limit = float(self._settings.start)
        self.resume_limit = float(self._settings.rejoin)
        self._slowing = self._arrays.episode["asked_slowing"]  # quicker to set than an attribute
        self._holds, self._monitors = self.task.is_target.any(), tuple(monitors)
        self._configure(max_speed, max_turn_rate, until, guards)
        is_compiled = policy.description.engine == COMPILED
        self._engine: Engine | None = None if is_compiled else load_engine(policy)
        if not blocked_after > 0:
            raise InputError(f"blocked_after is {blocked_after}; it must be above 0")
        self._make_laser = cache(partial(Laser, policy, self._arrays, footprint, blocked_after))
        self._laser: Laser | None = None  # until the first scan
        self._sensed: list[np.ndarray | None] = []  # what `sense` has left for `step`
        if self.needs_scans or footprint is not None:
            self._make_laser()
        self._step = self._compile()
        self.reset()

    @classmethod
    def load(cls, policy: str | Path, **options: Any) -> "Controller":
        """From a shipped policy's name, or a path."""
        return cls(Policy.load(policy), **options)

    @property
    def route(self) -> str:
        """The name of this episode's route; empty until it has been chosen."""
        episode = self._episode
        if episode.has_way:
            return self.policy.description.ways[episode.way].route
        return self.routes[episode.asked_route - 1] if episode.asked_route else ""

    @property
    def wait_left(self) -> float:
        """The seconds that are left of the taught wait that the robot is in, or 0."""
        return 0.0 if self._episode.reason else float(self._episode.wait_left)

    @property
    def localisation(self) -> Localisation | None:
        """Where scans put the robot at the last observation; None while they do not."""
        return self._laser.localisation if self._laser else None

    @property
    def correction(self) -> Pose | None:
        """A pose in the taught frame is this composed with the odometry; None as `localisation`."""
        return self._laser.correction if self._laser else None

    @property
    def speed_scale(self) -> float:
        """The share of its speed, from 0 to 1, that obstacles and monitors left the last step."""
        return 1 - float(self._slowing[0])

    def sense(
        self, observation: ArrayLike, dt: float, scan: ArrayLike | None = None
    ) -> np.ndarray | None:
        """The first half of a step whose phase is estimated by a Controller with no scans.

        Returns the observation in the policy's frame, or None if the step needs no phase, and sets
        `speed_scale`. Then give `step` the same observation, and no scan.
        """
        values = self._finite(observation)
        if scan is None and not self._laser:
            return values
        self._sensed = [self._sense(values, dt, as_points(scan))]
        return None if self._episode.reason else self._sensed[0]

    def localise(
        self, observation: ArrayLike, scan: ArrayLike | None = None
    ) -> Localisation | None:
        """Take in odometry, and a scan if there is one, while no episode runs.

        It looks for the robot at the starts, and follows it from there. `reset` keeps that pose.
        """
        values, points = self._finite(observation), as_points(scan)
        self._laser = self._make_laser()
        self._laser.localise(values, points)
        return self.localisation

    def reset(self, seed: int = 0, route: str | None = None) -> None:
        """Begin a new episode, on one of `routes`; by default that of the nearest start.

        Only a method that samples has a use for `seed`.
        """
        asked = self.policy.description.route_number(route)
        self._arrays.episode.view(np.uint8).fill(0)
        self._episode.asked_route = asked
        self._sensed.clear()
        if self._laser:
            self._laser.begin(keeps_pose=False)
        if self._engine:
            self._engine.reset(seed)

    def resume(self) -> None:
        """Go on after a stop. The next observation finds its place on the route.

        If that is over `resume_limit` away, its step is done with `strayed`, and nothing is lost.
        """
        prepare_resume(self._arrays)
        self._sensed.clear()
        if self._laser:
            self._laser.begin(keeps_pose=True)

    def step(
        self,
        observation: ArrayLike,
        dt: float | None = None,
        phase: float | None = None,
        scan: ArrayLike | None = None,
    ) -> Step:
        """The action for an observation. Once it is done, that is always the stop.

        Call it at any rate, with `dt` the seconds since the last call (by default one period of
        the task). `phase` replaces the policy's own clock. Bad input raises and changes nothing.

        `scan` is (n, 2) m in the base's frame at this observation, or None between scans. From the
        first on, observations are odometry, and no episode runs without scans.
        """
        try:
            values = np.asarray(observation, _FLOAT)
        except (TypeError, ValueError):
            raise self._refusal(observation) from None
        if values.shape != self._shape:
            raise self._refusal(observation)
        if dt is None:
            dt = self._period
        elif not 0 <= dt <= MAX_DT:
            raise InputError(f"dt is {dt}; give the seconds since the last observation")
        if phase is None:
            phase = -1.0
        elif not 0 <= phase <= 1:
            raise InputError(f"phase is {phase}; it must be from 0 to 1")
        if scan is not None or self._laser:
            if self._sensed:
                sensed = self._sensed.pop()
            else:
                sensed = self._sense(self._finite(values), dt, as_points(scan))
            if sensed is None:
                return self._stand_still(values)
            values = sensed
        elif self._monitors:
            self._consult_monitors(values, dt)
        action = np.empty(self._size)
        phase, reason = self._step(self._arrays, values, dt, phase, action)
        if reason < 0:
            raise self._refusal(observation)
        return tuple.__new__(Step, (action, phase, reason > 0, self._reasons[reason]))

    def stop(self, reason: str = "asked") -> Step | None:
        """End the episode now. None if a position is to be held, but none has been seen."""
        episode = self._episode
        if not episode.reason:
            episode.reason, self._reasons[ASKED] = ASKED, reason
            commands.halt(self._settings, episode)
        if self._holds and not episode.seen:
            return None
        action = episode.action[: self._size].copy()
        return Step(action, float(episode.phase), True, self._reasons[episode.reason])

    def start_distance(
        self, observation: ArrayLike, route: str | None = None, scan: ArrayLike | None = None
    ) -> float:
        """How far the robot is from the nearest start of a route, or of any, heading included.

        With scans, it is infinite unless they show the robot within 0.5 m and 20° of one.
        """
        number = self.policy.description.route_number(route)
        point = self._placed(Laser.at_start, observation, scan, route or "")
        return math.inf if point is None else nearest_start(self._arrays, point, number)[1]

    def routes_from(self, observation: ArrayLike, scan: ArrayLike | None = None) -> tuple[str, ...]:
        """Of the routes that were given names, those that may be started from here."""
        named, limit = self.policy.description.named, self.start_limit
        return tuple(
            name for name in named if self.start_distance(observation, name, scan) <= limit
        )

    def resume_distance(self, observation: ArrayLike, scan: ArrayLike | None = None) -> float:
        """How far the robot is from where it would rejoin its route, heading included.

        With scans, it is infinite if they cannot tell where the robot is.
        """
        point = self._placed(Laser.on_route, observation, scan, self.route)
        return math.inf if point is None else find_place(self._arrays, point)[2]

    def _placed(
        self,
        place: Callable[[Laser, np.ndarray, np.ndarray | None, str], np.ndarray | None],
        observation: ArrayLike,
        scan: ArrayLike | None,
        route: str,
    ) -> np.ndarray | None:
        """The embedded robot: as it comes, or where `place` finds it by scans."""
        values: np.ndarray | None = np.asarray(observation, float)
        if scan is not None or self._laser:
            values = place(self._make_laser(), self._finite(observation), as_points(scan), route)
        return None if values is None else self._embedding(values[self.task.robot_columns])

    def _finite(self, observation: ArrayLike) -> np.ndarray:
        with suppress(TypeError, ValueError):
            values = np.asarray(observation, _FLOAT)
            if values.shape == self._shape and all(map(math.isfinite, values.tolist())):
                return values
        raise self._refusal(observation)

    def _sense(self, values: np.ndarray, dt: float, points: np.ndarray | None) -> np.ndarray | None:
        """The observation in the policy's frame, once the laser and the monitors have seen it."""
        laser = self._laser = self._laser or self._make_laser()
        placed, verdict = laser.sense(values, dt, points, "" if points is None else self.route)
        if isinstance(verdict, str):
            self.stop(verdict)
        elif placed is not None:
            self._slowing[0] = 1 - verdict
            if self._monitors:
                self._consult_monitors(placed, dt, verdict)
        return placed

    def _stand_still(self, values: np.ndarray) -> Step:
        """The stop, for an observation whose place is unknown. The episode does not see it."""
        kept, action = self._arrays.episode.copy(), np.empty(self._size)
        self.stop()
        self._step(self._arrays, values, 0.0, -1.0, action)
        self._arrays.episode[:] = kept
        reason = self._reasons[self._episode.reason]
        return Step(action, float(self._episode.phase), bool(reason), reason)

    def _configure(
        self, max_speed: float | None, max_turn_rate: float | None, until: str, guards: bool
    ) -> None:
        for name, limit in ("max_speed", max_speed), ("max_turn_rate", max_turn_rate):
            if limit is not None and not limit > 0:
                raise InputError(f"{name} is {limit}; it must be above 0")
        if until not in ("goal", "phase", "time"):
            raise InputError(f"until is {until!r}; choose goal, phase or time")
        settings, task = self._settings, self.task
        for number, part in enumerate(task.parts):
            unit = task.unit if part.entity.space.is_spatial else 1
            settings.max_speed[number] = ((not part.kind.grips and max_speed) or math.inf) / unit
        settings.max_turn_rate, settings.guards = max_turn_rate or math.inf, guards
        # A track has nothing to say past its end.
        can_go_on = task.goal and not settings.features.track
        settings.ends_with_phase = until == "phase" or (until == "goal" and not can_go_on)
        if until != "goal":
            settings.goal_tolerance = 0

    def _consult_monitors(self, observation: np.ndarray, dt: float, least: float = GO) -> None:
        if not all(map(math.isfinite, observation.tolist())):
            return
        for monitor in self._monitors:
            verdict = monitor(observation, dt)
            if isinstance(verdict, str):
                self.stop(verdict or "asked")
            elif 0 <= verdict <= 1:
                least = min(least, verdict)
            else:
                self.stop("fault")
        self._slowing[0] = 1 - least

    def _compile(self) -> Callable[..., tuple[float, int]]:
        """Load every kernel now, so that nothing compiles while the robot moves."""
        self.start_distance(np.zeros(self._shape))
        self.resume_distance(np.zeros(self._shape))
        self.stop()
        if self._engine:
            self._step_through_engine(
                self._arrays, np.zeros(self._shape), 0, 0, np.empty(self._size)
            )
            return self._step_through_engine
        # The bare entry point skips Numba's dispatch on types, which `step` has settled.
        seconds, action = numba.float64, numba.float64[::1]
        signature = numba.typeof(self._arrays), _OBSERVATION, seconds, seconds, action
        return control_step.step.compile(signature)  # type: ignore[attr-defined]

    def _step_through_engine(
        self,
        arrays: StepArrays,
        observation: np.ndarray,
        dt: float,
        phase: float,
        action: np.ndarray,
    ) -> tuple[float, int]:
        work = control_step.prepare_step(arrays, observation.copy(), float(dt), float(phase))
        if work == control_step.PLAN and self._engine:
            settings, memory = self._settings, arrays.memory
            output = self._engine(memory[: arrays.scaling.shape[1]], memory[settings.phase_at])
            memory[settings.output_at :][: len(output)] = output
        return control_step.finish_step(arrays, work, action)

    def _refusal(self, observation: object) -> InputError:
        names, given = ", ".join(self.task.entities), " ".join(repr(observation).split())
        return InputError(
            f"an observation of {self.task.name} is {self._shape[0]} finite numbers ({names}), "
            f"not {given[:120]}"
        )
