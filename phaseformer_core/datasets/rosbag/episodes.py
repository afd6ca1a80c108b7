"""Cuts tracks into episodes at the task's rate: split at breaks, resample, and trim idle time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...geometry import wrap
from ...task import Part, Task
from ..demonstrations import EpisodeLabel
from ..notes import Notes
from ..scans import Scans
from ..size_limits import MAX_VALUES, check_size
from .bag_scans import place_scans
from .discontinuities import clean_track
from .map_corrections import restore_map_corrections
from .resampling import Steps, resample
from .rests import split_at_rests
from .run import Run
from .saturation import saturate
from .timeouts import apply_timeouts
from .track import Track, Tracks, travel
from .trimming import noise_floor, split_at_carries, trim_idle
from .waits import fill_waits
from .wrapping_joints import without_limits

MIN_STEPS = 5


class Cut(NamedTuple):
    """One episode of a bag."""

    states: np.ndarray
    actions: np.ndarray
    label: EpisodeLabel
    scans: Scans


def cut_episodes(runs: Sequence[Run], task: Task, notes: Notes, source: object) -> list[Cut]:
    """Each unbroken stretch in which the robot moved, on command if it got any."""
    task = without_limits(task, {column for run in runs for column in run.wrapping})
    by_run = [list(_split_at_breaks(fill_waits(run, task).tracks, task, notes)) for run in runs]
    pieces = [piece for of_run in by_run for piece in of_run]
    seconds = sum(np.ptp(piece[task.robot].times) for piece in pieces)
    check_size(source, seconds * max(task.rate * task.state_size, 20), MAX_VALUES, "values")
    for part in (part for part in task.parts if not any(part.role in r.derived for r in runs)):
        _keep_what_was_followed(pieces, part, task, notes)
    cuts = []
    for run, of_run in zip(runs, by_run, strict=True):
        found = [cut for piece in of_run for cut in _episodes(piece, run, task, notes, source)]
        cuts += _whole(found, run, notes)
    return cuts


def _whole(cuts: list[Cut], run: Run, notes: Notes) -> list[Cut]:
    """Those of a run's episodes that are not just a part of something."""
    if run.label.is_correction and len(cuts) > 1:
        notes.add("corrections left out, as a reset or a gap breaks them: #", 1)
        return []
    if run.is_mid_route and cuts:
        notes.add(
            "drives left out, as they begin where a policy was stopped, and policy/route_state "
            "shows no takeover that was resumed: #",
            1,
        )
        return cuts[1:]
    return cuts


def _split_at_breaks(run: Tracks, task: Task, notes: Notes) -> Iterator[Tracks]:
    """The stretches in which every entity was tracked without a break."""
    if min(len(run[name].times) for name in task.entities) < 2:
        return
    grippers = [part.name for part in task.parts if part.kind.grips]
    cleaned = {
        name: clean_track(run[name], entity, task.unit, notes, name in grippers)
        for name, entity in task.entities.items()
    }
    tracks = {name: track for name, (track, _) in cleaned.items()}
    start = max(track.times[0] for track in tracks.values())
    last = min(track.times[-1] for track in tracks.values())
    breaks = np.concatenate([*(breaks for _, breaks in cleaned.values()), [[last, np.inf]]])
    since = -np.inf  # A command sent before a reset belongs to the episode before it.
    for end, resumed in breaks[breaks[:, 0].argsort()]:
        piece = {name: t.between(start, min(end, last)) for name, t in tracks.items()}
        if min(len(track.times) for track in piece.values()) > 1 and start < end:
            answered = min(end + 0.5 / task.rate, resumed)  # The last pose has its command too.
            yield piece | {p.role: run[p.role].between(since, answered) for p in task.parts}
        start = since = max(start, resumed)


def _keep_what_was_followed(pieces: list[Tracks], part: Part, task: Task, notes: Notes) -> None:
    """Replace a part's commands by those that the robot followed: within limits, until timeouts."""
    for piece in pieces:
        times, values = piece[part.role]
        piece[part.role] = Track(times, values.clip(*part.limits))
        beyond = (piece[part.role].values != values).any(axis=1)
        notes.add("commands clipped to the task's limits: #", int(beyond.sum()))
    if part.kind.is_target or not pieces:
        return
    pairs = []
    for piece in pieces:
        travelled = travel(piece[part.name], part)
        pairs.append((apply_timeouts(piece[part.role], travelled, notes), travelled))
    for piece, commands in zip(pieces, saturate(pairs, part, task, notes), strict=True):
        piece[part.role] = commands


def _episodes(piece: Tracks, run: Run, task: Task, notes: Notes, source: object) -> Iterator[Cut]:
    idle = float(np.ptp(piece[task.robot].times))
    if (steps := resample(piece, task, run.derived, notes, source)) is None:
        notes.add("dropped # s in which no command was followed", idle)
        return
    # The states that fill a wait have no noise, and would hide that of the others.
    heard = run.between(*piece[task.robot].times[[0, -1]]).tracks
    still = np.concatenate([noise_floor(heard[n], e, task.unit) for n, e in task.entities.items()])
    robot = task.columns(task.robot)
    for stretch in _stretches(steps, still, run, task, notes):
        states, actions, _, times = trim_idle(stretch, still, task)
        if len(states) >= MIN_STEPS:
            states = states.copy()
            states[:, robot] = restore_map_corrections(run, times, states[:, robot])
            states[:, task.angle_columns] = wrap(states[:, task.angle_columns])
            idle -= len(states) / task.rate
            scans = place_scans(run.scans, piece[task.robot], times, task.unit)
            yield Cut(states, actions, run.label, scans)
        else:
            notes.add("stretches dropped for next to no motion: #", 1)
    notes.add("trimmed # s of idle time before and after episodes", round(idle, 1))


def _stretches(steps: Steps, still: np.ndarray, run: Run, task: Task, notes: Notes) -> list[Steps]:
    """One for each run of the robot. Whoever used the recorder has said that there is one."""
    if run.label.is_correction:
        return [steps]
    stretches = split_at_carries(steps, task, notes)
    if run.is_recorded:
        return stretches
    return [each for s in stretches for each in split_at_rests(s, still, task, run.derived, notes)]
