"""Following a track: the mean of one way's demonstrations, on which ρ is the robot's place.

Only the rows around that place are read, so a step costs the same on a route of any length.
"""

import math

import numpy as np

from ..compiling import inline, kernel
from .state import EpisodeState, StepArrays, StepSettings

SLOW = 0.12  # of the top speed; where the track is slower, time tells the place better than pose
FARTHEST_LEAD = 1.0  # s for which the track is taken to be straight


@inline
def row_at(arrays: StepArrays, way: int, phase: float) -> tuple[int, float]:
    """The row at or before a phase, which is never a track's last, and the share of the next."""
    first, last = arrays.ways[way].first, arrays.ways[way].last
    place = min(phase, 1.0) * (last - first) + 1e-9
    row = min(int(place), last - first - 1)
    return first + row, min(place - row, 1.0)


@inline
def lead(settings: StepSettings, episode: EpisodeState, arrays: StepArrays, phase: float) -> float:
    """The seconds by which the robot is ahead of `phase`: v · e / (|v|² + slow²).

    v is the track's velocity there and e the robot's offset, so this is one damped Gauss-Newton
    step towards the nearest point. It cannot leap to another pass, or across a wait.
    """
    row, share = row_at(arrays, episode.way, phase)
    here, later = arrays.track_points[row], arrays.track_points[row + 1]
    along, square = 0.0, (SLOW * settings.speed * settings.period) ** 2 + 1e-30
    for axis in range(len(here)):
        step = later[axis] - here[axis]
        along += step * (episode.point[axis] - here[axis] - share * step)
        square += step * step
    return min(max(along / square * settings.period, -FARTHEST_LEAD), FARTHEST_LEAD)


@inline
def set_aim(settings: StepSettings, episode: EpisodeState, arrays: StepArrays) -> None:
    """Set `aim` and `wait_left` from the track at ρ."""
    layout = settings.features.layout
    row, share = row_at(arrays, episode.way, episode.phase)
    here, later = arrays.track[row], arrays.track[row + 1]
    # A velocity is the mean of those that were shown for as long as this one will be held.
    held = min(max(episode.waited * episode.pace / settings.period, 1e-3), 1.0)
    overlap = max(share + held - 1, 0.0) / held
    for column in range(len(here) - 1):
        index = column - layout.state_size
        part = overlap if index >= 0 and not layout.is_target[index] else share
        episode.aim[column] = here[column] + part * (later[column] - here[column])
    episode.wait_left = max(here[-1] - share, 0.0) * settings.period


@inline
def add_command(
    settings: StepSettings, episode: EpisodeState, arrays: StepArrays, step: int, action: np.ndarray
) -> None:
    """Add the track's command, `step` steps on, to the network's `action`.

    In a wait and past the end the robot stands, whatever its error.
    """
    layout, last = settings.features.layout, arrays.ways[episode.way].last
    row = last if episode.phase == 1 else row_at(arrays, episode.way, episode.phase)[0]
    row = min(row + step, last)
    stands = row == last or arrays.track[row, -1] > 0
    shown = arrays.track[row] if step or stands else episode.aim[:]
    for index in range(layout.action_size):
        action[index] = shown[layout.state_size + index] + (0.0 if stands else action[index])


@kernel
def distance_near(
    points: np.ndarray, first: int, last: int, point: np.ndarray, weights: np.ndarray
) -> float:
    """From `point` to the line through the rows `first` to `last`, with each axis weighted."""
    least = math.inf
    for row in range(first, last):
        along = length = offset = 0.0
        for axis in range(points.shape[1]):
            step = (points[row + 1, axis] - points[row, axis]) * weights[axis]
            gap = (point[axis] - points[row, axis]) * weights[axis]
            along, length, offset = along + step * gap, length + step * step, offset + gap * gap
        share = min(max(along / (length + 1e-30), 0.0), 1.0)
        least = min(least, offset - share * (2 * along - share * length))
    return math.sqrt(max(least, 0.0))
