"""Points, poses and twists: the messages of geometry_msgs, and those that wrap or resemble them."""

import math
from operator import attrgetter

from ..task import Entity, Part
from .base import Message, MessageType, Reading, Values, read_header


class _Wrapped(MessageType):
    """`field` is the dotted path from the message to its point, pose or twist, if it is not one."""

    def __init__(self, name: str, field: str = "") -> None:
        super().__init__(name)
        self._content = attrgetter(field) if field else lambda message: message


class PointMessage(_Wrapped):
    states = ("point",)
    actions = (("position", "point"),)

    def read_state(self, message: Message, entity: Entity, unit: float) -> Reading:
        point = self._content(message)
        return Reading((point.x / unit, point.y / unit), *read_header(message))

    def write_state(self, message: Message, state: Values, entity: Entity, unit: float) -> None:
        point = self._content(message)
        point.x, point.y = float(state[0]) * unit, float(state[1]) * unit


class PoseMessage(_Wrapped):
    """A position and a quaternion. An entity that is a point takes only the position."""

    states = ("pose", "point")
    actions = (("position", "point"),)

    def read_state(self, message: Message, entity: Entity, unit: float) -> Reading:
        pose = self._content(message)
        state = pose.position.x / unit, pose.position.y / unit, _yaw(pose.orientation)
        return Reading(state[: entity.size], *read_header(message))

    def write_state(self, message: Message, state: Values, entity: Entity, unit: float) -> None:
        pose = self._content(message)
        pose.position.x, pose.position.y = float(state[0]) * unit, float(state[1]) * unit
        if entity.space.is_oriented:
            pose.orientation.z, pose.orientation.w = math.sin(state[2] / 2), math.cos(state[2] / 2)


class Pose2DMessage(MessageType):
    """The fields x, y and theta, with no header."""

    states = ("pose", "point")
    actions = (("position", "point"),)

    def read_state(self, message: Message, entity: Entity, unit: float) -> Reading:
        return Reading((message.x / unit, message.y / unit, message.theta)[: entity.size])

    def write_state(self, message: Message, state: Values, entity: Entity, unit: float) -> None:
        message.x, message.y = float(state[0]) * unit, float(state[1]) * unit
        if entity.space.is_oriented:
            message.theta = float(state[2])


class TurtlePoseMessage(Pose2DMessage):
    definition = "".join(
        f"float32 {field}\n" for field in ("x", "y", "theta", "linear_velocity", "angular_velocity")
    )


class TwistMessage(_Wrapped):
    """A base's speed and turn rate in linear.x and angular.z, or a point's in linear.x and y."""

    actions = (("twist", "pose"), ("velocity", "point"))

    def read_action(self, message: Message, part: Part, unit: float) -> Reading:
        twist = self._content(message)
        second = twist.angular.z if part.entity.space.is_oriented else twist.linear.y / unit
        return Reading((twist.linear.x / unit, second), *read_header(message))

    def write_action(self, message: Message, action: Values, part: Part, unit: float) -> None:
        twist = self._content(message)
        twist.linear.x = float(action[0]) * unit
        if part.entity.space.is_oriented:
            twist.angular.z = float(action[1])
        else:
            twist.linear.y = float(action[1]) * unit

    def is_zero_velocity(self, message: Message) -> bool:
        twist = self._content(message)
        return not any(vector.x or vector.y or vector.z for vector in (twist.linear, twist.angular))


def _yaw(q: Message) -> float:
    """NaN for the all-zero quaternion, which trackers send for a body that they have lost."""
    if not (q.x or q.y or q.z or q.w):
        return math.nan
    return math.atan2(2 * (q.w * q.z + q.x * q.y), q.w * q.w + q.x * q.x - q.y * q.y - q.z * q.z)
