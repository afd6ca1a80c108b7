"""Which fields of a command a task takes, and what is said of the others."""

import pytest
from scripted import ARM, HOLONOMIC, JOINTS, TWIST, WHEELED, make

from phaseformer_core.messages import MESSAGE_TYPES, action_types


@pytest.mark.parametrize("kind", [TWIST, TWIST + "Stamped"])
def test_a_holonomic_action_is_three_fields_of_a_twist(kind):
    known, message, part = MESSAGE_TYPES[kind], make(kind, (0, 0)), HOLONOMIC.robot_part
    assert kind in action_types(part)
    known.write_action(message, (1, 2, 3), part, 0.5)
    twist = getattr(message, "twist", message)
    assert (twist.linear.x, twist.linear.y, twist.angular.z) == (0.5, 1, 3)
    assert known.read_action(message, part, 0.5).values == (1, 2, 3)
    assert known.unused_fields(message, [part]) == {}
    twist.linear.z = 0.2
    assert known.unused_fields(message, WHEELED.parts) == {"linear.y": 1, "linear.z": 0.2}


def test_a_joint_that_the_task_lacks_is_unused():
    kind = "sensor_msgs/msg/JointState"
    message = make(kind, dict.fromkeys((*JOINTS, "gripper"), 0))
    assert MESSAGE_TYPES[kind].unused_fields(message, ARM.parts) == {"gripper": 0}
