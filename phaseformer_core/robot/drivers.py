"""Which subscribers of a command topic obey it, by what else they publish and subscribe to."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

ODOMETRY = "nav_msgs/msg/Odometry"
SENSORS = {"sensor_msgs/msg/JointState", "sensor_msgs/msg/Imu"}
#: Tools that may subscribe to one topic and do nothing else, exactly as a bare motor driver does.
TOOLS = ("_ros2cli", "rosbag2_", "foxglove", "rosbridge", "rqt_", "rviz", "plotjuggler")


class GraphNode(NamedTuple):
    """A node of the ROS graph, with the types on each of its topics."""

    name: str
    publishes: Mapping[str, Sequence[str]]
    subscribes: Mapping[str, Sequence[str]]
    namespace: str = "/"


class Wiring(NamedTuple):
    """One command topic and the task's other topics, by their full names."""

    command: str
    command_types: Collection[str]
    states: Collection[str]
    other_parts: Collection[str] = ()  # the command topics of the rest of the action

    def drivers(self, subscribers: Sequence[GraphNode], sensors: Sequence[GraphNode]) -> list[bool]:
        """For each subscriber of the command topic, whether it is the robot or leads to it.

        `sensors` publish the robot's state. A driver that reports nothing, as under motion
        capture, is believed only if no other node has a better claim.
        """
        active = [self._owns(n) or self._reports_motion(n) or self._relays(n) for n in subscribers]
        if any(active) or any(self._other_commands(node.subscribes) for node in sensors):
            return active
        return [self._only_takes_commands(node) for node in subscribers]

    def is_watchdog(self, node: GraphNode) -> bool:
        """Whether it hears and sends commands, and knows nothing of the robot's state."""
        blind = not any(topic in node.subscribes for topic in self.states)
        both = self.command in node.subscribes and self.command in node.publishes
        return both and blind and not self._reports_motion(node)

    def _owns(self, node: GraphNode) -> bool:
        """Whether the topic is one of its private inputs, as a controller's and Servo's are."""
        is_private = self.command.startswith(f"{node.namespace.rstrip('/')}/{node.name}/")
        return is_private and self.command not in node.publishes

    def _reports_motion(self, node: GraphNode) -> bool:
        reports = (kinds for name, kinds in node.publishes.items() if name not in self.other_parts)
        kinds = {kind for kinds in reports for kind in kinds}
        if ODOMETRY in kinds or any(topic in node.publishes for topic in self.states):
            return True
        return bool(kinds & SENSORS) and self.command not in node.publishes

    def _relays(self, node: GraphNode) -> bool:
        """As a mux or a velocity smoother does."""
        return self.command not in node.publishes and self._other_commands(node.publishes)

    def _other_commands(self, topics: Mapping[str, Sequence[str]]) -> bool:
        known = self.command, *self.other_parts
        others = (kinds for name, kinds in topics.items() if name not in known)
        return any(kind in self.command_types for kinds in others for kind in kinds)

    def _only_takes_commands(self, node: GraphNode) -> bool:
        watches = any(topic in node.subscribes for topic in self.states)
        return not (watches or self.command in node.publishes or node.name.startswith(TOOLS))
