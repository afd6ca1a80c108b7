"""Stops the robot when motion that was commanded fails to happen.

Each value of the action is a channel. Over the last `WINDOW` seconds, what the robot's response
expects of each is compared with what was measured, in bins that average the noise.
"""

import math

import numpy as np

from ...compiling import inline
from ..state import BINS, EpisodeState, MotionBins, StepArrays, StepSettings
from .base import GO, STOP

WINDOW = 1.05  # s in which the robot has not moved
OVERDUE = 0.75  # s since it should have begun to; a delay that was not shown may be this long
BIN = 0.095  # s; just short of 10 Hz, so that observations at that rate each fill one
CREEP = 0.04  # of the motion that is owed; less is no motion
# In σ of the noise: how far a robot at rest seems to wander, and the least that is judged.
WANDER, DISTINCT = 4.0, 10.0


@inline
def excess(settings: StepSettings, index: int, error: float) -> float:
    """How far a position's error lies outside those that the robot was shown to hold at rest."""
    return max(error - settings.held[1, index], settings.held[0, index] - error, 0.0)


@inline
def _close_bin(settings: StepSettings, episode: EpisodeState) -> None:
    bins = episode.bins
    at, older, oldest = bins.count % BINS, (bins.count - 1) % BINS, (bins.count - 2) % BINS
    bins.times[at], bins.paces[at] = bins.time, episode.pace
    for index in range(settings.response.action_size):
        bins.measured[at, index] = bins.sums[index] / bins.samples
        bins.expected[at, index] = episode.motion.expected[index]
        bins.commanded[at, index] = episode.motion.expected[index] + episode.motion.pending[index]
        bins.sums[index] = 0.0
        if bins.count >= 2:
            series = bins.measured[:, index]
            # The mean |second difference| of white noise is 1.95 σ.
            sigma = abs(series[at] - 2 * series[older] + series[oldest]) / 1.95
            bins.noise[index] += (sigma - bins.noise[index]) / min(bins.count - 1, 50)
    bins.count, bins.samples = bins.count + 1, 0


@inline
def _age_of(bins: MotionBins, seconds: float) -> int:
    """How many bins back the newest lies that is `seconds` old, or -1."""
    for age in range(1, min(bins.count, BINS)):
        if bins.time - bins.times[(bins.count - 1 - age) % BINS] >= seconds:
            return age
    return -1


@inline
def _range(bins: MotionBins, series: np.ndarray, ages: int) -> float:
    low, high = math.inf, -math.inf
    for age in range(ages + 1):
        value = series[(bins.count - 1 - age) % BINS]
        low, high = min(low, value), max(high, value)
    return high - low


@inline
def _owed(
    settings: StepSettings, episode: EpisodeState, index: int, window: int, overdue: int
) -> float:
    """The distance that a channel should have covered, if that has been so for `OVERDUE`."""
    bins = episode.bins
    now, due = (bins.count - 1) % BINS, (bins.count - 1 - overdue) % BINS
    expected, measured = bins.expected[:, index], bins.measured[:, index]
    if settings.response.is_target[index]:
        then = excess(settings, index, expected[due] - measured[due])
        return min(then, excess(settings, index, expected[now] - measured[now]))
    first = (bins.count - 1 - max(window, overdue + 1)) % BINS
    speed = abs(expected[due] - expected[first]) / (bins.times[due] - bins.times[first])
    # A base that brakes at a fixed rate is at rest sooner than a lag says, so coasting is not owed.
    commanded = _range(bins, bins.commanded[:, index], overdue)
    return min(speed * WINDOW, _range(bins, expected, window), commanded * WINDOW / OVERDUE)


def check(settings: StepSettings, episode: EpisodeState, arrays: StepArrays, dt: float) -> float:
    """Stop if no channel moves though one should, or if one does not that is driven hard."""
    bins, size = episode.bins, settings.response.action_size
    bins.time, bins.samples = bins.time + dt, bins.samples + 1
    for index in range(size):
        bins.sums[index] += episode.travel[index]
    if bins.count and bins.time - bins.times[(bins.count - 1) % BINS] < BIN:
        return GO
    _close_bin(settings, episode)
    window, overdue = _age_of(bins, WINDOW), _age_of(bins, OVERDUE)
    fastest = 0.0
    for pace in bins.paces:
        fastest = max(fastest, pace)
    if window < 0 or overdue + 1 >= bins.count or not fastest:
        return GO
    most_owed = most_moved = 0.0  # in multiples of the least that counts
    for index in range(size):
        # A robot that is slowed owes less in the same time. A target's lead is not slowed.
        pace = 1.0 if settings.response.is_target[index] else fastest
        least, noise = settings.least_owed[index] * pace, bins.noise[index]
        moved = _range(bins, bins.measured[:, index], window)
        owed = _owed(settings, episode, index, window, overdue)
        # One channel alone must be the more distinct, since the others do not bear it out.
        hard = max(settings.hard_owed[index] * pace, 3 * DISTINCT * noise)
        if owed > hard and moved < CREEP * owed + WANDER * noise:
            return STOP
        if owed > DISTINCT * noise or moved < 1e-6 * least:
            most_owed = max(most_owed, owed / least)
        most_moved = max(most_moved, (moved - WANDER * noise) / least)
    return STOP if most_owed > 1 and most_moved < CREEP * most_owed else GO
