"""The states and commands among a table's columns."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from ..notes import Notes
from ..tables.matching import Owner, by_owner, listed
from ..tables.names import OTHER, SPEED, TWIST, as_axis, as_joint, joint_name, words
from ..tables.table import Column, Table
from ..tables.timeline import split_rows, track_of
from .signals import GOALS, Signal

_COUNTERS = {"frame", "step", "index", "seq", "id", "row", "sample", "tick", "reward", "done"}
_CLOCKS = {"time", "timestamp", "stamp", "date"}


def table_signals(table: Table, times: np.ndarray) -> list[Signal]:
    """`times` are those of the rows. The signals have the episodes one after the other."""
    runs = [*split_rows(table.episodes, times, Notes())]
    rows = np.concatenate(runs)
    starts = np.cumsum([0] + [np.ptp(times[run]) + 1 for run in runs])
    clock = np.concatenate([times[r] - times[r[0]] + s for r, s in zip(runs, starts, strict=False)])

    def signal(
        topic: str,
        columns: Mapping[str, Column],
        is_joints: bool,
        is_command: bool,
        is_velocity: bool | None,
    ) -> Signal:
        tracks = {
            k: track_of(clock, c.values[rows, None].clip(-1e9, 1e9)) for k, c in columns.items()
        }
        tracks = {key: track for key, track in tracks.items() if len(track.times)}
        label = listed(columns.values(), 3)
        return Signal(
            topic, tracks, label, is_joints, is_command, is_velocity, "odom" in words(topic)
        )

    signals, used = [], set()
    for owner, has in by_owner((c, as_axis(c)) for c in table.columns).items():
        places = {axis: columns[0] for axis, columns in has.items() if axis not in TWIST}
        speeds = {axis: columns[0] for axis, columns in has.items() if axis in TWIST}
        topic = "_".join(owner.words if GOALS & set(owner.words) else owner.plain)
        if places.keys() >= {"x", "y"}:
            signals.append(signal(topic, places, False, owner.is_command, None))
            used |= set(places.values())
        if "vx" in speeds and len(speeds) > 1:
            used |= set(speeds.values())
            # `v` and `w` beside a pose are commands, unless some others are named so.
            if owner.is_command or (
                speeds["vx"].is_action is None and owner.words in ((), ("base",))
            ):
                twist = signal(topic, speeds, False, True, True)
                signals.insert(0 if owner.is_command else len(signals), twist)
    for (topic, is_command, is_speed), joints in _joints(
        [c for c in table.columns if c not in used]
    ).items():
        signals.append(signal(topic, joints, True, is_command, is_speed or None))
    return [each for each in signals if each.tracks]


def _joints(columns: list[Column]) -> dict[tuple[str, bool, bool], dict[str, Column]]:
    """Positions and commands, by (owner, whether a command, whether a velocity) and by joint."""
    joints: dict[tuple[str, bool, bool], dict[str, Column]] = defaultdict(dict)
    for column in columns:
        name, said = joint_name(column), set(words(column.name))
        meaning, is_speed = as_joint(column, name), bool(said & SPEED)
        is_counter = said <= _COUNTERS | {"field", "header"} or said & _CLOCKS
        if meaning and not (is_counter or said & OTHER):
            is_speed = is_speed or meaning.is_velocity
            if meaning.is_command or not is_speed:
                owner = "_".join(Owner(meaning.owner, meaning.is_command).plain)
                joints[owner, meaning.is_command, is_speed].setdefault(name, column)
    return joints
