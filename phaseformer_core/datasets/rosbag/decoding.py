"""The message types that are understood. Definitions inside a bag are never compiled."""

from functools import cache
from typing import Annotated, Any

import msgspec
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from ...errors import InputError
from ...settings import convert
from ...task import Pose, Task
from .compression import unpack

ACTION = "action"  # beside the entities' names, the other thing that a topic can carry
FORMAT = 1
LABEL_TOPIC, LABEL_TYPE = "/phaseformer/episode", "std_msgs/msg/String"

_TURTLES = ("turtlesim/msg/Pose", "turtlesim_msgs/msg/Pose")
_TURTLE_FIELDS = ("x", "y", "theta", "linear_velocity", "angular_velocity")
POSES = (
    "nav_msgs/msg/Odometry",
    *(f"geometry_msgs/msg/Pose{end}" for end in ("Stamped", "WithCovarianceStamped", "", "2D")),
    *_TURTLES,
)
TWISTS = ("geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped")
JOINTS = ("sensor_msgs/msg/JointState",)
_STATES = {
    "pose": POSES,
    "point": ("geometry_msgs/msg/PointStamped", "geometry_msgs/msg/Point", *POSES),
    "vector": JOINTS,
}


class Label(msgspec.Struct, frozen=True):
    """The JSON message that opens a recorded episode."""

    format: Annotated[int, msgspec.Meta(ge=1)]
    task: str
    origin: Pose | None = None  # a pose in the task is this composed with the pose on the topic


def message_types(task: Task) -> dict[str, tuple[str, ...]]:
    """The types that can carry each entity, and the action."""
    types = {name: _STATES[entity.kind] for name, entity in task.entities.items()}
    is_twist = task.entities[task.robot].kind != "vector" and task.action.kind != "position"
    return types | {ACTION: TWISTS if is_twist else types[task.robot]}


@cache
def typestore(ros1: bool = False) -> Typestore:
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
    for name in _TURTLES:
        store.register(get_types_from_msg("".join(f"float32 {f}\n" for f in _TURTLE_FIELDS), name))
    return store


def decode(content: bytes, type_name: str, ros1: bool = False) -> Any:
    if ros1:
        return typestore(ros1).deserialize_ros1(content, type_name)
    return typestore().deserialize_cdr(unpack(content), type_name)


def read_header(message: object) -> tuple[float, str]:
    """The stamp in seconds and the frame, or 0 and "" for a type with no header."""
    if (header := getattr(message, "header", None)) is None:
        return 0.0, ""
    return header.stamp.sec + header.stamp.nanosec / 1e9, header.frame_id.lstrip("/")


def encode_label(label: Label) -> bytes:
    message = typestore().types[LABEL_TYPE](msgspec.json.encode(label).decode())
    return bytes(typestore().serialize_cdr(message, LABEL_TYPE))


def decode_label(content: bytes, source: object, ros1: bool = False) -> Label:
    fields = msgspec.json.decode(decode(content, LABEL_TYPE, ros1).data)
    if fields["format"] > FORMAT:
        raise InputError(f"{source}: recorded by a newer version; upgrade phaseformer_ros")
    return convert(fields, Label, source)
