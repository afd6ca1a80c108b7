"""Stops a robot that is far from every demonstration, at every phase."""

import numpy as np

from ..distances import distance_at
from ..state import EpisodeState, StepSettings
from .base import GO, STOP


def check(settings: StepSettings, episode: EpisodeState, paths: np.ndarray, dt: float) -> float:
    # The present phase nearly always settles it.
    if episode.seen == 1 or distance_at(paths, episode.phase, episode) <= settings.stray:
        return GO
    for index in range(len(paths)):
        if distance_at(paths, index / (len(paths) - 1), episode) <= settings.stray:
            return GO
    return STOP
