"""A task with several action parts, on a simulator of one's own, through every node."""

import os
import time
from pathlib import Path

import forklift
import pytest
from harness import wait_for

pytest.importorskip("rclpy")
pytest.importorskip("torch")
import robots
from geometry_msgs.msg import Twist, Vector3
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import JointState

from phaseformer_core import load_demonstrations
from phaseformer_core.robot.presets import Preset
from phaseformer_core.sims.base import make_simulator
from phaseformer_core.task import load_task
from phaseformer_ros.nodes.doctor import Doctor


def assert_doctor_passes(rig, task):
    """In this process, so that it can listen until discovery has found every node."""
    doctor = Doctor(task, None, Preset(), namespace=rig.namespace, context=rig.probe.context)
    executor, start, findings = SingleThreadedExecutor(context=doctor.context), time.monotonic(), []
    executor.add_node(doctor)

    def has_passed():
        executor.spin_once(0)
        findings[:] = doctor.findings(start)
        passed = [finding.check for finding in findings if finding.level == "ok"]
        return [passed.count(check) for check in ("observations", "commands", "watchdog")] == [
            2,
            3,
            2,
        ]

    try:
        wait_for(has_passed, lambda: findings)
    finally:
        doctor.destroy_node()


def test_each_part_is_commanded_stopped_watched_recorded_and_checked(rig, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=os.pathsep)
    (path := tmp_path / "forklift.yaml").write_text(forklift.TASK)
    task, policy = load_task(path), tmp_path / "forklift.safetensors"
    rig.node("sim_node", task=path)
    rig.node("watchdog_node", task=path)
    rig.node("recorder_node", task=path, output=tmp_path / "demos")
    robots.trained(task, make_simulator(task).demonstrate(4), 200).save(policy)
    rig.node("policy_node", policy=policy)
    assert_doctor_passes(rig, task)

    base, states = rig.listen(Twist, "cmd_vel"), rig.states()
    mast, jaw = rig.listen(JointState, "mast_command"), rig.listen(JointState, "jaw_command")
    mast_key, jaw_key = (rig.publisher(JointState, f"{name}_command") for name in ("mast", "jaw"))
    rig.call_until("policy/start")
    wait_for(lambda: len(jaw) > 50 or "stopped" in states[-1].data)
    assert base[-1].linear.x > 0.1 and mast[-1].velocity[0] > 0.1 and jaw[-1].position[0] > 0.2
    jaw_key.publish(JointState(name=["opening"], position=[0.0]))
    wait_for(lambda: "stopped" in states[-1].data)
    assert states[-1].data == "stopped: takeover"
    wait_for(lambda: base[-4:] == [Twist()] * 4 and not any(m.velocity[0] for m in mast[-4:]))
    assert [bool(m.header.stamp.sec) for m in jaw[-4:]].count(False) == 1  # no hold fought it

    rig.call_until("recorder/start")
    base_key = rig.publisher(Twist, "cmd_vel")
    rig.connect(base_key, count=4)
    for step in range(30):
        base_key.publish(Twist(linear=Vector3(x=0.3)))
        mast_key.publish(JointState(name=["height"], velocity=[0.2]))
        jaw_key.publish(JointState(name=["opening"], position=[0.02 * step]))
        time.sleep(0.05)
    wait_for(lambda: base[-4:] == [Twist()] * 4 and not any(m.velocity[0] for m in mast[-4:]))
    assert (answer := rig.call("recorder/save")).success, answer.message
    assert (load_demonstrations(tmp_path / "demos", task).actions.max(axis=0) > 0.1)[
        [0, 1, 3]
    ].all()

    twists, lifts = len(base), len(mast)
    mast_key.publish(JointState(name=["height"], velocity=[0.5]))
    wait_for(lambda: [m.velocity[0] for m in mast[lifts:]] == [0.5, 0, 0, 0, 0])
    assert len(base) == twists
