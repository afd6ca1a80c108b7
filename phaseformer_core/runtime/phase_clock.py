"""How ρ advances: it never passes 1, and falls only under the filter."""

import math

import numpy as np

from ..compiling import inline
from ..response.model import aim_of
from . import tracks
from .distances import distance_at
from .monitors.stalled import excess
from .state import ESTIMATOR, FILTER, PROGRESS, EpisodeState, StepArrays, StepSettings

# In s. The progress clock waits for a robot that is half of this behind. A base keeps its speed up
# through a delay that was not shown; an arm that falls as far behind cuts its turning points.
LEAD, POSITION_LEAD = 0.5, 0.2
CATCH_UP = 0.15  # s in which the place on a track closes on the robot
#: The filter's ρ is near its end in this share of an episode, or so many seconds if that is less.
#: It ends after twice as long there and a moment more, since a robot may be slower than was shown.
LAST_SHARE, LAST_SECONDS, MOMENT = 0.1, 1.0, 0.25
SHORT_OF_THE_END = 0.999
FASTEST = 2.0  # times the usual pace, that the filter may add to it; work cannot be skipped


@inline
def raise_phase(episode: EpisodeState, phase: float) -> None:
    """The ratchet. NaN changes nothing, and a sum of steps that rounds just under 1 is 1."""
    if phase > episode.phase:
        episode.phase = 1.0 if phase > 1 - 1e-9 else phase


@inline
def take_phase(settings: StepSettings, episode: EpisodeState, phase: float) -> None:
    """Follow a ρ that was found elsewhere."""
    if settings.clock == FILTER:
        episode.phase = phase
    raise_phase(episode, phase)


@inline
def take_estimate(settings: StepSettings, episode: EpisodeState, output: float) -> None:
    """The estimator gives ρ. The filter corrects the last one, so it knows which pass this is.

    The filter's output is in units of `Timing.doubt`.
    """
    if settings.clock == ESTIMATOR:
        raise_phase(episode, output)
    elif math.isfinite(output):
        # ρ may run a little ahead of what is seen, or it would never leave a pause.
        change, seen = output * settings.doubt, episode.phase + output * settings.doubt
        change = min(change + settings.leeway, max(change, 0.0))
        change = min(change, FASTEST * settings.period / settings.duration)
        episode.phase = min(max(episode.phase + change, 0.0), SHORT_OF_THE_END)
        last = min(LAST_SHARE * settings.duration, LAST_SECONDS)
        if min(seen, episode.phase) < 1 - last / settings.duration:
            episode.ending = 0.0
        elif episode.ending >= 2 * last + MOMENT:
            episode.phase = 1.0


@inline
def _is_behind(settings: StepSettings, episode: EpisodeState, paths: np.ndarray) -> bool:
    """Whether the robot is away from every demonstration at ρ, and nearer to an earlier part.

    The lead shrinks to nothing towards the end, or the episode would end short of it.
    """
    here = distance_at(paths, episode.phase, episode.point, episode)
    response = settings.response
    lead = POSITION_LEAD if response.is_target[: response.action_size].all() else LEAD
    lead /= settings.duration
    earlier = episode.phase - max(min(lead, 1 - episode.phase), 1 / len(paths))
    return here > settings.slack and distance_at(paths, earlier, episode.point, episode) < here


@inline
def _is_driven(settings: StepSettings, episode: EpisodeState) -> bool:
    """Whether the command should move the robot. If it should not, waiting would never end."""
    square = 0.0  # of the motion that is asked for in a second, over the least that counts
    for index in range(settings.response.action_size):
        asked = aim_of(settings.response, index, episode.action[index])
        if settings.response.is_target[index]:
            asked = excess(settings, index, asked - episode.travel[index])
        square += (asked / settings.least_owed[index]) ** 2
    return square > episode.pace**2


@inline
def _advance_on_track(
    settings: StepSettings, episode: EpisodeState, arrays: StepArrays, seconds: float
) -> None:
    """ρ follows time, and is drawn towards the robot's own place as far as that can be told."""
    way = arrays.ways[episode.way]
    duration = (way.last - way.first) * settings.period
    if settings.clock == PROGRESS:
        lead = tracks.lead(settings, episode, arrays, episode.phase + seconds / duration)
        if lead > 0 or _is_driven(settings, episode):
            seconds += lead * seconds / (seconds + CATCH_UP)
    raise_phase(episode, episode.phase + seconds / duration)


@inline
def advance(
    settings: StepSettings, episode: EpisodeState, arrays: StepArrays, seconds: float
) -> None:
    """Move ρ on by `seconds` of demonstration.

    Under the estimator this is only the floor: the pace of the longest demonstration.
    """
    if settings.features.track:
        _advance_on_track(settings, episode, arrays, seconds)
    elif settings.clock == FILTER:
        episode.ending += seconds
        raise_phase(episode, min(episode.phase + seconds / settings.duration, SHORT_OF_THE_END))
    elif not (
        settings.clock == PROGRESS
        and _is_behind(settings, episode, arrays.paths)
        and _is_driven(settings, episode)
    ):
        duration = settings.longest if settings.clock == ESTIMATOR else settings.duration
        raise_phase(episode, episode.phase + seconds / duration)
