"""Sorts joints into arms and grippers by their names, and names the values of a plain array."""

import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from ..jaws import JAW
from ..rosbag.track import Track
from ..tables.names import words
from .signals import Signal, fit

LIKELY = 0.5  # the correlation from which a command is taken to move a joint
_HAND = re.compile(r"(?!.*(roll|pitch|yaw|rot|wrist)).*hand(?![a-z])", re.I)
_WHEEL = re.compile(r"wheel|caster", re.I)


def is_gripper(joint: str) -> bool:
    return bool(JAW.match(joint) or _HAND.match(joint))


def is_wheel(joint: str) -> bool:
    return bool(_WHEEL.search(joint))


def group_joints(joints: Iterable[str]) -> dict[str, list[str]]:
    """By a name for their entity, such as `left_arm`. Each has gripper's joints, or none."""
    groups = defaultdict(list)
    for joint in joints:
        groups[_group(joint)].append(joint)
    return groups


def _group(joint: str) -> str:
    """A side counts only at the start: `panda_left_finger` is one of a gripper's two."""
    first, *others = words(joint) or [""]
    is_side = re.fullmatch(r"left|right|(robot|arm)\d", first) and others[:1] not in (
        [],
        ["finger"],
        ["jaw"],
    )
    kind = "arm" if not is_gripper(joint) else "hand" if "hand" in words(joint) else "gripper"
    return f"{first}_{kind}" if is_side else kind


def name_values(command: Signal, joints: dict[str, Track]) -> list[str]:
    """The joint that each value of an array moves, or none unless the motion shows them all."""
    from scipy.optimize import linear_sum_assignment

    if len(command.tracks) > len(joints) or len(joints) > 128:
        return []
    values, states = command.tracks.values(), joints.values()
    fits = np.array([[fit(value, state) for state in states] for value in values])
    gaps = np.array([[np.abs(v.values - s.at(v.times)).mean() for s in states] for v in values])
    is_target = np.nan_to_num(fits).max(axis=1).sum(axis=0).argmax() == 0
    # Joints that move together correlate alike, but a target is also near its own joint.
    costs = gaps if is_target else -np.nan_to_num(fits[..., 1])
    rows, columns = linear_sum_assignment(costs)
    chosen = fits[rows, columns, int(not is_target)]
    still = np.isnan(chosen)
    # A joint that never moves is known by where it stands, or as the only one that is left.
    apart = (
        np.partition(gaps, 1, axis=1)[:, 1] > 10 * gaps[rows, columns] + 1e-3
        if len(joints) > 1
        else True
    )
    is_only = still.sum() == 1 and len(joints) == len(rows)
    is_known = np.where(still, (is_target & apart) | is_only, chosen > LIKELY)
    return (
        [list(joints)[column] for column in columns] if is_known.all() and not still.all() else []
    )
