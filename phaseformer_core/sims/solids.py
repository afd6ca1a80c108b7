"""The shapes of a world in 3-D, for drawing it without OpenGL."""

from typing import Literal, NamedTuple

import numpy as np


class Solid(NamedTuple):
    """A box, or a capsule along its own z axis. Lengths are in metres, and z is up."""

    shape: Literal["box", "capsule"]
    size: np.ndarray  # (3,): a box's half sides; a capsule's radius, half length and 0
    position: np.ndarray  # (3,), of its centre
    rotation: np.ndarray  # (3, 3), from its own axes to the world's
    colour: np.ndarray  # (4,): red, green, blue and opacity, from 0 to 1
    moves: bool
