"""Drives a robot with a trained policy, when told to."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any, Literal

from msgspec import Meta
from std_msgs.msg import String

from phaseformer_core.errors import InputError
from phaseformer_core.localisation.origin import anchor_of
from phaseformer_core.messages import Reading, write_header
from phaseformer_core.robot.supervisor import TIMEOUT, Supervisor
from phaseformer_core.runtime.controller import Controller
from phaseformer_core.settings import Positive, Settings

from ..io.commands import Commands
from ..io.diagnostics import Diagnostics
from ..io.discovery import SLOW_DISCOVERY, mux_inputs
from ..io.estop import EstopTopics
from ..io.observations import Observations
from ..io.phase import PhaseClient, PhaseMessage
from ..io.qos import LATCHED, NEWEST, RELIABLE, STATES
from ..io.route_state import RouteStatePublisher
from ..io.teleop import TeleopTopics
from .process import TICK, Every, TickingNode, run

STILL_LISTENING = "still listening for an emergency stop or a teleop; try again in a moment"


class Parameters(Settings, frozen=True):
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
        )
        task = controller.task
        self._simulated_time = self.get_parameter("use_sim_time").value
        qos = RELIABLE if given.lockstep else NEWEST
        self._observations = Observations(
            self,
            task,
            self._observe,
            qos,
            anchor_of(controller.policy),
            on_frame_change=lambda: self._supervisor.stop("frame_change"),
        )
        self._commands = Commands(
            self,
            task,
            self._observations,
            on_other=lambda *_: self._supervisor.take_over(time.monotonic()),
            on_idle=lambda: self._supervisor.repeat(time.monotonic()),
            stamped=given.stamp_commands,
        )
        self._supervisor: Supervisor = Supervisor(
            controller, self._commands.send, self._announce, given.timeout, given.lockstep
        )
        self._supervisor.choose(given.route)
        self._teleops = TeleopTopics(mux_inputs(self, task, given.teleop_topics), self._take_over)
        self._estimator = None
        if given.phase_source == "topic":
            limits = given.max_speed, given.max_turn_rate
            self._estimator = PhaseClient(
                self, task, controller.routes, limits, self._act_on_estimate
            )
        else:
            self._phases = self.create_publisher(PhaseMessage, "phase", LATCHED)
        self._phase, self._stamp = PhaseMessage(), 0
        self._states = self.create_publisher(String, "~/state", STATES)
        self._route_states = RouteStatePublisher(self)
        self._diagnostics = Diagnostics(self)
        self._autostart, self._problem, self._logged = given.autostart, "", "idle"
        self._search_due, self._report_due = Every(0.1), Every(1.0)
        self._report_due()  # the first report waits for discovery
        self.offer("~/start", self._start)
        self.offer("~/resume", self._resume)
        self.offer("~/stop", partial(self._stop, "requested"))
        self.offer("~/pause", partial(self._stop, "paused"))
        self.offer("~/set_origin", self._set_origin)
        self._refusal()
        self._announce()
        self.get_logger().info(f"ready to run {task.name}")

    def tick(self) -> None:
        now, supervisor = time.monotonic(), self._supervisor
        supervisor.tick(now, self._time(now))
        if self._estimator and now - self._estimator.open_since > supervisor.timeout:
            supervisor.stop("stale_phase")
        if not self._estimator and self._phase.vector.x != supervisor.phase:
            self._phase.vector.x = float(supervisor.phase)
            write_header(self._phase, self._stamp, "")
            self._phases.publish(self._phase)
        self._publish_route()
        if self._search_due():
            self._problem = self._refusal()
            if self._autostart and not self._problem and now > self._autostart_from:
                self._begin()
        if self._report_due():
            problem = "" if supervisor.running else self._problem
            self._diagnostics.publish(supervisor.state, problem, supervisor.phase)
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

    def _time(self, now: float) -> float:
        return self.get_clock().now().nanoseconds / 1e9 if self._simulated_time else now

    def _observe(self, reading: Reading) -> None:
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

    def _act_on_estimate(self, observation: Sequence[float], dt: float, phase: float) -> None:
        assert self._estimator
        now, arrived = time.monotonic(), self._estimator.open_since
        if now - arrived > self._supervisor.timeout:
            self._supervisor.stop("stale_phase")
        self._supervisor.act(observation, dt, now, phase)
        self._diagnostics.latencies.append(time.monotonic() - arrived)

    def _refusal(self, resuming: bool = False) -> str:
        """Look for the robot, and say why an episode cannot start or resume."""
        self._estops.discover()
        teleop_problem, supervisor = self._teleops.discover(), self._supervisor
        if supervisor.running:
            return "already running"
        problems = (
            self._observations.discover(),
            self._commands.discover(),
            self._estimator.problem() if self._estimator else "",
            (supervisor.resume_refusal if resuming else supervisor.refusal)(time.monotonic()),
            self._estops.pressed(),
            teleop_problem,
        )
        settling = self._estops.settling or self._teleops.settling or self._commands.settling
        return next(filter(None, problems), STILL_LISTENING if settling else "")

    def _start(self) -> str:
        if problem := self._refusal():
            raise InputError(problem)
        self._begin()
        return "running"

    def _begin(self) -> None:
        self._autostart = False
        if self._estimator:
            self._estimator.reset(self._supervisor.chosen)
        self._supervisor.start(self._given.seed + self._supervisor.episode)

    def _resume(self) -> str:
        if problem := self._refusal(resuming=True):
            raise InputError(problem)
        if self._estimator:
            self._estimator.resume()
        self._supervisor.resume()
        return "running"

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


def main() -> int:
    return run(PolicyNode)
