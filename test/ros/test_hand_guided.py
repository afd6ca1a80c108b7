"""An arm is taught by hand: nothing commands it, and its controller is off."""

import sys
import threading

import numpy as np
import pytest
from harness import Child, wait_for

pytest.importorskip("rclpy")
from sensor_msgs.msg import JointState

from phaseformer_core import load_demonstrations

TASK = """
rate: 20
entities:
  arm: {kind: vector, topic: joint_states, joints: [elbow, finger]}
robot: arm
action: {kind: position, topic: joint_targets, low: [-3, 0], high: [3, 0.04]}
"""


def test_its_motion_is_saved_and_its_jaw_grips(rig, tmp_path):
    (task := tmp_path / "arm.yaml").write_text(TASK)
    words = "record", task, "-o", tmp_path / "demos", "--no-viewer", "--namespace", rig.namespace
    rig.adopt(Child([sys.executable, "-m", "phaseformer_core", *map(str, words)]))
    sensor, sent = rig.publisher(JointState, "joint_states"), []
    guided, done = threading.Event(), threading.Event()

    def drivers():
        while not done.wait(0.02):
            sent.extend([True] * guided.is_set())
            share = float(np.clip((len(sent) - 10) / 40, 0, 1))
            sensor.publish(JointState(name=["finger"], position=[0.04 - 0.015 * share]))
            sensor.publish(JointState(name=["elbow"], position=[0.5 + share]))

    (thread := threading.Thread(target=drivers)).start()
    try:
        rig.call_until("recorder/start")
        guided.set()
        wait_for(lambda: len(sent) > 70)
        answer = rig.call("recorder/save")
    finally:
        done.set()
        thread.join()
    assert answer.success and "no command came on" in answer.message, answer.message
    demos = load_demonstrations(tmp_path / "demos", task)
    assert demos.states[[0, -1], 0] == pytest.approx([0.5, 1.5], abs=0.03)
    assert demos.actions[-1, 1] == pytest.approx(0.019, abs=0.001)
