"""A robot that is commanded by velocity gets a watchdog, whatever its shape."""

import os
import time

import pytest
from harness import Child, node_command, wait_for

pytest.importorskip("rclpy")
import rclpy
from geometry_msgs.msg import Twist, Vector3
from sensor_msgs.msg import JointState

from phaseformer_core.robot.presets import Preset
from phaseformer_core.task import Action, Entity, Task
from phaseformer_ros.bringup.graph import NodeScope, watchdog_nodes

JOINTS = ["shoulder", "elbow", "wrist"]


def watch(rig, robot):
    action = Action("velocity", (-1,) * robot.size, (1,) * robot.size, "go")
    task = Task("mine", 20, {"robot": robot}, "robot", action)
    return rig.graph(watchdog_nodes(task, Preset(), NodeScope(rig.namespace, {}, False)))


def test_a_point(rig):
    base = rig.base(command_topic="go")
    watch(rig, Entity("point", "odom"))["watchdog_node"].wait_to_say("watching")
    rig.connect(teleop := rig.publisher(Twist, "go"), count=2)
    teleop.publish(Twist(linear=Vector3(y=0.5)))
    base.assert_stopped(time.monotonic() + 0.3)


def test_a_log_that_blocks_does_not_delay_the_stop(rig, tmp_path):
    base = rig.base()
    os.mkfifo(log := tmp_path / "log")
    words = ["sh", "-c", 'exec "$@" 2>"$0"', log, *node_command("watchdog_node", rig.namespace)]
    rig.adopt(Child(words))
    with log.open() as lines:
        assert any("watching" in line for line in lines)
        rig.connect(teleop := rig.publisher(Twist, "cmd_vel"), count=2)
        filler = os.open(log, os.O_WRONLY | os.O_NONBLOCK)
        with open(filler, "wb", 0) as pipe:
            while pipe.write(bytes(4096)):
                pass
        teleop.publish(Twist(linear=Vector3(x=0.5)))
        base.assert_stopped(time.monotonic() + 0.3)


def test_an_arm_is_stopped_though_its_gripper_is_still_commanded(rig):
    driver = rclpy.create_node("arm", namespace=rig.namespace, context=rig.probe.context)
    driver.create_subscription(JointState, "go", lambda _: None, 1)
    driver.create_publisher(JointState, "joint_states", 1)
    heard, teleop = rig.listen(JointState, "go"), rig.publisher(JointState, "go")
    try:
        arm = Entity("vector", "joint_states", tuple(JOINTS))
        watch(rig, arm)["watchdog_node"].wait_to_say("watching")
        rig.connect(heard)
        teleop.publish(JointState(name=["elbow"], velocity=[0.5]))
        teleop.publish(JointState(name=["wrist"], velocity=[0.0]))

        def stops():
            teleop.publish(JointState(name=["finger"], velocity=[0.1]))
            time.sleep(0.05)
            return [message for message in heard if message.name == JOINTS]

        assert list(wait_for(stops, "no stop", 10)[0].velocity) == [0, 0, 0]
    finally:
        driver.destroy_node()
