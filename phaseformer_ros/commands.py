"""A task's command topic, in whichever message type the robot takes."""

from collections import deque
from collections.abc import Callable
from typing import Any

from rclpy.duration import Duration
from rclpy.node import Node

from phaseformer_core.errors import InputError
from phaseformer_core.messages import read_action, write_action
from phaseformer_core.robot.presets import command_topic
from phaseformer_core.task import Task

from .topics import OVERHEARD, RELIABLE, brief, command_types, message_class

#: Nodes that subscribe to commands without obeying them, by how their names begin.
ONLOOKERS = ("_ros2cli", "rosbag2_", "policy", "watchdog", "recorder", "viewer", "doctor")


def base_type(node: Node, task: Task) -> str:
    """The type that the robot subscribes to. InputError if there is no one answer."""
    topic, usable = command_topic(task), command_types(task)
    name, own = node.resolve_topic_name(topic), (node.get_name(), *ONLOOKERS)
    subscribers = node.get_subscriptions_info_by_topic(topic)
    takers = {s.topic_type: s.node_name for s in subscribers if not s.node_name.startswith(own)}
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

    Call `discover` now and then. Stamps stay zero, which ros2_control reads as "on arrival": by
    a stamp from another computer's clock it would drop every command, or never time out.
    """

    def __init__(self, node: Node, task: Task, on_other: Callable[[Any], None] | None = None):
        self._node, self._task, self._on_other = node, task, on_other
        self.type = ""  # as the ROS graph names it, once known
        self.frame = ""  # of stamped commands
        self._message: Any = None
        self._publisher: Any = None
        self._subscription: Any = None
        self._unheard: deque[tuple[float, ...]] = deque(maxlen=2 * OVERHEARD.depth)

    def discover(self) -> str:
        """Follow the robot's type. Returns what is wrong, with the remedy, or nothing."""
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

    def flush(self) -> None:
        """Give the last command a moment to arrive, before the process ends."""
        if self._publisher is not None:
            self._publisher.wait_for_all_acked(Duration(nanoseconds=200_000_000))

    def _connect(self, kind: str) -> None:
        node, topic, message = self._node, command_topic(self._task), message_class(kind)
        if self._publisher is not None:
            node.destroy_publisher(self._publisher)
        if self._subscription is not None:
            node.destroy_subscription(self._subscription)
        self.type, self._message = kind, message()
        self._publisher = node.create_publisher(message, topic, RELIABLE)
        if self._on_other:
            self._subscription = node.create_subscription(message, topic, self._hear, OVERHEARD)

    def _hear(self, message: Any) -> None:
        # Not every rclpy says who sent a message, so our own are known by their values.
        try:
            action = read_action(message, self._task)
        except InputError:
            action = ()
        if action in self._unheard:
            while self._unheard.popleft() != action:
                pass
        elif self._on_other:
            self._on_other(message)
