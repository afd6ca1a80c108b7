"""A robot's preflight check. It only listens: it has no publisher of commands."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

from rclpy.qos import DurabilityPolicy

from phaseformer_core.errors import InputError
from phaseformer_core.localisation.origin import anchor_of
from phaseformer_core.robot.findings import Finding, judge_clock, judge_estop, judge_lag, judge_rate
from phaseformer_core.robot.presets import Preset, command_topic
from phaseformer_core.robot.supervisor import start_refusal
from phaseformer_core.runtime.controller import Controller
from phaseformer_core.task import Task

from ..bringup.composition import node_options
from ..bringup.policy_graph import Place
from ..io.commands import base_type
from ..io.discovery import has_watchdog, robot_subscriptions
from ..io.observations import Observations
from ..io.overrides import Overrides
from ..io.qos import STATE_TYPES, brief, command_types
from .process import Every, TickingNode, running

DISCOVERY = 3.0  # s for a robot to show itself, before the listening begins


def examine(
    task: Task, controller: Controller | None, preset: Preset, place: Place, seconds: float
) -> list[Finding]:
    options = node_options(place.node("doctor"))
    with running([lambda: Doctor(task, controller, preset, **options)]) as process:
        doctor: Any = process.nodes[0]
        deadline = time.monotonic() + DISCOVERY
        process.spin_until(lambda: doctor.arrivals or time.monotonic() > deadline)
        start = time.monotonic()
        process.spin_for(seconds)
        return list(doctor.findings(start))
    raise KeyboardInterrupt


class Doctor(TickingNode):
    def __init__(self, task: Task, controller: Controller | None, preset: Preset, **options: Any):
        super().__init__("doctor", **options)
        self._task, self._controller, self._preset = task, controller, preset
        anchor = anchor_of(controller.policy) if controller else None
        self._observations = Observations(self, task, self._observe, anchor=anchor)
        teleop_topics = command_topic(task), *preset.teleop_topics
        self._overrides = Overrides(self, task, preset.estop_topics, teleop_topics, lambda _: None)
        self._search_due = Every(0.2)
        self.arrivals: list[float] = []
        self._stamps: list[float] = []
        self._clocks: list[float] = []

    def tick(self) -> None:
        self._overrides.poll()
        if self._search_due():
            self._observations.discover()
            self._overrides.discover()

    def findings(self, start: float) -> Iterator[Finding]:
        yield from self._judge_observations(start)
        published = bool(self.count_publishers("/clock"))
        followed = self.get_parameter("use_sim_time").value
        if self.arrivals:
            yield judge_clock(self._stamps, self._clocks, published, followed)
            yield judge_lag(self._observations.lag)
        yield from self._judge_commands()
        yield from self._judge_teleop()
        yield from self._judge_estops()
        if self.arrivals:
            yield from self._judge_start()

    def _judge_observations(self, start: float) -> Iterator[Finding]:
        end, task, frames = time.monotonic(), self._task, self._observations.frames
        if problem := self._observations.connect():
            kinds = STATE_TYPES[task.entities[task.robot].kind]
            yield Finding("observations", "fail", problem + self._candidates(kinds, problem))
            return
        for topic in self._observations.topics:
            yield self._judge_source(topic, self.get_publishers_info_by_topic(topic))
        if problem := frames.problem(end) or frames.change:
            yield Finding("frames", "fail", problem)
        if not frames.mixed:
            yield judge_rate(self.arrivals, start, end)

    def _judge_start(self) -> Iterator[Finding]:
        origin = self._observations.origin
        if problem := self._observations.origin_problem():
            # A new robot is checked before there is a node to mark it with.
            is_new = not (self._controller or origin.lapsed)
            yield Finding("start", "warn" if is_new else "fail", problem)
        elif self._controller:
            refusal = start_refusal(self._controller, self._observation)
            near = f"at a demonstrated start (origin {'marked' if origin.marked else 'not needed'})"
            yield Finding("start", "fail" if refusal else "ok", refusal or near)

    def _judge_estops(self) -> Iterator[Finding]:
        if pressed := self._overrides.pressed():
            yield Finding("estop", "fail", pressed)
            return
        for topic, estop in self._overrides.estops.items():
            name = self.resolve_topic_name(topic)
            yield judge_estop(name, self.count_publishers(name), estop.heard)

    def _judge_teleop(self) -> Iterator[Finding]:
        if count := self._overrides.motions:
            seen = f"{count} commands from other nodes, and each is a takeover"
            yield Finding("teleop", "fail", f"{seen}; close the teleop, or let go of it")
        for topic in sorted(self._overrides.idling):
            seen = f"an idle teleop sends zeros on {self.resolve_topic_name(topic)}"
            if topic == command_topic(self._task):
                yield Finding("teleop", "ok", f"{seen}; the policy overrides them")
            else:
                fix = "if the mux ranks them above the policy, the run stalls: close the teleop"
                yield Finding("teleop", "warn", f"{seen}; {fix}")

    def _judge_source(self, topic: str, publishers: Sequence[Any]) -> Finding:
        seen = self._describe(topic, publishers[0])
        shared = self._task.entities[self._observations.topics[topic][0]].kind == "vector"
        if len(publishers) > 1 and not shared:
            names = ", ".join(publisher.node_name for publisher in publishers)
            return Finding("observations", "fail", f"{seen}, from {names}; leave one publisher")
        return Finding("observations", "ok", seen)

    def _judge_commands(self) -> Iterator[Finding]:
        task, topic = self._task, command_topic(self._task)
        try:
            kind = base_type(self, task)
        except InputError as error:
            hint = self._candidates(command_types(task), str(error))
            yield Finding("commands", "fail", f"{error}{hint}")
            return
        base = next(e for e in robot_subscriptions(self, task, topic) if e.topic_type == kind)
        seen = self._describe(topic, base)
        if base.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL:
            yield Finding("commands", "fail", f"{seen}; make its subscription volatile")
        else:
            yield Finding("commands", "ok", seen)
        for sender in self.get_publishers_info_by_topic(topic):
            if sender.topic_type != kind:
                seen = f"{sender.node_name} sends {brief([sender.topic_type])}, which is ignored"
                yield Finding("teleop", "warn", f"{seen}; make it send {brief([kind])}")
        if task.action.kind != "position" and not self._preset.stops_itself:
            watched = has_watchdog(self, task)
            fix = "none runs; unless the base has a timeout, run watchdog_node on the robot itself"
            yield Finding("watchdog", "ok" if watched else "warn", "running" if watched else fix)

    def _describe(self, topic: str, end: Any) -> str:
        qos = end.qos_profile
        words = f"{qos.reliability.name}, {qos.durability.name}".lower().replace("_", " ")
        return f"{self.resolve_topic_name(topic)}: {brief([end.topic_type])}, {words}"

    def _candidates(self, kinds: Sequence[str], problem: str) -> str:
        """Topics that might be the one meant."""
        graph = self.get_topic_names_and_types()
        names = [n for n, types in graph if set(types) & set(kinds) and n not in problem.split()]
        return f" (topics of that kind: {', '.join(names[:8])})" if names else ""

    def _observe(self, observation: tuple[float, ...], stamp: int) -> None:
        self._observation = observation
        self.arrivals.append(time.monotonic())
        self._stamps.append(stamp / 1e9)
        self._clocks.append(self.get_clock().now().nanoseconds / 1e9)
