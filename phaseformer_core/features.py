"""What a network sees, and the frame that it answers in. Training and the robot share these."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .compiling import kernel
from .geometry import between, compose, rotate, wrap
from .recipe import Inputs
from .task import MAX_ACTION, MAX_STATE, Task

POSE, POINT, VECTOR = range(3)
TWIST, POSITION, VELOCITY = range(3)
NONE = -1

_ENTITY = np.dtype([("kind", "i8"), ("column", "i8"), ("size", "i8"), ("x", "f8"), ("y", "f8")])
LAYOUT = np.dtype(
    [
        *((name, "i8") for name in ("count", "robot", "frame", "goal", "history", "action")),
        ("relative", "i8"),
        ("routes", "i8"),
        ("fine_count", "i8"),
        ("fine", "f8", 4),
        ("goal_radius", "f8"),
        ("gain", "f8", MAX_ACTION),
        ("entities", _ENTITY, MAX_STATE),
    ]
)


def make_layout(task: Task, inputs: Inputs, routes: int = 1, gain: Sequence[float] = ()) -> Any:
    """The task, the inputs and the `gain` of the robot's response, as kernels read them."""
    layout = np.zeros(1, LAYOUT)[0]
    layout["gain"][: task.action_size] = gain or 1.0
    names = list(task.entities)
    for index, (name, entity) in enumerate(task.entities.items()):
        kind = ("pose", "point", "vector").index(entity.kind)
        layout["entities"][index] = (kind, task.columns(name).start, entity.size, *entity.centre)
    layout["count"], layout["robot"] = len(names), names.index(task.robot)
    layout["action"] = ("twist", "position", "velocity").index(task.action.kind)
    layout["relative"], layout["history"] = inputs.relative, inputs.history
    layout["frame"] = names.index(task.frame) if inputs.relative and task.frame else NONE
    layout["goal"], layout["routes"] = NONE, routes if routes > 1 else 0
    if task.goal and sees_goal(task, inputs):
        layout["goal"], layout["goal_radius"] = names.index(task.goal.entity), task.goal.radius
        layout["fine_count"] = len(inputs.fine)
        layout["fine"][: len(inputs.fine)] = np.multiply(inputs.fine, task.goal.tolerance)
    return layout


def sees_goal(task: Task, inputs: Inputs) -> bool:
    """A goal can be an input if it is one whole state of an object."""
    goal = task.goal
    if not (goal and inputs.goal) or goal.entity == task.robot:
        return False
    return [len(state) for state in goal.states] == [task.entities[goal.entity].size]


def feature_sizes(layout: Any) -> tuple[list[int], int]:
    """How many features each entity has, and how many there are with the objects' start."""
    window, out = np.zeros((layout["history"] + 1, MAX_STATE)), np.zeros(64 * MAX_STATE, "f4")
    state, entities = window[0], range(layout["count"])
    sizes = [_write_entity(layout, index, window, state, 0, out, 0) for index in entities]
    return sizes, write_features(layout, window, state, state, 0, out)


@kernel
def place(entity: Any, state: np.ndarray) -> tuple[float, float, float]:
    """The pose of a planar entity's centre; a point has yaw 0."""
    at = entity.column
    if entity.kind == POINT:
        return state[at], state[at + 1], 0.0
    return compose((state[at], state[at + 1], state[at + 2]), (entity.x, entity.y, 0.0))


@kernel
def _frame(layout: Any, state: np.ndarray) -> tuple[float, float, float]:
    return (0.0, 0.0, 0.0) if layout.frame == NONE else place(layout.entities[layout.frame], state)


@kernel
def _put(out: np.ndarray, n: int, values: Any) -> int:
    for index in range(len(values)):
        out[n + index] = values[index]
    return n + len(values)


