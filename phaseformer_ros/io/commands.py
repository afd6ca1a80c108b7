"""A task's command topic, in whichever message type the robot takes."""

import math
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from rclpy.duration import Duration
from rclpy.node import Node

from phaseformer_core.errors import InputError
from phaseformer_core.messages import is_zero_velocity, read_action, write_action
from phaseformer_core.robot.presets import command_topic
from phaseformer_core.robot.teleop import IdleTeleops
from phaseformer_core.task import Task

from .discovery import robot_subscriptions
from .inbox import Inbox
from .qos import DISCOVERY, NEWEST, OVERHEARD, RELIABLE, brief, command_types, message_class


def base_type(node: Node, task: Task) -> str:
    """The type that the robot subscribes to. InputError if there is no one answer."""
    topic, usable = command_topic(task), command_types(task)
    name = node.resolve_topic_name(topic)
    takers = {end.topic_type: end.node_name for end in robot_subscriptions(node, task, topic)}
    if not takers:
        raise InputError(
            f"no robot subscribes to {name}; start the driver, or correct the namespace or topic"
        )
    fitting = [kind for kind in usable if kind in takers]
    if not fitting:
        raise InputError(f"{name} takes {brief(takers)}; choose a topic of {brief(usable)}")
    if len(fitting) > 1:
        who = " and ".join(f"{takers[kind]} takes {brief([kind])}" for kind in fitting)
        raise InputError(f"on {name}, {who}; stop the one that is not the robot")
    return fitting[0]


class Commands:
    """Publishes actions, and calls `on_other(message)` for each command that others publish.

    The zeros of an idle teleop go to `on_idle()` instead, if that is given.

    Call `discover` now and then. Stamps stay zero, which ros2_control reads as "on arrival": by
    a stamp from another computer's clock it would drop every command, or never time out.
    """

    def __init__(
        self,
        node: Node,
        task: Task,
        on_other: Callable[[Any], None] | None = None,
        on_idle: Callable[[], None] | None = None,
    ) -> None:
        self._node, self._task, self._on_other, self._on_idle = node, task, on_other, on_idle
        self.type = ""  # as the ROS graph names it, once known
        self.frame = ""  # of stamped commands
        self._message: Any = None
        self._publisher: Any = None
        self._subscription: Any = None
        self._unheard: deque[tuple[float, ...]] = deque(maxlen=2 * OVERHEARD.depth)
        self._inbox: Inbox | None = None
        self._identity: str | None = None  # of our publisher, once it has been heard
        self._teleops, self._connected = IdleTeleops(), -math.inf

    @property
    def settling(self) -> bool:
        """Whether an idle teleop may be there that has not been heard for long enough to tell."""
        early = time.monotonic() < self._connected + DISCOVERY
        return early and self._node.count_publishers(self._publisher.topic_name) > 1

    def discover(self) -> str:
        """Follow the robot's type. Returns what is wrong, with the remedy, or nothing."""
        self.poll()
        try:
            kind = base_type(self._node, self._task)
        except InputError as error:
            return str(error)
        if kind != self.type:
            self._connect(kind)
        if hasattr(self._message, "header"):
            self._message.header.frame_id = self.frame
        return ""

    def send(self, action: Any) -> None:
        """Publish an action in the task's units; dropped until a robot has been discovered."""
        if self._publisher is not None:
            write_action(self._message, action, self._task)
            self._publisher.publish(self._message)
            self._unheard.append(read_action(self._message, self._task))

    def poll(self) -> None:
        """Act on the commands that have come."""
        for message, sender in self._inbox.take() if self._inbox else ():
            if self._is_own(message, sender) or not self._on_other:
                continue
            idle = self._teleops.hear(sender, is_zero_velocity(message), time.monotonic())
            if idle and self._on_idle:
                self._on_idle()
            else:
                self._on_other(message)

    def flush(self) -> None:
        """Give the last command a moment to arrive, before the process ends."""
        if self._publisher is not None:
            self._publisher.wait_for_all_acked(Duration(nanoseconds=200_000_000))

    def _connect(self, kind: str) -> None:
        node, topic, message = self._node, command_topic(self._task), message_class(kind)
        if self._publisher is not None:
            node.destroy_publisher(self._publisher)
        if self._inbox is not None:
            node.destroy_subscription(self._subscription)
            self._inbox.close()
        self.type, self._message, self._identity = kind, message(), None
        self._publisher = node.create_publisher(message, topic, RELIABLE)
        self._connected = time.monotonic()
        if self._on_other:
            # The inbox knows the sender, and the subscription wakes the executor at once.
            self._inbox = Inbox(node, message, topic, OVERHEARD)
            self._subscription = node.create_subscription(
                message, topic, lambda _: self.poll(), NEWEST, raw=True
            )

    def _is_own(self, message: Any, sender: str | None) -> bool:
        # Not every rclpy says who sent a message, so our own are first known by their values.
        if self._identity:
            return sender == self._identity
        try:
            action = read_action(message, self._task)
        except InputError:
            return False
        if action not in self._unheard:
            return False
        while self._unheard.popleft() != action:
            pass
        if any(action):  # anybody may send a zero
            self._identity = sender
        return True
