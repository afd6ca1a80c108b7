"""The node behind `phaseformer doctor`. It only listens: it has no publisher of commands."""

import time
from collections.abc import Iterator
from functools import partial
from itertools import starmap
from typing import Any

import numpy as np
from rcl_interfaces.msg import ParameterType
from rcl_interfaces.srv import GetParameters
from rclpy.client import Client
from rclpy.qos import DurabilityPolicy
from rclpy.task import Future
from rclpy.topic_endpoint_info import TopicEndpointInfo

from phaseformer_core.errors import InputError
from phaseformer_core.localisation.origin import anchor_of
from phaseformer_core.messages import Reading, short_names
from phaseformer_core.robot.checks import (
    Finding,
    judge_clock,
    judge_estop,
    judge_lag,
    judge_laser,
    judge_rate,
    judge_reference_timeout,
)
from phaseformer_core.robot.placement import start_refusal
from phaseformer_core.robot.presets import Preset
from phaseformer_core.runtime.controller import Controller
from phaseformer_core.task import Task

from ..io.discovery import (
    CommandTopic,
    StateTopic,
    Topic,
    command_topics,
    full_name,
    message_class,
    mux_inputs,
)
from ..io.estop import EstopTopics
from ..io.laser import Laser, LaserParameters
from ..io.observations import Observations
from ..io.teleop import TeleopTopics
from .process import Every, TickingNode, open_process

FIRST_MESSAGE = 3.0  # s for a robot to show itself, before the listening begins


def examine(
    task: Task, controller: Controller | None, preset: Preset, seconds: float, **options: Any
) -> list[Finding]:
    """Listen to a robot for `seconds`. Keyword options go to rclpy's Node."""
    with open_process([lambda: Doctor(task, controller, preset, **options)]) as process:
        doctor = process.node(Doctor)
        deadline = time.monotonic() + FIRST_MESSAGE
        process.spin_until(lambda: doctor.arrivals or time.monotonic() > deadline)
        start = time.monotonic()
        process.spin_for(seconds)
        return list(doctor.findings(start))
    raise KeyboardInterrupt


