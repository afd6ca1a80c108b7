"""`phaseformer doctor` names each fault of a live robot, and never moves it."""

import json
import math
import sys

import pytest
from harness import Child

pytest.importorskip("rclpy")
import rclpy
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry


def doctor(rig, *words):
    command = [sys.executable, "-m", "phaseformer_core", "doctor", "--json", "--seconds", "2"]
    child = rig.adopt(Child([*command, "--namespace", rig.namespace, *words]))
    status = child.finish()
    report = json.loads(child.output[child.output.index("{\n") :])
    assert status == (0 if report["ready"] else 1)
    return {(check["check"], check["level"]): check["text"] for check in report["checks"]}


def test_a_sound_robot(rig):
    base = rig.base(pose=[5, 0.9, math.pi / 2], best_effort=True, rate=20, name="policy_bridge")
    found = doctor(rig, "--policy", "nav_dual_path", "--robot", "create3")
    assert [check for check, level in found if level != "ok"] == ["laser"]
    assert "no obstacle will stop the robot" in found["laser", "warn"]
    assert "Odometry, best effort" in found["observations", "ok"]
    assert "Twist, best effort" in found["commands", "ok"]
    assert float(found["rate", "ok"].split()[0]) == pytest.approx(20, rel=0.2)
    assert ("start", "ok") in found
    assert "nothing publishes" in found["estop", "ok"]
    assert base.commands() == []


def test_a_robot_with_many_faults(rig):
    base = rig.base(command_type="TwistStamped", rate=2, skew=-96 * 86_400)
    rig.publisher(Twist, "cmd_vel")
    found = doctor(rig, "--policy", "nav_dual_path", "--robot", "turtlebot3")
    assert "publish faster" in found["rate", "fail"]
    assert "96 days behind" in found["clock", "warn"]
    assert "make it send TwistStamped" in found["teleop", "warn"]
    assert "watchdog_node" in found["watchdog", "warn"]
    assert "set_origin" in found["start", "fail"]
    assert base.commands() == []


def test_a_mecanum_controller_at_its_default_timeout(rig):
    robot = "mecanum_drive_controller"
    topics = {"pose_topic": f"{robot}/odometry", "command_topic": f"{robot}/reference"}
    rig.base(**topics, command_type="TwistStamped", holonomic=True)
    found = doctor(rig, "--robot", robot)
    assert [check for check, level in found if level == "fail"] == ["timeout"]
    assert "set it to 0.5" in found["timeout", "fail"]


def test_unmarked_odometry_fails_even_where_it_reads_as_a_start(rig):
    rig.base(pose=[5, 0.9, math.pi / 2], frame="odom", idle_zeros=True)
    found = doctor(rig, "--policy", "nav_dual_path")
    assert [check for check, level in found if level == "fail"] == ["start"]
    assert "no origin is marked" in found["start", "fail"]
    assert "idle teleop" in found["teleop", "ok"]


def test_the_wrong_namespace_with_an_onlooker_in_it(rig):
    rig.base(namespace=f"{rig.namespace}/a200_0000")
    onlooker = rclpy.create_node("dashboard", namespace=rig.namespace, context=rig.probe.context)
    for kind, topic in (Twist, "cmd_vel"), (Odometry, "odom"):
        onlooker.create_subscription(kind, topic, lambda _: None, 1)
    try:
        found = doctor(rig)
    finally:
        onlooker.destroy_node()
    assert f"{rig.namespace}/a200_0000/odom" in found["observations", "fail"]
    assert f"{rig.namespace}/a200_0000/cmd_vel" in found["commands", "fail"]
