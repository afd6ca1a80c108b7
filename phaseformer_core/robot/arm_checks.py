"""The checks of `phaseformer doctor` for an arm, which need no ROS."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from xml.etree import ElementTree

import numpy as np

from ..task import Part
from .checks import Finding
from .trackers import IN_VIEW

SLOW_TRACKER = 5.0  # Hz
SLACK = 0.02  # of a range: a joint rests a little beyond its limit, and files round theirs
MAX_URDF = 10_000_000  # characters

Limits = Mapping[str, tuple[float, float]]  # by joint


def read_joint_limits(urdf: str) -> Limits:
    """Of the revolute and prismatic joints; none if the text is not a URDF."""
    limits = {}
    with suppress(ElementTree.ParseError, ValueError):
        for joint in ElementTree.fromstring(urdf[:MAX_URDF]).findall("joint[limit]"):
            if joint.get("type") in ("revolute", "prismatic"):
                (limit, *_), name = joint.findall("limit"), joint.get("name", "")
                limits[name] = float(limit.get("lower", 0)), float(limit.get("upper", 0))
    return limits


def judge_limits(part: Part, state: Sequence[float], allowed: Limits) -> Finding:
    """A target's limits in the task, against its entity's `state` and the robot's own limits."""
    limits = part.action.low, part.action.high
    for axis, value, low, high in zip(part.entity.axes, state, *limits, strict=False):
        if max(low - value, value - high) > SLACK * (high - low):
            seen = f"{part.name}.{axis} is at {value:.3g}, outside the task's {low:g} to {high:g}"
            fix = "unless its commands have other units, correct `low` and `high`"
            return Finding("limits", "warn", f"{seen}; {fix}")
    joints = zip(part.entity.joints, *limits, strict=False)
    known = [(joint, low, high, *allowed[joint]) for joint, low, high in joints if joint in allowed]
    for joint, low, high, least, most in known:
        if max(least - low, high - most) > SLACK * (most - least):
            seen = f"the task lets {joint} go from {low:g} to {high:g}"
            fix = f"the robot's description only from {least:g} to {most:g}; narrow the task's"
            return Finding("limits", "warn", f"{seen}, but {fix}")
    checked = ", which are within the robot's" * bool(known)
    return Finding("limits", "ok", f"{part.name} is within the task's limits{checked}")


def judge_order(driver: str, theirs: Sequence[str], parts: Sequence[Part]) -> Finding:
    """The order of an array's values. `theirs` is empty if the driver does not say."""
    if theirs:
        return Finding("order", "ok", f"{driver} takes {', '.join(theirs)}, and gets that order")
    ours = ", ".join(joint for part in parts for joint in part.entity.joints)
    fix = f"make sure that it takes {ours}, in this order"
    return Finding("order", "warn", f"{driver} has no parameter `joints` to ask; {fix}")


def judge_tracker(name: str, frame: str, arrivals: Sequence[float], end: float) -> Finding:
    """An object that came in `frame` at `arrivals`, on a steady clock that now reads `end`."""
    fix = "uncover it, or check its tracker"
    if len(arrivals) < 2:
        return Finding("tracker", "fail", f"{name} was seen {len(arrivals)} times; {fix}")
    rate = (len(arrivals) - 1) / (end - arrivals[0])
    gap, where = np.diff([*arrivals, end]).max(), f"`{frame}`" if frame else "no frame"
    seen = f"{name} in {where}: {rate:.1f} Hz, longest gap {gap:.2f} s"
    if end - arrivals[-1] > IN_VIEW:
        return Finding("tracker", "fail", f"{seen}; {fix}")
    if rate < SLOW_TRACKER or gap > IN_VIEW:
        return Finding("tracker", "warn", f"{seen}; improve its view, or raise its rate")
    return Finding("tracker", "ok", seen)
