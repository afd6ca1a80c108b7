"""Points, poses and twists: the messages of geometry_msgs, and those that wrap or resemble them."""

import math
from collections.abc import Sequence
from operator import attrgetter

from ..task import Entity, Part
from .base import Message, MessageType, Reading, SpatialPose, Values, read_header

_TWIST = tuple(f"{vector}.{axis}" for vector in ("linear", "angular") for axis in "xyz")
_read_twist = attrgetter(*_TWIST)


class _Wrapped(MessageType):
    """`field` is the dotted path from the message to its point, pose or twist, if it is not one."""

    def __init__(self, name: str, field: str = "") -> None:
        super().__init__(name)
        self._content = attrgetter(field) if field else lambda message: message

    def needs_stamp(self, part: Part) -> bool:
        return part.entity.space.is_3d


class PointMessage(_Wrapped):
    states = ("point", "point3")
    actions = (("position", "point"), ("position", "point3"))

    def read_state(self, message: Message, entity: Entity, unit: float) -> Reading:
        return Reading(_read_point(self._content(message), entity, unit), *read_header(message))

    def write_state(self, message: Message, state: Values, entity: Entity, unit: float) -> None:
        _write_point(self._content(message), state, entity, unit)

    def unused_fields(self, message: Message, parts: Sequence[Part]) -> dict[str, float]:
        return {} if _in_3d(parts) else _not_zero({"z": self._content(message).z})

    def read_spatial_pose(self, message: Message) -> SpatialPose:
        point = self._content(message)
        return point.x, point.y, point.z, 0.0, 0.0, 0.0, 1.0


class PoseMessage(_Wrapped):
    """A position and a quaternion. An entity that is a point takes only the position."""

    states = ("pose", "point", "pose3", "point3")
    actions = (("position", "point"), ("position", "pose3"), ("position", "point3"))
    has_orientation = True

    def read_state(self, message: Message, entity: Entity, unit: float) -> Reading:
        pose = self._content(message)
        state = _read_point(pose.position, entity, unit)
        if entity.space.is_oriented:
            q = pose.orientation
            state += _quaternion(q) if entity.space.is_3d else (_yaw(q),)
        return Reading(state, *read_header(message))

    def write_state(self, message: Message, state: Values, entity: Entity, unit: float) -> None:
        _write_point(self._content(message).position, state, entity, unit)
        if entity.space.angles:
            self.write_orientation(message, (0, 0, math.sin(state[2] / 2), math.cos(state[2] / 2)))
        elif entity.space.is_oriented:
            self.write_orientation(message, state[3:])

    def write_orientation(self, message: Message, quaternion: Values) -> None:
        q = self._content(message).orientation
        q.x, q.y, q.z, q.w = map(float, quaternion)

    def unused_fields(self, message: Message, parts: Sequence[Part]) -> dict[str, float]:
        """A hand has some orientation, whether or not the task turns it."""
        if _in_3d(parts):
            return {}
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
    """Velocities in the fields that the action moves: in a plane, linear.x, .y or angular.z."""

    actions = (
        ("twist", "pose"),
        ("holonomic", "pose"),
        ("velocity", "point"),
        ("velocity", "point3"),
        ("velocity", "pose3"),
    )

    def read_action(self, message: Message, part: Part, unit: float) -> Reading:
        twist = _read_twist(self._content(message))
        values = [twist[axis] / unit if axis < 3 else twist[axis] for axis in _axes(part)]
        return Reading(tuple(values), *read_header(message))

    def write_action(self, message: Message, action: Values, part: Part, unit: float) -> None:
        twist = self._content(message)
        for axis, value in zip(_axes(part), action, strict=True):
            vector, name = _TWIST[axis].split(".")
            setattr(getattr(twist, vector), name, float(value) * (unit if axis < 3 else 1.0))

    def unused_fields(self, message: Message, parts: Sequence[Part]) -> dict[str, float]:
        values = list(_read_twist(self._content(message)))
        for part in parts:
            for axis in _axes(part):
                values[axis] = 0.0
        return _not_zero(dict(zip(_TWIST, values, strict=True))) if any(values) else {}

    def is_zero_velocity(self, message: Message) -> bool:
        return not any(_read_twist(self._content(message)))


def _axes(part: Part) -> list[int]:
    """For each value of a part, its place among a twist's six."""
    moved = part.kind.moves(part.entity.size)
    return moved if part.entity.space.is_3d else [(0, 1, 5)[axis] for axis in moved]


def _in_3d(parts: Sequence[Part]) -> bool:
    return any(part.entity.space.is_3d for part in parts)


def _read_point(point: Message, entity: Entity, unit: float) -> tuple[float, ...]:
    return (point.x / unit, point.y / unit, point.z / unit)[: entity.space.lengths]


def _write_point(point: Message, state: Values, entity: Entity, unit: float) -> None:
    point.x, point.y = float(state[0]) * unit, float(state[1]) * unit
    if entity.space.is_3d:
        point.z = float(state[2]) * unit


def _quaternion(q: Message) -> tuple[float, ...]:
    """At length 1. As in `_yaw`, all zeros is NaN."""
    length = math.hypot(q.x, q.y, q.z, q.w) or math.nan
    return q.x / length, q.y / length, q.z / length, q.w / length


def _not_zero(fields: dict[str, float]) -> dict[str, float]:
    return {name: value for name, value in fields.items() if value}


def _yaw(q: Message) -> float:
    """NaN for the all-zero quaternion, which trackers send for a body that they have lost."""
    if not (q.x or q.y or q.z or q.w):
        return math.nan
    return math.atan2(2 * (q.w * q.z + q.x * q.y), q.w * q.w + q.x * q.x - q.y * q.y - q.z * q.z)
