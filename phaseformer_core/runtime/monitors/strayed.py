"""Stops a robot that is far from its track or, with no track, from every demonstration."""

from ...compiling import inline
from ...spaces.joints import distance
from ..distances import distance_at
from ..state import EpisodeState, StepArrays, StepSettings
from ..tracks import distance_near, row_at
from .base import GO, STOP

AROUND = 3.0  # s of track on either side of the robot's place that it may be beside


@inline
def _is_on_track(settings: StepSettings, episode: EpisodeState, arrays: StepArrays) -> bool:
    """Within `stray` with its heading counted, and within the task's tolerance without."""
    points, point, way = arrays.track_points, episode.point, arrays.ways[episode.way]
    row = row_at(arrays, episode.way, episode.phase)[0]
    if distance(point, points[row]) <= settings.surely_near:
        return True
    rows = int(AROUND / settings.period) + 1
    first, last = max(row - rows, way.first), min(row + rows, way.last)
    return (
        distance_near(points, first, last, point, settings.stray_weights[0]) <= settings.stray
        and distance_near(points, first, last, point, settings.stray_weights[1])
        <= settings.tolerance
    )


@inline
def _is_near_paths(settings: StepSettings, episode: EpisodeState, arrays: StepArrays) -> bool:
    paths, point, limit = arrays.paths, episode.point, settings.surely_near
    # The present phase nearly always settles it.
    if episode.seen == 1 or distance_at(paths, episode.phase, point, episode) <= limit:
        return True
    for index in range(len(paths)):  # noqa: SIM110, as Numba has no generators
        if distance_at(paths, index / (len(paths) - 1), point, episode) <= limit:
            return True
    return False


def check(settings: StepSettings, episode: EpisodeState, arrays: StepArrays, dt: float) -> float:
    if settings.features.track:
        return GO if _is_on_track(settings, episode, arrays) else STOP
    return GO if _is_near_paths(settings, episode, arrays) else STOP
