"""`phaseformer record` with its window, while message types come and go."""

import os
import sys

import pytest
from harness import Child, wait_for

pytest.importorskip("rclpy")
pytest.importorskip("pygame")
from geometry_msgs.msg import Twist


def record(rig, folder, viewer):
    words = "record", "wheeled", "-o", str(folder), viewer, "--namespace", rig.namespace
    environment = os.environ | {"SDL_VIDEODRIVER": "dummy"}
    return rig.adopt(Child([sys.executable, "-m", "phaseformer_core", *words], env=environment))


def wait_until_tapped(rig, child, topic, kind):
    def is_tapped():
        assert child.process.poll() is None, child.output
        ends = rig.probe.get_subscriptions_info_by_topic(rig.name(topic))
        return {e.topic_type.split("/")[-1] for e in ends if e.node_name == "recorder"} == {kind}

    wait_for(is_tapped, lambda: child.output)


def wait_until_recordable(rig, child, topic, kind):
    wait_until_tapped(rig, child, topic, kind)
    rig.call_until("recorder/start")
    assert rig.call("recorder/discard").success


def test_a_teleop_may_come_first_and_the_base_may_change_its_type(rig, tmp_path):
    teleop = rig.publisher(Twist, "cmd_vel")
    child = record(rig, tmp_path, "--viewer")
    rig.call_until("recorder/start", "nothing publishes")
    base = rig.base(command_type="TwistStamped")
    wait_until_tapped(rig, child, "cmd_vel", "TwistStamped")
    rig.probe.destroy_publisher(teleop)
    wait_until_recordable(rig, child, "cmd_vel", "TwistStamped")
    base.end()
    rig.base(command_type="Twist")
    wait_until_recordable(rig, child, "cmd_vel", "Twist")


def test_the_pose_may_change_its_type(rig, tmp_path):
    child = record(rig, tmp_path, "--no-viewer")
    for kind in "Odometry", "PoseStamped":
        base = rig.base(pose_type=kind)
        wait_until_recordable(rig, child, "odom", kind)
        base.end()
