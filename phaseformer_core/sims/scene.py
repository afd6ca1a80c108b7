"""A task's world as convex polygons seen from above, for everything that draws one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..task import Task

Role = Literal["obstacle", "goal", "walkway", "object", "person", "robot"]
Box = tuple[float, float, float, float]  # x from, x to, y from, y to

MARKER = 0.1  # m, the drawn radius of an entity whose shape is not known
WALKWAY = 0.04  # m, half the drawn width of a person's path
NOBODY = np.empty((0, 3))


class Shape(NamedTuple):
    role: Role
    outline: np.ndarray  # (corners, 2), convex, anticlockwise, in the task's units


@dataclass(frozen=True)
class Scene:
    """Each polygon is (corners, 2), convex and anticlockwise, in the task's units.

    Attributes:
        bounds: The room or the table, if there is one.
        goals: By default, a disc at each of the task's goals.
        outlines: Of entities by name, each in its own frame. By default a point is a dot, and a
            pose a triangle that points forward. Joints are not drawn.
        walkways: The paths that people take, each a polyline.
        people: Where they are, each as x, y and radius.
    """

    task: Task
    bounds: Box | None = None
    obstacles: Sequence[np.ndarray] = ()
    goals: Sequence[np.ndarray] | None = None
    outlines: Mapping[str, Sequence[np.ndarray]] = field(default_factory=dict)
    walkways: Sequence[np.ndarray] = ()
    people: np.ndarray = field(default_factory=NOBODY.copy)

    def fixed_shapes(self) -> list[Shape]:
        """The walkways, the goals, then the obstacles."""
        goals = self._task_goals() if self.goals is None else self.goals
        legs = [leg for way in self.walkways for leg in pairwise(way)]
        shapes = [Shape("walkway", _strip(*leg)) for leg in legs]
        shapes += [Shape("goal", goal) for goal in goals]
        return shapes + [Shape("obstacle", obstacle) for obstacle in self.obstacles]

    def moving_shapes(self, state: ArrayLike, people: np.ndarray | None = None) -> list[Shape]:
        """The people, by default the scene's own, then the robot and the objects at `state`.

        A goal that is observed comes first.
        """
        people, task = self.people if people is None else people, self.task
        shapes = [Shape("person", disc(radius) + (x, y)) for x, y, radius in people]
        for name, entity in task.entities.items():
            if entity.space.is_spatial:
                role: Role = "object" if name in task.passive else "robot"
                pose = entity.space.frame_of(np.asarray(state, float)[task.columns(name)], (0, 0))
                outlines = [placed(outline, pose) for outline in self._outlines(name)]
                if task.goal and name == task.goal.target:  # below whatever reaches it
                    outlines.append(disc(task.goal.tolerance) + pose[:2])
                    shapes[:0] = [Shape("goal", outline) for outline in outlines]
                else:
                    shapes += [Shape(role, outline) for outline in outlines]
        return shapes

    def _task_goals(self) -> list[np.ndarray]:
        goal = self.task.goal
        if not (goal and self.task.entities[goal.entity].space.is_spatial):
            return []
        return [disc(goal.tolerance) + state[:2] for state in goal.states]

    def _outlines(self, name: str) -> Sequence[np.ndarray]:
        if name in self.outlines:
            return self.outlines[name]
        size = MARKER / self.task.unit
        if self.task.entities[name].space.is_oriented:
            return [size * np.array([(1.5, 0), (-1, 0.8), (-1, -0.8)])]
        return [disc(size / 4)]


def _strip(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    x, y = end - start
    return placed(rectangle((0, np.hypot(x, y), -WALKWAY, WALKWAY)), (*start, np.arctan2(y, x)))


def placed(outline: np.ndarray, pose: Sequence[float]) -> np.ndarray:
    """A polygon moved from its own frame to the pose (x, y, yaw)."""
    cos, sin = np.cos(pose[2]), np.sin(pose[2])
    return outline @ np.array([(cos, sin), (-sin, cos)]) + pose[:2]


def disc(radius: float) -> np.ndarray:
    """A polygon around (0, 0)."""
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    return radius * np.column_stack([np.cos(angles), np.sin(angles)])


def rectangle(box: Sequence[float]) -> np.ndarray:
    """The polygon of (x from, x to, y from, y to)."""
    x0, x1, y0, y1 = box
    return np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)], float)
