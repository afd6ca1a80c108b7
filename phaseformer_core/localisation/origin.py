"""The rigid transform from a robot's odometry to its task's frame."""

import hashlib
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from ..errors import InputError
from ..files import cache_folder, replacing
from ..geometry import between, compose
from ..spaces import Space
from ..task import Part, Pose, Task

if TYPE_CHECKING:
    from ..runtime.policy_file import Policy

State = tuple[float, ...]
ON_THE_MARK = 0.05  # m; a start this near the origin is on it


class _Mark(msgspec.Struct, frozen=True):
    pose: Pose  # in odometry, in metres
    sources: frozenset[str]
    frame: str | None = None


class Origin:
    """T_task = anchor · mark⁻¹ · T_odometry; with no mark, poses are taken as they come.

    The mark is kept in a file named after `topic`, for every process on this computer. It holds
    while the topic's `sources` (the publishers' identities) are those that it was made with: a
    restarted driver has a new identity, and a new zero. The `anchor` is the task's `origin` unless
    another is given.
    """

    def __init__(self, task: Task, topic: str, anchor: Pose | None = None) -> None:
        self._task = task
        self.anchor = tuple(map(float, anchor or task.origin))
        name = hashlib.sha256(topic.encode()).hexdigest()[:16]
        self._path = cache_folder() / "origins" / f"{name}.json"
        self.transform: Pose | None = None  # anchor · mark⁻¹
        self.lost = False  # a mark was in use, and the odometry has restarted since
        self.lapsed = False  # the mark on file is from another run of the odometry
        compose((0.0, 0.0, 0.0), (0.0, 0.0, 0.0))  # compiles now, not while the robot moves

    @property
    def marked(self) -> bool:
        return self.transform is not None

    def mark(self, pose: Sequence[float], sources: frozenset[str], frame: str = "") -> None:
        """Take `pose`, in `frame` and task units, to be the anchor."""
        if not all(map(math.isfinite, pose)):
            raise InputError("the pose is not finite; check the localisation")
        unit = self._task.unit
        with replacing(self._path) as path:
            mark = _Mark((pose[0] * unit, pose[1] * unit, pose[2]), sources, frame)
            path.write_bytes(msgspec.json.encode(mark))
        self.refresh(sources, frame)

    def refresh(self, sources: frozenset[str], frame: str = "") -> None:
        """Take up the latest mark, whichever process made it. Call it between episodes only."""
        if not sources:
            return
        try:
            mark = msgspec.json.decode(self._path.read_bytes(), type=_Mark)
        except (OSError, msgspec.DecodeError):
            mark = None
        if mark and sources <= mark.sources and mark.frame in (frame, None):
            (x, y, yaw), unit = mark.pose, self._task.unit
            inverse = between((x / unit, y / unit, yaw), (0.0, 0.0, 0.0))
            self.transform, self.lost = compose(self.anchor, inverse), False
        elif self.marked:
            self.transform, self.lost = None, True
        self.lapsed = mark is not None and not self.marked

    def problem(self, needed: bool) -> str:
        """Why poses are not in the task's frame, with the remedy. Odometry has a mark `needed`."""
        remedy = "put the robot on its mark, where the first route begins, and call set_origin"
        if self.lost or (needed and self.lapsed):
            return f"the odometry has restarted since the origin was marked; {remedy}"
        if needed and not self.marked:
            return f"the pose is odometry, and no origin is marked; {remedy}"
        return ""

    def to_task(self, state: State, space: Space) -> State:
        """An entity's state in the task's frame."""
        return state if self.transform is None else space.transform(self.transform, state)

    def to_robot(self, action: Sequence[float], part: Part) -> Sequence[float]:
        """One part of an action in the frame of the robot's topics, given it in the task's."""
        if self.transform is None or part.kind.in_body_frame:
            return action
        x, y, yaw = between(self.transform, (0.0, 0.0, 0.0))
        inverse = (x, y, yaw) if part.kind.is_target else (0.0, 0.0, yaw)
        return part.entity.space.transform(inverse, action)


def robot_states(task: Task, states: np.ndarray) -> np.ndarray:
    """The robot's own values, out of a policy's starts or tracks, which cover all that it moves."""
    columns = task.robot_part.state_columns
    first = task.robot_columns.index(columns.start)
    return states[..., first : first + columns.stop - columns.start]


def anchor_of(policy: "Policy") -> Pose:
    """The pose, in the policy's frame, of a robot that stands on its mark.

    A policy has one mark, however many places its routes begin in. It is the task's origin if any
    route starts around that. Otherwise it is the most central start of the first route.
    """
    task, envelope = policy.description.task, policy.description.envelope
    if not task.robot_part.entity.space.is_oriented:
        return task.origin
    poses = np.vstack([task.origin, robot_states(task, policy.tensors["starts"])])
    headings = envelope.radius * np.exp(1j * poses[:, 2])
    points = np.column_stack([poses[:, :2], headings.real, headings.imag])
    origin, starts = points[0], points[1:]
    central, spread = _starts_around(origin, starts, 2 * envelope.start)
    among = np.linalg.norm(origin - starts[central]) <= spread + ON_THE_MARK / task.unit
    if among and np.linalg.norm(starts - origin, axis=1).min() <= envelope.start:
        return task.origin
    first = starts[policy.tensors["start_routes"].argmin()]
    x, y, yaw = poses[1 + _starts_around(first, starts, 2 * envelope.start)[0]].tolist()
    return x, y, yaw


def _starts_around(point: np.ndarray, starts: np.ndarray, reach: float) -> tuple[int, float]:
    """Of the group of starts that is nearest to a point: its most central one, and its radius."""
    nearest = starts[np.linalg.norm(starts - point, axis=1).argmin()]
    members = np.flatnonzero(np.linalg.norm(starts - nearest, axis=1) <= reach)
    group = starts[members]
    central = np.linalg.norm(group - np.median(group, axis=0), axis=1).argmin()
    return int(members[central]), float(np.linalg.norm(group - group[central], axis=1).max())
