"""A plain array of joint values, as ros2_control's forward controllers take it."""

from collections.abc import Mapping, Sequence
from math import nan

from ..errors import InputError
from ..task import Part
from .base import Message, Reading, Values
from .joints import JointMessage, by_joint


class JointArrayMessage(JointMessage):
    """It names no joints, so they are given as `joints`. Without those it holds just one part.

    Nor does it say whether its values are targets or velocities: only a part does.
    """

    is_whole = is_unnamed = True

    def __init__(self, name: str, joints: Sequence[str] = (), are_targets: bool = True) -> None:
        super().__init__(name)
        self.joints, self._are_targets = tuple(joints), are_targets

    def with_joints(self, joints: Sequence[str], are_targets: bool = True) -> "JointArrayMessage":
        return JointArrayMessage(self.name, joints, are_targets)

    def read_joints(self, message: Message, is_target: bool) -> dict[str, float]:
        return by_joint(self.joints, message.data) if len(message.data) == len(self.joints) else {}

    def write_joints(self, message: Message, joints: Mapping[str, float], is_target: bool) -> None:
        """A joint that has not been written yet is NaN, since zero would be a place to go to."""
        joints = self.read_joints(message, is_target) | dict(joints)
        message.data = [joints.get(joint, nan) for joint in self.joints]

    def read_action(self, message: Message, part: Part, unit: float) -> Reading:
        if not self.joints:
            return self._of(part).read_action(message, part, unit)
        if len(message.data) != len(self.joints):
            raise InputError(
                f"the array has {len(message.data)} values, for the {len(self.joints)} joints "
                f"{', '.join(self.joints)}; list the controller's joints in the task, in its order"
            )
        return super().read_action(message, part, unit)

    def write_action(self, message: Message, action: Values, part: Part, unit: float) -> None:
        JointMessage.write_action(self._of(part), message, action, part, unit)

    def is_zero_velocity(self, message: Message) -> bool:
        return not self._are_targets and len(message.data) > 0 and not any(message.data)

    def read_motion(self, message: Message, part: Part) -> dict[str, bool]:
        return JointMessage.read_motion(self._of(part), message, part)

    def _of(self, part: Part) -> "JointArrayMessage":
        return self if self.joints else self.with_joints(part.entity.joints)
