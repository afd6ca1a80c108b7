"""Which fields of a command a task takes, and what is said of the others."""

import numpy as np
import pytest
from scripted import (
    ARM,
    HOLONOMIC,
    JOINTS,
    TWIST,
    WHEELED,
    arm_events,
    drive,
    make,
    noted,
    read,
    record,
    write_bag,
)

from phaseformer_core import InputError, load_demonstrations
from phaseformer_core.datasets.rosbag.recording import Recording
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


def strafe(seconds=3, side=0.3, followed=1.0, ahead=0.0, turn=0.0, sparse=False):
    """A base that is also told to go sideways, with its pose `ahead` of its axle."""
    script = (1, 0, 0), (3, 0.3, 0), (seconds, 0.3 * bool(turn), turn), (1, 0, 0)
    events = []
    for at, topic, kind, values in drive(script, (0, 0, 0), sparse=sparse):
        if topic == "/odom":
            slid = followed * side * np.clip(at - 4, 0, seconds)
            values = values + (ahead * np.cos(values[2]), ahead * np.sin(values[2]) + slid, 0)
        elif 4 <= at < 4 + seconds:
            values = (*values, side)
        events.append((at, topic, kind, values))
    return events


@pytest.mark.parametrize("options", [{}, {"sparse": True}, {"side": -0.03}, {"seconds": 0.3}])
def test_real_sideways_driving_is_refused_or_read_as_holonomic(tmp_path, options):
    write_bag(tmp_path / "a", drive())
    write_bag(tmp_path / "b", events := strafe(**options))
    with pytest.raises(InputError, match="m sideways on linear.y.*task `holonomic`"):
        load_demonstrations(tmp_path, WHEELED)
    demos = load_demonstrations(tmp_path)
    slid = [values[1] for _, topic, _, values in events if topic == "/odom"][-1]
    assert (len(demos), demos.states[-1, 1]) == (2, pytest.approx(slid, abs=0.005))
    assert demos.actions[:, 1].sum() / demos.rate == pytest.approx(slid, abs=0.01)


@pytest.mark.parametrize("options", [{}, {"sparse": True}, {"turn": 0.5, "ahead": 0.1}])
def test_a_sideways_command_that_the_base_ignored_is_a_note(tmp_path, options):
    demos = load_demonstrations(write_bag(tmp_path / "a", strafe(followed=0, **options)))
    assert demos.actions.shape[1] == 2 and noted(demos, "commands: linear.y on /cmd_vel")


def test_the_recorder_keeps_sideways_driving_aside(tmp_path):
    record(recording := Recording(tmp_path, WHEELED), strafe())
    with pytest.raises(InputError, match="sideways.*holonomic.*kept as .faulty/episode-0001"):
        recording.save()
    assert load_demonstrations(tmp_path / ".faulty").actions[:, 1].max() == 0.3


def test_a_commanded_joint_that_the_task_lacks_is_a_note():
    events = [(*e[:3], e[3] | {"jaw": 1}) if e[1] == "/ur/go" else e for e in arm_events()]
    assert noted(read(events, ARM), "ignored in 300 commands: jaw on /ur/go")
    assert not noted(read(arm_events(), ARM), "ignored")