class Doctor(TickingNode):
    def __init__(self, task: Task, controller: Controller | None, preset: Preset, **options: Any):
        super().__init__("doctor", **options)
        self._task, self._controller, self._preset = task, controller, preset
        by_scans = bool(controller and controller.needs_scans)
        anchor = anchor_of(controller.policy) if controller else None
        self._observations = Observations(
            self, task, self._observe, anchor=anchor, by_scans=by_scans
        )
        given = LaserParameters(laser_mounting=preset.laser_mounting)
        self._laser, self._sweeps = Laser(self, self._observations, given, by_scans), list[float]()
        self._commands = command_topics(self, task)
        self._mux_inputs = mux_inputs(self, task, preset.teleop_topics)
        self._teleops = TeleopTopics(self._commands + self._mux_inputs)
        self._estops = EstopTopics(self, preset.estop_topics)
        self._search_due = Every(0.2)
        self._controllers: dict[str, Client] = {}  # by the name of a node that takes commands
        self._timeouts: dict[str, float] = {}
        self.arrivals: list[float] = []
        self._stamps: list[float] = []
        self._clocks: list[float] = []

    def tick(self) -> None:
        if (heard := self._laser.feed.heard) > 0 and heard not in self._sweeps[-1:]:
            self._sweeps.append(heard)
        if self._search_due():
            self._laser.discover()
            self._observations.discover()
            self._estops.discover()
            self._teleops.discover()
            if self._preset.stamp_commands:
                self._ask_timeouts()

    def findings(self, start: float) -> Iterator[Finding]:
        """The verdicts on what has been heard since `start`, a time on the steady clock."""
        yield from self._judge_observations(start)
        published = bool(self.count_publishers("/clock"))
        followed = self.get_parameter("use_sim_time").value
        if self.arrivals:
            yield judge_clock(self._stamps, self._clocks, published, followed)
            yield judge_lag(self._observations.lag)
            yield from self._judge_laser()
        for topic in self._commands:
            yield from self._judge_commands(topic)
        yield from starmap(judge_reference_timeout, self._timeouts.items())
        yield from self._judge_teleop()
        yield from self._judge_estops()
        if self.arrivals:
            yield from self._judge_start()

    def _judge_observations(self, start: float) -> Iterator[Finding]:
        end, frames = time.monotonic(), self._observations.frames
        for topic in self._observations.topics:
            if problem := self._observations.connect(topic):
                yield Finding("observations", "fail", problem + _alternatives(topic))
                return
        yield from map(self._judge_source, self._observations.topics)
        if problem := self._observations.tf_problem():
            yield Finding("tf", "fail", problem)
            return
        if foreign := self._observations.fixed.foreign * (not frames.mixed):
            seen = ", ".join(f"`{frame}`" for frame in dict.fromkeys(foreign))
            yield Finding("tf", "ok", f"it places {seen} in `{self._observations.fixed.name}`")
        if problem := frames.problem(end) or frames.change:
            yield Finding("frames", "fail", problem)
        if not frames.mixed:
            yield judge_rate(self.arrivals, start, end)

    def _judge_laser(self) -> Iterator[Finding]:
        laser = self._laser
        if problem := laser.discover():
            yield Finding("laser", "fail", problem)
        elif absence := laser.absence():
            yield Finding("laser", "warn", f"{absence}, so no obstacle will stop the robot")
        elif (scan := laser.feed.latest()) is not None and laser.mounting is not None:
            yield judge_laser(laser.topic.name, self._sweeps, len(scan), laser.mounting)

    def _judge_start(self) -> Iterator[Finding]:
        origin, scan = self._observations.origin, self._laser.feed.latest()
        if self._controller.needs_scans if self._controller else self._laser.is_expected:
            if self._controller and scan is not None:
                yield self._judge_place(self._controller, scan, "found by its laser")
        elif problem := self._observations.origin_problem(
            fresh=self._task.is_wheeled and bool(self._controller)
        ):
            # A new robot is checked before there is a node to mark it with.
            is_new = not (self._controller or origin.lapsed)
            yield Finding("start", "warn" if is_new else "fail", problem)
        elif self._controller:
            how = f"origin {'marked' if origin.marked else 'not needed'}"
            yield self._judge_place(self._controller, None, how)

    def _judge_place(self, controller: Controller, scan: np.ndarray | None, how: str) -> Finding:
        here = controller.routes_from(self._observation, scan)
        refusal = "" if here else start_refusal(controller, self._observation, "", scan)
        start = f"the start of {', '.join(here)}" if here else "a demonstrated start"
        return Finding("start", "fail" if refusal else "ok", refusal or f"at {start} ({how})")

    def _judge_estops(self) -> Iterator[Finding]:
        if pressed := self._estops.pressed():
            yield Finding("estop", "fail", pressed)
            return
        for topic, monitor in self._estops.monitors.items():
            yield judge_estop(topic.name, len(topic.publishers()), monitor.heard)

    def _judge_teleop(self) -> Iterator[Finding]:
        if problem := self._teleops.discover():
            yield Finding("teleop", "fail", problem)
        if count := self._teleops.motions:
            seen = f"{count} commands from other nodes, and each is a takeover"
            yield Finding("teleop", "fail", f"{seen}; close the teleop, or let go of it")
        for topic in sorted(self._teleops.idling, key=lambda topic: topic.name):
            seen = f"an idle teleop sends zeros on {topic.name}"
            if topic in self._commands:
                yield Finding("teleop", "ok", f"{seen}; the policy overrides them")
            else:
                fix = "if the mux ranks them above the policy, the run stalls: close the teleop"
                yield Finding("teleop", "warn", f"{seen}; {fix}")

    def _judge_source(self, topic: StateTopic) -> Finding:
        publishers = topic.publishers()
        seen = _describe(topic, publishers[0])
        # Several drivers may share a topic of joints, each with its own.
        if len(publishers) > 1 and self._task.entities[topic.entities[0]].space.is_spatial:
            names = ", ".join(publisher.node_name for publisher in publishers)
            return Finding("observations", "fail", f"{seen}, from {names}; leave one publisher")
        return Finding("observations", "ok", seen)

    def _judge_commands(self, topic: CommandTopic) -> Iterator[Finding]:
        try:
            message_class(taken := topic.robot_type())
        except InputError as error:
            yield Finding("commands", "fail", f"{error}{_alternatives(topic)}")
            return
        driver = next(end for end in topic.robot_subscribers() if end.topic_type == taken)
        seen = _describe(topic, driver)
        if driver.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL:
            yield Finding("commands", "fail", f"{seen}; make its subscription volatile")
        else:
            yield Finding("commands", "ok", seen)
        for sender in topic.publishers():
            if (sent := sender.topic_type) != taken:
                seen = f"{sender.node_name} sends {short_names([sent])}, which is ignored"
                yield Finding("teleop", "warn", f"{seen}; make it send {short_names([taken])}")
        if any(self._preset.needs_watchdog(self._task, part) for part in topic.parts):
            watched = topic.has_watchdog()
            fix = "none runs; unless the base has a timeout, run watchdog_node on the robot itself"
            where = f"on {topic.name}, " * (len(self._commands) > 1)
            text = where + ("running" if watched else fix)
            yield Finding("watchdog", "ok" if watched else "warn", text)

    def _ask_timeouts(self) -> None:
        for end in (end for topic in self._commands for end in topic.robot_subscribers()):
            if not (name := full_name(end)) or name in self._timeouts:
                continue
            if name not in self._controllers:
                self._controllers[name] = self.create_client(
                    GetParameters, f"{name}/get_parameters"
                )
            if self._controllers[name].service_is_ready():
                request = GetParameters.Request(names=["reference_timeout"])
                answer = self._controllers[name].call_async(request)
                answer.add_done_callback(partial(self._hear_timeout, name))

    def _hear_timeout(self, controller: str, answer: Future) -> None:
        for value in getattr(answer.result(), "values", ()):
            if value.type == ParameterType.PARAMETER_DOUBLE:
                self._timeouts[controller] = value.double_value

    def _observe(self, observation: Reading) -> None:
        self._observation = observation.values
        self.arrivals.append(time.monotonic())
        self._stamps.append(observation.stamp / 1e9)
        self._clocks.append(self.get_clock().now().nanoseconds / 1e9)


def _describe(topic: Topic, end: TopicEndpointInfo) -> str:
    qos = end.qos_profile
    words = f"{qos.reliability.name}, {qos.durability.name}".lower().replace("_", " ")
    return f"{topic.name}: {short_names([end.topic_type])}, {words}"


def _alternatives(topic: Topic) -> str:
    """Names the topics that might be the one meant."""
    names = topic.alternatives()
    return f" (topics of that kind: {', '.join(names[:8])})" if names else ""
