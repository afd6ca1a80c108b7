"""The ROS message types that bags, the nodes, the recorder and doctor understand.

A new one is a file with a `MessageType`, and an entry in `MESSAGE_TYPES`. Nothing here imports ROS.
`scan` and `tf` read the two types that carry neither a state nor an action.
"""

from collections.abc import Iterable, Sequence

from ..task import Entity, Part
from .base import Message, MessageType, Reading, Values, Waypoint, read_header, write_header
from .geometry import PointMessage, Pose2DMessage, PoseMessage, TurtlePoseMessage, TwistMessage
from .joint_array import JointArrayMessage
from .joints import JointStateMessage
from .trajectory import JointTrajectoryMessage

__all__ = [
    "MESSAGE_TYPES",
    "Message",
    "MessageType",
    "Reading",
    "Values",
    "Waypoint",
    "action_types",
    "command_type",
    "read_header",
    "short_names",
    "state_types",
    "write_header",
]

#: By name. Where several would do, the first is preferred.
MESSAGE_TYPES: dict[str, MessageType] = {
    message_type.name: message_type
    for message_type in (
        PointMessage("geometry_msgs/msg/PointStamped", "point"),
        PointMessage("geometry_msgs/msg/Point"),
        PoseMessage("nav_msgs/msg/Odometry", "pose.pose"),
        PoseMessage("geometry_msgs/msg/PoseStamped", "pose"),
        PoseMessage("geometry_msgs/msg/PoseWithCovarianceStamped", "pose.pose"),
        PoseMessage("geometry_msgs/msg/Pose"),
        Pose2DMessage("geometry_msgs/msg/Pose2D"),
        TurtlePoseMessage("turtlesim/msg/Pose"),
        TurtlePoseMessage("turtlesim_msgs/msg/Pose"),
        TwistMessage("geometry_msgs/msg/Twist"),
        TwistMessage("geometry_msgs/msg/TwistStamped", "twist"),
        JointStateMessage("sensor_msgs/msg/JointState"),
        JointTrajectoryMessage("trajectory_msgs/msg/JointTrajectory"),
        JointArrayMessage("std_msgs/msg/Float64MultiArray"),
    )
}


def state_types(entity: Entity) -> tuple[str, ...]:
    """The names of the types that can carry an entity's state."""
    return tuple(name for name, known in MESSAGE_TYPES.items() if entity.space.name in known.states)


def action_types(part: Part) -> tuple[str, ...]:
    """The names of the types that can carry a part of an action."""
    action = part.kind.name, part.entity.space.name
    return tuple(name for name, known in MESSAGE_TYPES.items() if action in known.actions)


def command_type(name: str, parts: Sequence[Part], order: Sequence[str] = ()) -> MessageType:
    """Of a topic that `parts` share. An array has their joints in `order`, or their own."""
    joints = order or [joint for part in parts for joint in part.entity.joints]
    return MESSAGE_TYPES[name].with_joints(joints, any(part.kind.is_target for part in parts))


def short_names(types: Iterable[str]) -> str:
    """Type names without their packages, for a message to the user: `Twist or TwistStamped`."""
    return " or ".join(sorted({name.rpartition("/")[2] for name in types}))
