"""Named routes, pauses and corrections, on real nodes and a stand-in base."""

import json
import sys
import time

import numpy as np
import pytest
from harness import Child, wait_for

pytest.importorskip("rclpy")
pytest.importorskip("torch")
import robots
from geometry_msgs.msg import Twist, TwistStamped
from std_msgs.msg import String

from phaseformer_core import load_demonstrations, load_task
from phaseformer_core.datasets.demonstrations import EpisodeLabel
from phaseformer_core.datasets.rosbag.serialisation import deserialise
from phaseformer_core.datasets.rosbag.storage import read_messages
from phaseformer_ros.bringup.policy_graph import RobotOptions, robot_graph
from phaseformer_ros.io.qos import STATES

ROUTES = {"true": [(1, 0.5, 0), (2.5, 0, 0), (2.6, 0.5, 0)], "1": [(2, 0.5, 0), (4, 0.5, 0.5)]}
DETOUR = [(0.4, 0.8)] * 8 + [(0.4, -0.8)] * 16 + [(0.4, 0.8)] * 8


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    path = tmp_path_factory.mktemp("routes") / "routes.safetensors"
    robots.trained(robots.WHEELED, robots.named_routes(ROUTES), 400).save(path)
    return path


def latest(rig, topic):
    """A function for one key of the latest JSON on a topic."""
    heard = rig.listen(String, topic, STATES)
    return lambda key: json.loads(wait_for(lambda: heard)[-1].data)[key]


def stored_commands(bag):
    """Every (v, ω) in a bag, before reading trims any away."""
    messages = read_messages(next(bag.glob("*.db3")), lambda topic, _: topic == "/cmd_vel", None)
    twists = [deserialise(content, kind, False) for _, kind, _, content in messages]
    return {(twist.linear.x, twist.angular.z) for twist in twists}


def test_a_detour_between_a_takeover_and_resume_is_the_only_thing_recorded(rig, policy, tmp_path):
    base = rig.base(pose=[7.0, -3.0, 2.0], frame="odom", timeout=0.5)
    options = RobotOptions(str(policy), "create3", rig.namespace, demos=str(tmp_path))
    rig.graph(robot_graph(options))
    run, recorder = latest(rig, "policy/route_state"), latest(rig, "recorder/state")
    teleop = rig.publisher(Twist, "cmd_vel")

    def drive(commands):
        for speed, turn in [*commands, (0.0, 0.0)]:
            message = Twist()
            message.linear.x, message.angular.z = speed, turn
            teleop.publish(message)
            time.sleep(0.05)

    def take_over():
        base.wait_until_driven()
        drive([])
        wait_for(lambda: recorder("state") == "correcting", lambda: recorder("answer"))

    rig.call_until("policy/set_origin")
    rig.call_until("policy/resume", "nothing has been started")
    rig.call_until("policy/start", "one of true, 1")
    assert "choose from true, 1" in rig.set_route("policy", "kitchen").reason
    assert rig.set_route("policy", True).successful
    rig.connect(teleop, count=3)

    rig.call_until("recorder/start")
    rig.call_until("policy/start", "a fresh mark")
    rig.call_until("policy/set_origin")
    rig.call_until("policy/start")
    wait_for(lambda: "never recorded" in recorder("answer") and recorder("state") == "idle")
    assert "never recorded" in rig.call("recorder/start").message
    assert "moving" in rig.set_route("policy", 1).reason
    take_over()
    base.order(pose=[7.0, 3.0, 2.0])
    drive(DETOUR[:8])
    rig.call_until("policy/resume", "from route true")  # said only once the teleop is silent
    base.order(pose=[7.0, -3.0, 2.0])
    rig.call_until("policy/start", "a fresh mark")
    rig.call_until("policy/set_origin")
    rig.call_until("policy/start")
    wait_for(lambda: run("wait") > 0, lambda: run("state"))
    assert (recorder("state"), recorder("episodes"), run("route")) == ("idle", 0, "true")

    wait_for(lambda: not run("wait"))
    take_over()
    drive(DETOUR)
    rig.call_until("policy/resume")
    wait_for(lambda: recorder("episodes") == 1, lambda: recorder("answer"))
    wait_for(lambda: run("state") != "running")
    assert run("state") == "stopped: phase"
    rig.call_until("policy/resume", "the route is finished")

    correction = load_demonstrations(tmp_path, robots.WHEELED)
    assert correction.labels == (EpisodeLabel("true", True),)
    assert stored_commands(tmp_path / "episode-0001") == {*DETOUR, (0.0, 0.0)}
    x, y, _ = correction.states.T  # in the policy's frame, whose route is the x axis
    assert 0.4 < x[0] < x[-1] - 0.4 < 2.5 and abs(y[0]) < 0.05
    assert 0.025 < y.max() - y[0] < 0.3  # 0.051 m at the intended pace, and more at a slower one
    assert rig.call("recorder/delete_last").success and not list(tmp_path.glob("episode*"))


