"""Draws boxes and capsules by the painter's algorithm, with no OpenGL."""

from collections.abc import Iterator, Sequence
from itertools import compress, product

import numpy as np
from PIL import Image, ImageDraw

from ..sims.solids import Solid
from .camera import Camera

BACKGROUND = "#f7f7f4"
LIGHT = np.array([0.25, -0.5, 0.83])  # the direction in which it is
SHADOW = 40  # its opacity, of 255
FLAT = 0.001  # m above the floor, below which a fixed solid is part of it
FARTHEST = 2e4  # pixels; Pillow takes long over more
CORNERS = np.array(list(product((-1, 1), repeat=3)))
#: The corners of a box's faces towards −x, +x, −y, +y, −z and +z.
FACES = (0, 1, 3, 2), (4, 5, 7, 6), (0, 1, 5, 4), (2, 3, 7, 6), (0, 2, 6, 4), (1, 3, 7, 5)
HALF_TURN = np.exp(1j * np.linspace(-np.pi / 2, np.pi / 2, 9))


def half_sides(solid: Solid) -> np.ndarray:
    """Of the box around it."""
    return solid.size if solid.shape == "box" else solid.size[0] + np.array([0, 0, solid.size[1]])


def corners(solid: Solid) -> np.ndarray:
    """(8, 3), of the box around it."""
    return (CORNERS * half_sides(solid)) @ solid.rotation.T + solid.position


def paint(camera: Camera, solids: Sequence[Solid], floor: float = 0.0) -> Image.Image:
    """Shadows fall straight down to the height `floor`, so they show what a thing is above."""
    image = Image.new("RGB", camera.size, BACKGROUND)
    pen, boxes = ImageDraw.Draw(image, "RGBA"), np.reshape([corners(s) for s in solids], (-1, 8, 3))
    tops = boxes[..., 2].max(axis=1)
    is_flat = (tops < floor + FLAT) & [not solid.moves for solid in solids]
    for index in sorted(np.flatnonzero(is_flat).tolist(), key=tops.__getitem__):
        _paint_solid(pen, camera, solids[index], boxes[index])
    standing, boxes = list(compress(solids, ~is_flat)), boxes[~is_flat]
    if standing:
        _paint_shadows(image, camera, standing, boxes, floor)
        for index in back_to_front(camera, standing, boxes):
            _paint_solid(pen, camera, standing[index], boxes[index])
    return image


def back_to_front(camera: Camera, solids: Sequence[Solid], boxes: np.ndarray) -> Iterator[int]:
    """An order in which to paint, given the solids' `corners`.

    Of two that overlap in the picture, the one on the viewer's side of the face that best
    separates them is in front. The depth of their centres would put a peg in front of its hole.
    """
    near, rows = camera.axes[2], np.arange(len(solids))
    centres, axes = boxes.mean(axis=1), np.array([solid.rotation for solid in solids])
    # The corners of solid j along the axes of solid i, from its centre: (i, j, corner, axis).
    along = (boxes[None] - centres[:, None, None]) @ axes[:, None]
    halves = np.array([half_sides(solid) for solid in solids])[:, None]
    gaps = np.concatenate([along.min(axis=2) - halves, -along.max(axis=2) - halves], axis=2)
    facing = np.hstack([near @ axes, -near @ axes])[rows[:, None], gaps.argmax(axis=2)]
    widest = gaps.max(axis=2)
    is_in_front = np.where(widest >= widest.T, facing > 0, facing.T < 0)  # j, of i
    pixels = camera.pixels(boxes)
    reaches = (pixels.max(axis=1)[:, None] > pixels.min(axis=1)).all(axis=2)
    covers = is_in_front & reaches & reaches.T & (rows[:, None] != rows)
    # Solids that intersect may cover each other in a circle, which the farthest then breaks.
    waiting = covers.sum(axis=0) + (centres @ near).argsort().argsort() / len(solids)
    for _ in solids:
        yield (index := int(waiting.argmin()))
        waiting -= covers[index]
        waiting[index] = np.inf


def _paint_solid(pen: ImageDraw.ImageDraw, camera: Camera, solid: Solid, box: np.ndarray) -> None:
    edge = _shade(solid, 0.6)
    if solid.shape == "box":
        pixels, normals = camera.pixels(box), _normals(solid)
        for face, normal in zip(FACES, normals, strict=True):
            if normal @ camera.axes[2] > 1e-6:
                colour = _shade(solid, 0.8 + 0.24 * normal @ LIGHT)
                pen.polygon(_points(pixels[list(face)]), colour, edge)
        return
    ends, radius = camera.pixels(_ends(solid)), solid.size[0] * camera.scale
    pen.polygon(_points(_stadium(ends, radius)), _shade(solid, 0.86), edge)
    lit = ends + 0.28 * radius * camera.axes[:2] @ LIGHT
    pen.polygon(_points(_stadium(lit, 0.62 * radius)), _shade(solid, 1.0))


def _paint_shadows(
    image: Image.Image, camera: Camera, solids: Sequence[Solid], boxes: np.ndarray, floor: float
) -> None:
    mask, below = Image.new("L", image.size), camera.pixels(np.array([0, 0, floor]))
    pen, to_pixels = ImageDraw.Draw(mask), camera.axes[:2, :2].T * camera.scale
    for solid, box in zip(solids, boxes, strict=True):
        if not solid.moves:
            continue
        if solid.shape == "box":
            tops = np.array(FACES)[_normals(solid)[:, 2] > 0]
            outlines = box[tops][..., :2]
        else:
            outlines = _stadium(_ends(solid)[:, :2], solid.size[0])[None]
        for outline in outlines @ to_pixels + below:
            pen.polygon(_points(outline), SHADOW)
    if area := mask.getbbox():
        image.paste("black", area, mask.crop(area))


def _normals(solid: Solid) -> np.ndarray:
    """(6, 3), of a box's `FACES`."""
    return (solid.rotation.T[:, None] * [[-1], [1]]).reshape(6, 3)


def _ends(solid: Solid) -> np.ndarray:
    """(2, 3), the centres of a capsule's caps."""
    return solid.position + np.outer([-1, 1], solid.rotation[:, 2] * solid.size[1])


def _stadium(ends: np.ndarray, radius: float) -> np.ndarray:
    """The outline of all within `radius` of a line between two points in a plane."""
    first, last = ends @ [1, 1j]
    cap = radius * HALF_TURN * np.exp(1j * np.angle(last - first))
    return np.concatenate([last + cap, first - cap]).view(float).reshape(-1, 2)


def _points(pixels: np.ndarray) -> list[float]:
    return pixels.clip(-FARTHEST, FARTHEST).round().ravel().tolist()


def _shade(solid: Solid, brightness: float) -> tuple[int, ...]:
    *colour, opacity = solid.colour.tolist()
    return *(min(round(255 * part * brightness), 255) for part in colour), round(255 * opacity)
