"""The robot's side of a task's topics, for a simulator: it publishes states and takes commands."""

from collections.abc import Callable

import numpy as np
from rclpy.node import Node
from rclpy.qos import QoSProfile
from std_msgs.msg import Empty

from phaseformer_core.messages import MESSAGE_TYPES, Message, write_header
from phaseformer_core.robot.drivers import ODOMETRY
from phaseformer_core.sims.base import Simulator
from phaseformer_core.task import Part, Task

from .discovery import CommandTopic, StateTopic, command_topics, message_class, state_topics
from .markers import FRAME

_POSE, _TWIST = "geometry_msgs/msg/PoseStamped", "geometry_msgs/msg/Twist"

#: Called with one part of an action and its values.
PartCallback = Callable[[Part, tuple[float, ...]], None]


class StatePublishers:
    """Publishes a simulator's observations, one message for each state topic."""

    def __init__(self, node: Node, simulator: Simulator) -> None:
        self._outputs = [_Output(topic, simulator) for topic in state_topics(node, simulator.task)]

    def publish(self, observation: np.ndarray, stamp: int) -> None:
        for output in self._outputs:
            output.publish(observation, stamp)

    def heard_by(self, node_name: str) -> bool:
        """Whether every state topic reaches that node."""
        return all(output.heard_by(node_name) for output in self._outputs)


class _Output:
    """A wheeled base gives Odometry, any other pose or point PoseStamped, and joints JointState."""

    def __init__(self, topic: StateTopic, simulator: Simulator) -> None:
        self._topic, self._simulator, task = topic, simulator, simulator.task
        bases = (p for p in task.parts if p.name in topic.entities and p.kind.in_body_frame)
        self._base = next(bases, None)
        wanted = ODOMETRY if self._base else _POSE
        self._type = MESSAGE_TYPES[wanted if wanted in topic.types else topic.types[0]]
        self._message: Message = message_class(self._type.name)()
        self._publisher = topic.node.create_publisher(type(self._message), topic.topic, 10)
        if self._base:
            self._message.child_frame_id = "base_link"
        if task.robot in topic.entities:
            topic.node.create_publisher(Empty, topic.absolute_flag, 1)

    def publish(self, observation: np.ndarray, stamp: int) -> None:
        task, message = self._simulator.task, self._message
        for name in self._topic.entities:
            state = observation[task.columns(name)]
            self._type.write_state(message, state, task.entities[name], task.unit)
        if self._base:
            velocity = self._simulator.velocity[self._base.columns]
            MESSAGE_TYPES[_TWIST].write_action(message.twist.twist, velocity, self._base, task.unit)
        write_header(message, stamp, FRAME)
        self._publisher.publish(message)

    def heard_by(self, node_name: str) -> bool:
        subscribers = self._topic.subscribers()
        matched = self._publisher.get_subscription_count() >= len(subscribers)
        return matched and node_name in (end.node_name for end in subscribers)


def subscribe_to_commands(node: Node, task: Task, callback: PartCallback, qos: QoSProfile) -> None:
    """Take each part as the first message type that can carry it."""

    def subscribe(topic: CommandTopic) -> None:
        message_type = MESSAGE_TYPES[topic.types[0]]

        def receive(message: Message) -> None:
            for part, values in message_type.read_parts(message, topic.parts, task.unit):
                callback(part, values)

        node.create_subscription(message_class(message_type.name), topic.topic, receive, qos)

    for topic in command_topics(node, task):
        subscribe(topic)
