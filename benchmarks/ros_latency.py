"""Observation to command at 1 kHz, through real rclpy, beside a node that only echoes.

This process plays the base: it publishes odometry, and times and obeys the command that
comes back from a node in another process. The policy is the shipped nav_dual_path
with its rate set to 1 kHz, so that every observation runs the network.

    python benchmarks/ros_latency.py [--seconds 60] [--json]
"""

import argparse
import dataclasses
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import rclpy
from geometry_msgs.msg import Twist
from msgspec.structs import replace
from nav_msgs.msg import Odometry
from rclpy.executors import SingleThreadedExecutor

from phaseformer_core.geometry import drive
from phaseformer_core.messages import MESSAGE_TYPES
from phaseformer_core.runtime.policy_file import Policy
from phaseformer_ros.bringup.composition import keep_to_this_computer
from phaseformer_ros.io.qos import NEWEST

RATE, WARM_UP, LOST = 1000, 1.0, 0.05  # Hz; s not measured; s after which a command is given up
ODOMETRY = MESSAGE_TYPES["nav_msgs/msg/Odometry"]
ECHO = """
import rclpy
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from phaseformer_ros.io.qos import NEWEST, RELIABLE
rclpy.init(signal_handler_options=rclpy.signals.SignalHandlerOptions.NO)  # SIGTERM just ends it
node = rclpy.create_node("echo")
commands = node.create_publisher(Twist, "cmd_vel", RELIABLE)
def echo(odometry):
    commands.publish(odometry.twist.twist)
node.create_subscription(Odometry, "odom", echo, NEWEST)
print("ready", flush=True)
rclpy.spin(node)
"""
NODE = "from phaseformer_ros.nodes.{} import main; main()"


def start(code, namespace, parameters):
    """A process, and the seconds until it said that it was ready."""
    words = [sys.executable, "-c", code, "--ros-args", "-r", f"__ns:={namespace}"]
    words += [word for parameter in parameters for word in ("-p", parameter)]
    began = time.monotonic()
    process = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if not any("ready" in line for line in process.stdout):
        sys.exit("a node ended before it was ready")
    return process, time.monotonic() - began


def megabytes(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(r"VmRSS:\s+(\d+)", status)[1]) * 1024 / 1e6


class Base:
    def __init__(self, namespace, policy):
        self.node = rclpy.create_node("base", namespace=namespace)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self._poses = self.node.create_publisher(Odometry, "odom", NEWEST)
        self.node.create_subscription(Twist, "cmd_vel", self._receive, NEWEST)
        self.node.create_timer(LOST, lambda: None)  # wakes the executor if nothing comes
        self._entity = policy.description.task.entities["base"]
        self._pose, self._message = policy.description.task.origin, Odometry()
        self._twist, self._moved = (0.0, 0.0), time.perf_counter()
        self._message.header.frame_id = "map"  # odometry would need a mark
        self._answered = 0.0

    def _receive(self, twist):
        self._answered, self._twist = time.perf_counter(), (twist.linear.x, twist.angular.z)

    def round_trip(self):
        before, self._moved = self._moved, time.perf_counter()
        self._pose = drive(self._pose, *self._twist, self._moved - before)
        ODOMETRY.write_state(self._message, self._pose, self._entity, 1.0)
        sent = time.perf_counter()
        self._poses.publish(self._message)
        while self._answered < sent and time.perf_counter() < sent + LOST:
            self._executor.spin_once()
        return self._answered - sent if self._answered > sent else np.inf

    def round_trips(self, seconds):
        """The round trips, in seconds. One that overruns its period delays the next."""
        trips, began = [], time.perf_counter()
        due = began
        while (now := time.perf_counter()) < began + seconds:
            time.sleep(max(due - now, 0))
            due = max(due + 1 / RATE, now)
            trips.append(self.round_trip())
        return np.array(trips)


def measure(index, nodes, policy, seconds):
    """The last of `nodes` is the one that sends commands."""
    namespace, processes = f"/latency_{os.getpid()}_{index}", []
    base = Base(namespace, policy)
    try:
        for code, parameters in nodes:
            process, ready = start(code, namespace, parameters)
            processes.append(process)
        if not any(base.round_trip() < LOST for _ in range(600)):
            sys.exit("no command came")
        base.round_trips(WARM_UP)
        before = megabytes(process.pid)
        trips = base.round_trips(seconds)
        after = megabytes(process.pid)
    finally:
        for each in processes:
            each.terminate()
            each.wait()
        base.node.destroy_node()
    median, p99 = np.sort(trips)[[len(trips) // 2, int(0.99 * len(trips))]] * 1e6
    figures = {"median_us": median, "p99_us": p99, "rate_hz": len(trips) / seconds}
    figures |= {"lost": int(np.isinf(trips).sum()), "ready_s": ready}
    return figures | {"rss_mb": after, "growth_mb": after - before}


def policy_parameters(path, seconds):
    """The robot goes so slowly that it stays short of the goal, which would end the episode."""
    return [f"policy:={path}", "autostart:=true", f"max_speed:={5 / (seconds + 5)}"]


def fast_policy(seconds):
    policy = Policy.load("nav_dual_path")
    task = replace(policy.description.task, rate=float(RATE), time_limit=seconds + 100)
    return dataclasses.replace(policy, description=replace(policy.description, task=task))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=60, help="for each path (default 60)")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    keep_to_this_computer()
    rclpy.init(args=[])
    policy = fast_policy(arguments.seconds)
    with tempfile.TemporaryDirectory() as folder:
        policy.save(path := Path(folder) / "fast.safetensors")
        driver, given = NODE.format("policy_node"), policy_parameters(path, arguments.seconds)
        paths = {
            "echo": [(ECHO, [])],
            "internal phase": [(driver, given)],
            "through the estimator": [
                (NODE.format("phase_estimator_node"), given[:1]),
                (driver, [*given, "phase_source:=topic"]),
            ],
        }
        results = {
            name: measure(index, nodes, policy, arguments.seconds)
            for index, (name, nodes) in enumerate(paths.items())
        }
    for figures in results.values():
        figures["vs_echo"] = figures["median_us"] / results["echo"]["median_us"]
    if arguments.json:
        print(json.dumps(results, indent=2))
        return
    print(" " * 22 + "".join(f"{key:>11}" for key in results["echo"]))
    for name, figures in results.items():
        print(f"{name:<22}" + "".join(f"{value:>11.2f}" for value in figures.values()))


if __name__ == "__main__":
    main()
