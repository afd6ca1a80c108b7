"""What the parameters of ros2_control's controllers and of MoveIt Servo say about a command."""

import math
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from ..task import Part

Value: TypeAlias = bool | int | float | str | list[str]
Parameters: TypeAlias = Mapping[str, Value]  # those that a node has

JOINTS, INTERFACE = "joints", "interface_name"
PARTIAL, INTEGRATES = "allow_partial_joints_goal", "allow_integration_in_goal_trajectories"
SERVO_UNITS = "moveit_servo.command_in_type"
ASKED = JOINTS, INTERFACE, PARTIAL, INTEGRATES, SERVO_UNITS
_INTERFACES = {True: "position", False: "velocity"}  # by whether a part is a target
AGREES = 250_000_000  # ns by which our clock may be ahead of a state's stamp, and still be used


def joint_order(parameters: Parameters) -> list[str]:
    """The controller's joints, or none if it does not say."""
    return joints if isinstance(joints := parameters.get(JOINTS), list) else []


def driver_problem(node: str, parameters: Parameters, parts: Sequence[Part]) -> str:
    """Why that node would refuse or misread commands for `parts`, with the remedy, or nothing."""
    ours, theirs = [j for part in parts for j in part.entity.joints], joint_order(parameters)
    is_target, kind = parts[0].kind.is_target, parts[0].kind.name
    if theirs and (unknown := [joint for joint in ours if joint not in theirs]):
        return (
            f"{node} does not move {', '.join(unknown)}, only {', '.join(theirs)}; correct the "
            "task's `joints`, or make the others a part with a `topic` of its own"
        )
    if ours and (left := [j for j in theirs if j not in ours]) and not parameters.get(PARTIAL):
        return (
            f"{node} needs a command for {', '.join(left)} too; add that to the task's `joints`, "
            "or give its part the same `topic`"
        )
    interface = parameters.get(INTERFACE) or _INTERFACES[is_target]
    if not is_target and parameters.get(INTEGRATES) is False:
        interface = _INTERFACES[True]
    if interface != _INTERFACES[is_target]:
        return f"{node} takes the {interface} of joints, not a {kind}; use another controller"
    if not is_target and parameters.get(SERVO_UNITS, "speed_units") != "speed_units":
        return f"{node} would scale each velocity; set its command_in_type to speed_units"
    return ""


def command_stamp(heard: int, age: float, own: int) -> int:
    """The robot's time, given a stamp of its that was `heard` `age` seconds ago, and our clock.

    All stamps are in ns. Servo drops a command that seems 0.1 s old, and goes on obeying one from
    the future, so our own clock will do only where it agrees with the robot's.
    """
    if not heard:
        return own
    theirs = heard + round(age * 1e9)
    return own if 0 <= own - theirs < AGREES else theirs


class Cadence:
    """The rhythm of a stream of commands. A trajectory should last until the next one comes."""

    LONGEST, BREAK = 0.1, 0.25  # s: of one step, and of a pause that ends a stream

    def __init__(self) -> None:
        self._period, self._sent = self.LONGEST / 2, -math.inf

    def is_flowing(self, now: float) -> bool:
        return now - self._sent < self.BREAK

    def interrupt(self) -> None:
        """The next command does not continue from the last."""
        self._sent = -math.inf

    def step(self, now: float) -> tuple[float, bool]:
        """For a command sent `now`: the seconds until the next, and whether it continues."""
        if continues := self.is_flowing(now):
            self._period += (min(now - self._sent, self.LONGEST) - self._period) / 4
        self._sent = now
        return self._period, continues
