"""Fits a differential base's limit on wheel speed, which couples v and ω."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from .track import Track

TICK = 0.05  # s
WINDOW = 10  # ticks over which speeds are compared
MOST_TICKS = 6000  # that are fitted to
CLOSE = 0.02  # of the usual speed; commands that miss by less need no explanation
BETTER = 0.5  # of the squared error; a limit that does not beat this is not believed

Limit = Callable[[np.ndarray], np.ndarray]


def slow_both(twists: np.ndarray, top: float, half_track: float) -> np.ndarray:
    """(v, ω) slowed alike, until the faster wheel does `top`: the curve is kept."""
    fastest = np.abs(twists) @ (1, half_track)
    return twists * (top / np.maximum(fastest, top))[:, None]


def clip_wheels(twists: np.ndarray, top: float, half_track: float) -> np.ndarray:
    """(v, ω) with each wheel cut to `top` on its own: the curve widens."""
    to_wheels = np.array([[1, 1], [-half_track, half_track]])
    return (twists @ to_wheels).clip(-top, top) @ np.linalg.inv(to_wheels)


def clip_axes(twists: np.ndarray, top: float, half_track: float) -> np.ndarray:
    """(v, ω) each cut on its own, to `top` and to `top` / `half_track`."""
    limits = np.array([top, top / half_track])
    return twists.clip(-limits, limits)


def unlimited(twists: np.ndarray) -> np.ndarray:
    return twists


class _Fit(NamedTuple):
    cost: float
    parameters: np.ndarray


def fit_speed_limit(
    pieces: list[tuple[Track, Track]], rival: list[Track], unit: float
) -> Limit | None:
    """The limit that explains the motion far better than the commands `rival` do, or None.

    `pieces` are pairs of followed commands and travel. Both sides are allowed a delay, a lag and a
    gain, so that none of those passes for a limit. It is `unlimited` if they explain it all.
    """
    edges = [np.arange(t.times[0], t.times[-1], TICK) for _, t in pieces]
    usable = [index for index, at in enumerate(edges) if len(at) > WINDOW]
    if not usable:
        return None
    sent = np.vstack([pieces[i][0].means(edges[i]) for i in usable])
    other = np.vstack([rival[i].means(edges[i]) for i in usable])
    done = np.vstack([np.diff(pieces[i][1].at(edges[i]), axis=0) / TICK for i in usable])
    busy = np.flatnonzero(np.convolve(sent.any(axis=1), np.ones(2 * WINDOW))[: len(sent)])
    if len(busy := busy[:MOST_TICKS]) < 4 * WINDOW:
        return None
    sent, other, done = sent[busy], other[busy], _smoothed(done[busy])
    scale = np.maximum(np.sqrt(np.mean(done**2, axis=0)), (0.02 / unit, 0.1))
    if np.abs((_smoothed(other) - done) / scale).mean() < CLOSE:
        return None
    # Most bags have returned by now, and importing SciPy's parts takes longer than reading them.
    from scipy.optimize import least_squares

    def fit(model: Callable[..., np.ndarray], guess: list[float]) -> _Fit:
        """`model` takes two gains or, before one gain, a limit's two parameters."""

        def misses(x: np.ndarray) -> np.ndarray:
            told = _smoothed(_delayed(model(*np.exp(x[2:])), *x[:2]))
            # Where every command is beyond the limit the gain is free, so it is drawn towards 1.
            return np.append((told - done) / scale, 0.3 * x[-1])

        bounds = [0, 0.005, *[-12] * len(guess)], [1, 2, *[12] * len(guess)]
        start = [0.12, 0.1, *np.log(guess).clip(-11, 11)]
        result = least_squares(misses, start, bounds=bounds, max_nfev=25, ftol=1e-3)
        return _Fit(result.cost, np.exp(result.x[2:]))

    def limited(
        kind: Callable[..., np.ndarray], top: float, half: float, gain: float
    ) -> np.ndarray:
        return gain * kind(sent, top, half)

    cut = fit(lambda *gains: other * gains, [1, 1]).cost
    uncut = fit(lambda *gains: sent * gains, [1, 1]).cost
    best = BETTER * min(cut, uncut)
    limit: Limit | None = unlimited if uncut < BETTER * cut else None
    speed, turn = np.maximum(np.percentile(np.abs(done), 95, axis=0), scale)
    guesses = [(clip_axes, speed / turn)]
    guesses += [(kind, half / unit) for kind in (slow_both, clip_wheels) for half in (0.1, 0.3)]
    for kind, half_track in guesses:
        cost, (top, half, _) = fit(partial(limited, kind), [speed, half_track, 1])
        if cost < best:
            best, limit = cost, partial(kind, top=top, half_track=half)
    return limit


def _delayed(twists: np.ndarray, delay: float, lag: float) -> np.ndarray:
    """The twists after a dead time and a first-order lag, both in seconds."""
    from scipy.signal import lfilter

    ticks, kept = np.arange(len(twists)), np.exp(-TICK / lag)
    late = np.column_stack([np.interp(ticks - delay / TICK, ticks, c, left=0) for c in twists.T])
    return lfilter([1 - kept], [1, -kept], late, axis=0)


def _smoothed(speeds: np.ndarray) -> np.ndarray:
    sums = speeds.cumsum(axis=0)
    return (sums[WINDOW:] - sums[:-WINDOW]) / WINDOW
