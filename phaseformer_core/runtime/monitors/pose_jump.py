"""Stops the robot when it seems to have moved farther than it could have."""

from ...spaces.joints import distance
from ..state import EpisodeState, StepArrays, StepSettings
from .base import GO, STOP


def check(settings: StepSettings, episode: EpisodeState, arrays: StepArrays, dt: float) -> float:
    if episode.seen == 1:
        return GO
    # Messages can arrive in a burst, so a short dt does not prove a short time.
    reach = settings.jump + settings.speed * max(dt, settings.period)
    moved = distance(episode.last_point, episode.point[: settings.features.layout.point_size])
    return GO if moved <= reach else STOP