def test_the_estimator_follows_the_chosen_route_and_a_resume(rig, policy):
    base, states = rig.base(), rig.states()
    rig.node("policy_node", policy=policy, route=1, phase_source="topic")
    rig.node("phase_estimator_node", policy=policy)
    rig.call_until("policy/start")
    base.wait_until_driven()
    since = time.monotonic()
    assert rig.call("policy/pause").message == "stopped: paused"
    base.assert_stopped(since)
    base.order(pose=[0.0, 5.0, 0.0])
    rig.call_until("policy/resume", "from route 1, and the limit is")
    base.order(pose=[1 + np.sin(1.2), 1 - np.cos(1.2), 1.2])
    rig.call_until("policy/resume")
    wait_for(lambda: len(states) > 4, lambda: states)
    assert states[-1].data == "stopped: phase"
    assert base.order()["pose"][:2] == pytest.approx([1 + np.sin(2), 1 - np.cos(2)], abs=0.15)


def test_a_mecanum_base_is_taught_sideways_and_taken_over_sideways(rig, tmp_path):
    robot = "mecanum_drive_controller"
    topics = {"pose_topic": f"{robot}/odometry", "command_topic": f"{robot}/reference"}
    controller = {"command_type": "TwistStamped", "by_stamp": True, "timeout": 0.5, "skew": 30}
    base, states = rig.base(**topics, **controller, holonomic=True), rig.states()
    cli = [sys.executable, "-m", "phaseformer_core"]
    where = ["--robot", robot, "--namespace", rig.namespace]
    rig.adopt(Child([*cli, "record", *where, "-o", str(tmp_path), "--no-viewer", "--route", "1"]))
    teleop, message = rig.publisher(TwistStamped, f"{robot}/reference"), TwistStamped()
    rig.call_until("recorder/start")
    rig.connect(teleop, count=2)
    for message.twist.linear.y, message.twist.linear.z in [(0.4, 0.1)] * 40 + [(0.0, 0.0)] * 3:
        teleop.publish(message)
        time.sleep(0.05)
    assert "saved episode-0001, but the teleop sends linear.z" in rig.call("recorder/save").message
    demos = load_demonstrations(tmp_path)
    assert demos.labels == (EpisodeLabel("1"),)
    assert np.median(demos.actions, axis=0) == pytest.approx([0, 0.4, 0], abs=0.05)

    robots.trained(load_task("holonomic"), demos, 200).save(path := tmp_path / "p.safetensors")
    since = base.order(pose=[0.0, 0.0, 0.0])["time"]
    rig.graph(robot_graph(RobotOptions(str(path), robot, rig.namespace, max_speed=0.1)))
    rig.call_until("policy/start")
    wait_for(lambda: base.order()["pose"][1] > 0.1, lambda: states)
    base.assert_stamped(since)
    message.twist.linear.y = -0.2
    teleop.publish(message)
    wait_for(lambda: states[-1].data == "stopped: takeover", lambda: states)
