"""Brings live states into one coordinate frame by TF, and commands back into the robot's own."""

import math
from collections.abc import Sequence

import numpy as np

from ..messages.base import Reading, SpatialPose
from ..messages.tf import Transform
from ..task import Part, Task
from .transforms import TransformTree, matrix_of, quaternion_of, state_of, transform_action

STALE = 2.0  # s after which a link that has not advanced places nothing


class FixedFrame:
    """That frame is the task's `fixed_frame`, or else the robot's. `now` is steady, in seconds."""

    def __init__(self, task: Task) -> None:
        self._task, self.name = task, task.fixed_frame
        self.own: dict[str, str] = {}  # the frame that each entity comes in
        self._matrices: dict[str, np.ndarray] = {}  # of those that have been transformed
        self._poses: dict[str, np.ndarray | SpatialPose] = {}  # the latest of each, as it came
        self.tf_entities = {name: e.tf_frame for name, e in task.entities.items() if e.tf_frame}

    @property
    def foreign(self) -> list[str]:
        """The frames that only TF can place."""
        frames = [*self.tf_entities.values(), *self.own.values()]
        return [frame for frame in frames if self.name and frame not in ("", self.name)]

    def is_foreign(self, entity: str, frame: str) -> bool:
        """Take note of the frame of an entity's message. Returns whether it needs `transformed`."""
        self.own[entity] = frame
        if entity == self._task.robot:
            self.name = self._task.fixed_frame or frame
        if is_same := not self.name or frame in ("", self.name):
            self._matrices.pop(entity, None)
        return not is_same

    def note_pose(self, entity: str, pose: SpatialPose) -> None:
        """Take note of a message that has an orientation."""
        self._poses[entity] = pose

    def orientation(self, entity: str) -> Sequence[float] | None:
        """An entity's latest quaternion in the frame that it comes in, if it came with one."""
        if (pose := self._poses.get(entity)) is None:
            return None
        return quaternion_of(pose) if isinstance(pose, np.ndarray) else pose[3:]

    def transformed(
        self, entity: str, reading: Reading, pose: SpatialPose, tree: TransformTree, now: float
    ) -> Reading | None:
        """None while TF is stale. Where it does not join the frames, the reading as it came."""
        if (matrix := tree.lookup(reading.frame, self.name)) is None:
            return None if self._task.fixed_frame else reading
        if tree.age(reading.frame, self.name, now) > STALE:
            return None
        if not math.isfinite(sum(reading.values)):  # a lost body stays lost
            return reading._replace(frame=self.name)
        self._matrices[entity] = matrix
        return self._reading(entity, matrix @ matrix_of(pose), reading.stamp)

    def from_tf(
        self, entity: str, transforms: Sequence[Transform], tree: TransformTree, now: float
    ) -> Reading | None:
        """The new state, if any, that a message's `transforms` give one of `tf_entities`."""
        frame = self.tf_entities[entity]
        newest = tree.gives_pose(transforms, frame, self.name)
        if not newest or tree.age(frame, self.name, now) > STALE:
            return None
        if (matrix := tree.lookup(frame, self.name)) is None:
            return None
        self._poses[entity] = matrix
        return self._reading(entity, matrix, newest.stamp)

    def to_robot(self, action: Sequence[float], part: Part) -> Sequence[float]:
        """One part of an action in the frame that its entity comes in."""
        if part.kind.in_body_frame or (matrix := self._matrices.get(part.name)) is None:
            return action
        if part.entity.space.is_3d:
            return transform_action(np.linalg.inv(matrix), action, part, self._task.unit)
        shift = matrix[:2, 3] / self._task.unit * part.kind.is_target
        return (np.linalg.pinv(matrix[:2, :2]) @ (np.array(action) - shift)).tolist()

    def problem(self, tree: TransformTree, now: float) -> str:
        """Why something cannot be placed, with the remedy, or nothing."""
        for frame in self.foreign:
            where = f"where `{frame}` is in `{self.name}`"
            if tree.lookup(frame, self.name) is None:
                fix = (
                    "start the localiser and give it its initial pose, or correct the task's frames"
                )
                if not self._task.is_wheeled:
                    fix = "start what publishes it, show it to its tracker, or correct the frames"
                return f"TF does not say {where}; {fix}" if self._task.fixed_frame else ""
            if (age := tree.age(frame, self.name, now)) > STALE:
                return (
                    f"TF has not said {where} for {age:.0f} s; check the localiser and its sensor"
                )
        return ""

    def _reading(self, entity: str, matrix: np.ndarray, stamp: int) -> Reading:
        values = state_of(matrix, self._task.entities[entity], self._task.unit)
        return Reading(values, stamp, self.name)
