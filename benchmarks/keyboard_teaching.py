"""Teach nav_dual_path by key presses, train, and evaluate: `python keyboard_teaching.py DEMOS`.

A script watches the odometry and presses real keys (xdotool) in the window of `phaseformer record`
under Xvfb. It steers late and coarsely, changes gear, pauses, and picks a side regardless of where
it starts. Episodes are added until DEMOS holds 20, so a second run only trains and evaluates.
"""

import json
import math
import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import rclpy
from nav_msgs.msg import Odometry
from std_msgs.msg import String

from phaseformer_core.messages import MESSAGE_TYPES
from phaseformer_core.task import load_task
from phaseformer_ros.bringup.composition import keep_to_this_computer
from phaseformer_ros.io.qos import NEWEST, STATES

TASK, EPISODES, SEEDS = load_task("nav_dual_path"), 20, (0, 1, 2)
PHASEFORMER = sys.executable, "-m", "phaseformer_core"
#: Distance from the room's middle, y, and how far each may be off (σ), in metres.
WAYPOINTS = (0, 3.75, 0.06), (1.9, 4.4, 0.12), (2.1, 6.1, 0.2), (0.9, 6.9, 0.15), (0, 7, 0.08)


def xdotool(*words):
    return subprocess.run(["xdotool", *words], check=True, capture_output=True, timeout=60).stdout


class Typist:
    """Records episodes. A subclass keeps `pose` up to date, and has `drive(number, dice)`."""

    def __init__(self, namespace):
        self.node = rclpy.create_node("driver", namespace=f"/phaseformer_sim/{namespace}")
        self.pose, self.status, self.held = None, {}, set()
        self.node.create_subscription(String, "recorder/state", self.read, STATES)

    def read(self, message):
        self.status = json.loads(message.data)

    def wait(self, seconds, until=lambda: False):
        end = time.monotonic() + seconds
        while not until() and time.monotonic() < end:
            rclpy.spin_once(self.node, timeout_sec=0.01)
        return until()

    def hold(self, *keys):
        wanted = set(filter(None, keys))
        changes = [("keyup", k) for k in self.held - wanted]
        changes += [("keydown", k) for k in wanted - self.held]
        if changes:
            xdotool(*(word for change in changes for word in change))
        self.held = wanted

    def press(self, key, state):
        xdotool("key", key)
        return self.wait(5, lambda: self.status["state"] == state)

    def record(self, pid, episodes):
        assert self.wait(90, lambda: self.pose and self.status and not self.status["problem"])
        (window,) = xdotool("search", "--sync", "--onlyvisible", "--pid", str(pid)).split()
        xdotool("windowfocus", "--sync", window)
        self.wait(1)
        dice, discarded = random.Random(0), 0
        while (count := self.status["episodes"]) < episodes:
            assert self.press("space", "recording"), self.status
            arrived = self.drive(count, dice)
            self.hold()
            self.wait(dice.uniform(0.2, 1))
            if not (arrived and self.press("Return", "idle")):
                discarded += 1
                print("discarding:", self.status, file=sys.stderr)
                assert self.press("BackSpace", "idle") and discarded < episodes
        print(f"{episodes} episodes saved, {discarded} discarded")


class Driver(Typist):
    def __init__(self, namespace):
        super().__init__(namespace)
        self.node.create_subscription(Odometry, "odom", self.see, NEWEST)

    def see(self, message):
        odometry = MESSAGE_TYPES["nav_msgs/msg/Odometry"]
        self.pose = odometry.read_state(message, TASK.entities["base"], 1.0).values

    def drive(self, episode, dice):
        """Whether it got to the goal."""
        side = (-1) ** episode
        xdotool("key", dice.choice("223"))
        self.wait(dice.uniform(0.3, 1.5))
        tolerance = dice.uniform(0.12, 0.25)  # rad of heading error that goes unnoticed
        for number, (out, y, spread) in enumerate(WAYPOINTS, 1):
            target = dice.gauss(5 + side * out, spread), dice.gauss(y, spread)
            while math.dist(self.pose[:2], target) > (0.25 if number == len(WAYPOINTS) else 0.45):
                if self.status["problem"]:
                    return False
                x, y, yaw = self.pose
                error = math.remainder(math.atan2(target[1] - y, target[0] - x) - yaw, math.tau)
                error += dice.gauss(0, 0.05)
                self.wait(dice.uniform(0.03, 0.12))  # reaction time
                turn = ("Left" if error > 0 else "Right") * (abs(error) > tolerance)
                self.hold("Up" * (abs(error) < 1.0), turn)
                if dice.random() < 0.012:
                    self.hold()
                    self.wait(dice.uniform(0.3, 2))
                elif dice.random() < 0.02:
                    xdotool("key", dice.choice("12233"))
        return True


def record(task, typist, folder, episodes):
    keep_to_this_computer()
    with ExitStack() as stack:

        def start(*words, **options):
            process = stack.enter_context(subprocess.Popen(words, **options))
            stack.callback(process.terminate)
            return process

        screen = start("Xvfb", "-displayfd", "1", "-nolisten", "tcp", stdout=subprocess.PIPE)
        os.environ["DISPLAY"] = f":{int(screen.stdout.readline())}"
        namespace = f"teaching_{os.getpid()}"
        window = start(*PHASEFORMER, "record", task.name, "-o", folder, "--namespace", namespace)
        rclpy.init(args=[])
        stack.callback(rclpy.shutdown)
        typist(namespace).record(window.pid, episodes)


def facts(*words):
    return json.loads(subprocess.check_output([*PHASEFORMER, *words, "--json"]))


def main(folder):
    if len(list(Path(folder).glob("episode-*"))) < EPISODES:
        record(TASK, Driver, folder, EPISODES)
    with tempfile.TemporaryDirectory() as scratch:
        policy, picture = f"{scratch}/mine.safetensors", f"{scratch}/mine.png"
        for seed in SEEDS:
            trained = facts("train", TASK.name, "--demos", folder, f"--seed={seed}", "-o", policy)
            result = facts("evaluate", policy, "--episodes", "1024", "-o", picture)
            shares = " / ".join(f"{share:.0%}" for share in result["route_shares"])
            print(f"seed {seed}: {trained['seconds']} s, {result['outcomes']}, routes {shares}")


if __name__ == "__main__":
    main(*sys.argv[1:])
