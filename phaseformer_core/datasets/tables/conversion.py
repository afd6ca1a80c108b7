"""Converts a table to demonstrations of a task."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ...errors import InputError
from ...task import Part, Task
from ..base import ReadOptions
from ..demonstrations import Demonstrations, Episode, EpisodeLabel
from ..notes import Notes
from ..rosbag.track import Track
from ..rosbag.wrapping_joints import find_wraps, unwrap_states
from ..size_limits import MAX_EPISODES, MAX_VALUES, check_size
from .catching_up import catching_up
from .matching import Match, listed, match_columns, unused_commands
from .names import COMMAND, OTHER, VELOCITY, as_axis, words
from .table import Table
from .timeline import (
    ON_TIME,
    sample_actions,
    sample_states,
    spans,
    split_rows,
    track_of,
    without_copies,
)
from .units import Scales, seconds

LARGEST = 1e9  # as `Demonstrations.check` allows


def read_table(table: Table, options: ReadOptions) -> Demonstrations:
    task, asked, notes = options
    matches = match_columns(table, task, asked)
    if unused := unused_commands(table, matches):
        notes.say(f"commands that task {task.name} does not take: {listed(unused)}")
    with np.errstate(invalid="ignore", over="ignore", divide="ignore"):
        times = _times(table, task, matches, notes)
        values = _values(table, task, matches, times)
    episodes: list[Episode] = []
    wrapping: dict[int, float] = {}
    labels, size = [], 0
    check_size(table.source, len(np.unique(table.episodes)), MAX_EPISODES, "episodes")
    for rows in split_rows(table.episodes, times, notes):
        rows = without_copies(rows, [times[:, None], *values.values()])
        tracks = {role: track_of(times[rows], each[rows]) for role, each in values.items()}
        wrapping |= _unwrap_joints(tracks, task)
        known = spans([tracks[name] for name in task.entities])
        notes.add("splits where a table has a gap in its states: #", len(known) - 1)
        long_enough = [span for span in known if _steps(*span, task.rate) >= 2]
        notes.add("episodes of under two steps left out: #", max(len(known), 1) - len(long_enough))
        for start, end in long_enough:
            size += (count := _steps(start, end, task.rate)) * task.state_size
            check_size(table.source, size, MAX_VALUES, "values at the task's rate")
            check_size(table.source, len(episodes) + 1, MAX_EPISODES, "episodes")
            steps = start + np.arange(count) / task.rate
            states, actions = _episode(tracks, steps, task, notes, table.source)
            first = catching_up((states, actions), task)
            notes.add("first steps left out, in which the arm caught up with its target: #", first)
            episodes.append((states[first:], actions[first:]))
            labels.append(table.labels.get(int(table.episodes[rows[0]]), EpisodeLabel()))
    if not episodes:
        raise InputError(
            f"{table.source}: no episode has all of the task's values for two steps at "
            f"{task.rate:g} Hz; check its time and episode columns"
        )
    if task.is_wheeled and any(axis.value == "vy" for axis in map(as_axis, unused) if axis):
        _refuse_sideways(episodes, task, table.source)
    demos = Demonstrations.from_episodes(episodes, task.rate, labels=labels)
    return replace(demos, wrapping=wrapping)


def _unwrap_joints(tracks: dict[str, Track], task: Task) -> dict[int, float]:
    """In place, for joints whose readings wrap at 2π. Returns `Demonstrations.wrapping`."""
    wrapping: dict[int, float] = {}
    for name in (name for name, entity in task.entities.items() if entity.joints):
        wraps = find_wraps(tracks[name].values)
        tracks[name] = unwrap_states(tracks[name], list(wraps))
        wrapping |= {task.columns(name).start + joint: low for joint, low in wraps.items()}
    return wrapping


def _refuse_sideways(episodes: list[Episode], task: Task, source: object) -> None:
    """The base was also told to go sideways, which the task cannot do. It may have ignored that."""
    from ..derived_actions import refuse_sliding

    for states, _ in episodes:
        x, y, yaw = states[:, task.robot_part.state_columns].T
        refuse_sliding(np.column_stack([x, y, np.unwrap(yaw)]), task.robot_part, task, source)


def _steps(start: float, end: float, rate: float) -> int:
    return int(min((end - start) * rate + ON_TIME, 1e18)) + 1


def _times(table: Table, task: Task, matches: Mapping[str, Match], notes: Notes) -> np.ndarray:
    if (times := seconds(table, task.data_units)) is not None:
        return times
    used = {column for match in matches.values() for column in match.values()}
    for column in (column for column in table.columns if column not in used and not column.array):
        steps = np.diff(column.values)
        is_known = as_axis(column) or set(words(column.name)) & (VELOCITY | COMMAND | OTHER)
        if (
            not is_known
            and len(steps) > 5
            and np.mean(steps > 0) > 0.9
            and np.nanmedian(steps) != 1
        ):
            raise InputError(
                f"{table.source}: no column is named as the time, though `{column}` rises like "
                f"one; choose it with --topic time=COLUMN, or remove it"
            )
    notes.say(f"rows with no time were taken for steps at {task.rate:g} Hz")
    return np.arange(len(table.episodes)) / task.rate


def _values(
    table: Table, task: Task, matches: Mapping[str, Match], times: np.ndarray
) -> dict[str, np.ndarray]:
    """(rows, size) for each role that has columns, in the task's units."""
    values = {role: np.column_stack([c.values for c in m.values()]) for role, m in matches.items()}
    for role, each in values.items():
        if (huge := np.argwhere((np.abs(each) >= LARGEST) & np.isfinite(each))).size:
            column = list(matches[role].values())[huge[0, 1]]
            raise InputError(f"{table.source}: `{column}` holds {each[tuple(huge[0])]:g}; fix it")
    spatial = {name: e for name, e in task.entities.items() if e.space.is_spatial}
    scales = {name: Scales(table, task, matches[name]) for name in spatial}
    values |= {name: scales[name].places(matches[name], e) for name, e in spatial.items()}
    for part in (part for part in task.parts if part.role in matches):
        if part.name in scales and part.kind.is_target:
            values[part.role] = scales[part.name].places(matches[part.role], part.entity)
        elif part.name in scales:
            achieved = _mean_speeds(track_of(times, values[part.name]), part)
            values[part.role] = scales[part.name].speeds(matches[part.role], achieved)
        _check_range(table, task, part, matches[part.role], values[part.role])
    return values


