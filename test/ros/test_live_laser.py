"""Scans and TF from a stand-in base. What needs tf2_msgs is skipped where that is missing."""

import json
import math
import time
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
from harness import STOP, wait_for
from msgspec import structs

pytest.importorskip("rclpy")
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Twist
from test_doctor import doctor
from test_live_routes import DETOUR, latest

from phaseformer_core import load_demonstrations, load_task
from phaseformer_core.runtime.policy_file import Policy
from phaseformer_core.sims.base import make_simulator
from phaseformer_ros.bringup.policy_graph import RobotOptions, robot_graph

HAS_TF = bool(find_spec("tf2_msgs"))
needs_tf = pytest.mark.skipif(not HAS_TF, reason="tf2_msgs is not installed")
OFFICE = make_simulator(load_task("office")).boxes.clip(-99, 99).tolist()
ZERO, START = [30.0, -8.0, 2.0], [1.3, 1.75, 0.1]
#: With no TF, the nodes are told the mounting.
MOUNTED = {} if HAS_TF else {"laser_mounting": [-0.04, 0.0, math.pi / 2]}


def office_base(rig, **given):
    usual = {"frame": "odom", "zero": ZERO, "pose": START, "boxes": OFFICE, "timeout": 0.5}
    return rig.base(**usual | {"tf": "tf" if HAS_TF else None} | given)


def wait_to_stop(states, reason):
    wait_for(lambda: states[-1].data != "running")
    assert states[-1].data == f"stopped: {reason}"


def test_it_finds_itself_waits_at_a_box_and_stops_without_scans(rig):
    base, states = office_base(rig, pose=[7.1, 3.0, -1.57]), rig.states()
    rig.node("policy_node", policy="office", footprint=0.2, blocked_after=1.0, **MOUNTED)
    rig.call_until("policy/start", "the laser does not show the robot")
    reports = rig.listen(DiagnosticArray, "/diagnostics")
    base.order(pose=START, boxes=[*OFFICE, [2.3, 2.5, 1.4, 1.8]])
    assert rig.call_until("policy/start").message == "running"
    base.wait_until_driven()
    wait_to_stop(states, "blocked")
    assert 1.6 < base.order()["pose"][0] < 2.1
    assert "scan_matched" in [value.key for value in reports[-1].status[0].values]
    base.order(boxes=OFFICE)
    rig.call_until("policy/resume")
    wait_for(lambda: base.order()["pose"][0] > 2.4, lambda: states[-1])
    assert base.order(scanning=False)["pose"][1] == pytest.approx(1.6, abs=0.08)
    wait_to_stop(states, "stale_scan")
    wait_for(lambda: base.order()["twist"] == STOP)
    rig.call_until("policy/resume", "no scan has come")


def test_doctor_finds_it_by_its_laser(rig, tmp_path):
    office_base(rig, scan_topic="lidar")
    (preset := tmp_path / "robot.yaml").write_text(json.dumps({"scan_topic": "lidar"} | MOUNTED))
    found = doctor(rig, "--policy", "office", "--robot", str(preset))
    assert "mounted at (-0.04, 0.00) m and 90°" in found["laser", "ok"]
    assert "found by its laser" in found["start", "ok"]


def test_a_laser_of_unknown_mounting_forbids_any_start(rig):
    base = office_base(rig, tf=None, frame="map", zero=[0, 0, 0], pose=[5, 0.9, math.pi / 2])
    rig.node("policy_node", policy="nav_dual_path")
    refusal = rig.call_until("policy/start", "where the laser `laser` is").message
    assert ("tf2_msgs is not installed" in refusal) != HAS_TF and "laser:=false" in refusal
    assert base.commands() == []


def record(rig, base):
    teleop, command = rig.publisher(Twist, "cmd_vel"), Twist()
    answer = rig.call_until("recorder/start").message
    rig.connect(teleop, count=2)
    command.linear.x = 0.6
    wait_for(lambda: teleop.publish(command) or base.order()["pose"][0] > START[0] + 0.7)
    teleop.publish(Twist())
    assert (saved := rig.call("recorder/save")).success, saved.message
    return answer


def test_the_recorder_keeps_scans_and_their_mounting_with_no_mark(rig, tmp_path):
    base = office_base(rig)
    rig.node("recorder_node", output=tmp_path, **MOUNTED)
    assert record(rig, base).endswith("with scans")
    _, points = next(iter(load_demonstrations(tmp_path, load_task("wheeled")).scans[0]))
    south = (points @ [math.sin(START[2]), math.cos(START[2])]).min()
    assert south == pytest.approx(-START[1], abs=0.1)


@needs_tf
def test_a_correction_has_scans_and_a_moved_robot_resumes(rig, tmp_path):
    base, teleop = office_base(rig, tf="/tf"), rig.publisher(Twist, "cmd_vel")
    rig.graph(robot_graph(RobotOptions("office", "turtlebot4", rig.namespace, demos=str(tmp_path))))
    run, recorder = latest(rig, "policy/route_state"), latest(rig, "recorder/state")
    rig.connect(teleop, count=3)
    rig.call_until("policy/start")
    base.wait_until_driven()
    command = Twist()
    for command.linear.x, command.angular.z in [*DETOUR, STOP]:
        teleop.publish(command)
        time.sleep(0.05)
    rig.call_until("policy/resume")
    wait_for(lambda: recorder("episodes") == 1, lambda: recorder("answer"))
    correction = load_demonstrations(tmp_path, load_task("office"))
    assert correction.labels[0].is_correction and len(correction.scans[0]) > 3
    rig.call("policy/pause")
    base.order(pose=[7.1, 3.2, -1.57], zero=[1, 2, 3])
    wait_for(lambda: not run("correction"))
    rig.call_until("policy/resume")
    wait_for(lambda: base.order()["pose"][1] < 2.9, lambda: run("state"))


@needs_tf
@pytest.mark.parametrize("source", [{"topic": "", "tf_frame": "base_link"}, {"topic": "odom"}])
def test_it_records_and_steers_in_a_map(rig, tmp_path, source):
    policy = Policy.load("nav_dual_path")
    task = policy.description.task
    entities = {task.robot: structs.replace(task.entities[task.robot], **source)}
    task = structs.replace(task, entities=entities, fixed_frame="map")
    path = tmp_path / "map.safetensors"
    replace(policy, description=structs.replace(policy.description, task=task)).save(path)
    base, states = office_base(rig, boxes=None, tf="tf" if source["topic"] else "/tf"), rig.states()
    rig.node("policy_node", policy=path)
    rig.node("recorder_node", policy=path, output=tmp_path / "demos")
    record(rig, base)
    recorded = load_demonstrations(tmp_path / "demos", task).states
    assert np.allclose(recorded[0], START, atol=0.1)
    base.order(pose=[5, 0.9, math.pi / 2])
    assert "obstacles will not stop it" in rig.call_until("policy/start").message
    wait_for(lambda: base.order()["pose"][1] > 1.3, lambda: states[-1])
    base.order(localising=False)
    wait_to_stop(states, "stale_observation")
    rig.call_until("policy/resume", "TF has not said")
