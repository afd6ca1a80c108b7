"""Stops an episode that begins far from every demonstrated start."""

import numpy as np

from ..state import EpisodeState, StepSettings
from .base import GO, STOP


def check(settings: StepSettings, episode: EpisodeState, paths: np.ndarray, dt: float) -> float:
    return GO if episode.start_distance <= settings.start else STOP
