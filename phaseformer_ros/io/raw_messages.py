"""A task's topics as the bytes that arrive on them, for the recorder."""

from collections.abc import Callable, Sequence

from rclpy.node import Node
from rclpy.serialization import deserialize_message

from phaseformer_core.errors import InputError
from phaseformer_core.messages import Message, command_type, read_header, short_names
from phaseformer_core.task import Task

from .discovery import (
    CommandTopic,
    Topic,
    command_topics,
    message_class,
    mux_inputs,
    process_nodes,
    state_topics,
    types_of,
)
from .qos import RECORDED
from .subscriptions import TypedSubscription


class RawMessages:
    """Calls `keep(topic, type, arrival, content)`, with the task's name for the topic.

    `teleop_topics` are other inputs of a mux. What comes on them is kept under the command topic
    of the robot's part. `unused` holds the fields that commands have set, but that the task lacks.
    """

    def __init__(
        self,
        node: Node,
        task: Task,
        teleop_topics: Sequence[str],
        keep: Callable[[str, str, int, bytes], None],
    ) -> None:
        self._node, self._keep, self._robot_topic = node, keep, task.robot_part.topic
        self._states, self._commands = state_topics(node, task), command_topics(node, task)
        self._mux_inputs = mux_inputs(node, task, teleop_topics)
        self._kept_as: dict[Topic, str] = {t: t.topic for t in (*self._states, *self._commands)}
        self._kept_as |= dict.fromkeys(self._mux_inputs, task.robot_part.topic)
        self._subscriptions = {topic: self._subscription(topic) for topic in self._kept_as}
        self._not_before: dict[Topic, int] = {}
        self.unused: set[str] = set()

    def discover(self) -> str:
        """Subscribe to what has appeared. Returns what is wrong, with the remedy, or nothing."""
        problems = [self._follow(t, t.usable(t.publishers())) for t in self._states]
        problems += map(self._follow_commands, [*self._commands, *self._mux_inputs])
        heard = {name for topic, name in self._kept_as.items() if self._subscriptions[topic].type}
        problems += [
            f"nothing uses {topic.name} as {short_names(topic.types)}; "
            "start the driver, or correct the topic"
            for topic in self._commands
            if topic.topic not in heard
        ]
        problems += [
            f"{topic.name} is not being heard; `phaseformer doctor` says why"
            for topic in self._states
            if topic.topic not in heard
        ]
        return next(filter(None, problems), "")

    def skip_until(self, stamp: int) -> None:
        """Drop the states, still on their way, that were stamped before this."""
        self._not_before = dict.fromkeys(self._states, stamp)

    def drop_queued_commands(self) -> None:
        for topic in *self._commands, *self._mux_inputs:
            self._subscriptions[topic].drop_queued()

    def _follow_commands(self, topic: CommandTopic) -> str:
        """By the robot's type first, so that a teleop that starts late is heard from the outset."""
        takers, senders = topic.robot_subscribers(), topic.teleop_publishers()
        types = topic.usable(takers or senders)
        # The window publishes the robot's type as soon as that is known, so a guess must not
        # hold the topic in the window's process.
        is_guess = len(topic.types) > 1 and (not takers or len(types) > 1)
        is_shared = topic.topic == self._robot_topic and len(process_nodes(self._node)) > 1
        problem = self._follow(topic, [] if is_guess and is_shared else types)
        taken, sent = types_of(takers), types_of(senders)
        if taken and sent and set(taken).isdisjoint(sent):
            return (
                f"the teleop sends {short_names(sent)} on {topic.name}, but "
                f"the robot takes {short_names(taken)}; switch the teleop to that"
            )
        return problem

    def _follow(self, topic: Topic, types: Sequence[str]) -> str:
        try:
            self._subscriptions[topic].follow(types)
        except InputError as error:
            return str(error)
        return ""

    def _subscription(self, topic: Topic) -> TypedSubscription:
        return TypedSubscription(topic, lambda raw: self._receive(topic, raw), RECORDED, raw=True)

    def _receive(self, topic: Topic, content: bytes) -> None:
        name = self._subscriptions[topic].type
        if topic in self._not_before:
            stamp, _ = read_header(deserialize_message(content, message_class(name)))
            if 0 < stamp < self._not_before[topic]:
                return
            del self._not_before[topic]
        if name and isinstance(topic, CommandTopic):
            command: Message = deserialize_message(content, message_class(name))
            self.unused.update(command_type(name, topic.parts).unused_fields(command, topic.parts))
        self._keep(self._kept_as[topic], name, self._node.get_clock().now().nanoseconds, content)
