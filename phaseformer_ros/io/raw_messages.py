"""A task's topics as the bytes that arrive on them."""

from collections.abc import Callable, Sequence
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message

from phaseformer_core.robot.presets import command_topic, state_topic
from phaseformer_core.task import Task

from .discovery import robot_subscriptions, teleop_publishers
from .endpoints import held_type, process_nodes
from .qos import STATE_TYPES, brief, command_types, message_class, stamp_of

#: Matches every publisher, and loses nothing while the process is held up for a second or two.
PATIENT = QoSProfile(depth=200, reliability=ReliabilityPolicy.BEST_EFFORT)


class Taps:
    """Calls `keep(topic, type, arrival, content)`, with the task's name for the topic.

    `teleop_topics` are other inputs of a mux; what comes on them counts as the command topic's.
    """

    def __init__(
        self,
        node: Node,
        task: Task,
        teleop_topics: Sequence[str],
        keep: Callable[[str, str, int, bytes], None],
    ) -> None:
        self._node, self._task, self._keep = node, task, keep
        self._states = {state_topic(task, n): STATE_TYPES[e.kind] for n, e in task.entities.items()}
        self._commands = command_topic(task), *teleop_topics
        self._subscriptions: dict[str, Any] = {}
        self._not_before: dict[str, int] = {}

    def discover(self) -> str:
        """Subscribe to what has appeared. Returns what is wrong, with the remedy, or nothing."""
        for topic, usable in self._states.items():
            offered = {p.topic_type for p in self._node.get_publishers_info_by_topic(topic)}
            self._tap(topic, topic, [kind for kind in usable if kind in offered])
        problems = [self._tap_commands(topic) for topic in self._commands]
        if self._subscriptions.keys().isdisjoint(self._commands):
            problems.append(
                f"nothing uses {self._node.resolve_topic_name(self._commands[0])} as "
                f"{brief(command_types(self._task))}; start the driver, or correct the topic"
            )
        for topic in self._states.keys() - self._subscriptions.keys():
            name = self._node.resolve_topic_name(topic)
            problems.append(f"{name} is not being heard; `phaseformer doctor` says why")
        return next(filter(None, problems), "")

    def skip_until(self, stamp: int) -> None:
        """Drop the states, still on their way, that were stamped before this."""
        self._not_before = dict.fromkeys(self._states, stamp)

    def _tap_commands(self, topic: str) -> str:
        """By the robot's type first, so that a teleop that starts late is heard from the outset."""
        node, usable = self._node, command_types(self._task)
        taken = [end.topic_type for end in robot_subscriptions(node, self._task, topic)]
        sent = [end.topic_type for end in teleop_publishers(node, self._task, topic)]
        kinds = [kind for kind in usable if kind in (taken or sent)]
        # The window publishes the robot's type as soon as that is known, so a guess must not
        # hold the topic in the window's process.
        is_guess = len(usable) > 1 and (not taken or len(kinds) > 1)
        is_shared = topic == self._commands[0] and len(process_nodes(node)) > 1
        self._tap(topic, self._commands[0], [] if is_guess and is_shared else kinds)
        if taken and sent and set(taken).isdisjoint(sent):
            return (
                f"the teleop sends {brief(set(sent))} on {node.resolve_topic_name(topic)}, but "
                f"the robot takes {brief(set(taken))}; switch the teleop to that"
            )
        return ""

    def _tap(self, topic: str, name: str, kinds: list[str]) -> None:
        """Listen as one of `kinds`, once the process holds the topic as no other type."""
        node, classes = self._node, {message_class(kind): kind for kind in kinds}
        if current := self._subscriptions.get(topic):
            if current.msg_type in classes:
                return
            node.destroy_subscription(self._subscriptions.pop(topic))
        chosen = held_type(node, topic) or next(iter(classes), None)
        if chosen and chosen in classes:
            self._subscriptions[topic] = node.create_subscription(
                chosen,
                topic,
                lambda content: self._receive(name, classes[chosen], content),
                PATIENT,
                raw=True,
            )

    def _receive(self, name: str, kind: str, content: Any) -> None:
        if name in self._not_before:
            if stamp_of(deserialize_message(content, message_class(kind))) < self._not_before[name]:
                return
            del self._not_before[name]
        self._keep(name, kind, self._node.get_clock().now().nanoseconds, content)
