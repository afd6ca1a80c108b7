"""The simulated arms, behind a real arm's topics."""

import json
import subprocess
import sys

import numpy as np
import pytest
from harness import wait_for

pytest.importorskip("rclpy")
pytest.importorskip("mujoco")
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint
from visualization_msgs.msg import Marker, MarkerArray

from phaseformer_core import Controller, InputError, load_task, rotations
from phaseformer_core.evaluation.episodes import evaluate
from phaseformer_core.evaluation.metrics import summarise
from phaseformer_core.recipe import load_recipe
from phaseformer_core.sims.base import make_simulator
from phaseformer_core.sims.scene3d import Scene3D, scene3d_of
from phaseformer_ros.bringup.record_graph import RecordOptions, record_graph
from phaseformer_ros.io.markers3d import markers3d

TASK = load_task("pick_place")


def test_it_takes_what_ros2_control_takes(rig):
    rig.node("sim_node", task="pick_place")
    joints, cubes = rig.listen(JointState, "joint_states"), rig.listen(PoseStamped, "cube_pose")
    drawings = rig.listen(MarkerArray, "markers")
    arm = rig.publisher(JointTrajectory, "arm_controller/joint_trajectory")
    jaw = rig.publisher(Float64MultiArray, "gripper_controller/commands")
    rig.connect(arm, jaw)
    names, wanted = wait_for(lambda: joints)[0].name, np.array(joints[0].position) - 0.2
    assert len(names) == 6
    point = JointTrajectoryPoint(positions=wanted[4::-1].tolist())
    arm.publish(JointTrajectory(joint_names=names[4::-1], points=[point]))
    jaw.publish(Float64MultiArray(data=[wanted[5]]))
    wait_for(lambda: np.abs(joints[-1].position - wanted).max() < 0.03, lambda: joints[-1])
    assert wait_for(lambda: cubes)[0].pose.position.z == pytest.approx(0.0125, abs=0.012)
    kinds = {marker.type for marker in wait_for(lambda: drawings)[0].markers}
    assert kinds == {Marker.CUBE, Marker.CYLINDER, Marker.SPHERE}


def test_in_lockstep_an_arm_moves_as_it_does_offline(ros_environment, tmp_path):
    pytest.importorskip("torch")
    from phaseformer_core.learning.training import train

    simulator, policy = make_simulator(TASK), tmp_path / "brief.safetensors"
    recipe = load_recipe("default", TASK, {"training": {"steps": 20}})
    train(TASK, simulator.demonstrate(2), recipe).save(policy)
    words = "demo", "pick_place", "--policy", policy, "--episodes=2", "--json"
    command = [sys.executable, "-m", "phaseformer_core", *words]
    facts = json.loads(subprocess.check_output(command, cwd=tmp_path, timeout=180))
    offline = summarise(evaluate(Controller.load(policy), simulator, [100_000, 100_001]), TASK)
    for key in "outcomes", "mean_seconds":
        assert facts[key] == offline[key]


@pytest.mark.parametrize("make", [scene3d_of, Scene3D])
def test_markers_are_turned_as_their_solids_are(make):
    scene = make(task := load_task("peg"))
    state = make_simulator(task).reset(0)
    long = [solid for solid in scene.solids(state) if solid.size[1]]
    markers = [each for each in markers3d(scene, state).markers if each.type != Marker.SPHERE]
    assert long
    for solid, marker in zip(long, markers, strict=True):
        q = marker.pose.orientation
        axes = [rotations.rotate((q.x, q.y, q.z, q.w), axis) for axis in np.eye(3)]
        assert np.transpose(axes) == pytest.approx(solid.rotation)


def test_without_mujoco_nothing_is_started(monkeypatch):
    monkeypatch.setitem(sys.modules, "phaseformer_core.sims.mujoco_world", None)
    with pytest.raises(InputError, match="pip install mujoco"):
        record_graph(RecordOptions("pick_place"))
    assert record_graph(RecordOptions("pick_place", sim=False))
