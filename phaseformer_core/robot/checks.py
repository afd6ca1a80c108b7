"""The checks of `phaseformer doctor` that need no ROS."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from ..localisation.transforms import planar_pose
from .lag import lag_problem
from .scan_feed import STALE
from .supervisor import TIMEOUT

SKEW = 0.25  # s; half of the usual timeout of a base
LEAST_TIMEOUT = 0.2  # s; a command is repeated every 0.1 s, and its stamp may be as old again
FEW_RETURNS = 20
TILT = 10.0  # degrees; a laser that leans more sees the floor or passes over people


class Finding(NamedTuple):
    check: str
    level: Literal["ok", "warn", "fail"]  # a policy does not run well, or at all, after a "fail"
    text: str  # what was seen, then the fix


def judge_rate(arrivals: Sequence[float], start: float, end: float) -> Finding:
    """`arrivals` of observations on a steady clock, heard between `start` and `end`."""
    if len(arrivals) < 2:
        seen = f"{len(arrivals)} observations in {end - start:.0f} s"
        fix = "steer by odometry or motion capture (amcl_pose is too sparse), and check the network"
        return Finding("rate", "fail", f"{seen}; {fix}")
    gap = np.diff([*arrivals, end]).max()
    rate = (len(arrivals) - 1) / (arrivals[-1] - arrivals[0])
    seen = f"{rate:.1f} Hz, longest gap {gap:.2f} s"
    if gap > TIMEOUT:
        fix = "publish faster, run the policy on the robot, or raise the policy node's `timeout`"
        return Finding("rate", "fail", f"{seen}, and the policy stops after {TIMEOUT} s; {fix}")
    return Finding("rate", "ok", seen)


def judge_lag(seconds: float) -> Finding:
    """By how many `seconds` observations have fallen behind since they were first heard."""
    if seconds > TIMEOUT / 2:
        return Finding("lag", "fail" if seconds > TIMEOUT else "warn", lag_problem(seconds))
    return Finding("lag", "ok", "observations keep up with their stamps")


def judge_laser(
    topic: str, arrivals: Sequence[float], returns: int, mounting: np.ndarray
) -> Finding:
    """`returns` are those of the latest scan, and `mounting` is the (4, 4) pose on the base."""
    x, y, yaw = planar_pose(mounting)
    gaps = np.diff(arrivals) if len(arrivals) > 1 else np.array([math.inf])
    seen = f"{topic}: {1 / gaps.mean():.1f} Hz, {returns} returns, mounted at ({x:.2f}, {y:.2f}) m"
    seen += f" and {math.degrees(yaw):.0f}°" + ", upside down" * bool(mounting[2, 2] < 0)
    if gaps.max() > STALE:
        return Finding(
            "laser", "fail", f"{seen}; a gap of {STALE:g} s stops the robot, so scan faster"
        )
    if abs(mounting[2, 2]) < math.cos(math.radians(TILT)):
        return Finding("laser", "warn", f"{seen}; it is not level, so check its TF")
    if returns < FEW_RETURNS:
        return Finding("laser", "warn", f"{seen}; uncover it, or begin nearer to walls")
    return Finding("laser", "ok", seen)


def judge_reference_timeout(controller: str, seconds: float) -> Finding:
    """The parameter of ros2_control's mecanum and steering controllers."""
    seen = f"{controller} has a reference_timeout of {seconds:g} s"
    if seconds < LEAST_TIMEOUT:
        fix = "it then stutters between commands, or on Humble at 0 may never brake; set it to 0.5"
        return Finding("timeout", "fail", f"{seen}; {fix}")
    return Finding("timeout", "ok", seen)


def judge_estop(topic: str, publishers: int, heard: bool) -> Finding:
    """An emergency stop that is not known to be pressed."""
    if not publishers:
        return Finding("estop", "ok", f"nothing publishes {topic}, so no button is connected to it")
    if not heard:
        seen = f"{topic} has a publisher, but no message came, so its state is unknown"
        return Finding("estop", "warn", f"{seen}; make it latch or repeat its state")
    return Finding("estop", "ok", f"{topic}: not pressed")


def judge_clock(
    stamps: Sequence[float], clocks: Sequence[float], published: bool, followed: bool
) -> Finding:
    """Header `stamps` against this computer's `clocks` on arrival; is /clock there, and in use?"""
    if followed and (not published or len(set(clocks)) == 1):
        return Finding("clock", "fail", "/clock stands still; unpause, or drop --use-sim-time")
    if published and not followed:
        fix = "for a simulated robot add --use-sim-time here, and use_sim_time:=true to the launch"
        return Finding("clock", "warn", f"/clock is published; {fix}")
    if not any(stamps):
        return Finding("clock", "ok", "no stamps to compare; the policy needs none")
    skew = float(np.median(np.subtract(stamps, clocks)))
    size = f"{abs(skew) / 86_400:.0f} days" if abs(skew) > 172_800 else f"{abs(skew):.3f} s"
    seen = f"stamps are {size} {'ahead of' if skew > 0 else 'behind'} this computer"
    if abs(skew) > SKEW:
        fix = "the policy does not mind, but stamped teleop and TF do: synchronise with chrony"
        return Finding("clock", "warn", f"{seen}; {fix}")
    return Finding("clock", "ok", seen)
