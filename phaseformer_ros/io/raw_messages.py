"""A task's topics as the bytes that arrive on them, for the recorder."""

from collections.abc import Callable, Sequence

import numpy as np
from rclpy.node import Node
from rclpy.serialization import deserialize_message, serialize_message

from phaseformer_core.datasets.rosbag.serialisation import typestore
from phaseformer_core.errors import InputError
from phaseformer_core.messages import (
    MESSAGE_TYPES,
    Message,
    Reading,
    command_type,
    read_header,
    short_names,
)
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
from .driver import Driver
from .gripper import GripperListener
from .qos import RECORDED
from .subscriptions import TypedSubscription

JOINT_STATE = "sensor_msgs/msg/JointState"


class RawMessages:
    """Calls `keep(topic, type, arrival, content)`, with the task's name for the topic.

    `teleop_topics` are other inputs of a mux. What comes on them is kept under the command topic
    of the robot's part. `unused` holds the fields that commands have set, but that the task lacks.

    An array is kept in the task's order. A gripper's goals cannot be overheard, so unless a teleop
    also publishes them, its topic is one of `estimated`, and is made up from `hear_state`.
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
        self._drivers = {topic: Driver(topic) for topic in self._commands}
        self._grippers = {topic: GripperListener(topic) for topic in self._commands}
        self.estimated: set[str] = set()
        self.unheard: list[str] = []  # the command topics that nothing uses

    def discover(self) -> str:
        """Subscribe to what has appeared. Returns what is wrong, with the remedy, or nothing."""
        problems = [self._follow(t, t.usable(t.publishers())) for t in self._states]
        problems += map(self._follow_commands, [*self._commands, *self._mux_inputs])
        heard = {name for topic, name in self._kept_as.items() if self._subscriptions[topic].type}
        heard |= self.estimated
        self.unheard = [topic.name for topic in self._commands if topic.topic not in heard]
        problems += [
            f"{topic.name} is not being heard; `phaseformer doctor` says why"
            for topic in self._states
            if topic.topic not in heard
        ]
        return next(filter(None, problems), "")

    def hear_state(self, entity: str, state: Reading, now: float) -> None:
        """Call for each state of each entity."""
        for topic, gripper in self._grippers.items():
            if topic.topic in self.estimated and (part := gripper.server.part).name == entity:
                command = gripper.estimate.command(state.values[0], now)
                self._keep_now(topic, JOINT_STATE, _encode_target(part.entity.joints[0], command))

    def skip_until(self, stamp: int) -> None:
        """Drop the states, still on their way, that were stamped before this."""
        self._not_before = dict.fromkeys(self._states, stamp)

    def drop_queued_commands(self) -> None:
        for topic in *self._commands, *self._mux_inputs:
            self._subscriptions[topic].drop_queued()

    def _follow_commands(self, topic: CommandTopic) -> str:
        """By the robot's type first, so that a teleop that starts late is heard from the outset."""
        takers, senders = topic.robot_subscribers(), topic.teleop_publishers()
        try:
            if topic in self._grippers and self._grippers[topic].find() and not senders:
                self.estimated.add(topic.topic)
                return self._follow(topic, [])
        except InputError as error:
            return str(error)
        self.estimated.discard(topic.topic)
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
        if topic in self._drivers and (name := self._subscriptions[topic].type):
            return problem or self._drivers[topic].problem(name)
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
            if topic in self._drivers and MESSAGE_TYPES[name].is_unnamed:
                content = self._in_task_order(topic, name, command) or content
        self._keep_now(topic, name, content)

    def _in_task_order(self, topic: CommandTopic, name: str, command: Message) -> bytes:
        ours, theirs = command_type(name, topic.parts), self._drivers[topic].message_type(name)
        for part, values in (read := list(theirs.read_parts(command, topic.parts, 1.0))):
            ours.write_action(command, values, part, 1.0)
        return serialize_message(command) if read else b""

    def _keep_now(self, topic: Topic, name: str, content: bytes) -> None:
        self._keep(self._kept_as[topic], name, self._node.get_clock().now().nanoseconds, content)


def _encode_target(joint: str, position: float) -> bytes:
    """A JointState with no stamp. rclpy would leave spare bytes, which some readers refuse."""
    types, nothing = typestore().types, np.zeros(0)
    header = types["std_msgs/msg/Header"](types["builtin_interfaces/msg/Time"](0, 0), "")
    message = types[JOINT_STATE](header, [joint], np.array([position], float), nothing, nothing)
    return bytes(typestore().serialize_cdr(message, JOINT_STATE))
