"""Finds where a topic failed during a drive: it died, started late, had a gap or froze."""

from collections.abc import Iterator

import numpy as np

from ...task import Part, Task
from ..notes import Notes
from .discontinuities import GAP, change_sizes, changes, clean_track, longest_wait
from .run import Run
from .topics import streams_of
from .track import Track, travel

FROZEN = 1.5  # s for which a robot may be driven before its state must have changed
FIRM = 0.2  # of the largest command; a smaller one may not move the robot at all
UNEXPLAINED = 3.0  # small changes (0.3 m, 1.5 rad of yaw) that may happen with no command

Span = tuple[float, float]  # since, until


def find_outages(run: Run, task: Task, quiet: float = 0.0) -> list[str]:
    """Each outage in words. Listening went on for `quiet` seconds after the last message."""
    tracks = run.tracks
    heard = {role: track.times for role, track in tracks.items() if len(track.times)}
    if not (set(heard) >= set(task.entities) and (run.derived or len(heard) > len(task.entities))):
        return []
    start = min(times[0] for times in heard.values())
    end = max(times[-1] for times in heard.values()) + quiet
    tracked = [name for name in task.entities if len(heard[name]) > 1]
    found = [
        (name, "was silent", span)
        for name in tracked
        for span in _silences(run, name, task, start, end)
    ]
    # A gripper stands still on what it holds, and its commands may be in other units.
    judged = (part for part in task.parts if not (part.kind.grips or part.role in run.derived))
    for part in (part for part in judged if part.name in tracked):
        states, breaks = clean_track(tracks[part.name], part.entity, task.unit, Notes())
        commands = tracks[part.role]
        # One joint beside other parts is a gripper too.
        if part.role in heard and (part.entity.size > 1 or len(task.parts) == 1):
            found += [(part.name, "froze", s) for s in _freezes(states, breaks, commands, part)]
        if not run.label.is_correction:  # That begins in motion, after its first command.
            unheard = _uncommanded(states, breaks, commands, part, task.unit)
            found += [(part.role, "was silent", span) for span in unheard]
    streams = streams_of(task)
    return [
        f"{streams[role].topic} {fault} from {since - start:.1f} s to {until - start:.1f} s "
        "while the robot was driven"
        for role, fault, (since, until) in found
    ]


def _silences(run: Run, name: str, task: Task, start: float, end: float) -> Iterator[Span]:
    """Spans with no message from an entity, in which the robot was driven."""
    track = run.tracks[name]
    edges, usual = np.concatenate([[start], track.times, [end]]), np.median(np.diff(track.times))
    for index in np.flatnonzero(np.diff(edges) > longest_wait(track)):
        since, until = edges[index : index + 2]
        recent = np.diff(track.at(np.array([since - 0.3, since])), axis=0)
        was_moving = change_sizes(recent, task.entities[name], task.unit).max() > 0.1
        # The last messages before a stop are not missed: some sources speak only while they move.
        span = since + 2 * usual, until
        is_guided = run.derived and (was_moving or _moved_unseen(run, name, task, (since, until)))
        if is_guided or any(is_driven(run.tracks[p.role], p, span, was_moving) for p in task.parts):
            yield since, until


def _moved_unseen(run: Run, name: str, task: Task, span: Span) -> bool:
    """Whether a silent entity turned up elsewhere, or the robot was seen to move meanwhile."""
    ends = [(name, run.tracks[name].at(np.array(span)))]
    ends += [(part.name, run.tracks[part.name].between(*span).values) for part in task.parts]
    return any(
        change_sizes(states - states[:1], task.entities[entity], task.unit).max(initial=0) > 1
        for entity, states in ends
    )


def is_driven(commands: Track, part: Part, span: Span, was_moving: bool) -> bool:
    """Whether a part was told to move during `span`, or was still following an earlier command."""
    sent, values = commands
    first, last = sent.searchsorted(span)
    is_target = part.kind.is_target
    active = np.diff(values[max(first - 1, 0) : last], axis=0) if is_target else values[first:last]
    is_held = first > 0 and (is_target or values[first - 1].any())
    return bool(active.any() or (is_held and was_moving))


def _freezes(states: Track, breaks: np.ndarray, commands: Track, part: Part) -> Iterator[Span]:
    """Spans in which a part was driven, and every digit of its state stayed the same."""
    moves = np.flatnonzero(np.diff(states.values, axis=0).any(axis=1))
    spans = states.times[np.column_stack([np.append(0, moves + 1), np.append(moves, -1)])]
    spread, largest = np.ptp(commands.values, axis=0), np.abs(commands.values).max(axis=0)
    for since, until in spans[spans[:, 1] - spans[:, 0] > FROZEN]:
        # A robot that was not yet enabled has missed nothing, unless its pose then leaps ahead.
        if since == states.times[0] and until not in breaks[:, 0]:
            continue
        times, values = commands.between(since, until)
        if part.kind.is_target and len(times):
            apart = np.abs(values - values[0]) > FIRM * spread
            # One joint alone may be a gripper that has closed on something.
            is_arm = len(part.entity.joints) > 1
            firm = apart.sum(axis=1) > is_arm
        else:
            firm = (np.abs(values) > FIRM * largest).any(axis=1)
        if np.diff(times, append=until)[firm].sum() > FROZEN:
            yield since, until


def _uncommanded(
    states: Track, breaks: np.ndarray, commands: Track, part: Part, unit: float
) -> Iterator[Span]:
    """Spans with no command, in which a part did what the last one cannot explain."""
    edges = np.concatenate([states.times[:1], commands.times, states.times[-1:]])
    for index in np.flatnonzero(np.diff(edges) > GAP):
        since, until = edges[index : index + 2]
        # For a while the robot may still answer older commands. A reset ends what can be judged.
        settled = since + GAP * (index > 0)
        if index:
            until = breaks[breaks[:, 1] > settled, 0].min(initial=until)
        else:
            settled = breaks[breaks[:, 1] <= until, 1].max(initial=settled)
        if len((motion := states.between(settled, until)).times) > 1:
            held = commands.values[index - 1] if index else None
            if _unexplained(motion, held, part, unit) > UNEXPLAINED:
                yield since, until


def _unexplained(states: Track, held: np.ndarray | None, part: Part, unit: float) -> float:
    """The motion, in small changes, that neither following `held` nor stopping accounts for."""
    travelled = travel(states, part).values
    moved = travelled - travelled[0]
    if held is None:
        asked = np.zeros(moved.shape[1])
    elif part.kind.is_target:
        asked = changes(travelled[0], held, part.entity)
    else:
        asked = 1.2 * np.outer(states.times - states.times[0], held)  # It may be a little fast.
    explained = moved.clip(np.minimum(asked, 0), np.maximum(asked, 0))
    excess = np.zeros_like(states.values)
    excess[:, part.kind.moves(part.entity.size)] = moved - explained
    if (first := part.entity.space.quaternion) is not None and not part.kind.is_target:
        excess[:, first:] /= 2  # A quaternion changes by half of the angle.
    return float(change_sizes(excess, part.entity, unit).max())
