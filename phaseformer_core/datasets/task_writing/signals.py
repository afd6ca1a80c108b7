"""What a recording holds, in the same form for a bag's topics and a table's columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..rosbag.track import Track

GOALS = {"target", "goal"}  # words for a command, or for a place that is observed
RESPONSE = 0.2  # s in which a command shows in the motion


@dataclass(frozen=True, eq=False)
class Signal:
    """A topic, or the columns that belong together."""

    topic: str  # or the words that the columns' names share
    tracks: dict[str, Track]  # (samples, 1) for each joint, or for each axis such as `x` or `wz`
    label: str  # what messages call it
    is_joints: bool = False
    is_command: bool = False
    is_velocity: bool | None = False  # None if only the motion can tell
    is_odometry: bool = False  # so it is a base's own pose
    tf_frame: str = ""  # in place of the topic
    fixed_frame: str = ""  # that `tf_frame` is seen from

    def has(self, *keys: str) -> bool:
        return self.tracks.keys() >= set(keys)

    def spread(self, *keys: str) -> float:
        """The widest range of any of these values that it has."""
        return max((np.ptp(self.tracks[k].values) for k in keys if k in self.tracks), default=0.0)

    def uses(self, *keys: str) -> bool:
        """Whether any of these values is ever other than zero."""
        return any(self.tracks[key].values.any() for key in keys if key in self.tracks)

    @property
    def rate(self) -> float:
        """Hz, leaving out its silences. 0 if it was given only once."""
        steps = np.diff(max((track.times for track in self.tracks.values()), key=len))
        if not (steps > 0).any():
            return 0.0
        return 1 / steps[steps < 5 * np.median(steps[steps > 0])].mean()


class Fit(NamedTuple):
    """Correlations of a command with a state: with its value, and with its change."""

    as_target: float
    as_velocity: float


def fit(command: Track, state: Track) -> Fit:
    """NaN if either is constant."""
    now, later = (state.at(command.times + wait)[:, 0] for wait in (0, RESPONSE))
    asked = command.values[:, 0]
    return Fit(_correlation(asked, later), _correlation(asked, later - now))


def median_fit(pairs: Sequence[tuple[Track, Track]]) -> Fit:
    """Over the (command, state) pairs that move."""
    fits = [each for pair in pairs if np.isfinite(each := fit(*pair)).all()]
    return Fit(*np.median(fits, axis=0)) if fits else Fit(0.0, 0.0)


def _correlation(a: np.ndarray, b: np.ndarray) -> float:
    """Extremes are clipped, or the resets between episodes would outweigh the rest."""
    a, b = (each.clip(*np.percentile(each, [2, 98])) for each in (a, b))
    return float(np.corrcoef(a, b)[0, 1]) if min(np.ptp(a), np.ptp(b)) > 1e-12 else np.nan
