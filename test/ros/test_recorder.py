"""The recorder as a separate process, beside a simulator, a base or an arm."""

import json
import math
import re
import signal
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from harness import Child, wait_for

pytest.importorskip("rclpy")
pytest.importorskip("torch")
import rclpy
from geometry_msgs import msg as geometry
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from phaseformer_core import load_demonstrations
from phaseformer_core.cli import main
from phaseformer_core.task import load_task
from phaseformer_ros.bringup.record_graph import RecordOptions, record_graph
from phaseformer_ros.io.qos import STATES


@pytest.fixture
def statuses(rig):
    """A function for the recorder's latest status."""

    def listen():
        heard = rig.listen(String, "recorder/state", STATES)
        return lambda: json.loads(wait_for(lambda: heard)[-1].data)

    return listen


def record_command(rig, *words):
    command = [sys.executable, "-m", "phaseformer_core", "record", *map(str, words), "--no-viewer"]
    return rig.adopt(Child([*command, "--namespace", rig.namespace]))


def drive(teleop, speed, turn=0.0, count=16):
    message = teleop.msg_type()
    twist = getattr(message, "twist", message)
    for twist.linear.x, twist.angular.z in [(speed, turn)] * count + [(0.0, 0.0)] * 3:
        teleop.publish(message)
        time.sleep(0.05)


def succeed(rig, service):
    answer = rig.call(f"recorder/{service}")
    assert answer.success, answer.message


@pytest.mark.parametrize(
    ("kind", "robot", "pose_topic", "teleop_topic"),
    [
        ("Twist", "turtlebot3", "odom", None),
        ("TwistStamped", "clearpath", "platform/odom/filtered", "joy_teleop/cmd_vel"),
    ],
)
def test_a_real_base_is_recorded_from_its_mark(
    rig, tmp_path, kind, robot, pose_topic, teleop_topic
):
    base = rig.base(
        command_type=kind,
        pose_topic=pose_topic,
        teleop_topic=teleop_topic,
        pose=[3, -2, 2.0],
        best_effort=True,
    )
    child = record_command(rig, "nav_dual_path", "-o", tmp_path, "--no-sim", "--robot", robot)
    rig.call_until("recorder/set_origin")
    rig.call_until("recorder/start")
    assert "save or discard" in rig.call("recorder/set_origin").message
    assert base.commands() == []
    teleop = rig.publisher(getattr(geometry, kind), teleop_topic or "cmd_vel")
    wait_for(lambda: teleop.get_subscription_count() == 2)
    if teleop_topic:  # the stand-in's mux passes nothing on
        base.order(twist=[0.2, 0.0])
    drive(teleop, 0.2, count=24)
    succeed(rig, "save")
    child.process.send_signal(signal.SIGINT)
    assert child.finish() == 0 and "Next: phaseformer train" in child.output

    demos = load_demonstrations(tmp_path)
    assert demos.states[0] == pytest.approx((5, 0.9, math.pi / 2), abs=0.05)
    assert demos.states[-1, 1] > 1.05 and np.median(demos.actions[:, 0]) == pytest.approx(0.2, 0.2)


