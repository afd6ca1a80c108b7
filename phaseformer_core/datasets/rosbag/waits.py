"""Keeps a wait in one piece, where a state's source speaks only while something moves."""

import numpy as np

from ...task import Task
from .discontinuities import change_sizes, longest_wait
from .outages import is_driven
from .run import Run
from .track import Track

LONGEST = 3600.0  # s
PERIOD = 0.1  # s between the states that are filled in
EDGE = 1.0  # s at each end of a silence, in which commands belong to the drive beside it


def fill_waits(run: Run, task: Task) -> Run:
    """The run with each entity's last state held through the silences in which it stood."""
    return run._replace(tracks=run.tracks | {n: _filled(run, n, task) for n in task.entities})


def _filled(run: Run, name: str, task: Task) -> Track:
    track = run.tracks[name]
    if len(track.times) < 2:
        return track
    times, values = track
    waits, counts = np.diff(times), np.ones(len(times), int)
    for at in np.flatnonzero((waits > longest_wait(track)) & (waits < LONGEST)):
        moved = change_sizes(values[at + 1] - values[at], task.entities[name], task.unit).max()
        if moved <= 1 and _is_wait(run, task, times[at] + EDGE, times[at + 1] - EDGE):
            counts[at] = waits[at] / PERIOD
    if counts.max() == 1:
        return track
    repeat = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    return Track(np.repeat(times, counts) + PERIOD * repeat, np.repeat(values, counts, axis=0))


def _is_wait(run: Run, task: Task, since: float, until: float) -> bool:
    """A plain bag that is silent on every topic may have been paused between two episodes."""
    heard = any(len(track.between(since, until).times) for track in run.tracks.values())
    driven = any(is_driven(run.tracks[p.role], p, (since, until), False) for p in task.parts)
    return (run.is_recorded or run.label.is_correction or heard) and not driven
