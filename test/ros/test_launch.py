"""The launch files, built by colcon and run by the real `ros2 launch`."""

import json
import math
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
from harness import Child, wait_for
from terminal import CTRL_BACKSLASH, CTRL_C, CTRL_Z, Terminal

pytest.importorskip("launch_ros")
from std_msgs.msg import String

from phaseformer_ros.io.qos import STATES

ROOT = Path(__file__).parents[2]
PARTS = ["package.xml", "setup.py", "setup.cfg", "config", "launch", "resource"]


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workspace")
    (source := folder / "src/phaseformer_ros").mkdir(parents=True)
    for part in *PARTS, "phaseformer_core", "phaseformer_ros":
        (shutil.copytree if (ROOT / part).is_dir() else shutil.copy)(ROOT / part, source / part)
    build = [sys.executable, "-m", "colcon", "build"]
    subprocess.run(build, cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture
def launch(rig, workspace):
    def launched(name, *arguments):
        script = '. install/setup.bash && exec ros2 launch "$@"'
        file = [name] if isinstance(name, Path) else ["phaseformer_ros", f"{name}.launch.py"]
        words = [*file, "viewer:=false", f"namespace:={rig.namespace}", *arguments]
        environment = os.environ | {"PYTHONUNBUFFERED": "1"}
        return rig.adopt(Child(["bash", "-c", script, "-", *words], cwd=workspace, env=environment))

    return launched


@pytest.mark.parametrize(
    "name", ["nav_single_path", "nav_dual_goal", "nav_dual_path", "pusht", "office", "pick_place"]
)
def test_a_launch_completes_its_episodes_and_ends(launch, name):
    child = launch(name, "episodes:=3")
    assert child.finish() == 0
    assert "episode 3: " in child.output and "episode 4: " not in child.output
    assert child.output.count(": success") >= 2
    assert "ERROR" not in child.output and "Traceback" not in child.output


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_however_the_launch_ends_the_robot_stops_and_no_node_is_left(rig, launch, tmp_path, number):
    policy = tmp_path / "my route: #1.safetensors"
    shutil.copy(ROOT / "resource/policies/nav_dual_path.safetensors", policy)
    base = rig.base(pose=[5, 0.9, math.pi / 2])
    child = launch("robot", "robot:=turtlebot3", f"policy:={policy}", "route:=1")
    child.wait_to_say("ready to run")
    child.wait_to_say("watching")
    assert base.commands() == []
    rig.call_until("policy/start")
    base.wait_until_driven()
    since = time.monotonic()
    # Ctrl-C reaches the whole group, and launch counts on that when it has a terminal.
    (os.killpg if number == signal.SIGINT else os.kill)(child.process.pid, number)
    base.assert_stopped(since)
    child.finish()
    with pytest.raises(ProcessLookupError):
        for _ in range(200):
            os.killpg(child.process.pid, 0)
            time.sleep(0.05)


@pytest.mark.parametrize("key", [CTRL_Z, CTRL_BACKSLASH])
def test_a_key_in_the_terminal_stops_the_robot(rig, workspace, key):
    base = rig.base(pose=[5, 0.9, math.pi / 2])
    command = (
        ". install/setup.bash && ros2 launch phaseformer_ros nav_dual_path.launch.py sim:=false "
        f"robot:=turtlebot3 policy:=nav_dual_path namespace:={rig.namespace}"
    )
    with closing(Terminal(command, cwd=workspace)) as terminal:
        terminal.wait_to_say("watching")
        rig.call_until("policy/start")
        base.wait_until_driven()
        since = time.monotonic()
        terminal.type(key)
        base.assert_stopped(since)
        if key == CTRL_Z:
            terminal.wait_to_say("Stopped")
            base.assert_stopped(base.order(key=0.5)["time"] + 0.3)  # the watchdog's doing
            since = time.monotonic()
            terminal.type("fg\n")
            terminal.wait_to_say("stopped: signal")
            time.sleep(0.5)
            terminal.type(CTRL_C)
            assert base.commands(since) == []
        wait_for(lambda: not terminal.processes(), terminal.processes)


@pytest.mark.parametrize(
    ("name", "argument", "expected"),
    [
        ("nav_dual_path", "sim:=flase", "`sim`"),
        ("nav_dual_path", "max-speed:=0.1", "did you mean `max_speed`"),
        ("robot", "episodes:=3", "unknown launch argument `episodes`"),
        ("record", "folder:=demos", "unknown launch argument `folder`"),
    ],
)
def test_a_typo_starts_nothing(launch, name, argument, expected):
    child = launch(name, argument, "robot:=turtlebot3")
    assert child.finish() == 2
    assert expected in child.output and "process started" not in child.output


def test_a_name_that_yaml_would_take_for_a_number_stays_text(rig, launch, tmp_path):
    statuses = rig.listen(String, "recorder/state", STATES)
    child = launch("record", "robot:=mecanum_drive_controller", "route:=1e3", f"output:={tmp_path}")
    child.wait_to_say("ready to record holonomic")
    assert json.loads(wait_for(lambda: statuses)[0].data)["route"] == "1e3"


INCLUDING = """<launch>
  <arg name="max-speed" default="9"/>
  <let name="use_rviz" value="false"/>
  <include file="$(find-pkg-share phaseformer_ros)/launch/nav_dual_path.launch.py">
    <arg name="episodes" value="1"/>
    <arg name="{}" value="false"/>
  </include>
</launch>"""


@pytest.mark.parametrize(("passed", "status"), [("headless", 0), ("lock-step", 2)])
def test_a_users_launch_file_may_have_other_arguments(launch, tmp_path, passed, status):
    (path := tmp_path / "mine.launch.xml").write_text(INCLUDING.format(passed))
    child = launch(path, "world:=office")
    assert child.finish() == status
    assert ("did you mean `lockstep`" if status else "episode 1: success") in child.output
