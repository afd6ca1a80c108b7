"""A task as kernels read it, and the kernels that act on each part of its action in turn."""

from collections.abc import Sequence

import numpy as np

from . import actions, rotations, spaces
from .actions.base import Steering
from .compiling import inline, kernel
from .structs import Struct, array
from .task import MAX_ACTION, MAX_STATE, Task

NONE = -1  # in place of an index
MAX_POINT = 2 * MAX_STATE  # values of an embedded robot
FARTHEST = 1e15  # the square of this still fits a float32


class EntityLayout(Struct):
    space: int  # its index in SPACES
    column: int  # of its first value in an observation
    end: int  # one past its last
    quaternion: int  # the column of its first value, or NONE
    coordinates: int  # see `Entity`
    folds: int  # into which its symmetry divides a turn; below 2 if it has none
    is_passive: bool
    centre_x: float
    centre_y: float


class PartLayout(Struct):
    entity: EntityLayout
    kind: int  # its index in ACTIONS
    column: int  # of its first value in an action
    end: int
    point_column: int  # of its first value in the embedded robot
    quaternion: int  # the first value of the one in its action, or NONE
    grips: bool
    bears_load: bool  # an arm does, and a point on a table does not
    follows_frame: bool  # whether the network gives it along the axes of the task's `frame`


class Layout(Struct):
    state_size: int
    action_size: int
    point_size: int
    entity_count: int
    part_count: int
    entities: Sequence[EntityLayout] = array(MAX_STATE, of=EntityLayout)
    parts: Sequence[PartLayout] = array(MAX_ACTION, of=PartLayout)
    is_angle: np.ndarray = array(MAX_STATE, of=bool)  # by column of an observation
    is_turn: np.ndarray = array(MAX_STATE, of=bool)  # an angle, or part of a quaternion
    is_target: np.ndarray = array(MAX_ACTION, of=bool)  # by value of an action
    moved: np.ndarray = array(MAX_ACTION, of=int)  # the column that each such value drives


def describe_task(layout: Layout, task: Task) -> Layout:
    """Fill in `layout`, and return it."""
    layout.state_size, layout.action_size = task.state_size, task.action_size
    layout.entity_count, layout.part_count = len(task.entities), len(task.parts)
    for record, name in zip(layout.entities, task.entities, strict=False):
        _describe_entity(record, task, name)
    for described, part in zip(layout.parts, task.parts, strict=False):
        space = part.entity.space
        _describe_entity(described.entity, task, part.name)
        described.kind = actions.ACTIONS.index(part.kind)
        described.column, described.end = part.columns.start, part.columns.stop
        described.point_column, described.bears_load = layout.point_size, space.lengths != 2
        described.grips, described.quaternion = part.kind.grips, NONE
        if part.kind.is_target and space.quaternion is not None:
            described.quaternion = part.columns.start + space.quaternion
        described.follows_frame = space.lengths == 2 and not part.kind.in_body_frame
        layout.point_size += space.embedded_size(part.entity.size)
    layout.is_angle[task.angle_columns] = layout.is_turn[task.turn_columns] = True
    layout.is_target[: task.action_size] = task.is_target
    layout.moved[: task.action_size] = task.moved_columns
    return layout


def make_layout(task: Task) -> Layout:
    return describe_task(Layout.zeros(), task)


def _describe_entity(record: EntityLayout, task: Task, name: str) -> None:
    entity, columns = task.entities[name], task.columns(name)
    record.space, record.is_passive = list(spaces.SPACES).index(entity.kind), name in task.passive
    record.column, record.end = columns.start, columns.stop
    record.coordinates, index = entity.coordinates, entity.space.quaternion
    record.quaternion = NONE if index is None else columns.start + index
    record.centre_x, record.centre_y = entity.centre


def as_observations(task: Task, robot: np.ndarray, fill: float = 0.0) -> np.ndarray:
    """(..., robot's size) values in their columns of an observation, with `fill` in the rest."""
    observations = np.full((*robot.shape[:-1], task.state_size), fill)
    observations[..., task.robot_columns] = robot
    return observations


