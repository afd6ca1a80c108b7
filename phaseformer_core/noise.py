"""How noisy a series of readings is."""

import numpy as np


def noise_of(values: np.ndarray) -> np.ndarray:
    """By column, σ. The median |second difference| of white noise is 1.65 σ."""
    return np.median(np.abs(np.diff(values, 2, axis=0)), axis=0) / 1.65
