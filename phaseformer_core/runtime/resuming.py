"""Finds the robot's place on its route after a stop, and brings it back up to speed."""

import math

import numpy as np

from ..compiling import inline, kernel
from ..response.model import aim_of
from ..spaces.joints import distance
from . import commands
from .distances import distance_at
from .reasons import STRAYED
from .state import ESTIMATOR, FILTER, EpisodeState, StepArrays, StepSettings
from .tracks import row_at

ALIKE = 4.0  # slacks; two passes whose distances differ by less cannot be told apart by pose
BACKWARDS = 3.0  # a person is this many times less likely to have driven back than on
# Shares of the speed that are held back: at first, and while the robot is still beside its route.
AT_FIRST, OFF_ROUTE = 0.8, 0.5
RAMP = 2.0  # s from rest to full speed


def prepare_resume(arrays: StepArrays) -> None:
    """Forget all of an episode but where it had got to, and how hard its targets were pressing."""
    old, settings = arrays.episode.copy()[0], arrays.settings[0]
    arrays.episode.view(np.uint8).fill(0)
    new, response = arrays.episode[0], settings.response
    for name in "asked_route", "has_way", "way", "phase", "start", "measured":
        new[name] = old[name]
    new.lead = old.lead if old.is_resuming else settings.first_lead
    if old.seen:
        new.lead = response.gain * old.action + response.offset - old.travel
    new.is_resuming = True


@inline
def _rows(arrays: StepArrays, way: int) -> int:
    layout = arrays.ways[way]
    return layout.last - layout.first + 1 if layout.last > layout.first else len(arrays.paths)


@kernel
def _distance(arrays: StepArrays, way: int, phase: float, point: np.ndarray) -> float:
    """To the way's track at a phase or, with no tracks, to the nearest demonstration there."""
    if not arrays.settings[0].features.track:
        return distance_at(arrays.paths, phase, point, arrays.episode[0])
    row, share = row_at(arrays, way, phase)
    return distance(point, arrays.track_points[row + (share > 0.5)])


@kernel
def _best_pass(
    arrays: StepArrays, way: int, point: np.ndarray, reach: float, stopped: float
) -> tuple[float, float]:
    """The phase and distance of the nearest point of one pass within `reach`.

    Of several, as at a crossing or on a lap, it is the one that the robot came to first from the
    phase at which it `stopped`.
    """
    rows, best, least_cost = _rows(arrays, way), (0.0, math.inf), math.inf
    nearest, leave = (0.0, math.inf), reach + arrays.settings[0].slack
    for row in range(rows + 1):
        phase = row / (rows - 1)
        gap = _distance(arrays, way, phase, point) if row < rows else math.inf
        if gap < nearest[1] and gap <= reach:
            nearest = phase, gap
        elif gap > leave and nearest[1] <= reach:
            cost = max(nearest[0] - stopped, BACKWARDS * (stopped - nearest[0]))
            if cost < least_cost:
                best, least_cost = nearest, cost
            nearest = 0.0, math.inf
    return best


@kernel
def find_place(arrays: StepArrays, point: np.ndarray) -> tuple[int, float, float]:
    """The way, the phase and the distance at which an embedded robot would rejoin its route."""
    settings, episode = arrays.settings[0], arrays.episode[0]
    route = arrays.ways[episode.way].route if episode.has_way else episode.asked_route - 1
    way, least, own = episode.way, math.inf, math.inf
    for other in range(len(arrays.ways)):
        if route < 0 or arrays.ways[other].route == route:
            rows = _rows(arrays, other)
            for row in range(rows):
                gap = _distance(arrays, other, row / (rows - 1), point)
                way, least = (other, gap) if gap < least else (way, least)
                own = min(own, gap) if other == episode.way and episode.has_way else own
    reach = max(min(least + ALIKE * settings.slack, settings.rejoin), least)
    way = episode.way if own <= reach else way
    # A robot that has not been moved goes on with what is left of its wait.
    unmoved = _distance(arrays, way, episode.phase, point)
    if episode.has_way and unmoved <= min(least + settings.slack, reach):
        return way, episode.phase, unmoved
    phase, gap = _best_pass(arrays, way, point, reach, episode.phase)
    return way, phase, gap


@inline
def resume(settings: StepSettings, episode: EpisodeState, arrays: StepArrays) -> None:
    """Take up the place of the first observation, or refuse it and keep the old one."""
    way, phase, gap = find_place(arrays, episode.point)
    if settings.guards and not gap <= settings.rejoin:
        episode.reason = episode.reason or STRAYED
        return
    # An estimator sees the objects too, so it knows better, and only raises ρ.
    # The filter does too, and must keep what it remembers.
    if not (settings.clock == FILTER and episode.has_way):
        episode.phase = 0.0 if settings.clock == ESTIMATOR else phase
    episode.way, episode.has_way, episode.rejoining = way, True, AT_FIRST
    if settings.features.track:
        layout, shown = settings.features.layout, arrays.track[row_at(arrays, way, phase)[0]]
        for index in range(layout.action_size):
            aim = aim_of(settings.response, index, shown[layout.state_size + index])
            episode.lead[index] = aim - shown[layout.moved[index]]
        commands.begin(settings, episode)


@inline
def speed_up(settings: StepSettings, episode: EpisodeState, arrays: StepArrays, dt: float) -> None:
    """Hold back less with time, and nothing once the robot is on its route."""
    gap = _distance(arrays, episode.way, episode.phase, episode.point)
    is_off = gap > 2 * settings.slack and not episode.wait_left and settings.clock < ESTIMATOR
    least = min(OFF_ROUTE * is_off, episode.rejoining)
    episode.rejoining = max(episode.rejoining - dt / RAMP, least)
