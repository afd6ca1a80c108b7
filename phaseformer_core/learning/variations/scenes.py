"""A batch of samples before they become features."""

from typing import NamedTuple

import numpy as np


class Scenes(NamedTuple):
    """The last three are tangents, laid out as observations, and are not yet applied."""

    windows: np.ndarray  # (batch, history + 1, state size), newest first
    actions: np.ndarray  # (batch, chunk, action size)
    phases: np.ndarray
    priors: np.ndarray  # the ρ that the filter would have had a step before
    errors: np.ndarray  # of the robot, which the actions are to correct
    shifts: np.ndarray  # which the actions need not correct
    drifts: np.ndarray  # of each entry of `windows`: false motion

    @classmethod
    def of(
        cls, windows: np.ndarray, actions: np.ndarray, phases: np.ndarray, errors: np.ndarray
    ) -> "Scenes":
        still = np.zeros(errors.shape), np.zeros(windows.shape)
        return cls(windows, actions, phases, phases.copy(), errors, *still)
