"""Brings the poses, points and targets of a bag's topics into one coordinate frame."""

from bisect import bisect_left
from collections.abc import Mapping

import numpy as np

from ...errors import InputError
from ...localisation.transforms import matrix_of, spatial_pose, state_of, transform_action
from ...messages.base import SpatialPose
from ...rotations import IDENTITY
from ...task import Task
from ..notes import Notes
from .bag_tf import BagTf
from .frames import common_frame, most_used_frame
from .tables import ARRIVAL, FRAME, INDEX, VALUES
from .topics import Stream, streams_of


class OneFrame:
    """That frame is the task's `fixed_frame`, or else the one that the robot's poses are in.

    `names` are those of the tables' frame numbers. `spatial` has, for each role, the (INDEX,
    position, quaternion) of its messages that are off their frame's plane.
    """

    def __init__(
        self,
        task: Task,
        tf: BagTf,
        names: list[str],
        spatial: Mapping[str, np.ndarray],
        source: object,
    ) -> None:
        self._task, self._tf, self._names, self._spatial = task, tf, names, spatial
        self._source, self._streams = source, streams_of(task)
        self.frame = ""  # of the entities, if any names one
        self.changes: list[str] = []  # of a topic's frame that TF does not bridge, in words

    def apply(self, tables: dict[str, np.ndarray], notes: Notes) -> None:
        """Transform what TF can. Of the rest, keep each entity's usual frame. Refuses two."""
        task = self._task
        own = {n: most_used_frame(tables[n][:, FRAME].astype(int))[0] for n in task.entities}
        named = [self._names[own[name]] for name in (task.robot, *own) if own[name]]
        if not (target := task.fixed_frame or next(iter(named), "")):
            return
        if target not in self._names:
            self._names.append(target)
        for role, stream in self._streams.items():
            if stream.entity.space.is_spatial and not (
                stream.part and stream.part.kind.in_body_frame
            ):
                rows = tables[role]
                rows[rows[:, FRAME] == 0, FRAME] = own[stream.part.name if stream.part else role]
                tables[role] = self._transformed(role, rows, target, notes)
        used = {name: self._drop_strays(name, tables, notes) for name in task.entities}
        self.frame = common_frame(used, self._source)
        if task.fixed_frame and self.frame not in ("", target):
            raise InputError(
                f"{self._source}: the poses are in `{self.frame}`, and TF does not say where that "
                f"is in `{target}`; record /tf and /tf_static too, or correct `fixed_frame`"
            )

    def _transformed(self, role: str, rows: np.ndarray, target: str, notes: Notes) -> np.ndarray:
        number = self._names.index(target)
        foreign = np.flatnonzero((rows[:, FRAME] != 0) & (rows[:, FRAME] != number))
        if not len(foreign):
            return rows
        frames = rows[foreign, FRAME].astype(int)
        names = [self._names[frame] for frame in frames]
        matrices = self._tf.matrices(rows[foreign, : ARRIVAL + 1], names, target)
        for index, matrix in zip(foreign, matrices, strict=True):
            if matrix is not None:
                rows[index, VALUES:], rows[index, FRAME] = (
                    self._moved(role, rows[index], matrix),
                    number,
                )
        # A frame that TF knows at other times is no change of frame: these are not placed.
        unplaced = np.isin(rows[:, FRAME], frames[rows[foreign, FRAME] == number])
        topic = self._streams[role].topic
        notes.add(f"messages dropped, as TF was late or stale: # on {topic}", int(unplaced.sum()))
        return rows[~unplaced]

    def _moved(self, role: str, row: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        """A row's values in the frame in which its own has the pose `matrix`."""
        stream, unit, spatial = self._streams[role], self._task.unit, self._spatial[role]
        if stream.entity.space.is_3d and stream.part:
            return np.array(transform_action(matrix, row[VALUES:].tolist(), stream.part, unit))
        if _is_velocity(stream):
            return matrix[:2, :2] @ row[VALUES:]
        at = bisect_left(spatial[:, 0], row[INDEX])
        if stream.entity.space.is_3d:
            pose: SpatialPose = [*unit * row[VALUES : VALUES + 3], *row[VALUES + 3 :], *IDENTITY][
                :7
            ]
        elif at < len(spatial) and spatial[at, 0] == row[INDEX]:
            pose = spatial[at, 1:].tolist()
        else:
            pose = spatial_pose(row[VALUES:].tolist(), unit)
        return np.array(state_of(matrix @ matrix_of(pose), stream.entity, unit))

    def _drop_strays(self, name: str, tables: dict[str, np.ndarray], notes: Notes) -> str:
        """Keep an entity's messages in its most used frame, and return that."""
        names, frames = self._names, tables[name][:, FRAME].astype(int)
        most, strays = most_used_frame(frames)
        if strays.any():
            change = (
                f"{self._streams[name].topic} changed its frame between `{names[most]}` "
                f"and `{names[frames[strays][0]]}`"
            )
            self.changes.append(change)
            notes.say(f"{self._source}: {change}: read only what is in `{names[most]}`")
            tables[name] = tables[name][~strays]
        return names[most]


def _is_velocity(stream: Stream) -> bool:
    return stream.part is not None and not stream.part.kind.is_target
