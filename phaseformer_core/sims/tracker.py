"""The errors of a simulated tracker, such as a camera that sees a tag."""

import numpy as np


def tracked(
    state: np.ndarray, noise: float, angle_noise: float, random: np.random.Generator
) -> np.ndarray:
    """A point (3,) or a pose (7,), off by σ = `noise` m along each axis and `angle_noise` rad."""
    errors = random.standard_normal(len(state))
    errors[:3] *= noise
    errors[3:] *= angle_noise / 2  # a small turn by θ moves a unit quaternion by θ / 2
    reading = state + errors
    reading[3:] /= np.sqrt(reading[3:] @ reading[3:])
    return reading
