"""A planar laser scanner, which casts rays at boxes and at people."""

import math

import numpy as np

from ...compiling import inline, kernel
from ...geometry import PoseLike, compose, wrap
from .settings import Laser

SECTORS = 3  # into which the blocked beams fall, and the cluttered ones
CLUTTER_RANGE = 0.3, 0.9  # as a share of the way to what the beam would have met


class Scanner:
    """`angles` are those of the beams in the laser's own frame, anticlockwise."""

    def __init__(self, laser: Laser, random: np.random.Generator) -> None:
        self._laser, self._random = laser, random
        self._spacing = laser.span / laser.beams
        self.angles = self._spacing * (np.arange(laser.beams) - laser.beams // 2)
        self._rays = np.exp(1j * self.angles)
        self._rays_in_base = self._rays * np.exp(1j * laser.mounting[2])

    def ranges(self, pose: PoseLike, boxes: np.ndarray, discs: np.ndarray) -> np.ndarray:
        """From a base at `pose`: (beams,) m, and inf for no return. `discs` are x, y and radius."""
        laser, random = self._laser, self._random
        ranges, origin = np.full(laser.beams, laser.reach), compose(pose, laser.mounting)
        _cast(origin, self._rays * np.exp(1j * origin[2]), self._spacing, boxes, discs, ranges)
        for sector in self._sectors(laser.clutter):
            nearer = random.uniform(*CLUTTER_RANGE) * np.median(ranges[sector])
            ranges[sector] = np.minimum(ranges[sector], nearer)
        is_missing = (ranges >= laser.reach) | (ranges < laser.nearest)
        is_missing[self._sectors(laser.blocked)] = True
        ranges += laser.noise * random.standard_normal(laser.beams)
        ranges[is_missing] = np.inf
        return ranges

    def points(self, ranges: np.ndarray) -> np.ndarray:
        """The returns, (n, 2) m in the base's frame."""
        has_returned = np.isfinite(ranges)
        points = ranges[has_returned] * self._rays_in_base[has_returned]
        return points.view(float).reshape(-1, 2) + self._laser.mounting[:2]

    def _sectors(self, share: float) -> np.ndarray:
        """(sectors, width) beams. The sectors hold that share of all beams, and do not overlap."""
        beams = self._laser.beams
        if not (width := round(share * beams / SECTORS)):
            return np.empty((0, 0), int)
        turn, *places = self._random.random(1 + SECTORS)
        gaps = np.sort(places) * (beams - SECTORS * width) + turn * beams
        return (gaps.astype(int)[:, None] + np.arange(SECTORS * width).reshape(-1, width)) % beams


@kernel
def _cast(
    origin: tuple[float, float, float],
    rays: np.ndarray,
    spacing: float,
    boxes: np.ndarray,
    discs: np.ndarray,
    ranges: np.ndarray,
) -> None:
    """Shorten `ranges`, which hold the reach. A shape is tried only on the beams towards it."""
    x, y, reach, middle = origin[0], origin[1], ranges[0], len(rays) // 2
    for index in range(len(boxes) + len(discs)):
        if index < len(boxes):
            box = boxes[index, 0] - x, boxes[index, 1] - x, boxes[index, 2] - y, boxes[index, 3] - y
            centre = complex(box[0] + box[1], box[2] + box[3]) / 2
            size = math.sqrt((box[1] - box[0]) ** 2 + (box[3] - box[2]) ** 2) / 2
        else:
            box, disc = (0.0, 0.0, 0.0, 0.0), discs[index - len(boxes)]
            centre, size = complex(disc[0] - x, disc[1] - y), disc[2]
        distance = math.sqrt(centre.real**2 + centre.imag**2)
        if distance > reach + size:
            continue
        bearing = wrap(math.atan2(centre.imag, centre.real) - origin[2])
        half = size / math.sqrt(distance**2 - size**2) if distance > 1.1 * size else math.pi
        for around in (bearing - math.tau, bearing, bearing + math.tau):
            first = max(middle + math.ceil((around - half) / spacing), 0)
            for beam in range(
                first, min(middle + math.floor((around + half) / spacing) + 1, len(rays))
            ):
                ray = rays[beam]
                hit = _to_box(ray, box) if index < len(boxes) else _to_disc(ray, centre, size)
                ranges[beam] = min(ranges[beam], hit)


@inline
def _to_box(ray: complex, box: tuple[float, float, float, float]) -> float:
    """How far a unit ray from (0, 0) goes before it meets the box."""
    per_x, per_y = 1 / (ray.real or 1e-30), 1 / (ray.imag or 1e-30)
    x0, x1, y0, y1 = box[0] * per_x, box[1] * per_x, box[2] * per_y, box[3] * per_y
    enters, leaves = max(min(x0, x1), min(y0, y1), 0.0), min(max(x0, x1), max(y0, y1))
    return enters if enters <= leaves else math.inf


@inline
def _to_disc(ray: complex, centre: complex, radius: float) -> float:
    seen = centre * ray.conjugate()
    if abs(seen.imag) > radius or seen.real < 0:
        return math.inf
    return max(seen.real - math.sqrt(radius**2 - seen.imag**2), 0.0)