def test_simulated_episodes_begin_afresh_and_outlive_a_kill(rig, statuses, tmp_path):
    options = RecordOptions(output=str(tmp_path / "demos"), namespace=rig.namespace, viewer=False)
    specs = record_graph(options)
    rig.namespace = specs[0].namespace
    recorder, status = rig.graph(specs)["recorder_node"], statuses()
    teleop = rig.publisher(geometry.Twist, "cmd_vel")

    def begin():
        rig.call_until("recorder/start")
        wait_for(lambda: status()["state"] == "recording" and teleop.get_subscription_count() > 1)

    begin()
    assert "not saved" in rig.call("recorder/save").message
    wait_for(lambda: status()["refused"] and status()["state"] == "recording")
    drive(teleop, 2.0, 2.0)
    assert "hit an obstacle" in rig.call("recorder/save").message
    succeed(rig, "discard")
    for _ in range(3):
        begin()
        drive(teleop, 1.0, count=20)
        succeed(rig, "save")
    succeed(rig, "delete_last")
    begin()
    drive(teleop, 1.0, count=4)
    recorder.process.kill()
    saved = load_demonstrations(tmp_path / "demos")
    assert len(saved) == 2 and not any("split" in note for note in saved.notes)

    rig.graph(specs[:1])["recorder_node"].wait_to_say("(2 saved)")
    wait_for(lambda: (status()["state"], status()["problem"]) == ("idle", ""), status)
    begin()
    drive(teleop, 1.0, count=20)
    succeed(rig, "save")
    demos = load_demonstrations(tmp_path / "demos")
    starts = demos.states[demos.episode_starts]
    assert np.array_equal(demos.states[: len(saved.states)], saved.states)
    assert len(np.unique(starts[:, 0].round(5))) == 3 and abs(starts[:, 1] - 0.9).max() < 0.45
    words = "--demos", tmp_path / "demos", "--steps", 20, "-o", tmp_path / "mine.safetensors"
    assert main(["train", "nav_dual_path", *map(str, words)]) == 0


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["wheeled", "--sim"], "has no `simulator`"),
        (["wheeled", "--max-speed", "nan"], "max_speed"),
        (["pusht", "--robot", "turtlebot3"], "wheeled base"),
    ],
)
def test_a_mistake_gets_one_line(tmp_path, capsys, words, said):
    assert main(["record", *words, "-o", str(tmp_path / "demos")]) == 2
    assert said in capsys.readouterr().err and not (tmp_path / "demos").exists()


def test_the_documented_arm_is_recorded_trained_and_run(rig, tmp_path, capsys):
    page = (Path(__file__).parents[2] / "docs/tasks.md").read_text()
    (path := tmp_path / "arm.yaml").write_text(re.search(r"```yaml\n(.*?)```", page, re.S)[1])
    joints, random = list(load_task(path).entities["arm"].joints), np.random.default_rng(0)
    end, bend = np.array([1.0, -0.6, 0.8, 0.3, -0.4, 0.5]), np.array([0, 0.4, -0.3, 0, 0.3, 0])
    position, target, visited = np.zeros(6), np.zeros(6), []

    def obey(message):
        target[:] = [message.position[message.name.index(joint)] for joint in joints]

    driver = rclpy.create_node("arm", namespace=rig.namespace, context=rig.probe.context)
    driver.create_subscription(JointState, "joint_targets", lambda _: None, 1)
    rig.probe.create_subscription(JointState, rig.name("joint_targets"), obey, 10)
    sensor, done = rig.publisher(JointState, "joint_states"), threading.Event()

    def servo():
        while not done.wait(0.02):
            position[:] += 0.2 * (target - position)
            visited.append(position.copy())
            sensor.publish(JointState(name=joints[::-1], position=position[::-1].tolist()))

    def go_home():
        position[:] = target[:] = random.normal(0, 0.02, 6)
        time.sleep(0.15)
        return position.copy()

    (thread := threading.Thread(target=servo)).start()
    try:
        record_command(rig, path, "-o", tmp_path / "demos")
        leader = rig.publisher(JointState, "joint_targets")
        for _ in range(5):
            start = go_home()
            rig.call_until("recorder/start")
            wait_for(lambda: leader.get_subscription_count() == 3)
            for share in np.linspace(0, 1.2, 40).clip(0, 1):
                aim = start + share * (end - start) + np.sin(np.pi * share) * bend
                leader.publish(JointState(name=joints, position=aim.tolist()))
                time.sleep(0.04)
            succeed(rig, "save")
        words = "--demos", tmp_path / "demos", "--steps", 600, "-o", tmp_path / "arm.safetensors"
        assert main(["train", str(path), *map(str, words), "--json"]) == 0
        result = json.loads(capsys.readouterr().out)["check"]
        assert (result["method"], result["verdict"]) == ("servo", "good"), result

        go_home()
        visited.clear()
        states = rig.states()
        rig.node("policy_node", policy=tmp_path / "arm.safetensors", autostart=True)
        wait_for(lambda: states and states[-1].data.startswith("stopped"), lambda: states)
    finally:
        done.set()
        thread.join()
        driver.destroy_node()
    assert states[-1].data == "stopped: phase" and position == pytest.approx(end, abs=0.1)
    assert np.linalg.norm(np.array(visited) - (end / 2 + bend), axis=1).min() < 0.15
