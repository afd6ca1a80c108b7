"""Each preset drives a stand-in for its base, in the graph that the launch gives."""

import math
import time
from dataclasses import replace

import numpy as np
import pytest
from harness import STOP, Child, node_command, wait_for
from msgspec import structs

pytest.importorskip("rclpy")
from geometry_msgs.msg import Twist, TwistStamped
from std_msgs.msg import Bool

from phaseformer_core import Controller
from phaseformer_core.evaluation.episodes import run_episode
from phaseformer_core.robot.presets import load_preset
from phaseformer_core.runtime.policy_file import Policy
from phaseformer_core.sims.base import make_simulator
from phaseformer_core.task import load_task
from phaseformer_ros.bringup.policy_graph import Options, policy_graph

TASK = load_task("nav_dual_path")
START = list(TASK.origin)
DAYS = 86_400
STAMPED = {"command_type": "TwistStamped"}
CONTROLLER = STAMPED | {
    "pose_topic": "diff_drive_controller/odom",
    "command_topic": "diff_drive_controller/cmd_vel",
    "timeout": 0.5,
    "by_stamp": True,
}
STEERING = CONTROLLER | {
    "pose_topic": "ackermann_steering_controller/odometry",
    "command_topic": "ackermann_steering_controller/reference",
    "timeout": 1.0,
    "wheelbase": 0.3,
}
CLEARPATH = STAMPED | {
    "pose_topic": "platform/odom/filtered",
    "teleop_topic": "joy_teleop/cmd_vel",
    "timeout": 0.25,
}
BASES = {
    "turtlebot3 on Jazzy": ("turtlebot3", STAMPED | {"stamp": 0}),
    "turtlebot4 96 days off": ("turtlebot4", STAMPED | {"timeout": 0.5, "skew": -96 * DAYS}),
    "create3": ("create3", {"best_effort": True, "timeout": 0.5, "rate": 62}),
    "clearpath at 5 Hz": ("clearpath", CLEARPATH | {"rate": 5}),
    "diff_drive_controller ahead": ("diff_drive_controller", CONTROLLER | {"skew": 30}),
    "steering controller behind": ("ackermann_steering_controller", STEERING | {"skew": -30}),
}
SPY = """
import atexit, sys
from numba.core import event
class Spy(event.Listener):
    def on_start(self, _): print("compiler", flush=True)
    def on_end(self, _): pass
event.register("numba:compiler_lock", Spy())
atexit.register(lambda: print("torch:", "torch" in sys.modules))
"""


def launch(rig, robot="", **options):
    options = Options(
        policy="nav_dual_path", sim=False, robot=robot, namespace=rig.namespace, **options
    )
    return rig.graph(policy_graph("nav_dual_path", options))


def run_to_the_end(rig, base):
    states, since = rig.states(), time.monotonic()
    rig.call_until("policy/start")
    wait_for(lambda: len(states) >= 3 and states[-1].data.startswith("stopped"), lambda: states)
    assert states[-1].data == "stopped: goal"
    base.assert_stopped(time.monotonic() - 0.25)
    return base.commands(since)


@pytest.mark.parametrize("name", BASES)
def test_a_preset_fits_its_base(rig, name):
    robot, behaviour = BASES[name]
    base, preset = rig.base(**behaviour, pose=START), load_preset(robot, TASK)
    nodes, states = launch(rig, robot), rig.states()
    assert ("watchdog_node" in nodes) == ("timeout" not in behaviour)
    rig.call_until("policy/start")
    wait_for(lambda: base.order()["pose"][1] > START[1] + 0.25, lambda: states, 20)
    times = [event["time"] for event in base.commands()]
    since = time.monotonic()
    assert rig.call("policy/stop").message == "stopped: requested"
    base.assert_stopped(since)
    speeds, turns = np.abs([event["command"] for event in base.commands()]).T
    assert speeds.max() <= (preset.max_speed or 2) + 1e-9
    assert turns.max() <= (preset.max_turn_rate or 2) + 1e-9
    assert np.median(np.diff(times)) < 0.15
    if preset.stamp_commands:
        base.assert_stamped(0.0)


def test_a_mux_reports_takeover_and_its_own_estop(rig):
    base, states = rig.base(**CLEARPATH, pose=START), rig.states()
    button = rig.publisher(Bool, "platform/emergency_stop")
    launch(rig, "clearpath", max_speed=0.05)
    for reason in "takeover", "estop":
        rig.call_until("policy/start")
        base.wait_until_driven()
        since = time.monotonic()
        base.order(key=1.0) if reason == "takeover" else button.publish(Bool(data=True))
        base.assert_stopped(since)
        assert states[-1].data == f"stopped: {reason}"


