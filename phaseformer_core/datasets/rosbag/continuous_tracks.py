"""Makes a run's tracks fit to be interpolated: no wrap, no flip of sign, and plans as targets."""

from collections.abc import Mapping

import numpy as np

from ...task import Task
from ..unwrapping import unwrapped
from .plans import Heard, Plans, follow_plans
from .track import Track, Tracks
from .wrapping_joints import find_wraps, nearest_turn, unwrap_states, wrapped_targets


def continuous_tracks(
    tracks: Tracks,
    tables: Mapping[str, np.ndarray],
    plans: Mapping[str, Plans],
    task: Task,
    source: object,
) -> tuple[Tracks, dict[int, float]]:
    """Those tracks, and the lowest reading of each column of a state that wraps. All go by role."""
    tracks, parts = dict(tracks), {part.name: part for part in task.parts}
    wrapping: dict[int, float] = {}
    for name, entity in task.entities.items():
        part, states = parts.get(name), tracks[name]
        if not len(states.times):
            continue
        targets = tracks[part.role] if part and part.kind.is_target else None
        wraps = {}
        if entity.joints and not (part and part.kind.grips):
            wraps = find_wraps(states.values)
            if targets and len(targets.times):
                wraps = wrapped_targets(targets.values, states.values) | wraps
            wrapping |= {task.columns(name).start + joint: low for joint, low in wraps.items()}
            tracks[name] = states = unwrap_states(states, list(wraps))
        elif entity.space.is_3d:
            tracks[name] = Track(states.times, unwrapped(states.values, entity))
        if part and targets and len(targets.times):
            values = nearest_turn(targets.values, states.at(targets.times), list(wraps))
            tracks[part.role] = Track(targets.times, unwrapped(values, entity))
        if part and plans[part.role]:
            told, seen = Heard(tracks[part.role], tables[part.role]), Heard(states, tables[name])
            turning = list(wraps) * part.kind.is_target
            tracks[part.role] = follow_plans(
                plans[part.role], told, seen, turning, part, task.rate, source
            )
    return tracks, wrapping