@kernel
def _write_state(entity: Any, state: np.ndarray, frame: Any, out: np.ndarray, n: int) -> int:
    if entity.kind == VECTOR:
        return _put(out, n, state[entity.column : entity.column + entity.size])
    x, y, yaw = between(frame, place(entity, state))
    n = _put(out, n, (x, y))
    return _put(out, n, (math.cos(yaw), math.sin(yaw))) if entity.kind == POSE else n


@kernel
def _write_change(
    entity: Any, start: np.ndarray, end: np.ndarray, frame: Any, out: np.ndarray, n: int
) -> int:
    """`end` minus `start`, along the frame's axes: as many values as the entity has."""
    if entity.kind == VECTOR:
        for index in range(entity.size):
            out[n + index] = end[entity.column + index] - start[entity.column + index]
        return n + entity.size
    a, b = place(entity, start), place(entity, end)
    n = _put(out, n, rotate(b[0] - a[0], b[1] - a[1], -frame[2]))
    return _put(out, n, (wrap(b[2] - a[2]),)) if entity.kind == POSE else n


@kernel
def _write_goal(
    layout: Any, state: np.ndarray, goal: np.ndarray, frame: Any, out: np.ndarray, first: int
) -> int:
    """The offset to the goal, then close-ups tanh(offset / fine) that resolve its last part."""
    entity = layout.entities[layout.goal]
    n = _write_change(entity, state, goal, frame, out, first)
    for level in range(layout.fine_count):
        for index in range(entity.size):
            arm = layout.goal_radius if entity.kind == POSE and index == 2 else 1.0
            n = _put(out, n, (math.tanh(arm * out[first + index] / layout.fine[level]),))
    if entity.kind == POSE:
        turn = out[first + 2]
        out[first + 2] = math.sin(turn)
        n = _put(out, n, (math.cos(turn),))
    return n


@kernel
def _write_entity(
    layout: Any,
    index: int,
    window: np.ndarray,
    goal: np.ndarray,
    route: int,
    out: np.ndarray,
    n: int,
) -> int:
    entity, now = layout.entities[index], window[0]
    frame = _frame(layout, now)
    # An entity is always at the origin of its own frame. With no goal to place it, the world does.
    if index != layout.frame:
        n = _write_state(entity, now, frame, out, n)
    elif index != layout.goal:
        n = _write_state(entity, now, (0.0, 0.0, 0.0), out, n)
    if index == layout.goal:
        n = _write_goal(layout, now, goal, frame, out, n)
    if index == layout.robot:
        for other in range(layout.routes):
            n = _put(out, n, (1.0 if other == route else 0.0,))
    for age in range(1, layout.history + 1):
        n = _write_change(entity, window[age], window[age - 1], frame, out, n)
    return n


@kernel
def write_features(
    layout: Any,
    window: np.ndarray,
    start: np.ndarray,
    goal: np.ndarray,
    route: int,
    out: np.ndarray,
) -> int:
    """Write each entity's features, then where the objects began, and return how many there are.

    `window[k]` is the observation k steps ago. `start` and `goal` are laid out as observations.
    """
    n = 0
    for index in range(layout.count):
        n = _write_entity(layout, index, window, goal, route, out, n)
    for index in range(layout.count):
        if index != layout.robot:
            n = _write_state(layout.entities[index], start, (0.0, 0.0, 0.0), out, n)
    return n


@kernel
def action_angle(layout: Any, state: np.ndarray) -> float:
    """The yaw of the axes along which the network gives a point's action."""
    return _frame(layout, state)[2] if layout.entities[layout.robot].kind == POINT else 0.0


@kernel
def turn(vector: np.ndarray, angle: float) -> None:
    if angle != 0.0:
        vector[0], vector[1] = rotate(vector[0], vector[1], angle)


@kernel
def shift(layout: Any, state: np.ndarray, action: np.ndarray, sign: float) -> None:
    """Add (+1) or remove (-1) the robot's position, where targets are relative to it."""
    if layout.relative and layout.action == POSITION:
        robot = layout.entities[layout.robot]
        for index in range(robot.size):
            action[index] += sign * state[robot.column + index] / layout.gain[index]