@pytest.mark.parametrize(
    "behaviour",
    [
        {"rate": 5, "pose_type": "PoseWithCovarianceStamped"},
        {"rate": 200, "pose_type": "PoseStamped", "best_effort": True, "stamp": 0},
    ],
    ids=["map at 5 Hz", "mocap at 200 Hz"],
)
def test_phase_follows_time_at_any_rate(rig, behaviour):
    offline = run_episode(Controller.load("nav_dual_path"), make_simulator(TASK))
    base = rig.base(**behaviour, pose=offline.states[0].tolist())
    launch(rig)
    events = run_to_the_end(rig, base)
    seconds = events[-1]["time"] - events[0]["time"]
    assert seconds == pytest.approx(offline.driven / TASK.rate, rel=0.2)


def test_a_slow_robot_takes_the_same_path_in_simulated_time(rig):
    offline = run_episode(Controller.load("nav_dual_path"), make_simulator(TASK), seed=3)
    base = rig.base(pose=offline.states[0].tolist(), time_factor=5.0, rate=100)
    launch(rig, "turtlebot3", use_sim_time=True)
    events = run_to_the_end(rig, base)
    path = np.array([event["pose"][:2] for event in events])
    # Either side of the block is the same path, mirrored.
    path[:, 0], reference = abs(path[:, 0] - 5), abs(offline.states[:, :2] - (5, 0))
    gaps = np.linalg.norm(reference[: offline.driven, None] - path, axis=2).min(axis=1)
    assert gaps.max() < 0.4
    assert max(event["command"][0] for event in events) == pytest.approx(0.22)


def test_once_started_nothing_compiles_and_there_is_no_torch(rig):
    base = rig.base(pose=[1.0, 2.0, 3.0])
    words = node_command("policy_node", rig.namespace, policy="nav_dual_path")
    words[2] = SPY + words[2]
    node = rig.adopt(Child(words))
    rig.call_until("policy/set_origin")
    rig.call_until("policy/start")
    base.wait_until_driven()
    node.end()
    before, after = node.output.split("]: running")
    assert "compiler" in before and "compiler" not in after
    assert "torch: False" in after


def test_the_origin_outlives_the_node_but_not_the_odometry(rig):
    powered_up = [-3.0, 40.0, 2.5]
    base = rig.base(pose=powered_up, frame="odom")
    node = rig.node("policy_node", policy="nav_dual_path", max_speed=0.1)
    rig.call_until("policy/start", "no origin is marked")
    rig.call_until("policy/set_origin")
    node.end()

    # Put back 5 cm ahead of the mark, it acts as it would 5 cm ahead of the task's origin.
    base.order(pose=[-3 + 0.05 * math.cos(2.5), 40 + 0.05 * math.sin(2.5), 2.5])
    node = rig.node("policy_node", policy="nav_dual_path", max_speed=0.1)
    node.wait_to_say("ready")
    rig.call_until("policy/start")
    base.wait_until_driven()
    rig.call("policy/stop")
    expected = Controller.load("nav_dual_path", max_speed=0.1).step([5, 0.95, math.pi / 2])
    assert base.commands()[0]["command"] == pytest.approx(expected.action, abs=1e-5)

    base.end()
    base = rig.base(pose=START, frame="odom")  # wherever it is, it reads as a start
    rig.call_until("policy/start", "odometry has restarted")
    node.end()
    rig.node("policy_node", policy="nav_dual_path", max_speed=0.1).wait_to_say("ready")
    rig.call_until("policy/start", "odometry has restarted")
    assert base.commands() == []
    rig.call_until("policy/set_origin")
    rig.call_until("policy/start")
    base.wait_until_driven()


def test_a_policy_from_unmarked_bags_runs_once_marked_where_its_route_begins(rig, tmp_path):
    policy = Policy.load("nav_dual_path")  # its routes begin 5 m from the zero that it is given
    task = structs.replace(policy.description.task, origin=(0.0, 0.0, 0.0))
    description = structs.replace(policy.description, task=task)
    replace(policy, description=description).save(path := tmp_path / "plain.safetensors")
    base = rig.base(pose=[-3.0, 40.0, 0.0], frame="odom")
    rig.node("policy_node", policy=path)
    rig.call_until("policy/set_origin")
    rig.call_until("policy/start")
    wait_for(lambda: base.order()["pose"][0] > -2.5, "it does not follow the route", 20)


def test_a_start_names_what_is_missing_and_follows_the_base(rig):
    rig.node("policy_node", policy="nav_dual_path", max_speed=0.1)
    assert f"nothing publishes {rig.namespace}/odom" in rig.call("policy/start").message
    base = rig.base(pose=START, command_topic="elsewhere")
    rig.call_until("policy/start", f"no robot subscribes to {rig.namespace}/cmd_vel")
    base.end()
    # An echo of the wrong type does not mislead it, nor a driver restarted with the other type.
    rig.listen(TwistStamped, "cmd_vel")
    for kind in Twist, TwistStamped:
        base = rig.base(pose=START, command_type=kind.__name__)
        rig.call_until("policy/start")
        base.wait_until_driven()
        rig.call("policy/stop")
        wait_for(lambda base=base: base.order()["twist"] == STOP)
        base.end()
