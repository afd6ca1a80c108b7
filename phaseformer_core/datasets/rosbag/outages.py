"""Where a topic failed during a drive: it died, started late, had a gap or froze."""

from collections.abc import Iterator

import numpy as np

from ...task import Task
from ..channels import topic_of
from ..notes import Notes
from .breaks import GAP, changes, mend, patience
from .commands import travel
from .decoding import ACTION
from .tracks import Track, Tracks

FROZEN = 1.5  # s for which a robot may be driven before its state must have changed
FIRM = 0.2  # of the largest command; a smaller one may not move the robot at all
UNEXPLAINED = 3.0  # small changes (0.3 m, 1.5 rad of yaw) that may happen with no command


def find_outages(run: Tracks, task: Task, quiet: float = 0.0) -> list[str]:
    """Each outage in words. Listening went on for `quiet` seconds after the last message."""
    if not all(len(track.times) for track in run.values()):
        return []
    start = min(track.times[0] for track in run.values())
    end = max(track.times[-1] for track in run.values()) + quiet
    streams = [name for name in task.entities if len(run[name].times) > 1]
    found = [
        (name, "was silent", span)
        for name in streams
        for span in _silences(run, name, task, start, end)
    ]
    if task.robot in streams:
        robot, breaks = mend(run[task.robot], task.entities[task.robot], task.unit, Notes())
        found += [(task.robot, "froze", s) for s in _freezes(robot, breaks, run[ACTION], task)]
        unheard = _uncommanded(robot, breaks, run[ACTION], task)
        found += [(ACTION, "was silent", span) for span in unheard]
    return [
        f"{topic_of(task, role)} {fault} from {since - start:.1f} s to {until - start:.1f} s "
        "while the robot was driven"
        for role, fault, (since, until) in found
    ]


def _silences(
    run: Tracks, name: str, task: Task, start: float, end: float
) -> Iterator[tuple[float, float]]:
    """Spans with no message from an entity, in which the robot was driven."""
    track, (sent, values) = run[name], run[ACTION]
    is_target = task.action.kind == "position"
    active = np.diff(values, axis=0, prepend=values[:1]) if is_target else values
    edges, usual = np.concatenate([[start], track.times, [end]]), np.median(np.diff(track.times))
    for index in np.flatnonzero(np.diff(edges) > patience(track)):
        since, until = edges[index : index + 2]
        # The last messages before a stop are not missed: some sources speak only while they move.
        first, last = sent.searchsorted([since + 2 * usual, until])
        recent = np.diff(track.at(np.array([since - 0.3, since])), axis=0)
        was_moving = changes(recent, task.entities[name], task.unit).max() > 0.1
        is_held = first > 0 and (is_target or active[first - 1].any())
        if active[first:last].any() or (is_held and was_moving):
            yield since, until


def _freezes(
    robot: Track, breaks: np.ndarray, commands: Track, task: Task
) -> Iterator[tuple[float, float]]:
    """Spans in which the robot was driven, and every digit of its state stayed the same."""
    moves = np.flatnonzero(np.diff(robot.values, axis=0).any(axis=1))
    spans = robot.times[np.column_stack([np.append(0, moves + 1), np.append(moves, -1)])]
    for since, until in spans[spans[:, 1] - spans[:, 0] > FROZEN]:
        # A robot that was not yet enabled has missed nothing, unless its pose then leaps ahead.
        if since == robot.times[0] and until not in breaks[:, 0]:
            continue
        times, values = commands.between(since, until)
        if task.action.kind == "position" and len(times):
            apart = np.abs(values - values[0]) > FIRM * np.ptp(commands.values, axis=0)
            # One joint alone may be a gripper that has closed on something.
            is_arm = task.entities[task.robot].kind == "vector" and task.action_size > 1
            firm = apart.sum(axis=1) > is_arm
        else:
            firm = (np.abs(values) > FIRM * np.abs(commands.values).max(axis=0)).any(axis=1)
        if np.diff(times, append=until)[firm].sum() > FROZEN:
            yield since, until


def _uncommanded(
    robot: Track, breaks: np.ndarray, commands: Track, task: Task
) -> Iterator[tuple[float, float]]:
    """Spans with no command, in which the robot did what the last one cannot explain."""
    edges = np.concatenate([robot.times[:1], commands.times, robot.times[-1:]])
    for index in np.flatnonzero(np.diff(edges) > GAP):
        since, until = edges[index : index + 2]
        # For a while the robot may still answer older commands. A reset ends what can be judged.
        settled = since + GAP * (index > 0)
        if index:
            until = breaks[breaks[:, 1] > settled, 0].min(initial=until)
        else:
            settled = breaks[breaks[:, 1] <= until, 1].max(initial=settled)
        if len((part := robot.between(settled, until)).times) > 1:
            held = commands.values[index - 1] if index else None
            if _unexplained(part, held, task) > UNEXPLAINED:
                yield since, until


def _unexplained(robot: Track, held: np.ndarray | None, task: Task) -> float:
    """The motion, in small changes, that neither following `held` nor stopping accounts for."""
    entity, travelled = task.entities[task.robot], travel(robot, task).values
    moved = travelled - travelled[0]
    if held is None:
        asked = np.zeros(moved.shape[1])
    elif task.action.kind == "position":
        asked = held - travelled[0]
    else:
        asked = 1.2 * np.outer(robot.times - robot.times[0], held)  # It may be a little fast.
    excess = moved - moved.clip(np.minimum(asked, 0), np.maximum(asked, 0))
    if task.action.kind == "twist":
        excess = np.insert(excess, 1, 0, axis=1)  # (forward, turn) as a pose
    return float(changes(excess, entity, task.unit).max())
