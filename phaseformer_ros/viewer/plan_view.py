"""The window's picture of a world in a plane, seen from above."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pygame
from numpy.typing import ArrayLike

from phaseformer_core.localisation.poses import move_points
from phaseformer_core.sims.base import scene_of
from phaseformer_core.sims.scene import Shape
from phaseformer_core.task import Pose, Task

from ..io.markers import COLOURS
from .window import CORRECTION, DARK, FAINT, LONGEST_TRAIL, MARGIN, PATH, TRAIL, WIDTH, WORLD

FLOOR, GRID, ROUTE = "#f7f7f4", "#e2e2dc", "#5b3fa8"
LEAST_VIEW = 2.0  # m across, on an open floor


class RouteDrawing(NamedTuple):
    """One way of a policy. Its points are (n, 2), in the task's frame."""

    name: str
    points: np.ndarray
    waits: Sequence[tuple[int, float]]  # the point, and the seconds
    corrections: Sequence[tuple[int, int]]  # the first and the last point


class PlanView:
    """A room or a table is shown whole. On an open floor the view holds the paths and the trail."""

    def __init__(self, task: Task) -> None:
        self._task, part = task, task.robot_part
        self._is_planar = part.entity.space.lengths == 2
        self._font = pygame.font.Font(None, 22)
        self._trail: deque[np.ndarray] = deque(maxlen=LONGEST_TRAIL)
        self._scene = scene_of(task)
        self._limits: ArrayLike | None = self._scene.bounds
        if self._limits is None and self._is_planar and part.kind.is_target:
            self._limits = np.transpose([part.action.low, part.action.high])
        self._state: np.ndarray | None = None
        self._routes: Sequence[RouteDrawing] = ()
        self._current = ""
        self._map, self._scan = np.empty((0, 2)), np.empty((0, 2))
        self._policy_frame = np.zeros(3)  # in the view's
        self._obstacles: Sequence[ArrayLike] | None = None
        self._people = self._scene.people
        self.show_paths([], [])

    def show_paths(self, paths: Sequence[np.ndarray], corrections: Sequence[np.ndarray]) -> None:
        """What has been recorded, each (points, 3) m."""
        self._paths, self._corrections = (
            [path[:, :2] / self._task.unit for path in each] for each in (paths, corrections)
        )
        self._fit_view()

    def show_routes(self, routes: Sequence[RouteDrawing], current: str = "") -> None:
        """A policy's ways. Those of the `current` route stand out."""
        if routes is not self._routes or current != self._current:
            self._routes, self._current = routes, current
            self._fit_view()

    def show_map(self, walls: np.ndarray) -> None:
        """The (n, 2) points that a policy matches its scans to."""
        self._map = walls
        self._fit_view()

    def place_policy(self, frame: Pose) -> None:
        """Draw its routes and its map as if their zero had this pose."""
        self._policy_frame = np.array(frame)
        self._fit_view()

    def show_surroundings(self, obstacles: Sequence[ArrayLike], people: ArrayLike) -> None:
        """A simulator's, as they are now: polygons, and each person's x, y and radius."""
        self._people = np.reshape(people, (-1, 3))
        if obstacles != self._obstacles:
            self._obstacles = obstacles
            self._scene = replace(self._scene, obstacles=[np.array(each) for each in obstacles])
            self._fit_view()

    def show_scan(self, points: np.ndarray) -> None:
        self._scan = points

    def show_state(self, state: np.ndarray) -> None:
        self._state = state
        if not self._is_planar:
            return
        place = state[self._task.columns(self._task.robot)][:2]
        step = np.hypot(*(place - self._trail[-1])) * self._scale if self._trail else np.inf
        if step > 2:
            self._trail.append(place)
        if step > WORLD / 8:  # a reset, or a new origin
            self.clear_trail()
        inner = pygame.Rect(0, 0, WIDTH, WORLD).inflate(-2 * MARGIN, -2 * MARGIN)
        if self._limits is None and not inner.collidepoint(self.pixels(place)):
            self._fit_view()

    def clear_trail(self) -> None:
        """All but where the robot is now."""
        self._trail = deque(list(self._trail)[-1:], LONGEST_TRAIL)
        if self._limits is None:
            self._fit_view()

    def pixels(self, points: ArrayLike) -> list:
        """The pixel of a point in the task's frame, or of each of several."""
        at = (np.asarray(points) - self._centre) * (self._scale, -self._scale)
        return (at + (WIDTH / 2, WORLD / 2)).clip(-1e4, 1e4).tolist()

    def locate(self, pixel: ArrayLike) -> np.ndarray:
        """The inverse of `pixels`."""
        at = np.subtract(pixel, (WIDTH / 2, WORLD / 2))
        return at / (self._scale, -self._scale) + self._centre

    def draw(self, screen: pygame.Surface) -> None:
        screen.blit(self._background, (0, 0))
        self._draw_dots(screen, self._scan, "scan")
        if len(self._trail) > 1:
            pygame.draw.lines(screen, TRAIL, False, self.pixels(self._trail), 2)
        if self._state is not None:
            self._draw_state(screen, self._state)

    def _fit_view(self) -> None:
        """Choose the view, and draw what does not move."""
        task, shapes, frame = self._task, self._scene.fixed_shapes(), self._policy_frame
        routes = [r._replace(points=move_points(frame, r.points)) for r in self._routes]
        if self._limits is None:
            seen: list[ArrayLike] = [*self._paths, *self._corrections, *self._trail]
            seen += [route.points for route in routes]
            seen.append(self._map if len(self._map) else task.origin[:2])
            points = np.vstack(seen + [shape.outline for shape in shapes])
            low, high = points.min(axis=0), points.max(axis=0)
            size = np.maximum(1.4 * (high - low), LEAST_VIEW / task.unit)
        else:
            low, high = np.reshape(self._limits, (2, 2)).T
            size = np.maximum(1.06 * (high - low), 1e-6)
        self._centre, self._scale = (low + high) / 2, min(WIDTH / size[0], WORLD / size[1])
        self._background = surface = pygame.Surface((WIDTH, WORLD))
        surface.fill(FLOOR)
        if self._is_planar and not task.simulator:
            self._draw_grid(surface)
        for shape in shapes:
            self._draw_shape(surface, shape)
        self._draw_dots(surface, move_points(frame, self._map), "map")
        for path in self._paths:
            pygame.draw.aalines(surface, PATH, False, self.pixels(path))
        for route in sorted(routes, key=lambda route: route.name == self._current):
            self._draw_route(surface, route)
        for path in self._corrections:
            pygame.draw.lines(surface, CORRECTION, False, self.pixels(path), 6)
        for name, end in {route.name: route.points[-1] for route in routes}.items():
            label = self._font.render(name, True, ROUTE if name == self._current else DARK)
            place = label.get_rect(midbottom=pygame.Vector2(self.pixels(end)) - (0, 12))
            surface.blit(label, place.clamp(surface.get_rect()))

    def _draw_route(self, surface: pygame.Surface, route: RouteDrawing) -> None:
        pixels = self.pixels(route.points)
        if route.name and route.name == self._current:
            pygame.draw.lines(surface, ROUTE, False, pixels, 3)
        else:
            pygame.draw.aalines(surface, PATH, False, pixels)
        for first, last in route.corrections:
            pygame.draw.lines(
                surface, CORRECTION, False, [pixels[first], *pixels[first : last + 1]], 6
            )
        for point, seconds in route.waits:
            centre = pygame.Vector2(pixels[point])
            pygame.draw.circle(surface, ROUTE, centre, 6)
            surface.blit(self._font.render(f"wait {seconds:.0f} s", True, ROUTE), centre + (8, 8))

    def _draw_grid(self, surface: pygame.Surface) -> None:
        (left, top), (right, bottom) = self.locate((0, 0)), self.locate((WIDTH, WORLD))
        step = 10 ** np.floor(np.log10((right - left) / 2.5))
        for x in np.arange(np.ceil(left / step), right / step) * step:
            pygame.draw.line(surface, GRID, *self.pixels([(x, top), (x, bottom)]))
        for y in np.arange(np.ceil(bottom / step), top / step) * step:
            pygame.draw.line(surface, GRID, *self.pixels([(left, y), (right, y)]))
        label = f"grid {step * self._task.unit:g} m"
        if not len(self._map):
            pygame.draw.circle(surface, FAINT, self.pixels(self._task.origin[:2]), 7, 2)
            label += "; the ring is the origin"
        surface.blit(self._font.render(label, True, DARK), (MARGIN, MARGIN))

    def _draw_shape(self, surface: pygame.Surface, shape: Shape) -> None:
        pygame.draw.polygon(surface, _colour(shape.role), self.pixels(shape.outline))

    def _draw_dots(self, surface: pygame.Surface, points: np.ndarray, role: str) -> None:
        dot = pygame.Surface((3, 3))
        dot.fill(_colour(role))
        surface.blits([(dot, (x - 1, y - 1)) for x, y in self.pixels(points)], False)

    def _draw_state(self, screen: pygame.Surface, state: np.ndarray) -> None:
        task = self._task
        for shape in self._scene.moving_shapes(state, self._people):
            self._draw_shape(screen, shape)
        if task.robot_part.entity.space.angles:  # a disc, or a far robot, shows no heading
            x, y, yaw = state[task.columns(task.robot)]
            centre = pygame.Vector2(self.pixels((x, y)))
            nose = centre + pygame.Vector2(20, 0).rotate_rad(-yaw)
            pygame.draw.line(screen, DARK, centre, nose, 3)


def _colour(role: str) -> list[int]:
    return [round(255 * part) for part in COLOURS[role]]
