"""Takes out of recorded states the leaps that are no motion: of angles, and from q to −q."""

import numpy as np

from ..spaces.se3 import continuous
from ..task import Entity


def unwrapped(states: np.ndarray, entity: Entity) -> np.ndarray:
    """A copy of an entity's (n, size) states that can be interpolated, with unit quaternions."""
    states = np.array(states, float)
    for column in entity.space.angles:
        states[:, column] = np.unwrap(states[:, column])
    if (first := entity.space.quaternion) is not None:
        states[:, first:] = continuous(states[:, first:])
    return states
