"""Publishes a task's action: each part on its topic, in the message type that the robot takes."""

import math
import time
from array import array
from collections import deque
from collections.abc import Callable

import numpy as np
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import QoSProfile

from phaseformer_core.errors import InputError
from phaseformer_core.messages import (
    Message,
    MessageType,
    Values,
    command_type,
    read_header,
    write_header,
)
from phaseformer_core.robot.teleop import IdleTeleops
from phaseformer_core.task import Part, Task

from .discovery import DISCOVERY, CommandTopic, command_topics, message_class
from .observations import Observations
from .qos import QUEUED
from .subscriptions import TypedSubscription, with_sender

#: Called with a command that another node has published, and its type.
OtherCommand = Callable[[Message, MessageType], None]


class CommandPublisher:
    """Publishes on one command topic, and calls `on_other` for each command of other nodes.

    The zeros of an idle teleop go to `on_idle()` instead, if that is given.

    Call `discover` now and then. Stamps stay zero, which ros2_control reads as "on arrival": by
    a stamp from another computer's clock it would drop every command, or never time out. If
    `stamped`, and the node that obeys also reports the state, they take that state's latest stamp.
    It is by the robot's own clock, and never ahead of it.
    """

    def __init__(
        self,
        topic: CommandTopic,
        unit: float,
        on_other: OtherCommand | None = None,
        on_idle: Callable[[], None] | None = None,
        stamped: bool = False,
    ) -> None:
        self.topic, self._unit, self._on_other, self._on_idle = topic, unit, on_other, on_idle
        self.type = ""  # as the ROS graph names it, once known
        self._format = MessageType("")
        self._publisher: Publisher | None = None
        self._messages: dict[str, Message] = {}  # by part
        self._subscription = TypedSubscription(topic, with_sender(self._hear), QUEUED)
        self._unheard: deque[tuple[str, tuple[float, ...]]] = deque(maxlen=2 * QUEUED.depth)
        self._own_id: str | None = None  # of our publisher, once it has been heard
        self._teleops, self._connected = IdleTeleops(), -math.inf
        self._stamped = stamped
        self._clock: Observations | None = None  # whose stamps are the robot's time

    @property
    def settling(self) -> bool:
        """Whether an idle teleop may be there that has not been heard for long enough to tell."""
        return time.monotonic() < self._connected + DISCOVERY and len(self.topic.publishers()) > 1

    def discover(self, observations: Observations | None = None) -> str:
        """Follow the robot's type. Returns what is wrong, with the remedy, or nothing.

        A target is sent in the frame that `observations` have its entity in.
        """
        try:
            if (name := self.topic.robot_type()) != self.type:
                self._connect(name)
        except InputError as error:
            return str(error)
        self._clock = observations if self._stamped and self.topic.robot_reports_state() else None
        for part in self.topic.parts:
            if observations and part.kind.is_target:
                frame = observations.frames[part.name]
                write_header(
                    self._messages[part.name], 0, observations.fixed.own.get(part.name, frame)
                )
        return ""

    def send(self, part: Part, values: Values) -> None:
        """Publish one part, in the task's units; dropped until a robot has been discovered."""
        if self._publisher:
            message, message_type = self._messages[part.name], self._format
            message_type.write_action(message, values, part, self._unit)
            if self._stamped:
                stamp = self._clock.robot_stamp if self._clock else 0
                write_header(message, stamp, read_header(message)[1])
            self._publisher.publish(message)
            if not self._own_id:
                sent = message_type.read_action(message, part, self._unit).values
                self._unheard.append((part.name, _rounded(sent)))

    def flush(self) -> None:
        """Give the last command a moment to arrive, before the process ends."""
        if self._publisher:
            self._publisher.wait_for_all_acked(Duration(nanoseconds=200_000_000))

    def _connect(self, name: str) -> None:
        node, parts, new = self.topic.node, self.topic.parts, message_class(name)
        if self._publisher:
            node.destroy_publisher(self._publisher)
        self._publisher, self.type, self._own_id = None, "", None
        self._subscription.follow([])
        self._unheard.clear()
        if self.topic.held_class() not in (None, new):
            raise InputError(f"the type of {self.topic.name} is changing; try again in a moment")
        self.type, self._format = name, command_type(name, parts)
        self._messages = {part.name: self._format.new(message_class) for part in parts}
        self._publisher = node.create_publisher(new, self.topic.topic, QoSProfile(depth=len(parts)))
        self._connected = time.monotonic()
        if self._on_other:
            self._subscription.follow([name])

    def _hear(self, message: Message, sender: str | None) -> None:
        if not (self.type and self._on_other) or self._is_own(message, sender):
            return
        message_type = self._format
        idle = self._teleops.hear(sender, message_type.is_zero_velocity(message), time.monotonic())
        if idle and self._on_idle:
            self._on_idle()
        else:
            self._on_other(message, message_type)

    def _is_own(self, message: Message, sender: str | None) -> bool:
        # Not every rclpy says who sent a message, so our own are first known by their values.
        if self._own_id:
            return sender == self._own_id
        for part, values in self._format.read_parts(message, self.topic.parts, self._unit):
            if (heard := (part.name, _rounded(values))) in self._unheard:
                while self._unheard.popleft() != heard:
                    pass
                if any(values):  # anybody may send a zero
                    self._own_id = sender
                return True
        return False


class Commands:
    """Publishes whole actions that are in the frame of `observations`. See CommandPublisher."""

    def __init__(
        self,
        node: Node,
        task: Task,
        observations: Observations,
        on_other: OtherCommand,
        on_idle: Callable[[], None],
        stamped: bool = False,
    ) -> None:
        self._observations = observations
        self._publishers = [
            CommandPublisher(
                topic, task.unit, on_other, on_idle, stamped and task.robot_part in topic.parts
            )
            for topic in command_topics(node, task)
        ]

    @property
    def settling(self) -> bool:
        return any(publisher.settling for publisher in self._publishers)

    def discover(self) -> str:
        problems = [publisher.discover(self._observations) for publisher in self._publishers]
        return next(filter(None, problems), "")

    def send(self, action: np.ndarray) -> None:
        to_robot = self._observations.to_robot
        for publisher in self._publishers:
            for part in publisher.topic.parts:
                publisher.send(part, to_robot(action[part.columns].tolist(), part))

    def flush(self) -> None:
        for publisher in self._publishers:
            publisher.flush()


def _rounded(values: tuple[float, ...]) -> tuple[float, ...]:
    """To single precision, which is all that some types keep on their way back to us."""
    return tuple(array("f", values))
