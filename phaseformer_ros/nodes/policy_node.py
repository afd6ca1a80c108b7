"""Drives a robot with a trained policy, when told to."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta
from std_msgs.msg import String

from phaseformer_core.errors import InputError
from phaseformer_core.localisation.origin import anchor_of, route_anchors
from phaseformer_core.messages import Reading, write_header
from phaseformer_core.messages.scan import Sweep
from phaseformer_core.robot.supervisor import TIMEOUT, Supervisor
from phaseformer_core.robot.trackers import HIDDEN_FOR
from phaseformer_core.runtime.controller import Controller
from phaseformer_core.settings import Number, Positive

from ..io.commands import Commands
from ..io.diagnostics import Diagnostics
from ..io.discovery import SLOW_DISCOVERY, mux_inputs
from ..io.estop import EstopTopics
from ..io.laser import Laser, LaserParameters
from ..io.leader import LeaderRelay
from ..io.map_markers import MapMarkers
from ..io.observations import Observations
from ..io.phase import PhaseClient, PhaseMessage
from ..io.qos import LATCHED, NEWEST, RELIABLE, STATES
from ..io.route_state import RouteStatePublisher
from ..io.teleop import TeleopTopics
from .process import TICK, Every, TickingNode, run

STILL_LISTENING = "still listening for an emergency stop or a teleop; try again in a moment"


class Parameters(LaserParameters, frozen=True):
    policy: str
    route: str = ""
    phase_source: Literal["topic", "internal"] = "internal"
    autostart: bool = False
    max_speed: Positive | None = None  # m/s
    max_turn_rate: Positive | None = None  # rad/s
    timeout: Annotated[float, Meta(ge=0.05, le=60)] = TIMEOUT
    estop_topics: tuple[str, ...] = ("estop",)
    teleop_topics: tuple[str, ...] = ()
    stamp_commands: bool = False
    leader_topic: str = ""
    gripper_effort: Positive | None = None
    hidden_for: Positive = HIDDEN_FOR  # s
    footprint: Positive | tuple[Number, ...] | None = None  # m: a radius, or x, y, x, y, ...
    blocked_after: Positive = 30.0  # s
    lockstep: bool = False
    seed: Annotated[int, Meta(ge=0, le=2**31)] = 0


class PolicyNode(TickingNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("policy", **options)
        given = self._given = self.read_parameters(Parameters, route=self._choose)
        # Nobody is there to ask, so every emergency stop and watchdog must have been found first.
        self._autostart_from = time.monotonic() + SLOW_DISCOVERY
        self._estops = EstopTopics(self, given.estop_topics, self._override)
        controller = Controller.load(
            given.policy,
            max_speed=given.max_speed,
            max_turn_rate=given.max_turn_rate,
            monitors=list(self._estops.monitors.values()),
            footprint=_footprint(given.footprint),
            blocked_after=given.blocked_after,
        )
        task = controller.task
        if controller.needs_scans and not given.laser:
            raise InputError(
                "this policy finds its way by a laser; drop laser:=false, or train with --no-scans"
            )
        self._controller, self._anchor = controller, anchor_of(controller.policy)
        self._anchors = route_anchors(controller.policy) if task.is_wheeled else {}
        starts = np.median(controller.policy.tensors["starts"], axis=0)
        self._usual_start = dict(zip(task.robot_columns, starts.tolist(), strict=True))
        self._simulated_time = self.get_parameter("use_sim_time").value
        qos = RELIABLE if given.lockstep else NEWEST
        self._observations = Observations(
            self,
            task,
            self._observe,
            qos,
            self._anchor,
            on_frame_change=lambda: self._supervisor.stop("frame_change"),
            by_scans=controller.needs_scans,
        )
        on_scan = self._observe_with_scan if given.lockstep else None
        self._laser = Laser(self, self._observations, given, controller.needs_scans, qos, on_scan)
        self._early: Reading | None = None  # in lockstep, an observation that awaits its scan
        self._early_scan: tuple[Sweep, np.ndarray] | None = None
        self._is_searching = False  # for its place, after a start or a resume
        self._commands = Commands(
            self,
            task,
            self._observations,
            on_other=lambda *_: self._hear_other(),
            on_idle=lambda: self._supervisor.repeat(time.monotonic()),
            stamped=given.stamp_commands,
            gripper_effort=given.gripper_effort,
        )
        self._supervisor: Supervisor = Supervisor(
            controller,
            self._send,
            self._announce,
            given.timeout,
            given.lockstep,
            self._laser.feed if self._laser.is_wanted else None,
        )
        self._supervisor.choose(given.route)
        self._leader = None
        if topic := given.leader_topic:
            relayed = self._supervisor, self._commands, self._estops
            self._leader = LeaderRelay(self, task, topic, *relayed)
        self._teleops = TeleopTopics(mux_inputs(self, task, given.teleop_topics), self._take_over)
        self._estimator = None
        if given.phase_source == "topic":
            limits = given.max_speed, given.max_turn_rate
            self._estimator = PhaseClient(
                self, task, controller.routes, limits, self._sense, self._act_on_estimate
            )
        else:
            self._phases = self.create_publisher(PhaseMessage, "phase", LATCHED)
        self._phase, self._stamp = PhaseMessage(), 0
        self._states = self.create_publisher(String, "~/state", STATES)
        self._route_states = RouteStatePublisher(self)
        scan_map = controller.policy.scan_map
        self._map, self._map_due = scan_map and MapMarkers(self, scan_map), Every(1.0)
        self._diagnostics = Diagnostics(self)
        self._autostart, self._problem, self._logged = given.autostart, "", "idle"
        self._search_due, self._report_due = Every(0.1), Every(1.0)
        self._report_due()  # the first report waits for discovery
        self.offer("~/start", self._start)
        self.offer("~/resume", self._resume)
        self.offer("~/stop", partial(self._stop, "requested"))
        self.offer("~/pause", partial(self._stop, "paused"))
        self.offer("~/set_origin", self._set_origin)
        self._refusal(search=False)
        self._announce()
        self.get_logger().info(f"ready to run {task.name}")

    def tick(self) -> None:
        now, supervisor = time.monotonic(), self._supervisor
        supervisor.tick(now, self._time(now))
        trackers = self._observations.trackers
        if not self._given.lockstep and trackers.problem(now, self._given.hidden_for):
            supervisor.stop("hidden")
        if self._estimator and now - self._estimator.open_since > supervisor.timeout:
            supervisor.stop("stale_phase")
        if not self._estimator and self._phase.vector.x != supervisor.phase:
            self._phase.vector.x = float(supervisor.phase)
            write_header(self._phase, self._stamp, "")
            self._phases.publish(self._phase)
        self._publish_route()
        if self._map and self._map_due():
            frame = self._observations.frames[self._controller.task.robot]
            self._map.publish(self._controller.correction, frame)
        if self._search_due():
            self._problem = self._refusal(search=False)
            if self._laser.is_unusable and not self._given.lockstep:
                supervisor.stop("stale_scan")
            if self._autostart and not self._problem and now > self._autostart_from:
                self._begin()
        if self._report_due():
            problem = "" if supervisor.running else self._problem
            state = supervisor.route_state(now, None)
            self._diagnostics.publish(state, problem, supervisor.phase, self._laser)
            if self._autostart and problem:
                self.get_logger().warning(f"waiting: {problem}", throttle_duration_sec=10)

    def halt(self) -> None:
        self._override("signal")

    def close(self, reason: str) -> None:
        self._supervisor.stop(reason)
        while self._supervisor.stopping:
            time.sleep(TICK)
            self._supervisor.tick(time.monotonic(), 0.0)
        self._commands.flush()

    def _send(self, action: np.ndarray) -> None:
        if not (self._leader and self._leader.is_followed):
            self._commands.send(action)

    def _hear_other(self) -> None:
        self._release_leader()
        self._supervisor.take_over(time.monotonic())

    def _release_leader(self) -> None:
        if self._leader:
            self._leader.release()

    def _time(self, now: float) -> float:
        return self.get_clock().now().nanoseconds / 1e9 if self._simulated_time else now

    def _observe(self, reading: Reading) -> None:
        if self._given.lockstep and self._laser.is_expected:
            self._early = reading
            self._pair()
        else:
            self._step(reading)

    def _observe_with_scan(self, sweep: Sweep, mounting: np.ndarray, _: float) -> None:
        self._early_scan = sweep, mounting
        self._pair()

    def _pair(self) -> None:
        """In lockstep each observation comes with a scan, which between two sweeps has no beams."""
        reading, scan = self._early, self._early_scan
        if reading and scan and reading.stamp == scan[0].stamp:
            self._early = self._early_scan = None
            if scan[0].beams:
                self._laser.feed.add_exact(*scan)
            self._step(reading)

    def _step(self, reading: Reading) -> None:
        observation, stamp, _ = reading
        now, self._stamp = time.monotonic(), stamp
        clock = stamp / 1e9 if self._given.lockstep else self._time(now)
        self._diagnostics.observations += 1
        dt = self._supervisor.observe(observation, now, clock, self._observations.lag)
        if dt is None:
            return
        if self._estimator:
            self._estimator.ask(observation, dt, stamp, now)
        else:
            self._supervisor.act(observation, dt, now)
            self._diagnostics.latencies.append(time.monotonic() - now)
            self._excuse_search()

    def _sense(self, observation: Sequence[float], dt: float) -> tuple[list[float], float] | None:
        sensed = self._supervisor.sense(observation, dt)
        self._excuse_search()
        return sensed

    def _excuse_search(self) -> None:
        if self._is_searching and self._controller.localisation:
            self._is_searching, now = False, time.monotonic()
            self._supervisor.excuse(now, self._time(now))

    def _act_on_estimate(
        self, observation: Sequence[float], dt: float, phase: float | None
    ) -> None:
        assert self._estimator
        now = time.monotonic()
        arrived = min(now, self._estimator.open_since)
        if now - arrived > self._supervisor.timeout:
            self._supervisor.stop("stale_phase")
        self._supervisor.act(observation, dt, now, phase)
        self._diagnostics.latencies.append(time.monotonic() - arrived)

    def _refusal(self, resuming: bool = False, search: bool = True) -> str:
        """Look for the robot, and say why an episode cannot start or resume."""
        self._estops.discover()
        teleop_problem, supervisor = self._teleops.discover(), self._supervisor
        laser_problem = self._laser.discover()
        if supervisor.running:
            return "already running"
        pose_problem = self._place_robot(resuming)
        now = time.monotonic()
        problems = (
            pose_problem,
            "" if self._given.lockstep else laser_problem,
            self._commands.discover(),
            self._estimator.problem() if self._estimator else "",
            supervisor.resume_refusal(now) if resuming else supervisor.refusal(now, search),
            self._estops.pressed(),
            self._leader.problem() if self._leader else "",
            teleop_problem,
        )
        settling = self._estops.settling or self._teleops.settling or self._commands.settling
        return next(filter(None, problems), STILL_LISTENING if settling else "")

    def _place_robot(self, resuming: bool) -> str:
        """Take up the latest mark, which on wheels alone is at the start of the chosen route."""
        observations, chosen = self._observations, self._supervisor.chosen
        on_wheels = bool(self._anchors) and observations.needs_mark
        observations.origin.anchor = on_wheels and self._anchors.get(chosen) or self._anchor
        problem = observations.discover(
            fresh=on_wheels and not resuming, seen=not self._given.lockstep
        )
        self._supervisor.observation = observations.latest
        if on_wheels and chosen not in self._anchors and not (problem or resuming):
            routes = ", ".join(self._anchors)
            return f"a mark does not tell the route; set `route` to one of {routes}"
        return problem

    def _start(self) -> str:
        if not self._supervisor.running:
            self._observations.turns.rewind(self._usual_start)
        if problem := self._refusal():
            raise InputError(problem)
        return self._begin()

    def _begin(self) -> str:
        self._autostart = False
        answer = self._set_off()
        if self._estimator:
            self._estimator.reset(self._supervisor.chosen)
        self._supervisor.start(self._given.seed + self._supervisor.episode)
        return answer

    def _set_off(self) -> str:
        """Use up the mark. The answer says if no laser guards the way."""
        self._release_leader()
        self._commands.begin()
        self._is_searching = self._controller.needs_scans and not self._given.lockstep
        if self._is_searching:
            self._supervisor.excuse(now := time.monotonic(), self._time(now))
        if self._anchors and self._observations.needs_mark:
            self._observations.origin.use()
        if not (absence := self._laser.absence()) or self._observations.is_simulated:
            return "running"
        self.get_logger().warning(blind := f"obstacles will not stop it, as {absence}")
        return f"running, but {blind}"

    def _resume(self) -> str:
        if problem := self._refusal(resuming=True):
            raise InputError(problem)
        answer = self._set_off()
        if self._estimator:
            self._estimator.resume()
        self._supervisor.resume()
        return answer

    def _stop(self, reason: str) -> str:
        self._autostart = False
        self._supervisor.stop(reason)
        return self._supervisor.state

    def _choose(self, route: str) -> None:
        self._supervisor.choose(route)
        self.get_logger().info(f"the route is now {route or 'the one that begins at the robot'}")

    def _take_over(self) -> None:
        self._supervisor.take_over(time.monotonic())
        self._override("takeover")

    def _override(self, reason: str) -> None:
        if self._autostart:  # or releasing an emergency stop would set the robot off
            self._autostart = False
            self.get_logger().warning(f"autostart is cancelled: {reason}")
        self._supervisor.stop(reason)

    def _set_origin(self) -> str:
        if self._supervisor.running:
            raise InputError("the robot is moving; call stop first")
        self._place_robot(resuming=False)
        return self._observations.set_origin()

    def _announce(self) -> None:
        state = self._supervisor.state
        self._states.publish(String(data=state))
        if state != self._logged:
            self._logged = state
            self._publish_route()
            if not self._given.lockstep:
                self.get_logger().info(state)

    def _publish_route(self) -> None:
        origin = self._observations.origin.transform
        self._route_states.publish(self._supervisor.route_state(time.monotonic(), origin))


def _footprint(given: float | tuple[float, ...] | None) -> float | list[tuple[float, ...]] | None:
    """A ROS parameter cannot hold a list of pairs."""
    if not isinstance(given, tuple):
        return given
    return [given[index : index + 2] for index in range(0, len(given), 2)]


def main() -> int:
    return run(PolicyNode)
