"""Poses with different zeros or frames are neither driven by nor recorded together."""

import pytest
from harness import wait_for

pytest.importorskip("rclpy")
from geometry_msgs.msg import Twist
from std_msgs.msg import String

from phaseformer_ros.io.qos import STATES


def test_entities_in_different_frames_forbid_a_start(rig):
    rig.base(pose_topic="pusher_pose", pose_type="PoseStamped", frame="table")
    rig.base(pose_topic="block_pose", pose_type="PoseStamped", frame="camera", name="tracker")
    rig.node("policy_node", policy="pusht")
    answer = rig.call_until("policy/start", "different frames")
    assert "`table`" in answer.message and "`camera`" in answer.message


def test_the_recorder_keeps_one_zero(rig, tmp_path):
    base = rig.base(frame="map")
    rig.node("recorder_node", output=tmp_path)
    teleop, states = rig.publisher(Twist, "cmd_vel"), rig.listen(String, "recorder/state", STATES)

    def drive():
        rig.call_until("recorder/start")
        rig.connect(teleop, count=2)
        command, goal = Twist(), base.order()["pose"][0] + 0.4
        command.linear.x = 0.4
        wait_for(lambda: teleop.publish(command) or base.order()["pose"][0] > goal)
        teleop.publish(Twist())

    drive()
    assert (answer := rig.call("recorder/save")).success, answer.message
    drive()
    base.order(frame="odom")
    wait_for(lambda: states and "changed from `map` to `odom`" in states[-1].data, lambda: states)
    assert "changed its frame" in rig.call("recorder/save").message
    assert (tmp_path / ".faulty/episode-0002").is_dir()
    rig.call_until("recorder/start", "no origin is marked")
    rig.call_until("recorder/set_origin")
    rig.call_until("recorder/start", "episode-0001 was recorded with no mark")
