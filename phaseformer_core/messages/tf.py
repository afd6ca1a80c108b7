"""The transforms on `/tf` and `/tf_static`."""

from typing import NamedTuple

from .base import Message, SpatialPose, read_header

TF_TYPE = "tf2_msgs/msg/TFMessage"
TF_TOPIC, STATIC_TOPIC = "tf", "tf_static"  # the latter is transient-local


class Transform(NamedTuple):
    """Where one frame is in another. Names have no leading slash."""

    parent: str
    child: str
    pose: SpatialPose
    stamp: int = 0  # ns


def read_transforms(message: Message) -> list[Transform]:
    transforms = []
    for stamped in message.transforms:
        (stamp, parent), child = read_header(stamped), read_child_frame(stamped)
        p, q = stamped.transform.translation, stamped.transform.rotation
        transforms.append(Transform(parent, child, (p.x, p.y, p.z, q.x, q.y, q.z, q.w), stamp))
    return transforms


def read_child_frame(message: Message) -> str:
    """The frame whose pose a transform or an Odometry gives, or "" for any other message."""
    return getattr(message, "child_frame_id", "").lstrip("/")
