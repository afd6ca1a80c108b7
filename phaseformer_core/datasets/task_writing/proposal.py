"""Proposes a task for demonstrations, and proves it by reading them."""

import math
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ...actions import action_kind
from ...errors import InputError
from ...task import Action, DataUnits, Part, Task, load_task
from ..base import WrongTask
from ..demonstrations import Demonstrations
from ..jaws import SQUEEZE
from ..loading import read_datasets
from ..notes import Notes
from ..parse_errors import UNREADABLE
from ..rosbag.reader import BagReader
from ..search import Dataset
from ..tables.matching import ROW_ROLES, listed, match_columns
from ..tables.names import own_words
from ..tables.reader import TableReader
from ..tables.table import Table
from ..tables.units import Scales, Untold, seconds
from .draft import Draft
from .signals import Signal
from .table_signals import table_signals

FASTEST, SLOWEST = 50.0, 10.0  # Hz: of a task, where the data has no one rate of its own
WIDE = 1e6  # the limits with which the data is first read


class Proposal(NamedTuple):
    task: Task
    demos: Demonstrations
    derived: list[str]  # the entities that had no commands
    left_out: list[str]  # the topics, columns and joints that the task does not take
    is_table: bool
    has_time: bool  # otherwise a row is a step

    @property
    def episodes(self) -> str:
        return f"{len(self.demos):,} episode{'s' * (len(self.demos) > 1)}"


class _Survey(NamedTuple):
    signals: list[Signal]
    contents: str  # a sentence that lists them
    table: Table | None = None


def propose_task(
    datasets: list[Dataset],
    name: str,
    topics: Mapping[str, str],
    units: Mapping[str, str],
    rate: float | None = None,
    include_tasks: Collection[str] = (),
) -> Proposal:
    """Its entities are those of the first dataset that shows a robot, and its limits those of all.

    Raises `Untold` for one of `units`, or for `rate`, if it is needed and not given.
    """
    given = DataUnits(**units)  # type: ignore[arg-type]
    draft, table = _first_draft(datasets, topics, given, rate)
    task = _task(
        draft, name, rate or (table and table.rate) or _rate(draft, bool(table)), given, datasets[0]
    )
    kept = {role: topic for role, topic in topics.items() if role in (*ROW_ROLES, "scan")}
    for dataset in datasets:
        _check_units(dataset, task, kept)
    try:
        demos = read_datasets(datasets, task, kept, include_tasks, scans=False)[0]
    except WrongTask as error:
        base = next(part.name for part in task.parts if part.kind.in_body_frame)
        draft.kinds[base] = load_task(error.better).robot_part.kind.name
        task = _task(draft, name, task.rate, given, datasets[0])
        demos = read_datasets(datasets, task, kept, include_tasks, scans=False)[0]
    derived = [name for name in draft.kinds if name not in draft.commands]
    actions = {
        part.name: replace(_limited(part, demos, part.name in derived), kind=draft.kinds[part.name])
        for part in task.parts
    }
    task = replace(task, actions=actions)
    task = replace(task, robot=_robot(task, demos))
    has_time = not table or table.clock is not None
    return Proposal(task, demos, derived, draft.left_out, bool(table), has_time)


def _first_draft(
    datasets: list[Dataset], topics: Mapping[str, str], units: DataUnits, rate: float | None
) -> tuple[Draft, Table | None]:
    errors: list[Exception] = []
    for dataset in datasets:
        try:
            survey = _survey(dataset, topics, units, rate)
        except UNREADABLE as error:
            errors.append(error)
            continue
        chosen = [topic for role, topic in topics.items() if role not in (*ROW_ROLES, "scan")]
        known = {own_words(signal.topic) for signal in survey.signals}
        if unknown := [topic for topic in chosen if own_words(topic) not in known]:
            raise InputError(
                f"{dataset.path}: has no state or command `{unknown[0]}`; correct --topic. "
                f"{survey.contents}"
            )
        if (draft := Draft(survey.signals, chosen)).kinds:
            return draft, survey.table
        errors.append(
            InputError(
                f"{dataset.path}: found no state that moves, or none that follows its commands; "
                f"write the task by hand (docs/tasks.md). {survey.contents}"
            )
        )
    raise errors[0]


def _survey(
    dataset: Dataset, topics: Mapping[str, str], units: DataUnits, rate: float | None
) -> _Survey:
    if isinstance(dataset.reader, BagReader):
        from .bag_signals import bag_signals

        return _Survey(*bag_signals(dataset.files))
    if not isinstance(dataset.reader, TableReader):
        raise InputError(
            f"{dataset.path}: {dataset.reader.name} data does not name its columns; "
            "write the task by hand (docs/tasks.md)"
        )
    table = dataset.reader.table(dataset.files, topics, Notes())
    if (times := seconds(table, units)) is None:
        if not rate:
            raise Untold(f"{dataset.path}: no column is named as the time", "rate")
        times = np.arange(len(table.episodes)) / rate
    return _Survey(table_signals(table, times), f"It has {listed(table.columns)}", table)


