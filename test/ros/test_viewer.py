"""The viewer in a real window under Xvfb, with real key presses."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from harness import STOP, Child, node_command, wait_for

pytest.importorskip("rclpy")
pytest.importorskip("pygame")
from geometry_msgs.msg import PoseStamped, Vector3Stamped
from PIL import ImageColor, ImageGrab
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from trajectory_msgs.msg import JointTrajectory

from phaseformer_core import load_demonstrations
from phaseformer_core.cli import main
from phaseformer_core.sims.pick_place.kinematics import hand_of
from phaseformer_ros.bringup.policy_graph import Options, policy_graph
from phaseformer_ros.io.qos import STATES
from phaseformer_ros.viewer import window


class Screen:
    def __init__(self, display):
        self.display, self.environment = display, os.environ | {"DISPLAY": display}

    def do(self, *words):
        command = ["xdotool", *map(str, words)]
        return subprocess.check_output(command, env=self.environment, text=True, timeout=60)

    def open(self, rig, command):
        child = rig.adopt(Child(command, env=self.environment))
        child.wait_to_say("showing")
        self.window = self.do("search", "--sync", "--onlyvisible", "--pid", child.process.pid)
        self.do("windowfocus", "--sync", self.window.strip())
        return child

    def record(self, rig, *words):
        command = [sys.executable, "-m", "phaseformer_core", "record", *map(str, words)]
        return self.open(rig, [*command, "--namespace", rig.namespace])

    def count(self, colour):
        """The pixels of a colour."""
        pixels = np.asarray(ImageGrab.grab(xdisplay=self.display).convert("RGB"))
        return (pixels == ImageColor.getrgb(colour)).all(axis=2).sum()


@pytest.fixture
def screen(ros_environment):
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("Xvfb and xdotool are not installed")
    size = f"{window.WIDTH}x{window.WORLD + window.PANEL}x24"
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", size]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        yield Screen(f":{int(server.stdout.readline())}")
        server.terminate()


def recorder_status(rig):
    """A function for the latest status, once the recorder is ready."""
    heard = rig.listen(String, "recorder/state", STATES)
    wait_for(lambda: heard and not json.loads(heard[-1].data)["problem"], lambda: heard[-1:])
    time.sleep(0.5)  # the viewer looks for the robot four times a second
    return lambda key: json.loads(heard[-1].data)[key]


def test_keys_drive_and_record_a_real_base(screen, rig, tmp_path):
    base = rig.base(command_type="TwistStamped", pose=[40.0, -7.0, 1.0])
    child = screen.record(rig, "wheeled", "-o", tmp_path, "--robot", "turtlebot3")
    status = recorder_status(rig)
    screen.do("key", "n", *"sad", "space", "1", "Return")  # these would otherwise drive and record
    screen.do("key", "o", "key", "space", "key", "5")
    wait_for(lambda: screen.count(window.RED) > 10_000, "no red frame")
    assert not screen.count(window.AMBER)
    screen.do("key", "Return")
    wait_for(lambda: screen.count(window.AMBER), "the refusal is not shown")
    assert base.commands() == []

    screen.do("keydown", "Up", "keydown", "Left")
    wait_for(lambda: len(base.commands()) > 40 and screen.count(window.TRAIL) > 30, "no trail")
    assert base.commands()[-1]["command"] == pytest.approx([0.22, 1.82])
    since = time.monotonic()
    screen.do("keyup", "Left", "keyup", "Up")
    base.assert_stopped(since)
    screen.do("key", "Return")
    wait_for(lambda: status("episodes") == 1 and not screen.count(window.RED), "not saved")
    demos = load_demonstrations(tmp_path)
    assert demos.states[0] == pytest.approx((0, 0, 0), abs=0.02)
    assert demos.labels[0].route == "sad 1"
    screen.do("key", "Delete")
    wait_for(lambda: status("episodes") == 0)

    screen.do("keydown", "Down")
    base.wait_until_driven()
    root = screen.do("search", "--maxdepth", 0, "--name", "").split()[0]
    screen.do("mousemove", 0, 0, "windowmove", screen.window.strip(), 50, 50)  # or X sends it keys
    since = time.monotonic()
    screen.do("windowfocus", root)
    base.assert_stopped(since)

    screen.do("keyup", "Down", "windowfocus", "--sync", screen.window.strip(), "keydown", "w")
    base.wait_until_driven()
    since = time.monotonic()
    child.process.send_signal(signal.SIGTSTP)
    base.assert_stopped(since)

    screen.do("keyup", "w", "keydown", "w")
    base.wait_until_driven()
    since = time.monotonic()
    screen.do("key", "Escape")
    base.assert_stopped(since)
    assert child.finish() == 0


def test_a_policy_is_shown_and_a_signal_stops_the_robot(screen, rig):
    base = rig.base(pose=[5, 0.9, 1.57])
    options = Options("nav_dual_path", sim=False, viewer=True, namespace=rig.namespace)
    spec = policy_graph("nav_dual_path", options)[-1]
    child = screen.open(rig, node_command(spec.executable, spec.namespace, **spec.parameters))
    phases, message = rig.publisher(Vector3Stamped, "phase"), Vector3Stamped()
    message.vector.x = 1.0
    wait_for(lambda: phases.publish(message) or screen.count(window.TEXT) > 2900, "no ρ bar", 30)
    screen.do("keydown", "Up")
    base.wait_until_driven()
    assert base.commands()[-1]["command"] == pytest.approx([0.3, 0])
    since = time.monotonic()
    child.process.send_signal(signal.SIGTERM)
    base.assert_stopped(since)
    assert child.finish() == 0 and base.commands()[-1]["command"] == STOP


def test_keys_pause_and_resume_a_policy(screen, rig):
    base, states = rig.base(pose=[5, 0.9, 1.57]), rig.states()
    screen.open(rig, node_command("viewer_node", rig.namespace, policy="nav_dual_path"))
    driving_keys = wait_for(lambda: screen.count(window.FAINT))
    rig.node("policy_node", policy="nav_dual_path", max_speed=0.1)
    wait_for(lambda: screen.count(window.FAINT) > driving_keys, "the policy's keys are not shown")
    rig.call_until("policy/start")
    base.wait_until_driven()
    screen.do("key", "p")
    wait_for(lambda: states[-1].data == "stopped: paused", lambda: states)
    screen.do("key", "g", "key", "r", "key", "shift+r")
    wait_for(lambda: states[-1].data == "running", lambda: states)
    screen.do("key", "Tab")
    wait_for(lambda: screen.count(window.AMBER), "the refusal is not shown")
    assert len(states) == 4


def test_a_push_by_mouse_is_saved_and_trains(screen, rig, tmp_path):
    screen.record(rig, "pusht", "-o", tmp_path / "demos")
    rig.namespace = f"/phaseformer_sim{rig.namespace}"
    status, blocks = recorder_status(rig), rig.listen(PoseStamped, "block_pose")
    screen.do("key", "space")
    wait_for(lambda: status("state") == "recording")
    blocks.clear()
    pose = wait_for(lambda: blocks[3:])[-1].pose
    yaw = 2 * np.arctan2(pose.orientation.z, pose.orientation.w)
    aim = 1000 * np.array([pose.position.x, pose.position.y])
    aim += 20 * np.array([-np.sin(yaw), np.cos(yaw)])  # inside the T's bar
    pixel = (aim - 256) * (1, -1) * window.WORLD / (1.06 * 512) + (420, 300)
    screen.do("mousemove", 420, 300, "sleep", 0.1, "mousedown", 1, "sleep", 0.6)
    screen.do("mousemove", *pixel.round().astype(int))
    pushers = rig.listen(PoseStamped, "pusher_pose")

    def place():
        return 1000 * np.array([pushers[-1].pose.position.x, pushers[-1].pose.position.y])

    wait_for(lambda: len(pushers) > 50 and np.linalg.norm(place() - aim) < 3, "not followed")
    screen.do("mouseup", 1, "key", "Return")
    wait_for(lambda: status("episodes") == 1, lambda: status("answer"))

    demos = load_demonstrations(tmp_path / "demos")
    assert np.linalg.norm(demos.actions - aim, axis=1).min() < 3
    assert np.linalg.norm(demos.states[-1, :2] - aim) < 15
    words = "--demos", tmp_path / "demos", "--steps", 10, "-o", tmp_path / "mine.safetensors"
    assert main(["train", "pusht", *map(str, words)]) == 0


def test_keys_go_on_from_anothers_targets_and_record_the_simulated_arm(screen, rig, tmp_path):
    pytest.importorskip("mujoco")
    screen.record(rig, "pick_place", "-o", tmp_path)
    rig.namespace = f"/phaseformer_sim{rig.namespace}"
    status, joints = recorder_status(rig), rig.listen(JointState, "joint_states")
    sent = rig.listen(JointTrajectory, "arm_controller/joint_trajectory")
    jaw = rig.publisher(Float64MultiArray, "gripper_controller/commands")
    screen.do("key", "space")
    wait_for(lambda: status("state") == "recording")
    rig.connect(jaw, sent)
    squeeze = Float64MultiArray(data=[-0.15])  # beyond where the fingers meet
    wait_for(lambda: jaw.publish(squeeze) or joints[-1].position[5] < 0)
    assert not sent
    screen.do("keydown", "k", "keydown", "e")
    wait_for(lambda: hand_of(joints[-1].position)[2] < 0.06, "the hand has not come down")
    screen.do("keyup", "k", "keyup", "e", "key", "Return")
    wait_for(lambda: status("episodes") == 1, lambda: status("answer"))

    demos = load_demonstrations(tmp_path)
    x, y, z, roll = hand_of(demos.actions[-1]) - hand_of(demos.actions[0])
    assert abs(x) < 0.005 and abs(y) < 0.005 and z < -0.02 and roll < -0.1
    assert demos.actions[-1, 5] == pytest.approx(-0.15)


def test_no_display_gets_one_line(rig):
    names = "DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER", "XDG_RUNTIME_DIR"
    bare = {name: value for name, value in os.environ.items() if name not in names}
    child = rig.adopt(Child(node_command("viewer_node", rig.namespace), env=bare))
    assert child.finish() == 2 and "no display" in child.output
