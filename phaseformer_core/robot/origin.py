"""The rigid transform from a robot's odometry to its task's frame."""

import hashlib
import math
from collections.abc import Sequence

import msgspec

from ..errors import InputError
from ..files import cache_folder, replacing
from ..geometry import between, compose
from ..task import Pose, Task

State = tuple[float, ...]


class _Mark(msgspec.Struct, frozen=True):
    pose: Pose  # in odometry, in metres
    sources: frozenset[str]


class Origin:
    """T_task = task.origin · mark⁻¹ · T_odometry; with no mark, poses are already the task's.

    The mark is kept in a file named after `topic`, for every process on this computer. It holds
    while the topic's `sources` (the publishers' identities) are those that it was made with: a
    restarted driver has a new identity, and a new zero.
    """

    def __init__(self, task: Task, topic: str) -> None:
        self._task = task
        name = hashlib.sha256(topic.encode()).hexdigest()[:16]
        self._path = cache_folder() / "origins" / f"{name}.json"
        self._transform: Pose | None = None
        self.lost = False  # a mark was in use, and the odometry has restarted since
        compose((0.0, 0.0, 0.0), (0.0, 0.0, 0.0))  # compiles now, not while the robot moves

    @property
    def marked(self) -> bool:
        return self._transform is not None

    def mark(self, pose: Sequence[float], sources: frozenset[str]) -> None:
        """Take `pose`, in odometry and task units, to be the task's origin."""
        if not all(map(math.isfinite, pose)):
            raise InputError("the pose is not finite; check the localisation")
        unit = self._task.unit
        with replacing(self._path) as path:
            mark = _Mark((pose[0] * unit, pose[1] * unit, pose[2]), sources)
            path.write_bytes(msgspec.json.encode(mark))
        self.refresh(sources)

    def refresh(self, sources: frozenset[str]) -> None:
        """Take up the latest mark, whichever process made it. Call it between episodes only."""
        if not sources:
            return
        try:
            mark = msgspec.json.decode(self._path.read_bytes(), type=_Mark)
        except (OSError, msgspec.DecodeError):
            mark = None
        if mark and sources <= mark.sources:
            (x, y, yaw), unit = mark.pose, self._task.unit
            inverse = between((x / unit, y / unit, yaw), (0.0, 0.0, 0.0))
            origin = tuple(map(float, self._task.origin))
            self._transform, self.lost = compose(origin, inverse), False
        elif self.marked:
            self._transform, self.lost = None, True

    def apply(self, state: State, kind: str) -> State:
        """An entity's state in the task's frame."""
        if self._transform is None or kind == "vector":
            return state
        if kind == "pose":
            return compose(self._transform, state)
        return compose(self._transform, (*state, 0.0))[:2]
