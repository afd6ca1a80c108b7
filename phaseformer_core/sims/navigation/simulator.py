"""The navigation simulator: a disc-shaped base among boxes, with a planner as its expert."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ...datasets.demonstrations import Demonstrations
from ...task import Task
from ..base import Published, read_settings, require_layout
from ..scene import Scene, disc, rectangle
from .planner import plan
from .room import draw_start, nearest_route, obstacles, route_corners
from .settings import Navigation
from .unicycle import Unicycle

WALL = 0.0125  # drawn thickness of the walls, as a share of the room's longer side


class NavigationSimulator(Unicycle):
    """The disc in the task's room, with the task's disturbances. It stays where it collides."""

    settings_type = Navigation
    settings: Navigation

    def __init__(self, task: Task) -> None:
        self.settings = room = read_settings(task, Navigation)
        super().__init__(task, obstacles(room), room.radius, room.disturbances)
        self.published = Published(room.steps, ends_on_success=False)
        self._routes = route_corners(room)

    @classmethod
    def check(cls, task: Task) -> None:
        require_layout(task, ["pose"], "twist", "holonomic")

    def begin(self, seed: int) -> np.ndarray:
        self._random = np.random.default_rng(seed)
        return self._rest_at(draw_start(self.settings, self._boxes, self._random))

    @property
    def on_goal(self) -> bool:
        position, room = self.state[:2].tolist(), self.settings
        return any(math.dist(position, route.goal) <= room.goal_radius for route in room.routes)

    def scene(self) -> Scene:
        room = self.settings
        centres = dict.fromkeys(route.goal for route in room.routes)
        return Scene(
            self.task,
            bounds=(0.0, room.size[0], 0.0, room.size[1]),
            obstacles=[rectangle(box) for box in obstacles(room, WALL * max(room.size))],
            goals=[disc(room.goal_radius) + centre for centre in centres],
            outlines={self.task.robot: [disc(room.radius)]},
        )

    def route_of(self, states: np.ndarray) -> int | None:
        return nearest_route(self._routes, states)

    def metrics(self, paths: Sequence[np.ndarray]) -> dict[str, float | list[float]]:
        """`route_shares`, among the episodes that got as far as where the routes part."""
        taken = [route for route in map(self.route_of, paths) if route is not None]
        counts = [taken.count(route) for route in range(len(self._routes))]
        return {"route_shares": [count / max(len(taken), 1) for count in counts]}

    def demonstrate(
        self, episodes: int = 1024, seed: int = 0, progress: Callable[[], object] = lambda: None
    ) -> Demonstrations:
        return plan(self.task, episodes, seed, progress)