@inline
def embed_robot(
    layout: Layout, observation: np.ndarray, radius: float, weights: np.ndarray, point: np.ndarray
) -> None:
    """Write the whole robot as one Euclidean `point`, each of whose values has a weight."""
    for index in range(layout.part_count):
        part = layout.parts[index]
        state = observation[part.entity.column : part.entity.end]
        spaces.embed(part.entity.space, state, radius, point[part.point_column :])
    for axis in range(layout.point_size):
        point[axis] = min(max(point[axis] * weights[axis], -FARTHEST), FARTHEST)


@inline
def align_states(layout: Layout, observation: np.ndarray, previous: np.ndarray) -> None:
    """`Space.align` for every entity, so that no orientation leaps from one step to the next."""
    for index in range(layout.entity_count):
        entity = layout.entities[index]
        at = entity.column
        spaces.align(entity.space, observation[at:], previous[at:], entity.folds)


@inline
def align_targets(layout: Layout, action: np.ndarray, previous: np.ndarray) -> None:
    """Give each quaternion in an action length 1, and the sign of the previous one."""
    for index in range(layout.part_count):
        at = layout.parts[index].quaternion
        if at != NONE:
            rotations.align(action[at:], previous[at:])


@inline
def robot_difference(layout: Layout, start: np.ndarray, end: np.ndarray, out: np.ndarray) -> None:
    """Write the tangent from one observation's robot to another's, in the same columns."""
    for index in range(layout.part_count):
        entity = layout.parts[index].entity
        first, last = entity.column, entity.end
        spaces.difference(entity.space, start[first:last], end[first:last], out[first:last])


def robot_differences(task: Task, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """`robot_difference` for each row."""
    out, rows = np.zeros(starts.shape), (np.ascontiguousarray(a, float) for a in (starts, ends))
    _differences(make_layout(task), next(rows), next(rows), out)
    return out


@kernel
def _differences(layout: Layout, starts: np.ndarray, ends: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(out)):
        robot_difference(layout, starts[row], ends[row], out[row])


@inline
def displace_entities(layout: Layout, observation: np.ndarray, change: np.ndarray) -> None:
    """Move every entity in place by a tangent that is laid out as an observation."""
    for index in range(layout.entity_count):
        entity = layout.entities[index]
        first, last = entity.column, entity.end
        spaces.displace(entity.space, observation[first:last], change[first:last])


@inline
def add_travel(layout: Layout, before: np.ndarray, after: np.ndarray, travel: np.ndarray) -> None:
    """Bring the `travel` of each value of the action up to the observation `after`."""
    for index in range(layout.part_count):
        part = layout.parts[index]
        first, last, own = part.entity.column, part.entity.end, travel[part.column : part.end]
        actions.add_travel(part.kind, before[first:last], after[first:last], own)


@kernel
def move_robot(layout: Layout, observation: np.ndarray, distance: np.ndarray) -> None:
    """Move the robot in place by the integral of each velocity in its action."""
    for index in range(layout.part_count):
        part = layout.parts[index]
        state = observation[part.entity.column : part.entity.end]
        actions.move(part.kind, state, distance[part.column : part.end])


@inline
def correct_action(
    layout: Layout, action: np.ndarray, error: np.ndarray, gains: np.ndarray, by: Steering
) -> None:
    """`ActionKind.correct` for every part. `error` is laid out as an observation."""
    for index in range(layout.part_count):
        part = layout.parts[index]
        first, last, own = part.column, part.end, error[part.entity.column : part.entity.end]
        actions.correct(part.kind, action[first:last], own, gains[first:last], by)


@inline
def rotate_action(layout: Layout, action: np.ndarray, cos: float, sin: float) -> None:
    """Turn, in place, the parts that follow the task's frame, by the angle of `cos` and `sin`."""
    for index in range(layout.part_count):
        at = layout.parts[index].column
        if layout.parts[index].follows_frame:
            x, y = action[at], action[at + 1]
            action[at], action[at + 1] = cos * x - sin * y, sin * x + cos * y
