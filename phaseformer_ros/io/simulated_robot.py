"""The robot's side of a task's topics, for a simulator: it publishes states and takes commands."""

from array import array
from collections.abc import Callable

import numpy as np
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import QoSProfile
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Empty

from phaseformer_core.errors import InputError
from phaseformer_core.messages import MESSAGE_TYPES, Message, command_type, write_header
from phaseformer_core.messages.scan import FARTHEST, SCAN_TOPIC
from phaseformer_core.robot.drivers import ODOMETRY
from phaseformer_core.rotations import IDENTITY
from phaseformer_core.sims.base import Simulator
from phaseformer_core.task import Part, Task

from .discovery import CommandTopic, StateTopic, Topic, command_topics, message_class, state_topics
from .markers import FRAME

_POSE, _TWIST = "geometry_msgs/msg/PoseStamped", "geometry_msgs/msg/Twist"
#: The types that ros2_control's controllers take, by the last word of their topics.
_CONTROLLER_INPUTS = {
    "joint_trajectory": "trajectory_msgs/msg/JointTrajectory",
    "commands": "std_msgs/msg/Float64MultiArray",
}
BASE, LASER = "base_link", "laser"  # frames

#: Called with one part of an action and its values.
PartCallback = Callable[[Part, tuple[float, ...]], None]


class StatePublishers:
    """Publishes a simulator's observations, one message for each state topic, and any scans.

    In `lockstep` a scan goes with every observation. Between two sweeps it has no beams.
    """

    def __init__(self, node: Node, simulator: Simulator, lockstep: bool = False) -> None:
        task = simulator.task
        if any(entity.tf_frame for entity in task.entities.values()):
            raise InputError(
                f"task {task.name}: a simulator publishes no `tf_frame`; give a `topic`"
            )
        # The laser is advertised first, so whoever hears a pose knows of it.
        has_laser = task.takes_scans and (simulator.laser_mounting or simulator.scan() is not None)
        self._outputs: list[_Scans | _Output] = []
        self._outputs += [_Scans(node, simulator, lockstep)] if has_laser else []
        self._outputs += [_Output(topic, simulator) for topic in state_topics(node, task)]

    def publish(self, observation: np.ndarray, stamp: int) -> None:
        for output in self._outputs:
            output.publish(observation, stamp)

    def heard_by(self, node_name: str) -> bool:
        """Whether every state topic reaches that node."""
        return all(_reaches(each.topic, each.publisher, node_name) for each in self._outputs)


def scan_message(simulator: Simulator) -> LaserScan:
    """Its present scan, with no header. Between two sweeps that has no beams."""
    message = LaserScan(range_max=FARTHEST)
    if beams := simulator.beams():
        angles, ranges = beams
        message.angle_min, message.angle_max = float(angles[0]), float(angles[-1])
        message.angle_increment = float(angles[1] - angles[0])
        message.ranges = array("f", ranges.tolist())
    return message


class _Scans:
    def __init__(self, node: Node, simulator: Simulator, lockstep: bool) -> None:
        self.topic, self._simulator, self._lockstep = Topic(node, SCAN_TOPIC), simulator, lockstep
        self.publisher = node.create_publisher(LaserScan, SCAN_TOPIC, 10)

    def publish(self, _: np.ndarray, stamp: int) -> None:
        message = scan_message(self._simulator)
        write_header(message, stamp, LASER if self._simulator.laser_mounting else BASE)
        if message.ranges or self._lockstep:
            self.publisher.publish(message)


class _Output:
    """A wheeled base gives Odometry, any other pose or point PoseStamped, and joints JointState."""

    def __init__(self, topic: StateTopic, simulator: Simulator) -> None:
        self.topic, self._simulator, task = topic, simulator, simulator.task
        bases = (p for p in task.parts if p.name in topic.entities and p.kind.in_body_frame)
        self._base = next(bases, None)
        wanted = ODOMETRY if self._base else _POSE
        self._type = MESSAGE_TYPES[wanted if wanted in topic.types else topic.types[0]]
        self._message: Message = message_class(self._type.name)()
        self.publisher = topic.node.create_publisher(type(self._message), topic.topic, 10)
        if self._base:
            self._message.child_frame_id = BASE
        if task.robot in topic.entities:
            topic.node.create_publisher(Empty, topic.absolute_flag, 1)

    def publish(self, observation: np.ndarray, stamp: int) -> None:
        task, message = self._simulator.task, self._message
        for name in self.topic.entities:
            state = observation[task.columns(name)]
            if (first := task.entities[name].space.quaternion) and not state[first:].any():
                state = np.append(state[:first], IDENTITY)  # All zeros would read as a lost track.
            self._type.write_state(message, state, task.entities[name], task.unit)
        if self._base:
            velocity = self._simulator.velocity[self._base.columns]
            MESSAGE_TYPES[_TWIST].write_action(message.twist.twist, velocity, self._base, task.unit)
        write_header(message, stamp, task.fixed_frame or FRAME)
        self.publisher.publish(message)


def _reaches(topic: Topic, publisher: Publisher, node_name: str) -> bool:
    subscribers = topic.subscribers()
    matched = publisher.get_subscription_count() >= len(subscribers)
    return matched and node_name in (end.node_name for end in subscribers)


def _taken_type(topic: CommandTopic) -> str:
    """What a real driver would take on a topic of that name, or else the plainest that fits."""
    named = _CONTROLLER_INPUTS.get(topic.topic.rpartition("/")[2])
    usable = [name for name in topic.types if name != ODOMETRY]
    return named if named in usable else usable[0]


def subscribe_to_commands(node: Node, task: Task, callback: PartCallback, qos: QoSProfile) -> None:
    """Take each topic in the type of `_taken_type`."""

    def subscribe(topic: CommandTopic) -> None:
        message_type = command_type(_taken_type(topic), topic.parts)

        def receive(message: Message) -> None:
            for part, values in message_type.read_parts(message, topic.parts, task.unit):
                callback(part, values)

        node.create_subscription(message_class(message_type.name), topic.topic, receive, qos)

    for topic in command_topics(node, task):
        subscribe(topic)
