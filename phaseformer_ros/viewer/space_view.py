"""The window's picture of a world in 3-D, with two close-ups of the object to aim by."""

from collections import deque
from collections.abc import Sequence

import numpy as np
import pygame
from PIL import Image

from phaseformer_core.plotting.camera import ABOVE, SIDE, Camera
from phaseformer_core.plotting.painter import BACKGROUND, corners, paint
from phaseformer_core.plotting.view3d import View3D
from phaseformer_core.sims.scene3d import Scene3D, positions, traced_entity

from .window import CORRECTION, DARK, LONGEST_TRAIL, PATH, TRAIL, WIDTH, WORLD

ROOM = 1.45  # times what the world needs at first, for it to move in
CLOSE_UP, CLOSE_SCALE = (240, 270), 1600  # pixels, and how many there are in a metre
HEADROOM = 0.04  # m above the object; what is wholly higher would hide it from above
LARGEST = 1e6  # m; a reading beyond this is no place


class SpaceView:
    """The view widens when something leaves it."""

    def __init__(self, scene: Scene3D) -> None:
        task, self._scene, self._font = scene.task, scene, pygame.font.Font(None, 22)
        objects = (name for name in task.passive if task.entities[name].space.is_3d)
        self._object = next(objects, None) if scene.is_modelled else None
        self._size = WIDTH - CLOSE_UP[0] * bool(self._object), WORLD
        self._traced = traced_entity(task)
        self._trail: deque[np.ndarray] = deque(maxlen=LONGEST_TRAIL)
        self._paths: list[tuple[np.ndarray, str, int]] = []  # each with its colour and width
        self._fitted: deque[np.ndarray] = deque(maxlen=32)  # the states that the view holds
        self._view: View3D | None = None
        self._state = np.empty(0)
        self._picture, self._is_painted = pygame.Surface((WIDTH, WORLD)), False
        self._picture.fill(BACKGROUND)

    def show_paths(self, paths: Sequence[np.ndarray], corrections: Sequence[np.ndarray]) -> None:
        self._paths = [(path, PATH, 1) for path in paths]
        self._paths += [(path, CORRECTION, 4) for path in corrections]
        self._view, self._is_painted = self._view and self._fit(), False

    def show_state(self, state: np.ndarray) -> None:
        if not (np.abs(state) < LARGEST).all():
            return
        if self._view and np.abs(state - self._state).max() < 1e-5:  # nothing to paint anew
            return
        self._state, self._is_painted = state, False
        if not (self._view and self._view.holds(state)):
            self._fitted.append(state)
            self._view = self._fit()
        if self._traced:
            place, trail = positions(self._scene.task, self._traced, state), self._trail
            if not trail or np.linalg.norm(place - trail[-1]) * self._view.camera.scale > 2:
                trail.append(place)

    def clear_trail(self) -> None:
        self._trail.clear()
        self._is_painted = False

    def draw(self, screen: pygame.Surface) -> None:
        if self._view and not self._is_painted:
            self._paint(self._view)
            self._is_painted = True
        screen.blit(self._picture, (0, 0))

    def _fit(self) -> View3D:
        paths = [path for path, _, _ in self._paths]
        return View3D(self._scene, np.array(self._fitted), self._size, ROOM, paths)

    def _paint(self, view: View3D) -> None:
        picture = self._picture
        picture.blit(_surface(view.picture(self._state)), (0, 0))
        for path, colour, width in *self._paths, (np.array(self._trail), TRAIL, 2):
            if len(path) > 1:
                pixels = view.camera.pixels(path).clip(-1e4, 1e4).tolist()
                pygame.draw.lines(picture, colour, False, pixels, width)
        for name, (x, y) in view.labels(self._state).items():
            picture.blit(self._font.render(name, True, DARK), (x, y - 7))
        if self._object:
            self._paint_close_ups(positions(self._scene.task, self._object, self._state))

    def _paint_close_ups(self, place: np.ndarray) -> None:
        solids, left = self._scene.solids(self._state), self._size[0]
        low = [solid for solid in solids if corners(solid)[:, 2].min() < place[2] + HEADROOM]
        views = ("from above", ABOVE, low), ("from the side", SIDE, solids)
        self._picture.fill(DARK, (left, 0, CLOSE_UP[0], WORLD))
        for row, (title, axes, shown) in enumerate(views):
            top, camera = row * (CLOSE_UP[1] + 30), Camera(axes, place, CLOSE_SCALE, CLOSE_UP)
            self._picture.blit(self._font.render(title, True, BACKGROUND), (left + 10, top + 8))
            self._picture.blit(_surface(paint(camera, shown)), (left + 2, top + 30))


def _surface(image: Image.Image) -> pygame.Surface:
    return pygame.image.frombuffer(image.tobytes(), image.size, "RGB")
