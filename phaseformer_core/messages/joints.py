"""Joint positions and velocities, matched to a task's joints by name."""

from collections.abc import Sequence

from ..errors import InputError
from ..task import Entity, Part
from .base import Message, MessageType, Reading, Values, read_header


class JointStateMessage(MessageType):
    """A reading has no frame, since joints are in none, whatever the header says."""

    states = ("vector",)
    actions = (("position", "vector"), ("velocity", "vector"))

    def read_state(self, message: Message, entity: Entity, unit: float) -> Reading:
        return _read(message, "position", entity)

    def write_state(self, message: Message, state: Values, entity: Entity, unit: float) -> None:
        _write(message, "position", state, entity)

    def read_action(self, message: Message, part: Part, unit: float) -> Reading:
        return _read(message, _field(part), part.entity)

    def write_action(self, message: Message, action: Values, part: Part, unit: float) -> None:
        _write(message, _field(part), action, part.entity)

    def unused_fields(self, message: Message, parts: Sequence[Part]) -> dict[str, float]:
        """Other joints' targets, and their velocities unless those are zero."""
        taken = {joint for part in parts for joint in part.entity.joints}
        speeds = {j: v for j, v in zip(message.name, message.velocity, strict=False) if v}
        asked = speeds | dict(zip(message.name, message.position, strict=False))
        return {joint: float(value) for joint, value in asked.items() if joint not in taken}

    def is_zero_velocity(self, message: Message) -> bool:
        return len(message.velocity) > 0 and not any(message.velocity) and not len(message.position)

    def read_motion(self, message: Message, part: Part) -> dict[str, bool]:
        speeds = zip(message.name, message.velocity, strict=False)
        return {joint: speed != 0 for joint, speed in speeds if joint in part.entity.joints}


def _field(part: Part) -> str:
    return "position" if part.kind.is_target else "velocity"


def _read(message: Message, field: str, entity: Entity) -> Reading:
    values = dict(zip(message.name, getattr(message, field), strict=False))
    if missing := [joint for joint in entity.joints if joint not in values]:
        raise InputError(
            f"the joint state has no {field} for {', '.join(missing)}; "
            f"it names {', '.join(message.name) or 'no joints'}: correct the task's `joints`"
        )
    return Reading(tuple(float(values[joint]) for joint in entity.joints), read_header(message)[0])


def _write(message: Message, field: str, values: Values, entity: Entity) -> None:
    """Other joints that the message has in that field are kept."""
    joints = dict(zip(message.name, getattr(message, field), strict=False))
    joints.update(zip(entity.joints, map(float, values), strict=True))
    message.name = list(joints)
    setattr(message, field, list(joints.values()))
