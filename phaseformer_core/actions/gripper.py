"""How far, or how hard, a gripper is told to close."""

import numpy as np

from ..spaces import Space
from .position import Position


class Gripper(Position):
    """A target in the driver's own units. What it holds decides where the jaw comes to rest."""

    name = "gripper"
    grips = True

    def suits(self, space: Space) -> bool:
        return not space.is_spatial

    @staticmethod
    def shift(action: np.ndarray, state: np.ndarray, gains: np.ndarray, sign: float) -> None:
        """A grip is the same whatever the width of what is gripped."""
