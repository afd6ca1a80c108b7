"""Stops the robot when it seems to have moved farther than it could have."""

import numpy as np

from ...spaces.joints import distance
from ..state import EpisodeState, StepSettings
from .base import GO, STOP


def check(settings: StepSettings, episode: EpisodeState, paths: np.ndarray, dt: float) -> float:
    if episode.seen == 1:
        return GO
    # Messages can arrive in a burst, so a short dt does not prove a short time.
    reach = settings.jump + settings.speed * max(dt, settings.period)
    moved = distance(episode.last_point, episode.point[: paths.shape[1]])
    return GO if moved <= reach else STOP
