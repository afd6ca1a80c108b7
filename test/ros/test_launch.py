"""The launch files, built by colcon and run by the real `ros2 launch`."""

import math
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import Child

pytest.importorskip("launch_ros")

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
        script = '. install/setup.bash && exec ros2 launch phaseformer_ros "$@"'
        words = [f"{name}.launch.py", "viewer:=false", f"namespace:={rig.namespace}", *arguments]
        environment = os.environ | {"PYTHONUNBUFFERED": "1"}
        return rig.adopt(Child(["bash", "-c", script, "-", *words], cwd=workspace, env=environment))

    return launched


@pytest.mark.parametrize("name", ["nav_single_path", "nav_dual_goal", "nav_dual_path", "pusht"])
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
    child = launch("nav_dual_path", "sim:=false", "robot:=turtlebot3", f"policy:={policy}")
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


def test_a_typo_starts_nothing(launch):
    child = launch("nav_dual_path", "sim:=flase", "robot:=turtlebot3")
    assert child.finish() == 2
    assert "`sim`" in child.output and "process started" not in child.output
