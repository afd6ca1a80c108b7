"""The node behind `phaseformer doctor`. It only listens: it has no publisher of commands."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import starmap
from typing import Any

import numpy as np
from rclpy.qos import DurabilityPolicy
from rclpy.topic_endpoint_info import TopicEndpointInfo
from std_msgs.msg import String

from phaseformer_core.errors import InputError
from phaseformer_core.localisation.origin import anchor_of
from phaseformer_core.messages import MESSAGE_TYPES, Reading, short_names
from phaseformer_core.robot.arm_checks import (
    Limits,
    judge_limits,
    judge_order,
    judge_tracker,
    read_joint_limits,
)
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
from ..io.driver import Driver
from ..io.driver_parameters import DriverParameters
from ..io.estop import EstopTopics
from ..io.gripper import GripperServer
from ..io.laser import Laser, LaserParameters
from ..io.observations import Observations
from ..io.qos import LATCHED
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
        self._mux_inputs = mux_inputs(self, task, preset.other_inputs(task))
        self._teleops = TeleopTopics(self._commands + self._mux_inputs)
        self._estops = EstopTopics(self, preset.estop_topics)
        self._search_due = Every(0.2)
        self._drivers = {topic: Driver(topic) for topic in self._commands}
        self._grippers = {topic: GripperServer(topic) for topic in self._commands}
        self._robot_commands = next(t for t in self._commands if task.robot_part in t.parts)
        self._asked = DriverParameters(self, ["reference_timeout"])
        self._timeouts: dict[str, float] = {}  # by the name of a node that takes commands
        self._observations.on_state = self._hear_state
        self._states: dict[str, Sequence[float]] = {}
        self._stamp_of: dict[str, int] = {}
        self._sightings = {name: list[float]() for name in self._observations.trackers.names}
        self._joint_limits: Limits = {}
        if any(part.entity.joints for part in task.parts):
            self.create_subscription(String, "robot_description", self._hear_description, LATCHED)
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
            self._ask_drivers()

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
        yield from self._judge_limits()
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
        yield from self._judge_trackers(end)
        if not frames.mixed and all(self._sightings.values()):
            yield judge_rate(self.arrivals, start, end)

    def _judge_trackers(self, end: float) -> Iterator[Finding]:
        fixed = self._observations.fixed
        for name, arrivals in self._sightings.items():
            yield judge_tracker(name, fixed.own.get(name, fixed.name), arrivals, end)

    def _judge_limits(self) -> Iterator[Finding]:
        for part in self._task.parts:
            is_arm = part.entity.joints or part.entity.space.is_3d
            if is_arm and part.kind.is_target and part.name in self._states:
                yield judge_limits(part, self._states[part.name], self._joint_limits)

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
        joints = self._observations.joints
        if any(joints[name].is_contested for name in topic.entities if name in joints):
            fix = "the one that does not measure them is ignored, but should be stopped"
            return Finding("observations", "warn", f"{seen}; two nodes give the same joints: {fix}")
        return Finding("observations", "ok", seen)

    def _judge_commands(self, topic: CommandTopic) -> Iterator[Finding]:
        try:
            if (server := self._grippers[topic]).find():
                yield Finding("gripper", "ok", f"{topic.name}: {short_names([server.type])} action")
                return
            message_class(taken := topic.robot_type())
        except InputError as error:
            yield Finding("commands", "fail", f"{error}{_alternatives(topic)}")
            return
        driver = next(end for end in topic.robot_subscribers() if end.topic_type == taken)
        seen = _describe(topic, driver)
        if driver.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL:
            yield Finding("commands", "fail", f"{seen}; make its subscription volatile")
        elif problem := self._drivers[topic].problem(taken):
            yield Finding("commands", "fail", problem)
        else:
            yield Finding("commands", "ok", seen)
            if MESSAGE_TYPES[taken].is_unnamed:
                yield judge_order(driver.node_name, self._drivers[topic].order, topic.parts)
        for sender in topic.publishers():
            if (sent := sender.topic_type) != taken:
                seen = f"{sender.node_name} sends {short_names([sent])}, which is ignored"
                yield Finding("teleop", "warn", f"{seen}; make it send {short_names([taken])}")
        if any(self._preset.needs_watchdog(self._task, part) for part in topic.parts):
            watched = topic.has_watchdog()
            fix = "none runs; unless the robot has a timeout, run watchdog_node on the robot itself"
            where = f"on {topic.name}, " * (len(self._commands) > 1)
            text = where + ("running" if watched else fix)
            yield Finding("watchdog", "ok" if watched else "warn", text)

    def _ask_drivers(self) -> None:
        for topic in self._commands:
            with suppress(InputError):
                self._drivers[topic].problem(topic.robot_type())
        if self._preset.stamp_commands:
            ends = self._robot_commands.robot_subscribers()
            for seconds in (self._asked.of(ends) or {}).values():
                if isinstance(seconds, float):
                    self._timeouts[full_name(ends[0])] = seconds

    def _hear_state(self, name: str, state: Reading, now: float) -> None:
        self._states[name] = state.values
        if name in self._sightings and not (
            state.stamp and state.stamp == self._stamp_of.get(name)
        ):
            self._sightings[name].append(now)
        self._stamp_of[name] = state.stamp

    def _hear_description(self, urdf: String) -> None:
        self._joint_limits = read_joint_limits(urdf.data)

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
