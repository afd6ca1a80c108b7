"""Messages to numbers over arrival time, in one pass that keeps no message."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from rosbags.serde import SerdeError

from ...errors import InputError
from ...messages import read_action, read_state
from ...task import Pose, Task
from ..limits import MAX_MESSAGES, MAX_VALUES, check_size
from ..notes import Notes
from .decoding import ACTION, LABEL_TOPIC, LABEL_TYPE, Label, decode, decode_label, message_types
from .mcap import Message
from .topics import absolute, by_name, choose_topics, describe

DISORDER = 0.5  # s that arrival times may be out of order before the clock counts as reset


class Track(NamedTuple):
    """One topic's values in task units, by rising arrival time in seconds."""

    times: np.ndarray  # (messages,)
    values: np.ndarray  # (messages, size)

    def between(self, start: float, end: float) -> "Track":
        part = slice(self.times.searchsorted(start), self.times.searchsorted(end, "right"))
        return Track(self.times[part], self.values[part])

    def at(self, times: np.ndarray) -> np.ndarray:
        return np.stack([np.interp(times, self.times, c) for c in self.values.T], axis=-1)


class Collector:
    """Reads every topic that could matter, since only the whole bag shows which ones do."""

    def __init__(self, task: Task, topics: Mapping[str, str], source: object) -> None:
        self._task, self._source, self._types = task, source, message_types(task)
        if unknown := set(topics) - set(self._types):
            raise InputError(
                f"--topic {min(unknown)}=...: task {task.name} has no such entity; "
                f"choose from {', '.join(self._types)}"
            )
        self._asked = {role: absolute(topic) for role, topic in topics.items()}
        self._present: dict[str, str] = {}
        self._roles: dict[tuple[str, str], list[str]] = {}
        # Rows of (place in the bag, arrival, *values) for each role and topic.
        self._rows: dict[tuple[str, str], array] = defaultdict(lambda: array("d"))
        self._unreadable: Counter[tuple[str, str]] = Counter()
        self._problems: dict[tuple[str, str], str] = {}
        self._count, self._epoch = 0, 0
        self.label: Label | None = None

    def wants(self, topic: str, type_name: str) -> bool:
        name = absolute(topic)
        self._present[name] = type_name
        self._roles[topic, type_name] = roles = [
            role
            for role, types in self._types.items()
            if type_name in types and self._asked.get(role, name) == name
        ]
        return bool(roles) or (topic, type_name) == (LABEL_TOPIC, LABEL_TYPE)

    def add(self, message: Message, ros1: bool = False) -> None:
        """Take a message of a topic that `wants` accepted."""
        topic, type_name, arrival, content = message
        if type_name == LABEL_TYPE:
            self.label = decode_label(content, self._source, ros1)
            return
        self._count, self._epoch = self._count + 1, self._epoch or arrival
        check_size(self._source, self._count, MAX_MESSAGES, "pose, joint and command messages")
        for role in self._roles[topic, type_name]:
            key = role, absolute(topic)
            try:
                values = self._read(decode(content, type_name, ros1), role)
            except (SerdeError, InputError) as error:
                self._unreadable[key] += 1
                self._problems[key] = str(error)
            else:
                self._rows[key].extend((self._count, (arrival - self._epoch) / 1e9, *values))
                check_size(self._source, len(self._rows[key]), MAX_VALUES, "values")

    def runs(self, notes: Notes) -> Iterator[dict[str, Track]]:
        """The track of each entity and of the action, for each stretch between clock resets."""
        tables = {role: self._table(role, topic, notes) for role, topic in self._choose().items()}
        robot = tables[self._task.robot]
        resets = robot[1:, 0][np.diff(robot[:, 1]) < -DISORDER]
        notes.add("splits where the bag's clock jumped back: #", len(resets))
        parts = [np.split(rows, rows[:, 0].searchsorted(resets)) for rows in tables.values()]
        for run in zip(*parts, strict=True):
            ordered = (rows[rows[:, 1].argsort(kind="stable")] for rows in run)
            yield {r: Track(t[:, 1], t[:, 2:]) for r, t in zip(tables, ordered, strict=True)}

    def _read(self, message: object, role: str) -> tuple[float, ...]:
        if role == ACTION:
            return read_action(message, self._task)
        return read_state(message, self._task.entities[role], self._task.unit)

    def _choose(self) -> dict[str, str]:
        usable = {role: [t for r, t in self._rows if r == role] for role in self._types}
        for (role, topic), problem in self._problems.items():
            # Another topic of the same type must not stand in for the named one that is at fault.
            meant = by_name(self._task, role, [*usable[role], topic]) or usable[role] or [topic]
            if not set(meant) & set(usable[role]):
                raise InputError(f"{self._source}: {topic}: {problem}")
        for role in self._asked:
            if not usable[role]:
                raise InputError(
                    f"{self._source}: {self._asked[role]} has no messages that fit `{role}`; "
                    f"correct --topic. {describe(self._present)}"
                )
        for role in self._task.entities:  # One message is RViz's goal or initial pose: no track.
            usable[role] = [t for t in usable[role] if len(self._rows[role, t]) > self._width(role)]
        return choose_topics(self._task, usable, self._present, self._source)

    def _width(self, role: str) -> int:
        return 2 + (self._task.action_size if role == ACTION else self._task.entities[role].size)

    def _table(self, role: str, topic: str, notes: Notes) -> np.ndarray:
        rows = np.frombuffer(self._rows[role, topic]).reshape(-1, self._width(role))
        sound = np.abs(rows[:, 2:]).max(axis=1) < 1e9
        before, at, after = rows[:-2, 1], rows[1:-1, 1], rows[2:, 1]
        sound[1:-1] &= (before > after) | ((before - DISORDER <= at) & (at <= after + DISORDER))
        notes.add(
            f"messages dropped as unreadable, NaN or far out of time: # on {topic}",
            int((~sound).sum()) + self._unreadable[role, topic],
        )
        rows = rows[sound]
        if self.label and self.label.origin:
            self._move(rows[:, 2:], role, self.label.origin)
        return rows

    def _move(self, values: np.ndarray, role: str, origin: Pose) -> None:
        """Into the task's frame, in place. Joints and body-frame twists have no frame."""
        kind = self._task.entities[self._task.robot if role == ACTION else role].kind
        motion = self._task.action.kind if role == ACTION else "position"
        if kind != "vector" and motion != "twist":
            cos, sin = np.cos(origin[2]), np.sin(origin[2])
            values[:, :2] = values[:, :2] @ np.array([[cos, sin], [-sin, cos]])
            if motion == "position":
                values += origin[: values.shape[1]]
