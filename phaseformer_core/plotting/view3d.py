"""A view of a task's world in 3-D, for pictures, animations and the window alike."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from ..sims.scene3d import MARKER, Scene3D, positions, traced_entity
from ..sims.solids import Solid
from .camera import Camera, Size
from .painter import corners, paint

FLOOR = np.array([0.88, 0.87, 0.83, 1.0])
LEAST_FLOOR = 0.15  # m from its middle to its edge
SAMPLES = 150  # of the states to which a view is fitted


class View3D:
    """It holds all that is there in `states`, and any (n, 3) `paths`, with `room` to spare.

    Markers are sized to the view, and get a floor just below the lowest of them.
    """

    def __init__(
        self,
        scene: Scene3D,
        states: np.ndarray,
        size: Size,
        room: float = 1.08,
        paths: Sequence[np.ndarray] = (),
    ) -> None:
        self.scene, self._marker, self._level = scene, MARKER, 0.0
        self._floor: list[Solid] = []
        sample = states[np.linspace(0, len(states) - 1, min(len(states), SAMPLES)).astype(int)]
        points = np.vstack([*map(self._extent, sample), *paths])
        if not scene.is_modelled:
            self._marker = max(MARKER, 0.025 * np.ptp(points, axis=0).max())
            points = np.vstack([*map(self._extent, sample), *paths])
            self._floor, self._level = [_floor_below(points)], points[:, 2].min()
            points = np.vstack([points, corners(self._floor[0])])
        self.camera = Camera.showing(points, size, room)

    def holds(self, state: np.ndarray) -> bool:
        """Whether all of it is in view, and no marker is below the floor."""
        points = self._extent(state)
        is_above = self.scene.is_modelled or points[:, 2].min() > self._level - 2 * self._marker
        return bool(is_above) and self.camera.sees(points)

    def _extent(self, state: np.ndarray) -> np.ndarray:
        """(n, 3) points that must be in view. A world's table may run out of it."""
        boxes = [corners(solid) for solid in self.scene.solids(state, self._marker)]
        kept = [box for box in boxes if box[:, 2].max() > 0 or not self.scene.is_modelled]
        return np.vstack(kept or boxes or [np.zeros(3)])

    def picture(self, state: np.ndarray, smoothing: int = 1) -> Image.Image:
        """Each pixel is the mean of `smoothing`² that were painted."""
        solids = self._floor + self.scene.solids(state, self._marker)
        image = paint(self.camera.magnified(smoothing), solids, self._level)
        return image.reduce(smoothing) if smoothing > 1 else image

    def labels(self, state: np.ndarray) -> dict[str, tuple[float, float]]:
        """For each marker, the pixel at which its name begins. No two are on one line."""
        places = {} if self.scene.is_modelled else self.scene.places(state)
        labels: dict[str, tuple[float, float]] = {}
        for name, place in places.items():
            x, y = self.camera.pixels(place) + (3 * self._marker * self.camera.scale, 0)
            while any(abs(y - v) < 14 and abs(x - u) < 70 for u, v in labels.values()):
                y += 4
            labels[name] = x, y
        return labels

    def trace(self, states: np.ndarray) -> np.ndarray:
        """The pixels of the `traced_entity`, (n, 2). They are NaN if there is none."""
        if not (name := traced_entity(self.scene.task)):
            return np.full((len(states), 2), np.nan)
        return self.camera.pixels(positions(self.scene.task, name, states))


def _floor_below(points: np.ndarray) -> Solid:
    low, high = points.min(axis=0), points.max(axis=0)
    half = np.maximum(0.55 * (high - low), LEAST_FLOOR)
    half[2] = half.max() / 60
    centre = np.append((low + high)[:2] / 2, low[2] - half[2])
    return Solid("box", half, centre, np.eye(3), FLOOR, False)
