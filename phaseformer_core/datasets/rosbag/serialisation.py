"""Messages as bytes. Only known types are decoded, and never by a definition in the bag."""

from collections.abc import Callable
from functools import cache

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from ...messages import MESSAGE_TYPES, Message
from .compression import unpack

RawMessage = tuple[str, str, int, bytes]  # topic, type name, arrival in ns, serialised content
TopicFilter = Callable[[str, str], bool]  # whether to read a topic, given its name and its type
# rclpy's `serialize_message` leaves spare bytes at the end for each empty array of floats.
_PADDED = "sensor_msgs/msg/JointState", "trajectory_msgs/msg/JointTrajectory"


@cache
def typestore(ros1: bool = False) -> Typestore:
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
    for name, message_type in MESSAGE_TYPES.items():
        if message_type.definition:
            store.register(get_types_from_msg(message_type.definition, name))
    return store


def deserialise(content: bytes, type_name: str, ros1: bool = False) -> Message:
    if ros1:
        return typestore(ros1).deserialize_ros1(content, type_name)
    store, content = typestore(), unpack(content)
    try:
        return store.deserialize_cdr(content, type_name)
    except SerdeError as error:
        if not (type_name in _PADDED and "size mismatch" in str(error) and content[1]):
            raise
        known = store.get_msgdef(type_name)
        return known.deserialize_cdr_le(content[4:], 0, known.cls, store)[0]
