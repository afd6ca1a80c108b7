"""The frames of an animation of episodes in 3-D."""

from collections.abc import Mapping

import numpy as np
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont

from ..sims.scene3d import Scene3D
from .view3d import View3D

PANEL, GAP, TITLE = (288, 250), 6, 40  # pixels
SMOOTHING = 2


class Film:
    """Episodes side by side, each given as its states under its title."""

    def __init__(self, scene: Scene3D, episodes: Mapping[str, np.ndarray]) -> None:
        self._episodes = list(episodes.values())
        self._view = View3D(scene, np.vstack(self._episodes), PANEL)
        self._font = ImageFont.truetype(findfont("DejaVu Sans"), 13)
        self._lefts = [index * (PANEL[0] + GAP) for index in range(len(episodes))]
        self._sheet = Image.new("RGB", (self._lefts[-1] + PANEL[0], TITLE + PANEL[1]), "white")
        pen = ImageDraw.Draw(self._sheet)
        for left, title in zip(self._lefts, episodes, strict=True):
            place = left + PANEL[0] / 2, TITLE / 2
            pen.text(place, title, "black", self._font, "mm", align="center")

    def frame(self, step: int) -> Image.Image:
        """An episode that has ended stays as it was last."""
        sheet = self._sheet.copy()
        for left, states in zip(self._lefts, self._episodes, strict=True):
            state = states[min(step, len(states) - 1)]
            panel = self._view.picture(state, SMOOTHING)
            for name, place in self._view.labels(state).items():
                ImageDraw.Draw(panel).text(place, name, "black", self._font, "lm")
            sheet.paste(panel, (left, TITLE))
        return sheet