def _check_units(dataset: Dataset, task: Task, topics: Mapping[str, str]) -> None:
    """Reading would take the task's own units where a table tells none. Here there are none yet."""
    spatial = [name for name, entity in task.entities.items() if entity.space.is_spatial]
    if spatial and isinstance(dataset.reader, TableReader):
        with suppress(*UNREADABLE):  # Reading will name it.
            table = dataset.reader.table(dataset.files, topics, Notes())
            matches = match_columns(table, task, topics)
            for name in spatial:
                Scales(table, task, matches[name], is_strict=True)


def _rate(draft: Draft, is_table: bool) -> float:
    """A table's own, or that of a bag's streamed commands, but none faster than the states come."""
    fastest = load_task("wheeled").rate if draft.is_wheeled else FASTEST
    rates = [draft.states[name].rate for name in draft.kinds]
    if not is_table:
        rates += [
            max(rate, SLOWEST)
            for rate in [max((c.rate for c in draft.commands.values()), default=2 * SLOWEST)]
        ]
    rate = min([fastest, *filter(None, rates)])
    return float(round(rate) if abs(rate - round(rate)) < 0.03 * rate else f"{max(rate, 0.1):.3g}")


def _task(draft: Draft, name: str, rate: float, units: DataUnits, dataset: Dataset) -> Task:
    """With limits that cut nothing."""
    entities, actions = {}, {}
    is_table = isinstance(dataset.reader, TableReader)
    for key, entity in draft.entities.items():
        topic = entity.topic
        if is_table and topic in ("", "joint"):
            topic = "joint_states" if entity.joints else "odom" if key == "base" else ""
        entities[key] = replace(entity, topic=topic)
    for key, kind in draft.kinds.items():
        known = action_kind(kind, entities[key].space)
        size = len(known.moves(entities[key].size)) - len(known.implied_limits)
        topic = draft.commands[key].topic if key in draft.commands else ""
        if is_table and topic == draft.entities[key].topic:
            topic = ""
        topic = topic or "cmd_vel" * known.in_body_frame
        if known.grips and key not in draft.commands:
            kind = "position"  # Under such limits a gripper's states would seem in other units.
        actions[key] = Action(kind, (-WIDE,) * size, (WIDE,) * size, topic)
    frame = next((state.fixed_frame for state in draft.states.values() if state.tf_frame), "")
    robot = next((key for key in actions if entities[key].space.angles), next(iter(actions)))
    try:
        return Task(
            name, rate, entities, robot, actions=actions, fixed_frame=frame, data_units=units
        )
    except ValueError as error:
        raise InputError(
            f"{dataset.path}: {error}; write the task by hand (docs/tasks.md)"
        ) from None


def _limited(part: Part, demos: Demonstrations, is_derived: bool) -> Action:
    """A target stays where the demonstrations went. A velocity has room in both directions."""
    size = len(part.action.low)
    actions, states = demos.actions[:, part.columns][:, :size], demos.states[:, part.state_columns]
    if part.kind.is_target:
        least, most = states[:, :size].min(axis=0), states[:, :size].max(axis=0)
        if is_derived:
            room = SQUEEZE * (most - least)
            actions = actions.clip(least - room, most + room)
        if is_derived or not part.kind.grips:
            actions = np.vstack([actions, least, most])
        low, high = actions.min(axis=0), actions.max(axis=0)
    else:
        high = np.abs(actions).max(axis=0)
        if part.kind.in_body_frame:  # Its policy limits itself, and needs room to steer.
            high = np.maximum(high, load_task("holonomic").action_limits[1, part.kind.moves(3)])
        elif part.entity.space.is_spatial:
            high = np.concatenate(
                [np.full_like(h, h.max()) for h in (high[:3], high[3:]) if len(h)]
            )
        low = -high
    lows, highs = zip(*map(_rounded_outwards, low, high), strict=True)
    return replace(part.action, low=lows, high=highs)


def _rounded_outwards(low: float, high: float) -> tuple[float, float]:
    """To four digits of the larger."""
    digits = 3 - math.floor(math.log10(max(abs(low), abs(high), 1e-3)))
    low, high = (round(float(value) * 10.0**digits, 2) for value in (low, high))
    return round(math.floor(low) / 10.0**digits, digits), round(
        math.ceil(high) / 10.0**digits, digits
    )


def _robot(task: Task, demos: Demonstrations) -> str:
    """A base, or else the arm that moves most."""

    def rank(part: Part) -> tuple[bool, bool, float]:
        motion = demos.states[:, part.state_columns].std(axis=0).sum()
        return part.kind.in_body_frame, not part.kind.grips, motion

    return max(task.parts, key=rank).name
