"""Ctrl-Z, Ctrl-\\ and the background stop the robot, and leave its watchdog on duty."""

import math
import shlex
import signal
import sys
import time
from contextlib import closing

import pytest
from harness import Child, node_command, wait_for
from terminal import Terminal

pytest.importorskip("rclpy")

START = [5.0, 0.9, math.pi / 2]
SLOW = {"policy": "nav_dual_path", "max_speed": 0.2}


def drive(rig, base):
    base.order(pose=START)
    rig.call_until("policy/start")
    base.wait_until_driven()


def test_the_robot_stops_for_good_and_the_watchdog_stays(rig):
    base, states = rig.base(pose=START), rig.states()
    watchdog, policy = rig.node("watchdog_node"), rig.node("policy_node", **SLOW)
    watchdog.wait_to_say("watching")
    for number in signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU, signal.SIGQUIT:
        drive(rig, base)
        wait_for(lambda: states and states[-1].data == "running")
        since = time.monotonic()
        for child in watchdog, policy:
            child.process.send_signal(number)
        wait_for(lambda: states[-1].data == "stopped: signal", lambda: states[-1])
        for child in watchdog, policy:
            child.process.send_signal(signal.SIGCONT)
        base.assert_stopped(since)
    assert policy.finish() == 0
    since = base.order(key=0.5)["time"]
    watchdog.wait_to_say("commands have ceased")
    base.assert_stopped(since + 0.3)


def test_a_background_job_that_may_not_write_to_its_terminal_still_stops_the_robot(rig):
    base = rig.base(pose=START)
    node = shlex.join(node_command("policy_node", rig.namespace, **SLOW))
    with closing(Terminal(f"{node} &")) as terminal:
        drive(rig, base)
        terminal.type("stty tostop; echo set $?\n")
        terminal.wait_to_say("set 0")
        since = time.monotonic()
        terminal.type("kill -TTOU %1\n")
        base.assert_stopped(since)
        terminal.wait_to_say("stopped: signal")


def test_ctrl_z_ends_the_demo(rig, tmp_path):
    words = [sys.executable, "-m", "phaseformer_core", "demo", "nav_dual_path"]
    demo = rig.adopt(Child([*words, "--episodes", "9999", "-o", tmp_path / "demo.png"]))
    demo.wait_to_say("episode 1:")
    demo.process.send_signal(signal.SIGTSTP)
    assert demo.finish() == 130 and "episodes succeeded" in demo.output
