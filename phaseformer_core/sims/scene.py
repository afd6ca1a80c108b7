"""A task as convex polygons, for everything that draws one."""

from typing import Any, Literal, NamedTuple

import numpy as np

from ..task import Navigation, PushT, Task
from .navigation.room import obstacles
from .pusht import shapes as tee

Role = Literal["obstacle", "goal", "object", "robot"]

WALL = 0.0125  # drawn thickness of a room's walls, as a share of its longer side
MARKER = 0.1  # m, the drawn radius of an entity whose shape is not known


class Shape(NamedTuple):
    role: Role
    outline: np.ndarray  # (corners, 2), convex, anticlockwise, in the task's units


def scene(task: Task, state: Any = None) -> list[Shape]:
    """The shapes that never move, followed by those at `state` if it is given."""
    fixed = [Shape("goal", outline) for outline in _goals(task)]
    fixed += [Shape("obstacle", np.array(tee.corners(box))) for box in _obstacles(task)]
    return fixed if state is None else fixed + moving_shapes(task, state)


def moving_shapes(task: Task, state: Any) -> list[Shape]:
    """The robot and the objects at `state`. A vector has no shape."""
    return [
        Shape("robot" if name == task.robot else "object", outline)
        for name in task.entities
        for outline in _placed(_outlines(task, name), state[task.columns(name)])
    ]


def bounds(task: Task) -> tuple[float, float, float, float] | None:
    """(x from, x to, y from, y to) of the task's room or table, if it has one."""
    if isinstance(task.simulator, Navigation):
        return 0.0, task.simulator.size[0], 0.0, task.simulator.size[1]
    return (0.0, tee.TABLE, 0.0, tee.TABLE) if task.simulator else None


def _obstacles(task: Task) -> Any:
    if isinstance(task.simulator, Navigation):
        return obstacles(task.simulator, WALL * max(task.simulator.size))
    if isinstance(task.simulator, PushT):
        low, high, end = tee.WALLS[0] + tee.WALL_RADIUS, tee.WALLS[1] - tee.WALL_RADIUS, tee.TABLE
        return [(0, low, 0, end), (high, end, 0, end), (0, end, 0, low), (0, end, high, end)]
    return []


def _goals(task: Task) -> list[np.ndarray]:
    if isinstance(room := task.simulator, Navigation):
        centres = dict.fromkeys(route.goal for route in room.routes)
        return [_disc(room.goal_radius) + centre for centre in centres]
    if isinstance(task.simulator, PushT):
        return _placed(_outlines(task, list(task.entities)[1]), tee.GOAL)
    if task.goal and task.entities[task.goal.entity].kind != "vector":
        return [_disc(task.goal.tolerance) + state[:2] for state in task.goal.states]
    return []


def _outlines(task: Task, name: str) -> list[np.ndarray]:
    """An entity in its own frame. A pose with no known shape is a triangle that points forward."""
    kind = task.entities[name].kind
    if isinstance(task.simulator, Navigation):
        return [_disc(task.simulator.radius)]
    if isinstance(task.simulator, PushT):
        block = [np.array(tee.corners(part)) for part in (tee.BAR, tee.STEM)]
        return block if kind == "pose" else [_disc(tee.PUSHER_RADIUS)]
    size = MARKER / task.unit
    triangle = size * np.array([(1.5, 0), (-1, 0.8), (-1, -0.8)])
    return {"pose": [triangle], "point": [_disc(size / 4)], "vector": []}[kind]


def _placed(outlines: list[np.ndarray], place: Any) -> list[np.ndarray]:
    """Outlines moved to a point or a pose."""
    yaw = place[2] if len(place) == 3 else 0.0
    turn = np.array([(np.cos(yaw), np.sin(yaw)), (-np.sin(yaw), np.cos(yaw))])
    return [outline @ turn + place[:2] for outline in outlines]


def _disc(radius: float) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    return radius * np.column_stack([np.cos(angles), np.sin(angles)])
