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
from .poses import between_poses
from .transforms import matrix_of, spatial_pose, transform_action

if TYPE_CHECKING:
    from ..runtime.policy_file import Policy

State = tuple[float, ...]
ON_THE_MARK = 0.05  # m; a start this near the origin is on it


class _Mark(msgspec.Struct, frozen=True):
    pose: Pose  # in odometry, in metres
    sources: frozenset[str]
    frame: str | None = None
    is_used: bool = False  # by a run or a recording, since which the wheels have drifted
    anchor: Pose | None = None  # what it was used as


class Origin:
    """T_task = anchor · mark⁻¹ · T_odometry; with no mark, poses are taken as they come.

    The mark is kept in a file named after `topic`, for every process on this computer. It holds
    while the topic's `sources` (the publishers' identities) are those that it was made with: a
    restarted driver has a new identity, and a new zero. The `anchor` is the task's `origin` unless
    another is given. A mark that has been used keeps the anchor that it had then.
    """

    def __init__(self, task: Task, topic: str, anchor: Pose | None = None) -> None:
        self._task = task
        self.anchor = anchor or task.origin
        self._mark: _Mark | None = None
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
        self._write(_Mark((pose[0] * unit, pose[1] * unit, pose[2]), sources, frame))
        self.refresh(sources, frame)

    def use(self) -> None:
        """The mark goes on holding, but no further run may start from it."""
        if self._mark and not self._mark.is_used:
            self._write(msgspec.structs.replace(self._mark, is_used=True, anchor=self.anchor))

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
            x, y, yaw = map(float, mark.anchor or self.anchor)
            self.transform, self.lost, self._mark = compose((x, y, yaw), inverse), False, mark
        elif self.marked:
            self.transform, self.lost, self._mark = None, True, None
        self.lapsed = mark is not None and not self.marked

    def problem(self, needed: bool, fresh: bool = False) -> str:
        """Why poses are not in the task's frame, with the remedy.

        Odometry has a mark `needed`, and for the start of a run, a `fresh` one.
        """
        route = "the route" if fresh else "the first route"
        remedy = f"put the robot on its mark, where {route} begins, and call set_origin"
        if self.lost or (needed and self.lapsed):
            return f"the odometry has restarted since the origin was marked; {remedy}"
        if needed and not self.marked:
            return f"the pose is odometry, and no origin is marked; {remedy}"
        if needed and fresh and self._mark and self._mark.is_used:
            return f"wheels drift, so each run needs a fresh mark; {remedy}"
        return ""

    def to_task(self, state: State, space: Space) -> State:
        """An entity's state in the task's frame."""
        return state if self.transform is None else space.transform(self.transform, state)

    def to_robot(self, action: Sequence[float], part: Part) -> Sequence[float]:
        """One part of an action in the frame of the robot's topics, given it in the task's."""
        if self.transform is None or part.kind.in_body_frame:
            return action
        x, y, yaw = between(self.transform, (0.0, 0.0, 0.0))
        if part.entity.space.is_3d:
            return transform_action(matrix_of(spatial_pose((x, y, yaw))), action, part)
        inverse = (x, y, yaw) if part.kind.is_target else (0.0, 0.0, yaw)
        return part.entity.space.transform(inverse, action)

    def _write(self, mark: _Mark) -> None:
        with replacing(self._path) as path:
            path.write_bytes(msgspec.json.encode(mark))
        self._mark = mark


def robot_states(task: Task, states: np.ndarray) -> np.ndarray:
    """The robot's own values, out of a policy's starts or tracks, which cover all that it moves."""
    columns = task.robot_part.state_columns
    first = task.robot_columns.index(columns.start)
    return states[..., first : first + columns.stop - columns.start]


def anchor_of(policy: "Policy", route: str = "") -> Pose:
    """The pose, in the policy's frame, of a robot that stands on the mark of a route, or of any.

    That is the task's origin if the starts lie around it. Otherwise it is the most central start
    of the route, by default the first.
    """
    task, envelope = policy.description.task, policy.description.envelope
    if not task.robot_part.entity.space.angles:
        return task.origin
    ways = policy.tensors["start_routes"].astype(int)
    own = np.array([route in ("", way.route) for way in policy.description.ways])[ways]
    poses = np.vstack([task.origin, robot_states(task, policy.tensors["starts"][own])])
    headings = envelope.radius * np.exp(1j * poses[:, 2])
    points = np.column_stack([poses[:, :2], headings.real, headings.imag])
    origin, starts = points[0], points[1:]
    central, spread = _starts_around(origin, starts, 2 * envelope.start)
    among = np.linalg.norm(origin - starts[central]) <= spread + ON_THE_MARK / task.unit
    if among and np.linalg.norm(starts - origin, axis=1).min() <= envelope.start:
        return task.origin
    first = starts[ways[own].argmin()]
    x, y, yaw = poses[1 + _starts_around(first, starts, 2 * envelope.start)[0]].tolist()
    return x, y, yaw


def route_anchors(policy: "Policy") -> dict[str, Pose]:
    """By route. If all begin in one place, the route need not be known: "" has that place too."""
    anchors = {route: anchor_of(policy, route) for route in policy.description.routes}
    usual, envelope = anchor_of(policy), policy.description.envelope
    apart = (between_poses(np.array(usual), np.array(each)) for each in anchors.values())
    if all(
        math.hypot(x, y, envelope.radius * math.remainder(yaw, math.tau)) <= envelope.start
        for x, y, yaw in apart
    ):
        return dict.fromkeys(["", *anchors], usual)
    return anchors


def _starts_around(point: np.ndarray, starts: np.ndarray, reach: float) -> tuple[int, float]:
    """Of the group of starts that is nearest to a point: its most central one, and its radius."""
    nearest = starts[np.linalg.norm(starts - point, axis=1).argmin()]
    members = np.flatnonzero(np.linalg.norm(starts - nearest, axis=1) <= reach)
    group = starts[members]
    central = np.linalg.norm(group - np.median(group, axis=0), axis=1).argmin()
    return int(members[central]), float(np.linalg.norm(group - group[central], axis=1).max())