def _mean_speeds(states: Track, part: Part, stride: int = 5) -> dict[str, float]:
    """Roughly, by the axis of a twist: enough to tell millimetres from metres."""
    space, (times, values) = part.entity.space, states
    waits, changes = np.diff(times[::stride]), np.diff(values[::stride], axis=0)
    if not (usable := (waits > 0) & (waits < 2 * np.median(np.append(waits, 0)))).any():
        return {}
    changes, duration = changes[usable], waits[usable].sum()
    speed = np.linalg.norm(space.positions(changes), axis=1).sum() / duration
    turn = np.abs((changes[:, list(space.angles)] + np.pi) % (2 * np.pi) - np.pi).sum() / duration
    return dict.fromkeys(("vx", "vy", "vz"), speed) | {"wz": turn}


def _check_range(table: Table, task: Task, part: Part, match: Match, values: np.ndarray) -> None:
    """Commands that lie far beyond the task's limits are in other units than those."""
    for (low, high), each, column in zip(
        task.action_limits.T[part.columns], values.T, match.values(), strict=False
    ):
        room = 2 * (high - low)
        if room and np.mean((each < low - room) | (each > high + room)) > 0.05:
            raise InputError(
                f"{table.source}: `{column}` goes from {np.nanmin(each):g} to {np.nanmax(each):g}, "
                f"but task {task.name} allows {low:g} to {high:g}; give the task's limits in the "
                "data's units, or the data's units with --unit"
            )


def _episode(
    tracks: Mapping[str, Track], times: np.ndarray, task: Task, notes: Notes, source: object
) -> Episode:
    states = np.hstack(
        [sample_states(tracks[n], e.space, times, task.rate) for n, e in task.entities.items()]
    )
    actions = []
    for part in task.parts:
        if part.role in tracks and len(tracks[part.role].times):
            actions.append(sample_actions(tracks[part.role], part.kind.is_target, times, task.rate))
        else:
            from ..derived_actions import derive_part

            actions.append(derive_part(states[:, part.state_columns], part, task, notes, source))
    return states, np.hstack(actions)
