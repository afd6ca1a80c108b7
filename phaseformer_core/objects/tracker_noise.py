"""Separates a tracker's noise from the motion of what it tracks.

Recorded noise is a fingerprint of its step, which a network learns by heart. It must be drawn anew.
"""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..datasets.demonstrations import Demonstrations
from ..noise import noise_of
from ..task import Task

SMOOTHING = 2.0  # steps, the σ of the filter
FAINT = 0.002  # of an entity's largest range; less noise is left as it is


def denoised(task: Task, demos: Demonstrations) -> tuple[Demonstrations, np.ndarray]:
    """With noisy passive values smoothed, and the σ that was taken from each column."""
    states, noise = demos.states.astype(float), np.zeros(task.state_size)
    for columns in map(task.columns, task.passive if len(states) > 2 else ()):
        own = noise_of(states[:, columns])
        noise[columns] = own * (own > FAINT * np.ptp(states[:, columns], axis=0).max())
    for first, end in zip(demos.episode_starts, demos.episode_ends, strict=True):
        own = states[first:end]
        own[:, task.angle_columns] = np.unwrap(own[:, task.angle_columns], axis=0)
        own[:, noise > 0] = gaussian_filter1d(own[:, noise > 0], SMOOTHING, axis=0, mode="nearest")
    return replace(demos, states=states), noise
