"""Stops an episode that begins far from every demonstrated start."""

from ..state import EpisodeState, StepArrays, StepSettings
from .base import GO, STOP


def check(settings: StepSettings, episode: EpisodeState, arrays: StepArrays, dt: float) -> float:
    return GO if episode.start_distance <= settings.start else STOP
