"""Points, poses and twists: the messages of geometry_msgs, and those that wrap or resemble them."""

import math
from collections.abc import Sequence
from operator import attrgetter

from ..task import Entity, Part
from .base import Message, MessageType, Reading, SpatialPose, Values, read_header

#: The fields of a twist that drive a planar state's x, y and yaw.
PLANAR_TWIST = ("linear.x", "linear.y", "angular.z")
_TWIST = (*PLANAR_TWIST, "linear.z", "angular.x", "angular.y")
_read_twist = attrgetter(*_TWIST)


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

    def unused_fields(self, message: Message, parts: Sequence[Part]) -> dict[str, float]:
        return _not_zero({"z": self._content(message).z})

    def read_spatial_pose(self, message: Message) -> SpatialPose:
        point = self._content(message)
        return point.x, point.y, point.z, 0.0, 0.0, 0.0, 1.0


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

    def unused_fields(self, message: Message, parts: Sequence[Part]) -> dict[str, float]:
        pose = self._content(message)
        turn = math.hypot(pose.orientation.x, pose.orientation.y, pose.orientation.z)
        return _not_zero({"position.z": pose.position.z, "orientation": turn})

    def read_spatial_pose(self, message: Message) -> SpatialPose:
        pose = self._content(message)
        p, q = pose.position, pose.orientation
        return p.x, p.y, p.z, q.x, q.y, q.z, q.w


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

    def unused_fields(self, message: Message, parts: Sequence[Part]) -> dict[str, float]:
        return _not_zero({"theta": message.theta})


class TurtlePoseMessage(Pose2DMessage):
    definition = "".join(
        f"float32 {field}\n" for field in ("x", "y", "theta", "linear_velocity", "angular_velocity")
    )


class TwistMessage(_Wrapped):
    """Velocities in those of linear.x, linear.y and angular.z that the action moves."""

    actions = (("twist", "pose"), ("holonomic", "pose"), ("velocity", "point"))

    def read_action(self, message: Message, part: Part, unit: float) -> Reading:
        twist = self._content(message)
        planar = twist.linear.x / unit, twist.linear.y / unit, twist.angular.z
        return Reading(tuple([planar[axis] for axis in _axes(part)]), *read_header(message))

    def write_action(self, message: Message, action: Values, part: Part, unit: float) -> None:
        twist = self._content(message)
        for axis, value in zip(_axes(part), action, strict=True):
            vector, name = PLANAR_TWIST[axis].split(".")
            setattr(getattr(twist, vector), name, float(value) * (unit, unit, 1.0)[axis])

    def unused_fields(self, message: Message, parts: Sequence[Part]) -> dict[str, float]:
        values = list(_read_twist(self._content(message)))
        for part in parts:
            for axis in _axes(part):
                values[axis] = 0.0
        return _not_zero(dict(zip(_TWIST, values, strict=True))) if any(values) else {}

    def is_zero_velocity(self, message: Message) -> bool:
        return not any(_read_twist(self._content(message)))


def _axes(part: Part) -> list[int]:
    return part.kind.moves(part.entity.size)


def _not_zero(fields: dict[str, float]) -> dict[str, float]:
    return {name: value for name, value in fields.items() if value}


def _yaw(q: Message) -> float:
    """NaN for the all-zero quaternion, which trackers send for a body that they have lost."""
    if not (q.x or q.y or q.z or q.w):
        return math.nan
    return math.atan2(2 * (q.w * q.z + q.x * q.y), q.w * q.w + q.x * q.x - q.y * q.y - q.z * q.z)
