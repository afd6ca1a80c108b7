"""The recorder beside a damaged episode, and a base that falls silent."""

import time

import pytest

pytest.importorskip("rclpy")
from geometry_msgs.msg import Twist


def test_it_starts_beside_a_damaged_episode_and_tells_of_dead_odometry(rig, tmp_path):
    (damaged := tmp_path / "episode-0001").mkdir()
    (damaged / "episode-0001.db3").write_bytes(b"no database")
    base = rig.base()
    recorder = rig.node("recorder_node", output=tmp_path)
    recorder.wait_to_say("episode-0001 is not shown")
    teleop = rig.publisher(Twist, "cmd_vel")
    rig.call_until("recorder/start")
    rig.connect(teleop, count=2)

    def drive(seconds):
        message = Twist()
        message.linear.x = 0.3
        for _ in range(round(seconds / 0.05)):
            teleop.publish(message)
            time.sleep(0.05)

    drive(1)
    base.order(silent=True)
    drive(2)
    answer = rig.call("recorder/save")
    assert not answer.success and "odom was silent" in answer.message, answer.message
    assert (tmp_path / ".faulty/episode-0002").is_dir()
    assert (damaged / "episode-0001.db3").read_bytes() == b"no database"
