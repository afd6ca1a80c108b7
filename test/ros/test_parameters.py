"""A mistake in a node's parameters gets one line and exit status 2."""

import os
import sys

import pytest
from harness import Child, node_command

from phaseformer_core.files import locate


@pytest.mark.parametrize(
    ("executable", "parameters", "expected"),
    [
        ("policy_node", {}, "missing required key `policy`"),
        ("policy_node", {"policy": "nowhere.safetensors"}, "no such policy file"),
        ("policy_node", {"policy": "pusht", "max_sped": 0.1}, "did you mean `max_speed`"),
        ("policy_node", {"policy": "pusht", "max_speed": 0}, "`max_speed`"),
        ("policy_node", {"policy": "pusht", "phase_source": "clock"}, "`phase_source`"),
        ("policy_node", {"policy": "pusht", "estop_topics": ["e stop"]}, "e stop"),
        ("sim_node", {"task": "wheeled"}, "has no `simulator`"),
        ("watchdog_node", {"timeout": -1}, "`timeout`"),
        ("watchdog_node", {"task": "pusht"}, "needs no watchdog"),
    ],
)
def test_a_bad_parameter(rig, executable, parameters, expected):
    assert_refused(rig.node(executable, **parameters), expected)


def test_a_parameter_in_the_form_of_a_launch_argument(rig):
    words = [sys.executable, "-m", "phaseformer_ros.watchdog_node", "timeout:=0.1"]
    words += ["--ros-args", "-r", f"__ns:={rig.namespace}"]
    assert_refused(rig.adopt(Child(words)), "--ros-args -p NAME:=VALUE")


def test_a_node_needs_no_writable_home(rig, tmp_path):
    (tmp_path / "home").touch()
    unset = "ROS_LOG_DIR", "ROS_HOME", "XDG_CACHE_HOME"
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    environment |= {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path)}
    rig.base()
    node = rig.adopt(Child(node_command("watchdog_node", rig.namespace), env=environment))
    node.wait_to_say("watching")


def test_a_truncated_policy(rig, tmp_path):
    path = tmp_path / "cut.safetensors"
    path.write_bytes(locate("policy", "pusht").read_bytes()[:-100])
    assert_refused(rig.node("phase_estimator_node", policy=path), "not a whole policy file")


def assert_refused(node, expected):
    assert node.finish() == 2
    # rcl has a warning of its own about ROS_LOCALHOST_ONLY, and a cold start says so.
    (line,) = (line for line in node.lines if "[rcl]" not in line and "compiles" not in line)
    assert expected in line
