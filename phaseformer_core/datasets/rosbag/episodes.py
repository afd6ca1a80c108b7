"""Tracks to episodes at the task's rate."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from ...task import Task
from ..channels import action_names
from ..demonstrations import Episode
from ..limits import MAX_VALUES, check_size
from ..notes import Notes
from .breaks import changes, mend, wrapped
from .commands import averaged, followed, shortfall, travel
from .decoding import ACTION
from .speed_limits import fit_speed_limit, unlimited
from .tracks import Track, Tracks

MIN_STEPS = 5
GRACE = 1.0  # s by which motion may trail its command, at the start and when coasting to rest
COAST = 3.0  # s for which a robot that has not come to rest is followed past its last command
STILL = 0.005  # m or rad: less is no motion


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
    cut, cuts = _cut_each_alone(pairs, task)
    if task.action.kind == "twist" and (limit := fit_speed_limit(pairs, cut, task.unit)):
        cut = [Track(commands.times, limit(commands.values)) for commands, _ in pairs]
        cuts = [] if limit is unlimited else ["v and ω are cut to the speed limit that it showed"]
    for piece, commands in zip(pieces, cut, strict=True):
        piece[ACTION] = commands
    for words in cuts:
        notes.say(f"the robot fell short of its commands: {words}")


def _cut_each_alone(pairs: list[tuple[Track, Track]], task: Task) -> tuple[list[Track], list[str]]:
    """The commands with each velocity cut to where it levelled off, and those cuts in words."""
    cut, cuts = [Track(commands.times, commands.values.copy()) for commands, _ in pairs], []
    for (column, name), sign in itertools.product(enumerate(action_names(task)), (1, -1)):
        gain, level = shortfall(pairs, column, sign)
        if level < np.inf:
            cuts.append(f"{name} is cut to {sign * level:.2g}")
            for commands in cut:
                sent = sign * commands.values[:, column]
                commands.values[sent > 0, column] = sign * np.minimum(gain * sent[sent > 0], level)
    return cut, cuts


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
    """From the command that set things moving to the step at which they are at rest again."""
    left = np.flatnonzero((np.abs(states - states[0]) > still).any(axis=1))
    short = np.flatnonzero((np.abs(states - states[-1]) > still).any(axis=1))
    commanded, grace = np.flatnonzero(active), GRACE * task.rate
    if len(left) and len(short):
        commanded = commanded[(commanded >= left[0] - 1 - grace) & (commanded <= short[-1] + grace)]
        if len(commanded):
            # A target stays in force, and the robot goes on towards it.
            last = short[-1]
            if task.action.kind != "position":
                last = commanded[-1] + _coasting(states[commanded[-1] + 1 :], still, task.rate)
            return slice(commanded[0], min(max(commanded[-1], last) + 2, len(states)))
    return slice(0, 0)


def _coasting(states: np.ndarray, still: np.ndarray, rate: float) -> int:
    """How many of the states after the last command come before the robot's first rest."""
    states, span = states[: int(COAST * rate) + 1], int(np.ceil(0.3 * rate))
    rests = np.flatnonzero((np.abs(states[span:] - states[:-span]) <= still).all(axis=1))
    # A robot that answers late may not have begun to move yet.
    rest = rests[rests >= GRACE * rate].min(initial=len(states) - 1)
    away = (np.abs(states[:rest] - states[rest : rest + 1]) > still).any(axis=1)
    return int(np.flatnonzero(away).max(initial=-1)) + 1
