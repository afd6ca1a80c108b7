"""An arm that exists only as a task file runs in the policy node."""

import threading
import time

import numpy as np
import pytest
from harness import wait_for

pytest.importorskip("rclpy")
pytest.importorskip("torch")
import rclpy
from sensor_msgs.msg import JointState

from phaseformer_core import Demonstrations
from phaseformer_core.learning.training import train
from phaseformer_core.recipe import load_recipe
from phaseformer_core.task import load_task

JOINTS, END = ["shoulder", "elbow", "wrist"], np.array([1.0, -0.5, 0.3])
TASK = f"""
rate: 20
entities:
  arm: {{kind: vector, topic: joint_states, joints: {JOINTS}}}
robot: arm
action: {{kind: position, topic: joint_targets, low: [-3, -3, -3], high: [3, 3, 3]}}
"""


def test_an_arm_reaches_and_holds(rig, tmp_path):
    (tmp_path / "arm.yaml").write_text(TASK)
    task = load_task(tmp_path / "arm.yaml")
    starts = np.random.default_rng(0).normal(0, 0.05, (20, 3))
    paths = np.linspace(starts, np.tile(END, (20, 1)), 41, axis=1)
    states, actions = paths[:, :-1].reshape(-1, 3), paths[:, 1:].reshape(-1, 3)
    demos = Demonstrations(states, actions, np.arange(1, 21) * 40, task.rate)
    train(task, demos, load_recipe("default", task, {"training": {"steps": 500}})).save(
        tmp_path / "arm.safetensors"
    )

    targets, states = rig.listen(JointState, "joint_targets"), rig.states()
    driver = rclpy.create_node("arm", namespace=rig.namespace, context=rig.probe.context)
    driver.create_subscription(JointState, "joint_targets", lambda _: None, 1)
    sensor, done = rig.publisher(JointState, "joint_states"), threading.Event()

    def arm():
        """Lists its joints in another order, and shares the topic with a gripper."""
        while not done.wait(0.025):
            position = list(targets[-1].position) if targets else [0.0] * 3
            sensor.publish(JointState(name=JOINTS[::-1], position=position[::-1]))
            time.sleep(0.025)
            sensor.publish(JointState(name=["finger"], position=[0.0]))

    (thread := threading.Thread(target=arm)).start()
    try:
        rig.node("policy_node", policy=tmp_path / "arm.safetensors", autostart=True)
        wait_for(lambda: states and states[-1].data.startswith("stopped"), lambda: states)
        time.sleep(0.3)
    finally:
        done.set()
        thread.join()
        driver.destroy_node()
    assert states[-1].data == "stopped: phase"
    assert targets[-1].name == JOINTS and targets[-1].position == targets[-2].position
    assert targets[-1].position == pytest.approx(END, abs=0.15)
