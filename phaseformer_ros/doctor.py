"""A robot's preflight check. It only listens: it has no publisher of commands."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

from rclpy.qos import DurabilityPolicy

from phaseformer_core.errors import InputError
from phaseformer_core.robot.findings import Finding, judge_clock, judge_rate
from phaseformer_core.robot.presets import Preset, command_topic
from phaseformer_core.robot.supervisor import start_refusal
from phaseformer_core.runtime.controller import Controller
from phaseformer_core.task import Task

from .commands import ONLOOKERS, base_type
from .composing import node_options
from .graph import Place
from .observations import Observations
from .overrides import Overrides
from .process import Every, TickingNode, running
from .topics import OVERHEARD, STATE_TYPES, brief, command_types, message_class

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
        self._observations = Observations(self, task, self._observe)
        self._overrides = Overrides(self, preset.estop_topics, (), lambda _: None)
        self._search_due, self._listening, self._commands_heard = Every(0.2), False, 0
        self.arrivals: list[float] = []
        self._stamps: list[float] = []
        self._clocks: list[float] = []

    def tick(self) -> None:
        if not self._search_due():
            return
        self._observations.discover()
        self._overrides.discover()
        topic = command_topic(self._task)
        senders = {end.topic_type for end in self.get_publishers_info_by_topic(topic)}
        kinds = senders & set(command_types(self._task))
        if kinds and not self._listening:
            self._listening = True
            self.create_subscription(message_class(min(kinds)), topic, self._count, OVERHEARD)

    def findings(self, start: float) -> Iterator[Finding]:
        end, task = time.monotonic(), self._task
        if problem := self._observations.discover():
            kinds = STATE_TYPES[task.entities[task.robot].kind]
            yield Finding("observations", "fail", problem + self._candidates(kinds, problem))
        else:
            for topic in self._observations.topics:
                ends = self.get_publishers_info_by_topic(topic)
                yield self._judge_source(topic, ends)
            yield judge_rate(self.arrivals, start, end)
        published = bool(self.count_publishers("/clock"))
        followed = self.get_parameter("use_sim_time").value
        if self.arrivals:
            yield judge_clock(self._stamps, self._clocks, published, followed)
        yield from self._judge_commands()
        pressed = self._overrides.discover()
        yield Finding("estop", "fail" if pressed else "ok", pressed or "not pressed")
        if self._controller and self.arrivals:
            refusal = start_refusal(self._controller, self._observation)
            origin = "marked" if self._observations.origin.marked else "not marked"
            near = f"at a demonstrated start (origin {origin})"
            yield Finding("start", "fail" if refusal else "ok", refusal or near)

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
        ends = self.get_subscriptions_info_by_topic(topic)
        base = next(e for e in ends if not e.node_name.startswith(ONLOOKERS))
        seen = self._describe(topic, base)
        if base.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL:
            yield Finding("commands", "fail", f"{seen}; make its subscription volatile")
        else:
            yield Finding("commands", "ok", seen)
        for sender in self.get_publishers_info_by_topic(topic):
            if sender.topic_type != kind:
                seen = f"{sender.node_name} sends {brief([sender.topic_type])}, which is ignored"
                yield Finding("teleop", "warn", f"{seen}; make it send {brief([kind])}")
        if self._commands_heard:
            seen = f"{self._commands_heard} commands from other nodes, and each is a takeover"
            yield Finding("teleop", "fail", f"{seen}; close the teleop, or let go of it")
        if task.action.kind == "twist" and not self._preset.stops_itself:
            watched = any(end.node_name.startswith("watchdog") for end in ends)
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

    def _count(self, _: Any) -> None:
        self._commands_heard += 1
