"""Takes a sensor's noise out of evenly sampled motion, and leaves clean motion as it is."""

import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter

CALM = 0.03  # of the top speed: the noise that may stay in a speed
WIDEST = 0.25  # s, the standard deviation of the widest Gaussian
FEWEST = 8  # samples from which noise can be told
SLOW_NOISE = 0.1  # s; a slow sensor's noise lasts this long once it is interpolated


def denoise(values: np.ndarray, rate: float) -> tuple[np.ndarray, np.ndarray]:
    """(steps, size) `values` smoothed, and the noise (1 σ) that is left in one step of each column.

    Each column gets the narrowest Gaussian that makes its speed `CALM`.
    """
    if len(values) < FEWEST:
        return values.astype(float), np.zeros(values.shape[1])
    columns, noises = zip(*(_denoise(column, rate) for column in values.T), strict=True)
    return np.column_stack(columns), np.array(noises)


def _denoise(values: np.ndarray, rate: float) -> tuple[np.ndarray, float]:
    smooth, noise, width = values, _noise(values, rate), 0.5
    left = np.sqrt(2) * noise
    while left > CALM * np.percentile(np.abs(np.diff(smooth)), 95) and width <= WIDEST * rate:
        impulse = gaussian_filter1d(np.pad([1.0], int(4 * width) + 2), width)
        smooth, left = _blur(values, width), noise * np.linalg.norm(np.diff(impulse))
        width *= 1.25
    return smooth, float(left)


def remove_spikes(values: np.ndarray) -> np.ndarray:
    """(steps, size) `values` without leaps out and back, as when a tracker swaps markers."""
    return np.apply_along_axis(_remove_spikes, 0, values) if len(values) >= FEWEST else values


def _remove_spikes(values: np.ndarray) -> np.ndarray:
    steps = np.diff(values, prepend=values[0])
    pace = median_filter(steps, 7, mode="mirror")
    level = values - pace.cumsum()  # On a slope, a median would hide a part of the leap.
    usual = np.maximum(np.abs(pace), 2 * np.median(np.abs(np.diff(steps))))
    sound = np.flatnonzero(np.abs(level - median_filter(level, 5, mode="nearest")) <= 3 * usual)
    return np.interp(np.arange(len(values)), sound, values[sound])


def _noise(values: np.ndarray, rate: float) -> float:
    """The σ of white noise that is as rough, by fourth differences, which motion hardly has."""
    estimates = []
    for block in {1, int(np.clip(SLOW_NOISE * rate, 1, len(values) // FEWEST))}:
        means = values[: len(values) // block * block].reshape(-1, block).mean(axis=1)
        # The upper quartile of |N(0, 1)| is 1.15, and the differences have 70 times the variance.
        estimates.append(np.percentile(np.abs(np.diff(means, 4)), 75) / 1.15 * np.sqrt(block / 70))
    return float(max(estimates))


def _blur(values: np.ndarray, width: float) -> np.ndarray:
    """Each end goes on along its own straight line, so that the speed there is kept."""
    reach, fitted = int(4 * width) + 1, min(int(3 * width) + 2, len(values))
    before, after = (
        np.polyval(np.polyfit(np.arange(fitted), end[:fitted], 1), np.arange(-reach, 0))
        for end in (values, values[::-1])
    )
    return gaussian_filter1d(np.concatenate([before, values, after[::-1]]), width)[reach:-reach]
