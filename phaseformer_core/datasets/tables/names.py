"""What the name of a column says: whose value it is, which one, and whether it is a command.

Names are compared as lower-case words, so `Base X (mm)`, `base_x` and `/base/pose/x` are alike.
"""

import re
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from ...task import Part, Task
from .table import Column

Words = tuple[str, ...]


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


COMMAND = _set(
    "action actions cmd cmds command commands commanded target targets setpoint desired des ref "
    "reference goal leader"
)
SPEED = _set("vel velocity velocities qvel speed dot delta deltas")
VELOCITY = SPEED | _set("twist linear lin angular ang rate")
_ROTATION = _set("q quat quaternion orientation ori rotation rot")
OTHER = _set("effort torque force wrench current acc accel acceleration covariance cos sin error")
_FILLER = _set(
    "observation observations obs state states field data pose pos position positions point "
    "transform translation measured actual follower"
)
_UNIT_WORDS = _set("m cm mm ft deg degrees rad radians s ms us ns mps radps dps")
_JOINT_UNITS = _set("mm deg degrees rad radians")  # `joint_s` is a Motoman's first joint

TWIST = ("vx", "vy", "vz", "wx", "wy", "wz")
_AXES = {axis: axis for axis in ("x", "y", "z", "roll", "pitch", "qx", "qy", "qz", "qw", *TWIST)}
_AXES |= dict.fromkeys(_set("yaw theta θ th heading angle psi ψ"), "yaw")
_AXES |= dict.fromkeys(_set("w ω omega ωz vtheta vth vyaw dyaw"), "wz")
_AXES |= {"v": "vx", "px": "x", "py": "y", "pz": "z", "ωx": "wx", "ωy": "wy"}
_AXES |= {"dx": "vx", "dy": "vy", "dz": "vz", "droll": "wx", "dpitch": "wy"}
#: The velocity of each axis of a state.
RATES = dict(zip(("x", "y", "z", "roll", "pitch", "yaw"), TWIST, strict=True))
_BRACKETED = re.compile(r"[(\[]([^()\[\]\d][^()\[\]]*)[)\]]\s*$")


class Meaning(NamedTuple):
    value: str  # an axis such as `x`, `qw` or `wz`, or a joint
    owner: Words  # what is left of the name, such as `("odom",)`
    is_command: bool
    is_velocity: bool


@lru_cache(maxsize=2**14)
def words(name: str) -> Words:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|[XYZW]\b)", " ", _BRACKETED.sub("", name))
    return tuple(re.findall(r"[^\W_]+", spaced.casefold()))


def own_words(name: str) -> Words:
    """Those of an entity's or a topic's name by which its columns are known."""
    return tuple(word for word in words(name) if word not in _FILLER | VELOCITY)


def unit_of(name: str) -> str:
    """The unit in `x (mm)`, `v [m/s]` or `yaw_deg`, or ""."""
    if bracketed := _BRACKETED.search(name):
        return bracketed[1].replace(" ", "").casefold()
    all_words = words(name)
    return "/".join(all_words[len(_without_unit(all_words)) :])


def _without_unit(all_words: Words) -> Words:
    while len(all_words) > 1 and all_words[-1] in _UNIT_WORDS:
        all_words = all_words[:-1]
    return all_words


def is_command(column: Column) -> bool:
    return bool(COMMAND & set(words(column.name))) if column.is_action is None else column.is_action


def as_axis(column: Column) -> Meaning | None:
    """The column as one value of a point, a pose or a twist, if it is named like one."""
    all_words = words(column.array) + _without_unit(words(column.name))
    marks, rest = set(all_words), [w for w in all_words if w not in _FILLER | VELOCITY | _ROTATION]
    is_angular = bool(marks & {"angular", "ang"})
    if marks & OTHER:
        return None
    if places := [index for index, word in enumerate(rest) if word in _AXES]:
        word = rest.pop(places[-1])
        if word in "xyz" and rest[-1:] in (["v"], ["w"], ["omega"]):  # as in `v_x`
            word = rest.pop()[0].replace("o", "w") + word
        axis = _AXES[word]
    elif marks & VELOCITY and COMMAND.issuperset(rest):  # as in `cmd_linear` and `speed`
        word = axis = "wz" if is_angular else "vx"
    else:
        return None
    if word in ("x", "y", "z", "w") and marks & _ROTATION:
        axis = f"w{word}" if marks & VELOCITY else f"q{word}"
    elif marks & VELOCITY and axis in RATES:
        axis = f"w{axis}" if is_angular and axis in "xyz" else RATES[axis]
    return Meaning(axis, tuple(rest), is_command(column), axis in TWIST)


def as_joint(column: Column, joint: str) -> Meaning | None:
    """The column as a value of `joint`. Any words may precede its name; only known ones follow."""
    own, wanted = words(column.name), words(joint)
    for first in range(len(own) - len(wanted), -1, -1):
        before, after = own[:first], own[first + len(wanted) :]
        if own[first : first + len(wanted)] != wanted or not wanted:
            continue
        if set(after) <= _FILLER | COMMAND | SPEED | _UNIT_WORDS | {"angle", "qpos"}:
            marks = {*words(column.array), *before, *after}
            owner = own_words(" ".join(words(column.array) + before))
            owner += tuple(word for word in after if word in COMMAND)
            said = bool(marks & COMMAND) if column.is_action is None else column.is_action
            return None if marks & OTHER else Meaning(joint, owner, said, bool(marks & SPEED))
    return None


def joint_name(column: Column) -> str:
    """The joint that a column is named after: `elbow` for `elbow.pos` and for `cmd_elbow (deg)`."""
    marks = "|".join(sorted(_FILLER | COMMAND | SPEED | _JOINT_UNITS))
    name = _BRACKETED.sub("", column.name).strip()
    name = re.sub(rf"(?i)^\W*(?:joint_states?\W+)?(?:(?:{marks})[\W_]+)*", "", name)
    return re.sub(rf"(?i)(?:[\W_]+(?:{marks}))+$", "", name)


def action_axes(part: Part) -> list[str]:
    """The joints or axes that a part's values are named after."""
    entity = part.entity
    if entity.joints or part.kind.is_target:
        return list(entity.axes)
    if entity.space.quaternion is not None:
        return list(TWIST)
    return [RATES[entity.axes[index]] for index in part.kind.moves(entity.size)]


def standard_names(task: Task) -> dict[str, list[str]]:
    """By role, the names under which columns are written. A joint's are as LeRobot's robots'."""
    uses = Counter(joint for entity in task.entities.values() for joint in entity.joints)

    def named(owner: str, values: list[str], end: str) -> list[str]:
        if not task.entities[owner].joints:
            return [f"{owner}.{axis}" for axis in values]
        return [f"{owner}.{joint}{end}" if uses[joint] > 1 else joint + end for joint in values]

    states = {name: named(name, list(e.axes), ".pos") for name, e in task.entities.items()}
    return states | {
        part.role: named(part.name, action_axes(part), ".pos" if part.kind.is_target else ".vel")
        for part in task.parts
    }
