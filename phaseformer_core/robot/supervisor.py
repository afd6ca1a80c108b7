"""When a robot may move, and the one way in which it is stopped."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..errors import InputError
from ..task import Pose
from .lag import lag_problem
from .placement import resume_refusal, start_refusal
from .route_state import RouteState
from .scan_feed import ScanFeed

if TYPE_CHECKING:
    from ..runtime.controller import Controller

TIMEOUT = 0.4  # s; with one tick, a stop follows the last observation within half a second
REPEAT = 0.08  # s after which a command is sent again, so that sparse odometry trips no timeout
STOPS = 4  # copies of the stop, one a tick: enough for a lossy link, too few to fight teleop
LONGEST_STEP = 10  # timeouts; a clock that moves further between two readings has jumped
LET_GO = 0.5  # s without a person's command after which a run may resume
IN_FLIGHT = 0.05  # s after which a command that was sent has arrived
SEARCHING = 0.5  # s between searches for an idle robot that scans have not found
HELD, HELD_FOR = 0.25, 0.5  # below this share of its speed for so many s, an obstacle holds it
#: Why a run that has stopped for one of these reasons cannot resume.
FINAL = {
    "": "nothing has been started",
    "goal": "the route is finished",
    "phase": "the route is finished",
    "far_start": "the run never began",
    "fault": "the policy has failed",
}


class Supervisor:
    """Runs a Controller's episodes on observations that may be late, wrong or missing.

    `now` is a steady clock, and decides what is stale. `clock` is the robot's time, which may be
    simulated, and sets the pace. Both are in seconds. In `lockstep` the world waits for each
    command, so nothing is ever stale, and each observation gets exactly one command.
    `scans` must have been given each observation's pose before `observe` is.
    """

    def __init__(
        self,
        controller: "Controller",
        send: Callable[[np.ndarray], None],
        announce: Callable[[], None],
        timeout: float = TIMEOUT,
        lockstep: bool = False,
        scans: ScanFeed | None = None,
    ) -> None:
        self._controller, self._send, self._announce = controller, send, announce
        self.timeout, self._lockstep = math.inf if lockstep else timeout, lockstep
        self.running, self.reason, self.phase, self.episode = False, "", 0.0, 0
        self.observation: Sequence[float] = ()
        self._observed = self._sent = self._clock_moved = -math.inf
        self._clock = self._lag = 0.0
        self._previous: float | None = None  # the clock at this episode's latest observation
        self._action: np.ndarray | None = None
        self._stops_left = 0
        self.chosen = ""  # the route of the next start; by default the nearest
        self._leg, self._resumed, self._person_drove = 0, False, -math.inf
        self._scans, self._searched, self._held = scans, -math.inf, 0.0
        # Servo halts 0.1 s after a command.
        self._repeat = (
            REPEAT / 2 if any(p.entity.space.is_3d for p in controller.task.parts) else REPEAT
        )
        self._has_sensed = False  # whether `sense` has given this step its scan
        if scans:  # A laser may appear at any time, and nothing may compile then.
            controller.start_distance(np.zeros(controller.task.state_size), scan=np.empty((0, 2)))

    @property
    def state(self) -> str:
        """`idle`, `running`, or `stopped: ` and the reason."""
        return "running" if self.running else f"stopped: {self.reason}" if self.reason else "idle"

    @property
    def stopping(self) -> bool:
        return self._stops_left > 0

    def is_observed(self, now: float) -> bool:
        """Whether `observation` is recent and sound."""
        return not self._sensor_problem(now) and math.isfinite(sum(self.observation))

    def route_state(self, now: float, origin: Pose | None) -> RouteState:
        controller, found = self._controller, self._controller.localisation
        return RouteState(
            self.state,
            controller.route,
            controller.route in controller.policy.description.named,
            self.chosen,
            controller.routes,
            wait=controller.wait_left if self.running else 0.0,
            driving=self.running or self.stopping or now - self._sent < IN_FLIGHT,
            leg=self._leg,
            resumed=self._resumed,
            origin=origin,
            correction=controller.correction,
            matched=round(found.matched, 2) if found else None,
            held=self.running and self._held > HELD_FOR,
        )

    def choose(self, route: str) -> None:
        """Name the route of the next start, or with no name, leave it to the robot's place."""
        if self.running:
            raise InputError("the robot is moving; call stop first")
        self._controller.policy.description.route_number(route)
        self.chosen = route

    def refusal(self, now: float, search: bool = True) -> str:
        """Why an episode cannot start now, with the remedy; empty if it can.

        With no `search` of the latest scan, it is quick, and goes by the pose that is followed.
        """
        if self.running:
            return "already running"
        if self._lockstep:
            return ""
        return self._sensor_problem(now) or start_refusal(
            self._controller, self.observation, self.chosen, self._latest_scan() if search else None
        )

    def resume_refusal(self, now: float) -> str:
        """Why the stopped episode cannot go on now, with the remedy; empty if it can."""
        route = self._controller.route
        if self.running:
            return "already running"
        if self._lockstep:
            return "a simulator in lockstep starts its own episodes; launch with lockstep:=false"
        if final := FINAL.get(self.reason if route else ""):
            return f"{final}, so there is nothing to resume; call start"
        if self.chosen not in ("", route):
            return f"this run is on route {route}, not {self.chosen}; set `route` back, or start"
        if now - self._person_drove < LET_GO:
            return "somebody is still driving; let go of the teleop, and resume again"
        return self._sensor_problem(now) or resume_refusal(
            self._controller, self.observation, self._latest_scan()
        )

    def start(self, seed: int = 0) -> None:
        """Begin at the next observation. Ask `refusal` first."""
        self._controller.reset(seed, self.chosen)
        self.phase, self.episode = 0.0, self.episode + 1
        self._set_off(resumed=False)

    def resume(self) -> None:
        """Find the place on the route at the next observation. Ask `resume_refusal` first."""
        self._controller.resume()
        self._set_off(resumed=True)

    def take_over(self, now: float) -> None:
        """Call for each command of a person, whether or not an episode is running."""
        self._person_drove = now
        self.stop("takeover")

    def observe(
        self, observation: Sequence[float], now: float, clock: float, lag: float = 0.0
    ) -> float | None:
        """The seconds since the previous observation if this one is to be acted on, or None.

        `lag` is how many seconds the observations have fallen behind.
        """
        if not self._lockstep:
            self._check_time(now, clock)
        self.observation, self._observed, self._lag = observation, now, lag
        if lag > self.timeout:
            self.stop("stale_observation")
        if not math.isfinite(sum(observation)):
            self.stop("nan")
        if not self.running:
            self._follow(observation, now)
            return None
        previous, self._previous = self._previous, clock
        return 1 / self._controller.task.rate if previous is None else clock - previous

    def sense(self, observation: Sequence[float], dt: float) -> tuple[list[float], float] | None:
        """What a phase estimator must know before `act`, or None if this step needs no phase.

        That is the observation as scans correct it, and the share of its speed that is left.
        """
        placed = self._controller.sense(observation, dt, self._take_scan())
        self._has_sensed = True
        return None if placed is None else (placed.tolist(), self._controller.speed_scale)

    def act(
        self, observation: Sequence[float], dt: float, now: float, phase: float | None = None
    ) -> None:
        """Take one control step, with the phase that was estimated from this very observation."""
        if phase is not None and not 0 <= phase <= 1:
            self.stop("nan")
        if not self.running:
            return
        scan, self._has_sensed = None if self._has_sensed else self._take_scan(), False
        step = self._controller.step(np.array(observation), dt, phase, scan)
        self.phase = step.phase
        if self._scans:
            self._held = self._held + dt if self._controller.speed_scale < HELD else 0.0
        if step.done:
            self.stop(step.reason)
            return
        self._send(step.action)
        self._action, self._sent = step.action, now
        if self._lockstep:
            self._announce()

    def excuse(self, now: float, clock: float) -> None:
        """Call after a search for the robot, which may take long, but leaves the robot standing."""
        self._observed = self._clock_moved = now
        self._clock, self._previous = clock, None

    def tick(self, now: float, clock: float) -> None:
        """Call often, whether or not anything arrives."""
        if self._lockstep:
            return
        if self.stopping and self._action is not None:
            self._stops_left, self._sent = self._stops_left - 1, now
            self._send(self._action)
        self._check_time(now, clock)
        if now - self._sent > self._repeat:
            self.repeat(now)

    def repeat(self, now: float) -> None:
        """Send the present command again, as after an idle teleop's zero has replaced it."""
        if self.running and self._action is not None and not self._lockstep:
            self._send(self._action)
            self._sent = now

    def stop(self, reason: str) -> None:
        """End the episode, if there is one. Only `start` or `resume` moves the robot again."""
        if not self.running:
            return
        self.running, self.reason = False, reason
        step = self._controller.stop(reason)
        if step is not None:
            self._action, self._stops_left = step.action, 0 if self._lockstep else STOPS - 1
            self._send(step.action)
        self._announce()

    def _set_off(self, resumed: bool) -> None:
        self.running, self.reason, self._leg, self._resumed = True, "", self._leg + 1, resumed
        self._previous, self._action, self._stops_left = None, None, 0
        self._held, self._has_sensed = 0.0, False
        self._announce()

    def _take_scan(self) -> np.ndarray | None:
        return self._scans.take() if self._scans else None

    def _latest_scan(self) -> np.ndarray | None:
        return self._scans.latest() if self._scans else None

    def _follow(self, observation: Sequence[float], now: float) -> None:
        """Keep up with a robot that no episode drives."""
        scan, controller = self._take_scan(), self._controller
        if self._lockstep or not math.isfinite(sum(observation)):
            return
        if controller.localisation:
            controller.localise(observation, scan)
        elif scan is not None and now > self._searched + SEARCHING:
            self._searched = now
            controller.localise(observation, scan)

    def _sensor_problem(self, now: float) -> str:
        if now - self._observed > self.timeout:
            return f"no observation in the last {self.timeout:g} s; `phaseformer doctor` says why"
        if self._lag > self.timeout:
            return lag_problem(self._lag)
        if now - self._clock_moved > self.timeout:
            return "the clock stands still; publish /clock, or leave use_sim_time false"
        return ""

    def _check_time(self, now: float, clock: float) -> None:
        moved, self._clock = clock - self._clock, clock
        if moved:
            self._clock_moved = now
        if now - self._observed > self.timeout:
            self.stop("stale_observation")
        elif not 0 <= moved <= LONGEST_STEP * self.timeout:
            self.stop("clock_jump")
        elif now - self._clock_moved > self.timeout:
            self.stop("stale_clock")
