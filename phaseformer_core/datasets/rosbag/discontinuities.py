"""Finds the outliers, jumps and gaps of a track, across which it cannot be interpolated."""

import numpy as np
from scipy.ndimage import median_filter

from ...geometry import wrap
from ...task import Entity
from ..notes import Notes
from ..unwrapping import unwrapped
from .track import Track

# A change below these is never a jump: in metres (or a joint's own unit), and in rad of yaw.
SMALL_MOVE, SMALL_TURN = 0.1, 0.5
GAP, LONG_GAP = 1.0, 10.0  # s of silence that split an episode if the entity moved, and in any case


def changes(before: np.ndarray, after: np.ndarray, entity: Entity) -> np.ndarray:
    """`after` − `before`, for (..., size) states, with the sign of a quaternion ignored."""
    change = after - before
    if (first := entity.space.quaternion) is not None:
        a, b = before[..., first:], after[..., first:]
        change[..., first:] = np.where((a * b).sum(axis=-1, keepdims=True) < 0, -b, b) - a
    return change


def change_sizes(differences: np.ndarray, entity: Entity, unit: float) -> np.ndarray:
    """The distance and then each angle of (..., size) `differences`, in small moves and turns.

    Among joints, the distance is that of the one that moved most.
    """
    space = entity.space
    if not space.is_spatial:
        return np.abs(differences).max(axis=-1, keepdims=True) / SMALL_MOVE
    distance = np.linalg.norm(space.positions(differences), axis=-1, keepdims=True)
    turns = np.abs(wrap(differences[..., list(space.angles)]))
    if space.quaternion is not None:
        turns = 2 * np.linalg.norm(differences[..., space.quaternion :], axis=-1, keepdims=True)
    return np.concatenate([distance * unit / SMALL_MOVE, turns / SMALL_TURN], axis=-1)


def longest_wait(track: Track) -> float:
    """The longest wait between two messages, in seconds, that does not count as a gap."""
    return float(np.clip(5 * np.median(np.diff(track.times)), GAP, 6 * LONG_GAP))


def clean_track(
    track: Track, entity: Entity, unit: float, notes: Notes, may_snap: bool = False
) -> tuple[Track, np.ndarray]:
    """The track without outliers and with its angles unwrapped, and its breaks.

    A break is a jump or a gap, given as the times on either side of it: (breaks, 2). What
    `may_snap`, as a gripper does in its own units, has no jumps.
    """
    times, values = track
    jumps, allowed = _jumps(track, entity, unit)
    across = change_sizes(changes(values[:-2], values[2:], entity), entity, unit)
    returns = (across <= allowed[1:]).all(axis=1)
    wild = np.flatnonzero(jumps[:-1] & jumps[1:] & returns) + 1
    notes.add("lone wild poses dropped: #", len(wild))
    times, values = np.delete(times, wild), unwrapped(np.delete(values, wild, axis=0), entity)
    jumps = _jumps(Track(times, values), entity, unit)[0] & (not may_snap)

    waits = np.diff(times)
    moved = (change_sizes(np.diff(values, axis=0), entity, unit) > 1).any(axis=1)
    gaps = (waits > longest_wait(Track(times, values))) & (moved | (waits > LONG_GAP))
    notes.add("splits at a reset or pose jump: #", int((jumps & ~gaps).sum()))
    notes.add("splits at a gap in the poses: #", int(gaps.sum()))
    at = np.flatnonzero(jumps | gaps)
    return Track(times, values), np.column_stack([times[at], times[at + 1]])


def _jumps(track: Track, entity: Entity, unit: float) -> tuple[np.ndarray, np.ndarray]:
    """A mask of the steps that are jumps, and the longest allowed for each step.

    A jump is far longer than any step that the entity kept up for three messages. The task's
    limits would not do: they may be ten times what this robot can do.
    """
    steps = change_sizes(np.diff(track.values, axis=0), entity, unit)
    top = [median_filter(np.append(s[s > 0], 0), 5, mode="constant").max() for s in steps.T]
    waits = np.diff(track.times)
    # A message that was held up makes the next one look sudden, so that delay counts too. The
    # usual wait is the upper quartile, since messages may come in bursts.
    periods = (waits + np.append(0, waits[:-1])) / max(np.percentile(waits, 75), 1e-4)
    allowed = np.maximum(np.outer(1 + np.maximum(periods, 2), top), 1)
    return (steps > allowed).any(axis=1), allowed
