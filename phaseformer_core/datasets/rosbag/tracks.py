"""Messages to numbers over time, in one pass that keeps no message."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from rosbags.serde import SerdeError

from ...errors import InputError
from ...messages import read_action, read_state
from ...task import Pose, Task
from ..channels import topic_of
from ..limits import MAX_MESSAGES, MAX_VALUES, check_size
from ..notes import Notes
from .decoding import (
    ACTION,
    LABEL_TOPIC,
    LABEL_TYPE,
    Label,
    decode,
    decode_label,
    message_types,
    read_header,
)
from .mcap import Message
from .timing import LATE, is_repeat, on_clock, simulated_clock, spread_bursts, undo_backlogs
from .topics import absolute, by_name, choose_topics, describe

DISORDER = 0.5  # s that arrival times may be out of order before the clock counts as reset
# The columns of a topic's table. PLACE is the message's in the bag, and FRAME a frame's number.
PLACE, ARRIVAL, STAMP, FRAME, VALUES = range(5)


class Track(NamedTuple):
    """One topic's values in task units, by rising time in seconds."""

    times: np.ndarray  # (messages,)
    values: np.ndarray  # (messages, size)

    def between(self, start: float, end: float) -> "Track":
        part = slice(self.times.searchsorted(start), self.times.searchsorted(end, "right"))
        return Track(self.times[part], self.values[part])

    def at(self, times: np.ndarray) -> np.ndarray:
        return np.stack([np.interp(times, self.times, c) for c in self.values.T], axis=-1)


Tracks = dict[str, Track]  # of each entity, and of the action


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
        # A flat table for each role and topic.
        self._rows: dict[tuple[str, str], array] = defaultdict(lambda: array("d"))
        self._unreadable: Counter[tuple[str, str]] = Counter()
        self._problems: dict[tuple[str, str], str] = {}
        self._count, self._epoch = 0, 0
        self._frames = {"": 0}
        self.label: Label | None = None
        # Both are known once `runs` has begun.
        self.frame = ""  # of the entities, if any names one
        self.frame_changes: list[str] = []  # in words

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
                decoded = decode(content, type_name, ros1)
                values = self._read(decoded, role)
            except (SerdeError, InputError) as error:
                self._unreadable[key] += 1
                self._problems[key] = str(error)
            else:
                stamp, frame = read_header(decoded)
                number = self._frames.setdefault(frame, len(self._frames))
                seconds = (arrival - self._epoch) / 1e9
                self._rows[key].extend((self._count, seconds, stamp, number, *values))
                check_size(self._source, len(self._rows[key]), MAX_VALUES, "values")

    def runs(self, notes: Notes) -> Iterator[Tracks]:
        """The track of each entity and of the action, for each stretch between clock resets."""
        tables = {role: self._table(role, topic, notes) for role, topic in self._choose().items()}
        self._keep_one_frame(tables, notes)
        robot = tables[self._task.robot]
        resets = robot[1:, PLACE][np.diff(robot[:, ARRIVAL]) < -DISORDER]
        notes.add("splits where the bag's clock jumped back: #", len(resets))
        parts = [np.split(rows, rows[:, PLACE].searchsorted(resets)) for rows in tables.values()]
        for run in zip(*parts, strict=True):
            ordered = (rows[rows[:, ARRIVAL].argsort(kind="stable")] for rows in run)
            yield _timed(dict(zip(tables, ordered, strict=True)), self._task.robot, notes)

    def _keep_one_frame(self, tables: dict[str, np.ndarray], notes: Notes) -> None:
        """Keep each entity's messages in its most used frame, and refuse entities that differ.

        An empty frame agrees with any other, and joints have none.
        """
        names, used, self.frame_changes = list(self._frames), {}, []
        for name, entity in self._task.entities.items():
            frames = tables[name][:, FRAME].astype(int)
            if entity.kind == "vector" or not frames.any():
                continue
            most = np.bincount(frames[frames > 0]).argmax()
            used[name] = names[most]
            if (strays := (frames > 0) & (frames != most)).any():
                change = (
                    f"{topic_of(self._task, name)} changed its frame between `{names[most]}` "
                    f"and `{names[frames[strays][0]]}`"
                )
                self.frame_changes.append(change)
                notes.say(f"{self._source}: {change}: read only what is in `{names[most]}`")
                tables[name] = tables[name][~strays]
        if len(set(used.values())) > 1:
            each = ", ".join(f"{name} in `{frame}`" for name, frame in used.items())
            raise InputError(
                f"{self._source}: the entities are in different frames ({each}); "
                "record topics that are all in one"
            )
        self.frame = next(iter(used.values()), "")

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
        task = self._task
        return VALUES + (task.action_size if role == ACTION else task.entities[role].size)

    def _table(self, role: str, topic: str, notes: Notes) -> np.ndarray:
        rows = np.frombuffer(self._rows[role, topic]).reshape(-1, self._width(role))
        sound = np.abs(rows[:, VALUES:]).max(axis=1) < 1e9
        before, at, after = rows[:-2, ARRIVAL], rows[1:-1, ARRIVAL], rows[2:, ARRIVAL]
        sound[1:-1] &= (before > after) | ((before - DISORDER <= at) & (at <= after + DISORDER))
        notes.add(
            f"messages dropped as unreadable, NaN or far out of time: # on {topic}",
            int((~sound).sum()) + self._unreadable[role, topic],
        )
        rows = rows[sound]
        if role != ACTION:
            rows = rows[~is_repeat(rows[:, STAMP], rows[:, VALUES:])]
        if self.label and self.label.origin:
            self._move(rows[:, VALUES:], role, self.label.origin)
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


def _timed(tables: dict[str, np.ndarray], robot: str, notes: Notes) -> Tracks:
    """Tracks on the robot's own clock, with messages that were held up back in their place."""
    arrivals = {role: rows[:, ARRIVAL] for role, rows in tables.items()}
    times = {
        role: (spread_bursts if role == ACTION else undo_backlogs)(arrivals[role], rows[:, STAMP])
        for role, rows in tables.items()
    }
    # A teleop may send bursts of its own. Only one that came with late states was held up too.
    held_up = arrivals[robot][arrivals[robot] - times[robot] > LATE]
    first, last = (held_up.searchsorted(arrivals[ACTION] + side) for side in (-LATE, LATE))
    times[ACTION] = np.maximum.accumulate(np.where(first < last, times[ACTION], arrivals[ACTION]))
    late = sum(int((arrivals[role] - times[role] > LATE).sum()) for role in tables)
    notes.add("messages that arrived late, put back in their place: #", late)
    if (clock := simulated_clock(times[robot], tables[robot][:, STAMP])) is not None:
        notes.add("read # s by the stamps, whose clock does not keep real time", np.ptp(clock))
        times = {role: on_clock(at, times[robot], clock) for role, at in times.items()}
        times[robot] = clock
    return {role: Track(times[role], rows[:, VALUES:]) for role, rows in tables.items()}
