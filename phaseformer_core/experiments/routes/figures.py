"""What a case can measure, how its runs are pooled, and what it is held to."""

import math
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import NamedTuple


class Figure(NamedTuple):
    label: str
    digits: int
    pool: Callable[[Sequence[float]], float] = fmean  # of the runs of all seeds
    at_least: float | None = None
    at_most: float | None = None

    @property
    def target(self) -> str:
        if self.at_least is not None:
            return f"≥ {self.at_least:g}"
        return "" if self.at_most is None else f"≤ {self.at_most:g}"

    def is_met(self, value: float) -> bool | None:
        """None if there is no target."""
        if self.at_least is not None:
            return value >= self.at_least
        return None if self.at_most is None else value <= self.at_most


def rms(values: Sequence[float]) -> float:
    return math.sqrt(fmean(value**2 for value in values))


def percent(values: Sequence[float]) -> float:
    return 100 * sum(values) / len(values)


def share(label: str, at_least: float = 99) -> Figure:
    """The percentage of runs for which something is true."""
    return Figure(f"{label} (%)", 1, percent, at_least)


FINISHED = share("finished")
CROSS_TRACK = Figure("cross-track error, cm rms", 2, rms)
END_ERROR = Figure("error at the end, cm rms", 2, rms)
LOOK_AHEAD = Figure("look-ahead, m", 2)
