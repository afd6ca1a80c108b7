"""Gives a timeout to a robot that is commanded by velocity and has none. It imports no Numba."""

import math
import signal
import time
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from phaseformer_core.errors import InputError
from phaseformer_core.messages import Message, MessageType
from phaseformer_core.robot.supervisor import STOPS
from phaseformer_core.settings import Settings
from phaseformer_core.task import Task, load_task

from ..io.commands import CommandPublisher
from ..io.discovery import CommandTopic, command_topics
from .process import SUSPENDING, TICK, Every, TickingNode, run


class Parameters(Settings, frozen=True):
    task: str = "wheeled"
    task_json: str = ""  # in place of `task`: a launch has the task from a policy, and no file
    timeout: Annotated[float, Meta(ge=0.1, le=60)] = 0.3
    outlive_parent: bool = True  # on the robot, a dropped ssh session must not end it


class WatchdogNode(TickingNode):
    """Watches each part of the action that is a velocity, on its own timeout."""

    def __init__(self, **options: Any) -> None:
        super().__init__("watchdog", **options)
        given = self.read_parameters(Parameters)
        self.outlives_parent = given.outlive_parent
        hangup = (signal.SIGHUP,) if given.outlive_parent else ()
        self.ignored_signals = (*SUSPENDING, signal.SIGQUIT, *hangup)
        task = _read_task(given)
        self._watches = [
            _PartWatch(CommandTopic(self, task, parts), task.unit, given.timeout)
            for topic in command_topics(self, task)
            for parts in ([topic.parts] if topic.is_joined else [[part] for part in topic.parts])
            if not parts[0].kind.is_target
        ]
        if not self._watches:
            raise InputError(
                f"task {task.name} commands positions, which hold; it needs no watchdog"
            )
        self._search_due, self._has_tripped = Every(0.1), False

    def tick(self) -> None:
        for watch in self._watches:
            if time.monotonic() > watch.deadline:
                watch.begin_stop()
                self._has_tripped = True
        if self._send_stops():
            return
        # Only now, because a busy disk or a stuck terminal blocks a log for seconds.
        if self._has_tripped:
            self._has_tripped = False
            self.get_logger().warning("commands have ceased; stopped the robot")
        if self._search_due():
            for watch in self._watches:
                known = watch.watched_type
                if not watch.publisher.discover():
                    watch.watched_type = watch.publisher.type
                if watch.watched_type != known:
                    self.get_logger().info(f"watching {watch.publisher.topic.name}")

    def close(self, reason: str) -> None:
        # A launch ends its watchdog the moment that the policy node dies.
        for watch in self._watches:
            if watch.deadline < math.inf:
                watch.begin_stop()
        while self._send_stops():
            time.sleep(TICK)
        for watch in self._watches:
            watch.publisher.flush()

    def _send_stops(self) -> int:
        """Returns how many parts are being stopped."""
        return sum(watch.send_stop() for watch in self._watches)


class _PartWatch:
    """Listens for the parts of one message. `deadline` is finite while any is set in motion."""

    def __init__(self, topic: CommandTopic, unit: float, timeout: float) -> None:
        self.publisher = CommandPublisher(topic, unit, self._hear)
        self.deadline, self.watched_type = math.inf, ""
        self._parts, self._timeout, self._stops_left = topic.parts, timeout, 0
        self._moving: dict[str, bool] = {}  # by joint, since a message may name only some

    def begin_stop(self) -> None:
        self.deadline, self._stops_left = math.inf, STOPS
        self._moving.clear()

    def send_stop(self) -> bool:
        """Send the next zero, if one is due. Returns whether one was."""
        if not self._stops_left:
            return False
        self._stops_left -= 1
        self.publisher.send_parts([(part, [0.0] * part.size) for part in self._parts])
        return True

    def _hear(self, message: Message, message_type: MessageType) -> None:
        if message is None:  # an action's goal
            return
        motions = (message_type.read_motion(message, part) for part in self._parts)
        if not (heard := {name: moves for each in motions for name, moves in each.items()}):
            return
        self._moving |= heard
        self.deadline = math.inf
        if any(self._moving.values()):
            self.deadline, self._stops_left = time.monotonic() + self._timeout, 0


def _read_task(given: Parameters) -> Task:
    if not given.task_json:
        return load_task(given.task, with_simulator=False)
    try:
        return msgspec.json.decode(given.task_json, type=Task)
    except msgspec.DecodeError as error:
        raise InputError(f"parameters of watchdog: `task_json`: {error}; give `task`") from None


def main() -> int:
    return run(WatchdogNode)
