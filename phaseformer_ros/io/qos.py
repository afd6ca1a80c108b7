"""Which messages carry what, and how they are delivered."""

from importlib import import_module
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from phaseformer_core.task import Task

DISCOVERY = 0.5  # s for a publisher that is already there to be found and heard, as a rule
SLOW_DISCOVERY = 4.0  # s; Fast DDS repeats a lost announcement or latched message after 3 s

#: Matches every publisher. A queue would only make the robot act on the past.
NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
#: Matches every publisher, for listeners that must not skip a message.
OVERHEARD = QoSProfile(depth=20, reliability=ReliabilityPolicy.BEST_EFFORT)
#: Matches every subscriber.
RELIABLE = QoSProfile(depth=1)
#: A late subscriber still gets the last message.
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
#: The same, for a subscriber that must see each change.
STATES = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)

_POSES = (
    "nav_msgs/msg/Odometry",
    "geometry_msgs/msg/PoseStamped",
    "geometry_msgs/msg/PoseWithCovarianceStamped",
)
_JOINTS = ("sensor_msgs/msg/JointState",)
_POINT = ("geometry_msgs/msg/PointStamped",)
_TWISTS = ("geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped")

#: By kind of entity.
STATE_TYPES = {"pose": _POSES, "point": _POSES + _POINT, "vector": _JOINTS}


def command_types(task: Task) -> tuple[str, ...]:
    if task.entities[task.robot].kind == "vector":
        return _JOINTS
    return _POINT if task.action.kind == "position" else _TWISTS


def absolute_flag(pose_topic: str) -> str:
    """A hidden topic. By advertising it, a simulator says that its poses need no origin."""
    return f"{pose_topic}/_absolute"


def message_class(name: str) -> Any:
    """The class of a type as the ROS graph names it."""
    module, _, kind = name.rpartition("/")
    return getattr(import_module(module.replace("/", ".")), kind)


def brief(types: Any) -> str:
    """Type names for a message to the user."""
    return " or ".join(sorted(name.rpartition("/")[2] for name in types))


def stamp_of(message: Any) -> int:
    """The header's stamp in nanoseconds."""
    stamp = message.header.stamp
    return stamp.sec * 1_000_000_000 + stamp.nanosec


def set_stamp(message: Any, nanoseconds: int) -> None:
    stamp = message.header.stamp
    stamp.sec, stamp.nanosec = divmod(nanoseconds, 1_000_000_000)
