"""Fills in the moments for which a tracked object was hidden, as by the hand that takes it."""

import numpy as np

from ...task import Task
from ..notes import Notes
from ..size_limits import MAX_VALUES, check_size
from ..unwrapping import unwrapped
from .discontinuities import change_sizes, changes
from .run import Run
from .track import Track

LONGEST = 5.0  # s between two sightings
EDGE = 2.0  # s before the first sighting and after the last, where nothing shows if it moved
MISSED = 4  # usual waits; a shorter silence is jitter
STOOD = 0.2  # small moves and turns within which the robot cannot have moved anything


def fill_hidden(run: Run, task: Task, notes: Notes, source: object) -> Run:
    """The run with each object's states interpolated through such gaps, and held at the ends."""
    objects = [name for name in task.passive if task.entities[name].space.is_spatial]
    seen = [name for name in objects if len(run.tracks[name].times) > 1]
    if len(run.tracks[task.robot].times) < 2:
        return run
    return run._replace(tracks=run.tracks | {n: _filled(run, n, task, notes, source) for n in seen})


def _filled(run: Run, name: str, task: Task, notes: Notes, source: object) -> Track:
    track, robot = run.tracks[name], run.tracks[task.robot].times
    usual = max(float(np.percentile(np.diff(track.times), 75)), 0.01)
    edges = np.concatenate([robot[:1], track.times, robot[-1:]])
    waits = np.diff(edges)
    longest = np.pad(np.full(len(waits) - 2, LONGEST), 1, constant_values=EDGE)
    gaps = np.flatnonzero((waits > MISSED * usual) & (waits <= longest))
    check_size(source, waits[gaps].sum() / usual * track.values.shape[1], MAX_VALUES, "values")
    spans = [
        edges[at : at + 2] for at in gaps if not _was_reset(run, name, edges[at : at + 2], task)
    ]
    if not spans:
        return track
    hidden = sum(float(until - since) for since, until in spans)
    notes.add(f"filled in # s in which `{name}` was hidden", hidden)
    track = Track(track.times, unwrapped(track.values, task.entities[name]))
    added = [np.linspace(since, until, int((until - since) / usual) + 1) for since, until in spans]
    times = np.concatenate([np.setdiff1d(np.concatenate(added), track.times), track.times])
    return Track(times := np.sort(times), track.at(times))


def _was_reset(run: Run, name: str, span: np.ndarray, task: Task) -> bool:
    """Whether an object turned up elsewhere while the robot stood: somebody has put it back."""

    def moved(entity: str, states: np.ndarray) -> float:
        change = changes(states[0], states, task.entities[entity])
        return float(change_sizes(change, task.entities[entity], task.unit).max())

    times = np.linspace(span[0], span[1], 20)
    tracks = [(p.name, run.tracks[p.name]) for p in task.parts if len(run.tracks[p.name].times)]
    stood = all(moved(entity, track.at(times)) < STOOD for entity, track in tracks)
    return stood and moved(name, run.tracks[name].at(span)) > 1
