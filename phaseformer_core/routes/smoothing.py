"""Takes the noise out of recorded poses, without rounding the corners that were commanded."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..datasets.demonstrations import Demonstrations
from ..geometry import wrap
from ..response.fitting import moved_by
from ..response.model import Response
from ..task import Task

SMOOTHING = 0.3  # s, the σ of the filter


def smoothed(task: Task, demos: Demonstrations, response: Response) -> Demonstrations:
    """With angles unwrapped, and only the slow part kept of the motion that no velocity explains.

    That is a complementary filter. It also spreads a map correction over a second.
    """
    states = demos.states.astype(float)
    distances = demos.actions * response.gain / task.rate
    surprises = states[1:] - moved_by(task, states, distances)[:-1]
    angles = task.angle_columns
    surprises[:, angles] = wrap(surprises[:, angles])
    driven = np.zeros(task.state_size, bool)
    for part in task.parts:
        driven[part.state_columns] = not part.kind.is_target
    for first, end in zip(demos.episode_starts, demos.episode_ends, strict=True):
        own = states[first:end]
        own[:, angles] = np.unwrap(own[:, angles], axis=0)
        drift = np.insert(surprises[first : end - 1, driven].cumsum(axis=0), 0, 0, axis=0)
        own[:, driven] += gaussian_filter1d(drift, SMOOTHING * task.rate, axis=0) - drift
    return replace(demos, states=states)
