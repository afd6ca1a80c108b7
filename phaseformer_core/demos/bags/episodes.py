"""Tracks to episodes at the task's rate."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from ...task import Task
from ..channels import action_names
from ..limits import MAX_VALUES, check_size
from ..notes import Notes
from .breaks import changes, mend, wrapped
from .commands import averaged, followed, shortfall, travel
from .decoding import ACTION
from .tracks import Track

MIN_STEPS = 5
GRACE = 1.0  # s by which motion may trail its command, at the start and when coasting to rest
STILL = 0.005  # m or rad: less is no motion

Episode = tuple[np.ndarray, np.ndarray]
Tracks = dict[str, Track]


def cut_episodes(runs: Iterable[Tracks], task: Task, notes: Notes, source: object) -> list[Episode]:
    """The (states, actions) of each unbroken stretch in which the robot moved on command."""
    pieces = [piece for run in runs for piece in _pieces(run, task, notes)]
    seconds = sum(np.ptp(piece[task.robot].times) for piece in pieces)
    check_size(source, seconds * max(task.rate * task.state_size, 20), MAX_VALUES, "values")
    for piece in pieces:
        times, values = piece[ACTION]
        piece[ACTION] = Track(times, values.clip(task.action.low, task.action.high))
        beyond = (piece[ACTION].values != values).any(axis=1)
        notes.add("commands clipped to the task's limits: #", int(beyond.sum()))
    if pieces and task.action.kind != "position":
        _keep_what_was_followed(pieces, task, notes)
    return [episode for piece in pieces for episode in _resample(piece, task, notes)]


def _keep_what_was_followed(pieces: list[Tracks], task: Task, notes: Notes) -> None:
    pairs = []
    for piece in pieces:
        travelled = travel(piece[task.robot], task)
        piece[ACTION] = followed(piece[ACTION], travelled, notes)
        pairs.append((piece[ACTION], travelled))
    for (column, name), sign in itertools.product(enumerate(action_names(task)), (1, -1)):
        gain, level = shortfall(pairs, column, sign)
        if level < np.inf:
            notes.say(f"the robot fell short of its commands: {name} is cut to {sign * level:.2g}")
            for commands, _ in pairs:
                sent = sign * commands.values[:, column]
                commands.values[sent > 0, column] = sign * np.minimum(gain * sent[sent > 0], level)


def _pieces(run: Tracks, task: Task, notes: Notes) -> Iterator[Tracks]:
    """The stretches in which every entity was tracked without a break."""
    if min(len(run[name].times) for name in task.entities) < 2:
        return
    mended = {name: mend(run[name], e, task.unit, notes) for name, e in task.entities.items()}
    tracks = {name: track for name, (track, _) in mended.items()}
    start = max(track.times[0] for track in tracks.values())
    last = min(track.times[-1] for track in tracks.values())
    breaks = np.concatenate([*(breaks for _, breaks in mended.values()), [[last, np.inf]]])
    since = -np.inf  # A command sent before a reset belongs to the episode before it.
    for end, resumed in breaks[breaks[:, 0].argsort()]:
        piece = {name: t.between(start, min(end, last)) for name, t in tracks.items()}
        if min(len(track.times) for track in piece.values()) > 1 and start < end:
            answered = min(end + 0.5 / task.rate, resumed)  # The last pose has its command too.
            yield piece | {ACTION: run[ACTION].between(since, answered)}
        start = since = max(start, resumed)


def _resample(piece: Tracks, task: Task, notes: Notes) -> Iterator[Episode]:
    robot, commands = piece[task.robot], piece[ACTION]
    is_target = task.action.kind == "position"
    sent = commands.times if is_target else commands.times[commands.values.any(axis=1)]
    if not len(sent):
        notes.add("dropped # s in which no command was followed", float(np.ptp(robot.times)))
        return
    # Steps begin at the observation that the first command answered.
    start = robot.times[max(robot.times.searchsorted(sent[0], "right") - 1, 0)]
    count = int((robot.times[-1] - start) * task.rate + 0.01) + 1
    edges = start + np.arange(count + 1) / task.rate
    states = np.hstack([piece[name].at(edges[:-1]) for name in task.entities])
    if is_target:
        latest = commands.times.searchsorted(edges[:-1] + 0.5 / task.rate, "right") - 1
        actions = commands.values[latest.clip(0)]
        active = np.append(True, np.diff(actions, axis=0).any(axis=1))
        parts = [slice(0, count)]
    else:
        delay = sent[0] - start  # If it is only the answer's latency, steps line up with commands.
        actions = averaged(commands, edges + delay * (delay < 0.1 / task.rate))
        active = np.abs(actions).max(axis=1) > 0
        parts = _between_carries(states, active, task, notes)
    still = np.concatenate([_stillness(piece[name], name, task) for name in task.entities])
    idle = float(np.ptp(robot.times))
    for part in parts:
        kept = _moving(states[part], active[part], still, task)
        if kept.stop - kept.start >= MIN_STEPS:
            episode = states[part][kept].copy()
            episode[:, task.angle_columns] = wrapped(episode[:, task.angle_columns])
            idle -= len(episode) / task.rate
            yield episode, actions[part][kept]
        else:
            notes.add("stretches dropped for next to no motion: #", 1)
    notes.add("trimmed # s of idle time before and after episodes", round(idle, 1))


def _between_carries(
    states: np.ndarray, active: np.ndarray, task: Task, notes: Notes
) -> list[slice]:
    """Split where the robot moved with no command: someone put it back."""
    commanded, grace = np.flatnonzero(active), int(np.ceil(GRACE * task.rate))
    pauses = np.flatnonzero(np.diff(commanded) > grace + 1)
    rested, resumed = commanded[pauses] + grace + 1, commanded[pauses + 1]
    robot = states[:, task.columns(task.robot)]
    moved = changes(robot[resumed] - robot[rested], task.entities[task.robot], task.unit)
    carried = (moved > 2).any(axis=1)
    notes.add("splits where the robot was moved with no command: #", int(carried.sum()))
    starts, ends = [0, *resumed[carried]], [*rested[carried], len(states)]
    return [slice(start, end) for start, end in zip(starts, ends, strict=True)]


def _stillness(track: Track, name: str, task: Task) -> np.ndarray:
    """How far each column may wander at rest: 8 σ of its noise, from second differences."""
    floor = np.full(track.values.shape[1], STILL)
    if task.entities[name].kind != "vector":
        floor[:2] /= task.unit
    if len(track.times) < 3:
        return floor
    return np.maximum(floor, 8 * np.median(np.abs(np.diff(track.values, 2, axis=0)), axis=0) / 1.65)


def _moving(states: np.ndarray, active: np.ndarray, still: np.ndarray, task: Task) -> slice:
    """From the command that set things moving to the step after the last that did."""
    left = np.flatnonzero((np.abs(states - states[0]) > still).any(axis=1))
    short = np.flatnonzero((np.abs(states - states[-1]) > still).any(axis=1))
    commanded, grace = np.flatnonzero(active), GRACE * task.rate
    if len(left) and len(short):
        commanded = commanded[(commanded >= left[0] - 1 - grace) & (commanded <= short[-1] + grace)]
        if len(commanded):
            # A target stays in force, and the robot goes on towards it.
            last = max(commanded[-1], short[-1] if task.action.kind == "position" else 0)
            return slice(commanded[0], min(last + 2, len(states)))
    return slice(0, 0)
