"""Where a track cannot be interpolated: jumps and gaps."""

import numpy as np
from scipy.ndimage import median_filter

from ...task import Entity
from ..notes import Notes
from .tracks import Track

# A change below these is never a jump: in metres (or a joint's own unit), and in rad of yaw.
SMALL_MOVE, SMALL_TURN = 0.1, 0.5
GAP, LONG_GAP = 1.0, 10.0  # s of silence that split an episode if the entity moved, and in any case


def changes(differences: np.ndarray, entity: Entity, unit: float) -> np.ndarray:
    """Distance, and for a pose also angle, in multiples of what is small: (..., 1 or 2)."""
    if entity.kind == "vector":
        return np.abs(differences).max(axis=-1, keepdims=True) / SMALL_MOVE
    distance = np.linalg.norm(differences[..., :2], axis=-1, keepdims=True) * unit / SMALL_MOVE
    return np.concatenate([distance, np.abs(wrapped(differences[..., 2:])) / SMALL_TURN], axis=-1)


def wrapped(angles: np.ndarray) -> np.ndarray:
    return (angles + np.pi) % (2 * np.pi) - np.pi


def patience(track: Track) -> float:
    """The longest silence, in seconds, that is no gap."""
    return float(np.clip(5 * np.median(np.diff(track.times)), GAP, 6 * LONG_GAP))


def mend(track: Track, entity: Entity, unit: float, notes: Notes) -> tuple[Track, np.ndarray]:
    """The track without lone wild samples and with its yaw unwrapped, and its breaks.

    The breaks are the times on either side of each, (breaks, 2).
    """
    times, values = track
    jumps, allowed = _jumps(track, entity, unit)
    returns = (changes(values[2:] - values[:-2], entity, unit) <= allowed[1:]).all(axis=1)
    wild = np.flatnonzero(jumps[:-1] & jumps[1:] & returns) + 1
    notes.add("lone wild poses dropped: #", len(wild))
    times, values = np.delete(times, wild), np.delete(values, wild, axis=0)
    jumps, _ = _jumps(Track(times, values), entity, unit)

    waits = np.diff(times)
    moved = (changes(np.diff(values, axis=0), entity, unit) > 1).any(axis=1)
    gaps = (waits > patience(Track(times, values))) & (moved | (waits > LONG_GAP))
    notes.add("splits at a reset or pose jump: #", int((jumps & ~gaps).sum()))
    notes.add("splits at a gap in the poses: #", int(gaps.sum()))
    if entity.kind == "pose":
        values[:, 2] = np.unwrap(values[:, 2])
    at = np.flatnonzero(jumps | gaps)
    return Track(times, values), np.column_stack([times[at], times[at + 1]])


def _jumps(track: Track, entity: Entity, unit: float) -> tuple[np.ndarray, np.ndarray]:
    """Steps far longer than any that the entity kept up for three messages, and that bound.

    The task's limits would not do: they may be ten times what this robot can do.
    """
    steps = changes(np.diff(track.values, axis=0), entity, unit)
    top = [median_filter(np.append(s[s > 0], 0), 5, mode="constant").max() for s in steps.T]
    waits = np.diff(track.times)
    # A message that was held up makes the next one look sudden, so that delay counts too. The
    # usual wait is the upper quartile, since messages may come in bursts.
    periods = (waits + np.append(0, waits[:-1])) / max(np.percentile(waits, 75), 1e-4)
    allowed = np.maximum(np.outer(1 + np.maximum(periods, 2), top), 1)
    return (steps > allowed).any(axis=1), allowed
