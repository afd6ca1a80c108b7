"""A parallel projection from a world in 3-D, with z up, to the pixels of a picture."""

import math
from typing import NamedTuple

import numpy as np

Size = tuple[int, int]  # width and height in pixels


def looking_from(azimuth: float, elevation: float) -> np.ndarray:
    """Rows that point right, down and at the viewer, who stands at these angles in degrees."""
    around, above = math.radians(azimuth), math.radians(elevation)
    right = np.array([-math.sin(around), math.cos(around), 0])
    near = np.array([math.cos(around), math.sin(around), math.tan(above)]) * math.cos(above)
    return np.array([right, np.cross(right, near), near])


#: In each, x is to the right and y is away, as on a map.
OBLIQUE, ABOVE, SIDE = looking_from(-64, 28), looking_from(-90, 90), looking_from(-90, 4)


class Camera(NamedTuple):
    axes: np.ndarray  # (3, 3), from `looking_from`
    centre: np.ndarray  # (3,) m, the point in the middle of the picture
    scale: float  # pixels in a metre
    size: Size

    @classmethod
    def showing(cls, points: np.ndarray, size: Size, room: float) -> "Camera":
        """The oblique view that is `room` times as large as (n, 3) points need."""
        seen = points @ OBLIQUE.T
        low, high = seen.min(axis=0), seen.max(axis=0)
        scale = (size / np.maximum(room * (high - low)[:2], 1e-6)).min()
        return cls(OBLIQUE, (low + high) / 2 @ OBLIQUE, float(scale), size)

    def pixels(self, points: np.ndarray) -> np.ndarray:
        """(..., 2) from the top left corner, of (..., 3) points."""
        return (points - self.centre) @ self.axes[:2].T * self.scale + np.divide(self.size, 2)

    def sees(self, points: np.ndarray) -> bool:
        pixels = self.pixels(points)
        return bool(((pixels >= 0) & (pixels <= self.size)).all())

    def magnified(self, times: int) -> "Camera":
        """The same view, with more pixels."""
        width, height = self.size
        return self._replace(scale=self.scale * times, size=(width * times, height * times))
