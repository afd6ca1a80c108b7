"""Teach and repeat a route in Gazebo through `ros2 launch`, and measure it by the ground truth.

It needs a sourced ROS with tf2_msgs and this package, Mesa's EGL, and Gazebo from conda-forge:

    micromamba create -p PREFIX -c conda-forge python=3.11 gz-sim gz-transport-python
    python benchmarks/gazebo/run.py --gazebo PREFIX
"""

import argparse
import itertools
import math
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import rclpy
from bridge import Gazebo, Robot, find_server
from figures import end_error, least_gap, lengths, load_trips, path_error, save_trips, trip_of
from processes import running, wait_for
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from teleop import CORNERS, Person

from phaseformer_ros.bringup.composition import keep_to_this_computer

DRIVES, TARGET = 5, 0.03  # m, at the end
DRIVE_SCATTER, RUN_SCATTER = (0.08, 0.08, math.radians(5)), (0.2, 0.2, math.radians(12))
RETURNS = "carried", "carried, odometry zeroed", "driven back"
BOX, BOX_AWAY = (1.6, 3.2, 0), (20, 0, 0)
BOX_NOTICE, BOX_SECONDS = 1.4, 15  # m from the robot when it drops, and how long it stays
TRIP_SECONDS = 300  # simulated: ample for a run and the way back
DISCOVERY_SECONDS = 5
TRUTH = "drives.json"


class Session:
    """From switching the robot on to switching it off."""

    def __init__(self, gazebo, robot, person, options):
        self.gazebo, self.robot, self.person = gazebo, robot, person
        self.box_report, self.has_touched = "", False
        self._patience = TRIP_SECONDS / min(options.pace, 1)

    def return_to(self, start, how):
        if how == "driven back":
            self.person.drive_back(start)
        else:
            self.gazebo.place("robot", start)
        if how == "carried, odometry zeroed":
            self.robot.zero_odometry()
        self.robot.sleep(3)

    def demonstrate(self):
        self._require("recorder/start")
        self.robot.sleep(1)
        self.person.drive_along(CORNERS)
        self._require("recorder/save")
        return "saved"

    def repeat(self, with_box):
        """Gives the policy node's last state, or its refusal."""
        answer = self.person.call("policy/start")
        if not answer.success:
            return f"refused: {answer.message}"
        self.robot.sleep(1)
        if with_box:
            self._obstruct()
        wait_for(self._has_stopped, "the run to end", self._patience)
        self.robot.sleep(1)
        return self.person.policy_state

    def _obstruct(self):
        def is_near():
            return math.dist(self.robot.truth[:2], BOX[:2]) < BOX_NOTICE

        wait_for(lambda: is_near() or self._has_stopped(), "the robot", self._patience)
        self.gazebo.place("box", BOX)
        first = len(self.robot.trail) - 1
        self.robot.sleep(BOX_SECONDS)
        trail = np.array(self.robot.trail[first:])
        self.gazebo.place("box", BOX_AWAY)
        self.has_touched = least_gap(trail, BOX) <= 0
        self.box_report = (
            f"\nIn the last run a box fell {100 * least_gap(trail[:1], BOX):.0f} cm ahead.\n"
            f"The least gap was {100 * least_gap(trail, BOX):.1f} cm. "
            f"In the last 3 s of the box the robot moved "
            f"{100 * lengths(trail[-60:])[-1]:.1f} cm."
        )

    def _has_stopped(self):
        return self.person.policy_state != "running"

    def _require(self, service):
        answer = self.person.call(service)
        if not answer.success:
            sys.exit(f"{service} was refused: {answer.message}")


@contextmanager
def spinning(*nodes):
    executor = SingleThreadedExecutor()
    for node in nodes:
        executor.add_node(node)
    thread = threading.Thread(target=executor.spin)
    thread.start()
    try:
        yield
    finally:
        executor.shutdown()
        thread.join()


@contextmanager
def session_of(options, random, trips, service, launch_file, *arguments):
    """A fresh Gazebo and robot, with one of our launch files ready to serve `service`."""
    seconds = 200 + trips * TRIP_SECONDS / min(options.pace, 1)
    gazebo = Gazebo(options.gazebo, options.output)
    launch = ["ros2", "launch", "phaseformer_ros", launch_file, *arguments]
    launch += ["robot:=turtlebot3", "use_sim_time:=true", "viewer:=false"]
    with (
        open(options.output / f"{launch_file}.log", "w") as log,
        gazebo.simulating(options.pace, seconds) as pipe,
    ):
        robot = Robot(pipe)
        person = Person(robot, random)
        try:
            wait_for(lambda: robot.has_scanned, f"a scan; see {options.output}/gazebo.log")
            with (
                spinning(robot, person),
                running(launch, seconds, stdout=log, stderr=log, cwd=options.output),
            ):
                person.wait_for_service(service)
                time.sleep(DISCOVERY_SECONDS)
                yield Session(gazebo, robot, person, options)
        finally:
            robot.switch_off()
            robot.destroy_node()
            person.destroy_node()


