"""How a simulated person moves a leader arm: in smooth strokes that overlap, at an uneven pace."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

PACE = 0.2  # the share by which one demonstration is quicker or slower, at most
WAVER = 0.15  # the same, within one
STROKE = 0.1  # and of each stroke's time
OVERLAP = 0.35  # the share of a stroke that is left when the next begins


class Leader:
    """The values that a person steers, such as a hand's place and a jaw's angle."""

    def __init__(self, start: ArrayLike, rate: float, random: np.random.Generator) -> None:
        self.now = np.array(start, float)
        self._random, self._period, self._seconds = random, 1 / rate, 0.0
        self._pace = 1 + random.uniform(-PACE, PACE)
        self._waver = random.uniform(1.5, 3), random.uniform(0, math.tau)  # rad/s, rad

    def move(self, *strokes: tuple[ArrayLike, float]) -> Iterator[np.ndarray]:
        """The values at each period, on the way past each place, given its usual seconds.

        Each stroke has the least jerk. Corners are rounded, and it ends at rest in the last place.
        """
        places, usual = zip(*strokes, strict=True)
        start, steps = self.now, np.diff([self.now, *places], axis=0)
        lengths = (
            np.array(usual) * self._random.uniform(1 - STROKE, 1 + STROKE, len(usual))
        ).tolist()
        begins = [0.0]
        for before, after in zip(lengths, lengths[1:], strict=False):
            begins.append(begins[-1] + before - OVERLAP * min(before, after))
        elapsed = 0.0
        while elapsed < begins[-1] + lengths[-1]:
            elapsed += self._tick()
            done = [_eased((elapsed - b) / n) for b, n in zip(begins, lengths, strict=True)]
            self.now = start + np.dot(done, steps)
            yield self.now

    def pause(self, shortest: float, longest: float) -> Iterator[np.ndarray]:
        """Keep still for some seconds."""
        for _ in range(math.ceil(self._random.uniform(shortest, longest) / self._period)):
            yield self.now

    def _tick(self) -> float:
        """The usual seconds that this period is worth."""
        self._seconds += self._period
        frequency, shift = self._waver
        return self._period * self._pace * (1 + WAVER * math.sin(frequency * self._seconds + shift))


def _eased(share: float) -> float:
    share = min(max(share, 0.0), 1.0)
    return share**3 * (10 - 15 * share + 6 * share**2)
