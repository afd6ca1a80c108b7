"""Joint positions and velocities, matched to a task's joints by name."""

from collections.abc import Iterable, Mapping, Sequence

from ..errors import InputError
from ..task import Entity, Part
from .base import Message, MessageType, Reading, Values, read_header


class JointMessage(MessageType):
    """A command for joints. A subclass says where its message has their values.

    A reading has no frame, since joints are in none, whatever the header says.
    """

    actions = (("position", "vector"), ("velocity", "vector"), ("gripper", "vector"))

    def read_joints(self, message: Message, is_target: bool) -> dict[str, float]:
        """All of the message's positions, or else all of its velocities, by joint."""
        raise NotImplementedError

    def write_joints(self, message: Message, joints: Mapping[str, float], is_target: bool) -> None:
        """Other joints that the message has are kept."""
        raise NotImplementedError

    def read_action(self, message: Message, part: Part, unit: float) -> Reading:
        return self._read(message, part.entity, part.kind.is_target)

    def write_action(self, message: Message, action: Values, part: Part, unit: float) -> None:
        self.write_joints(message, by_joint(part.entity.joints, action), part.kind.is_target)

    def unused_fields(self, message: Message, parts: Sequence[Part]) -> dict[str, float]:
        """Other joints' targets, and their velocities unless those are zero."""
        taken = {joint for part in parts for joint in part.entity.joints}
        speeds = {joint: v for joint, v in self.read_joints(message, False).items() if v}
        asked = speeds | self.read_joints(message, True)
        return {joint: value for joint, value in asked.items() if joint not in taken}

    def is_zero_velocity(self, message: Message) -> bool:
        speeds = self.read_joints(message, False)
        return bool(speeds) and not any(speeds.values()) and not self.read_joints(message, True)

    def read_motion(self, message: Message, part: Part) -> dict[str, bool]:
        speeds = self.read_joints(message, False).items()
        return {joint: speed != 0 for joint, speed in speeds if joint in part.entity.joints}

    def _read(self, message: Message, entity: Entity, is_target: bool) -> Reading:
        values = select(self.read_joints(message, is_target), entity, is_target)
        return Reading(values, read_header(message)[0])


class JointStateMessage(JointMessage):
    states = ("vector",)

    def needs_stamp(self, part: Part) -> bool:
        return True

    def read_state(self, message: Message, entity: Entity, unit: float) -> Reading:
        return self._read(message, entity, True)

    def write_state(self, message: Message, state: Values, entity: Entity, unit: float) -> None:
        self.write_joints(message, by_joint(entity.joints, state), True)

    def read_joints(self, message: Message, is_target: bool) -> dict[str, float]:
        return by_joint(message.name, message.position if is_target else message.velocity)

    def write_joints(self, message: Message, joints: Mapping[str, float], is_target: bool) -> None:
        joints = self.read_joints(message, is_target) | dict(joints)
        message.name = list(joints)
        setattr(message, "position" if is_target else "velocity", list(joints.values()))


def by_joint(names: Iterable[str], values: Iterable[float]) -> dict[str, float]:
    """Joints that have no value are left out."""
    return dict(zip(names, map(float, values), strict=False))


def select(joints: Mapping[str, float], entity: Entity, is_target: bool) -> tuple[float, ...]:
    """An entity's values among `joints`. InputError if one is missing."""
    if missing := [joint for joint in entity.joints if joint not in joints]:
        field = "position" if is_target else "velocity"
        raise InputError(
            f"the message has no {field} for {', '.join(missing)}; "
            f"it has one for {', '.join(joints) or 'no joint'}: correct the task's `joints`"
        )
    return tuple(joints[joint] for joint in entity.joints)
