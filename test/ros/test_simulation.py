"""The simulator nodes, with the estimator and the policy, as separate processes and as `demo`."""

import json
import math
import re
import subprocess
import sys
import time

import numpy as np
import pytest
from harness import wait_for

pytest.importorskip("rclpy")
from geometry_msgs.msg import PointStamped, PoseStamped, Twist
from nav_msgs.msg import Odometry
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import LaserScan
from visualization_msgs.msg import MarkerArray

from phaseformer_core import Controller, load_task
from phaseformer_core.evaluation.episodes import evaluate
from phaseformer_core.localisation.transforms import matrix_of, spatial_pose
from phaseformer_core.messages import MESSAGE_TYPES, read_header
from phaseformer_core.messages.scan import read_scan
from phaseformer_core.sims.base import disturbed, make_simulator
from phaseformer_ros.bringup.graph import SIM_NAMESPACE
from phaseformer_ros.bringup.policy_graph import Options, policy_graph
from phaseformer_ros.io.simulated_robot import scan_message


def launch(rig, task, seed, changes=None, **options):
    options = Options(namespace=rig.namespace, viewer=False, **options)
    rig.namespace = SIM_NAMESPACE + rig.namespace
    graph = policy_graph(task, options, seed)
    graph[0].parameters.update(changes or {})
    return graph


def outcomes(output):
    return re.findall(r"episode \d+: (\w+)", output)


class Recording:
    """A controller that keeps what it was shown."""

    def __init__(self, task, world):
        self.world = world
        self.controller, self.observations = Controller.load(task, footprint=world.footprint), []
        self.reset, self.stop = self.controller.reset, self.controller.stop

    def step(self, observation, dt=None, scan=None):
        self.observations.append(observation)
        if scan is not None:  # as a LaserScan's single precision leaves it
            message = deserialize_message(serialize_message(scan_message(self.world)), LaserScan)
            rounded = read_scan(message).in_base(matrix_of(spatial_pose(self.world.laser_mounting)))
            assert np.abs(rounded - scan).max() < 1e-5
            scan = rounded
        return self.controller.step(observation, dt, scan=scan)


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("nav_dual_goal", {"loss": 0.2, "noise": 0.02}),
        ("pusht", {}),
        ("office", {}),
    ],
)
def test_ros_and_offline_evaluation_give_the_same_trajectory(rig, name, changes):
    task = disturbed(load_task(name), **changes) if changes else load_task(name)
    world = make_simulator(task)
    offline, seeds = Recording(name, world), [7] if world.footprint else [7, 8]
    episodes = evaluate(offline, world, seeds)
    sim, *others = launch(rig, name, 7, changes, episodes=len(seeds))
    kind = PoseStamped if task.has_objects else Odometry
    heard = {name: rig.listen(kind, entity.topic, 2000) for name, entity in task.entities.items()}
    (sim,) = rig.graph([sim]).values()
    rig.connect(*heard.values())
    rig.graph(others)
    assert sim.finish() == 0, sim.output
    assert outcomes(sim.output) == [episode.outcome for episode in episodes]
    for name, messages in heard.items():
        expected = np.array(offline.observations)[:, task.columns(name)]
        wait_for(lambda m=messages, e=expected: len(m) >= len(e), "messages are missing", 5)
        read = MESSAGE_TYPES[f"{kind.__module__.split('.')[0]}/msg/{kind.__name__}"].read_state
        gaps = [read(message, task.entities[name], task.unit).values for message in messages]
        gaps = np.array(gaps) - expected
        gaps[:, 2:] = np.sin(gaps[:, 2:] / 2)
        assert np.abs(gaps).max() < 1e-9  # what metres and quaternions round away


def test_running_free_the_base_obeys_teleop_brakes_and_resets(rig):
    rig.node("nav_sim_node", task="nav_dual_path", acceleration=2.0)
    poses, drawings = rig.listen(Odometry, "odom"), rig.listen(MarkerArray, "markers")
    keys = rig.publisher(Twist, "cmd_vel")
    rig.connect(keys)
    wait_for(lambda: poses and drawings)
    assert {marker.ns for marker in drawings[0].markers} == {"goal", "obstacle", "robot"}
    start, command = poses[-1].pose.pose.position, Twist()
    for command.linear.x in math.nan, 0.8:
        keys.publish(command)
    wait_for(lambda: poses[-1].twist.twist.linear.x > 0.5)
    wait_for(lambda: poses[-1].twist.twist.linear.x == 0)
    assert poses[-1].pose.pose.position.y - start.y == pytest.approx(0.4, abs=0.15)
    assert rig.call("sim/reset").success
    now = rig.probe.get_clock().now().nanoseconds
    wait_for(lambda: read_header(poses[-1])[0] > now)
    again = poses[-1].pose.pose.position
    assert 0 < math.dist((again.x, again.y), (start.x, start.y)) < 0.6


def test_running_free_the_policy_completes_an_episode_in_real_time(rig):
    sim = rig.graph(launch(rig, "nav_dual_path", 1, episodes=1, lockstep=False))["sim_node"]
    assert sim.finish() == 0
    assert outcomes(sim.output) == ["success"]


def test_a_stopped_pusher_holds(rig):
    rig.node("pusht_sim_node")
    rig.node("policy_node", policy="pusht")
    poses, targets = (
        rig.listen(PoseStamped, "pusher_pose"),
        rig.listen(PointStamped, "pusher_target"),
    )
    rig.connect(poses, targets)
    rig.call_until("policy/start")
    wait_for(lambda: len(targets) > 25)
    rig.call("policy/stop")
    stopped = len(poses)
    wait_for(lambda: len(poses) > stopped + 50)  # a second of the simulator's
    count, hold, place = len(targets), targets[-1], poses[-1].pose.position
    assert targets[-2] == hold and hold.header.frame_id == "odom"
    assert 0.01 < min(hold.point.x, hold.point.y) < max(hold.point.x, hold.point.y) < 0.512
    assert (place.x, place.y) == pytest.approx((hold.point.x, hold.point.y), abs=0.002)
    time.sleep(0.3)
    assert len(targets) == count


@pytest.mark.parametrize("task", ["nav_dual_path", "pusht", "pick_place"])
def test_demo_drives_and_draws(ros_environment, tmp_path, monkeypatch, task):
    monkeypatch.delenv("DISPLAY", raising=False)
    words = ["demo", task, "--episodes", "3", "-o", tmp_path / "a b.png", "--json"]
    result = subprocess.run(
        [sys.executable, "-m", "phaseformer_core", *words], capture_output=True, timeout=180
    )
    assert result.returncode == 0, result.stderr
    controller = Controller.load(task)
    offline = evaluate(controller, make_simulator(controller.task), range(100_000, 100_003))
    assert outcomes(result.stderr.decode()) == [episode.outcome for episode in offline]
    assert json.loads(result.stdout)["successes"] >= 2
    assert (tmp_path / "a b.png").read_bytes().startswith(b"\x89PNG")