def record(options, random):
    drives = []
    with session_of(
        options, random, DRIVES, "recorder/start", "record.launch.py", "sim:=false"
    ) as session:
        for how in itertools.islice(itertools.cycle(RETURNS[:2]), DRIVES):
            session.return_to(random.uniform(-1, 1, 3) * DRIVE_SCATTER, how)
            drives.append(trip_of(session.robot, session.demonstrate))
    return drives


def phaseformer(options, *arguments):
    print("\n$ phaseformer", *arguments)
    command = [sys.executable, "-m", "phaseformer_core", *arguments]
    subprocess.run(command, cwd=options.output, check=True, timeout=900)


def report(name, trip, drives):
    errors = end_error(trip, drives), path_error(trip, drives), path_error(trip, drives, 1.0)
    figures = (f"{100 * error:.1f}" for error in (*errors, trip.wheel_error))
    print("|", " | ".join([name, f"{lengths(trip.trail)[-1]:.1f}", *figures, trip.outcome]), "|")


def repeat(options, random, drives):
    """Whether each run stopped by itself within the target. The last one meets the box."""
    successes, count = [], options.runs + 1
    with session_of(
        options, random, count, "policy/start", "robot.launch.py", "policy:=mine.safetensors"
    ) as session:
        for number, how in zip(range(1, count + 1), itertools.cycle(RETURNS), strict=False):
            session.return_to(random.uniform(-1, 1, 3) * RUN_SCATTER, how)
            run = trip_of(session.robot, partial(session.repeat, with_box=number == count))
            report(f"Run {number}, {how}", run, drives)
            successes.append(run.outcome == "stopped: phase" and end_error(run, drives) <= TARGET)
    print(session.box_report)
    successes[-1] &= not session.has_touched
    return successes


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--gazebo", type=Path, required=True, help="its conda environment")
    parser.add_argument("--output", type=Path, help="for bags and logs; its drives are reused")
    parser.add_argument("--runs", type=int, default=10, help="besides the one with the box")
    parser.add_argument("--seed", type=int, default=0, help="of the starts and the driver")
    parser.add_argument("--pace", type=float, default=1, help="simulated seconds a second, at most")
    parser.add_argument("--domain", type=int, default=87, help="a ROS_DOMAIN_ID that is not in use")
    options = parser.parse_args()
    if not find_server(options.gazebo):
        parser.error(f"{options.gazebo} has no Gazebo; the top of this file says how to install it")
    if options.pace <= 0 or options.runs < 0:
        parser.error("--pace must be above 0, and --runs at least 0")
    if options.output and options.output.exists() and not (options.output / TRUTH).exists():
        parser.error(f"{options.output} holds no finished recording; name a new folder")
    options.gazebo = options.gazebo.resolve()
    options.output = (options.output or Path(tempfile.mkdtemp(prefix="gazebo-"))).resolve()
    options.output.mkdir(parents=True, exist_ok=True)
    return options


def main():
    options = parse_options()
    sys.stdout.reconfigure(line_buffering=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    keep_to_this_computer()
    os.environ["ROS_DOMAIN_ID"] = str(options.domain)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    for_drives, for_runs = np.random.default_rng(options.seed).spawn(2)
    print(f"Bags, policy and logs go to {options.output}")

    if not (options.output / TRUTH).exists():
        save_trips(options.output / TRUTH, record(options, for_drives))
    drives = load_trips(options.output / TRUTH)
    phaseformer(options, "inspect", "demos")
    phaseformer(options, "train", "wheeled", "--demos", "demos", "-o", "mine.safetensors")
    print("\n| Trip | m | End, cm | Path, cm rms | After 1 m | Wheels alone, cm | Outcome |")
    print("|---" * 7 + "|")
    for number, drive in enumerate(drives, 1):
        report(f"Drive {number}", drive, drives)
    *clear, boxed = repeat(options, for_runs, drives)
    print(f"\n{sum(clear)} of {len(clear)} runs ended by themselves within {100 * TARGET:g} cm.")
    print(f"The run with the box {'did' if boxed else 'did not'}.")
    sys.exit(not (all(clear) and boxed))


if __name__ == "__main__":
    main()
