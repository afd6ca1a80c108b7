"""The numbers on every topic of a bag that could carry one of a task's states or commands."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np
from rosbags.serde import SerdeError

from ...errors import InputError
from ...messages import MESSAGE_TYPES, Message, MessageType, Reading
from ...messages.tf import TF_TOPIC, read_child_frame
from ...task import Task
from ..notes import Notes
from ..size_limits import MAX_VALUES, check_size
from .bag_tf import BagTf
from .serialisation import RawMessage, deserialise
from .tables import ARRIVAL, STAMP, VALUES, Place, stamp_seconds
from .timing import is_repeat
from .topics import absolute, by_name, choose_topics, describe, streams_of
from .unused_fields import UnusedFields

DISORDER = 0.5  # s that arrival times may be out of order before the clock counts as reset
SIDE = "linear.y"

Key = tuple[str, str]  # a role, and an absolute topic


class TaskTopics:
    """`asked` has the absolute topics that the user chose, by role."""

    def __init__(self, task: Task, asked: Mapping[str, str], source: object) -> None:
        self._task, self._asked, self._source = task, asked, source
        self._streams = streams_of(task)
        self._in_tf = [name for name, entity in task.entities.items() if entity.tf_frame]
        if wrong := set(asked) & set(self._in_tf):
            raise InputError(f"--topic {min(wrong)}=...: the task reads it from TF; leave that out")
        self.present: dict[str, str] = {}  # the type of each topic of the bag
        self._keys: dict[tuple[str, str], list[Key]] = {}  # that each topic and type feeds
        self._rows: dict[Key, array] = defaultdict(lambda: array("d"))  # flat tables
        self._spatial: dict[Key, array] = defaultdict(lambda: array("d"))
        self._sideways: dict[str, array] = {}  # by topic
        self._children: dict[Key, str] = {}
        self._unreadable: Counter[Key] = Counter()
        self._problems: dict[Key, str] = {}
        self._unused = UnusedFields()
        self._frames = {"": 0}

    @property
    def frame_names(self) -> list[str]:
        """By their number in the tables."""
        return list(self._frames)

    def wants(self, topic: str, type_name: str) -> bool:
        name = absolute(topic)
        self.present[name] = type_name
        self._keys[topic, type_name] = keys = [
            (role, name)
            for role, stream in self._streams.items()
            if type_name in stream.types and self._asked.get(role, name) == name
        ]
        return bool(keys)

    def add(self, message: RawMessage, place: Place, ros1: bool) -> None:
        (topic, type_name, _, content), decoded = message, None
        for key in self._keys[topic, type_name]:
            try:
                decoded = decoded or deserialise(content, type_name, ros1)
                self._read(key, place, decoded, MESSAGE_TYPES[type_name])
            except (SerdeError, InputError) as error:
                self._unreadable[key] += 1
                self._problems[key] = str(error)
            check_size(self._source, len(self._rows.get(key, ())), MAX_VALUES, "values")

    def add_tf_entities(self, tf: BagTf) -> None:
        """Read the entities that are TF frames."""
        fixed = self._task.fixed_frame
        number = self._frames.setdefault(fixed, len(self._frames))
        for name in self._in_tf:
            entity, rows = self._task.entities[name], self._rows[name, absolute(TF_TOPIC)]
            for count, arrival, stamp, *pose in tf.poses(entity.tf_frame, fixed, self._task.unit):
                rows.fromlist([count, arrival, stamp, number, *pose[: entity.size]])
                check_size(self._source, len(rows), MAX_VALUES, "values")
            if not rows:
                raise InputError(
                    f"{self._source}: TF never shows `{entity.tf_frame}` moving in `{fixed}`; "
                    "record /tf and /tf_static, or correct the task's `tf_frame` and `fixed_frame`"
                )

    def choose(self, notes: Notes) -> dict[str, str]:
        """The topic of each role."""
        usable = {role: [t for r, t in self._rows if r == role] for role in self._streams}
        for (role, topic), problem in self._problems.items():
            # Another topic of the same type must not stand in for the named one that is at fault.
            meant = by_name(self._streams[role], [*usable[role], topic]) or usable[role] or [topic]
            if not set(meant) & set(usable[role]):
                raise InputError(f"{self._source}: {topic}: {problem}")
        for role in self._asked:
            if not usable[role]:
                raise InputError(
                    f"{self._source}: {self._asked[role]} has no messages that fit `{role}`; "
                    f"correct --topic. {describe(self.present)}"
                )
        for role in self._task.entities:  # One message is RViz's goal or initial pose: no track.
            usable[role] = [t for t in usable[role] if len(self._rows[role, t]) > self._width(role)]
        usable = {role: topics for role, topics in usable.items() if role not in self._in_tf}
        chosen = choose_topics(self._task, usable, self.present, self._source)
        self._unused.report(
            {p.role: chosen[p.role] for p in self._task.parts}, self._task.name, notes
        )
        return chosen | dict.fromkeys(self._in_tf, absolute(TF_TOPIC))

    def table(self, role: str, topic: str, notes: Notes) -> np.ndarray:
        """A topic's rows without the unsound and the repeated ones."""
        rows = np.frombuffer(self._rows[role, topic]).reshape(-1, self._width(role))
        sound = np.abs(rows[:, VALUES:]).max(axis=1) < 1e9
        before, at, after = rows[:-2, ARRIVAL], rows[1:-1, ARRIVAL], rows[2:, ARRIVAL]
        sound[1:-1] &= (before > after) | ((before - DISORDER <= at) & (at <= after + DISORDER))
        notes.add(
            f"messages dropped as unreadable, NaN or far out of time: # on {topic}",
            int((~sound).sum()) + self._unreadable[role, topic],
        )
        rows = rows[sound]
        if role in self._task.entities:
            rows = rows[~is_repeat(rows[:, STAMP], rows[:, VALUES:])]
        return rows

    def spatial(self, role: str, topic: str) -> np.ndarray:
        """The (count, position, quaternion) of each message that is off its frame's plane."""
        return np.frombuffer(self._spatial[role, topic]).reshape(-1, 8)

    def sideways(self, topic: str) -> np.ndarray:
        """The table of the linear.y that was sent to a base whose task does not take it."""
        rows = np.array(self._sideways.get(topic, ())).reshape(-1, VALUES + 1)
        return rows[np.abs(rows[:, VALUES]) < 1e9]

    def child_frame(self, entity: str, topic: str) -> str:
        """The TF frame that an entity's poses are of, or "" if nothing says."""
        return self._task.entities[entity].tf_frame or self._children.get((entity, topic), "")

    def _width(self, role: str) -> int:
        return VALUES + self._streams[role].size

    def _read(self, key: Key, place: Place, message: Message, known: MessageType) -> None:
        (_, _, entity, part), unit = self._streams[key[0]], self._task.unit
        if part:
            if unused := known.unused_fields(message, [part]):
                self._unused.add(*key, unused)
            reading = known.read_action(message, part, unit)
            if part.kind.in_body_frame and part.name == self._task.robot:
                self._add_sideways(key[1], place, reading, unused.get(SIDE, 0.0))
        else:
            reading = known.read_state(message, entity, unit)
            if key not in self._children:
                self._children[key] = read_child_frame(message)
        number = self._frames.setdefault(reading.frame, len(self._frames))
        self._rows[key].fromlist([*place, stamp_seconds(reading.stamp), number, *reading.values])
        if (pose := known.read_spatial_pose(message)) and any(pose[2:5]):
            self._spatial[key].fromlist([place.number, *pose])

    def _add_sideways(self, topic: str, place: Place, command: Reading, speed: float) -> None:
        if speed or topic in self._sideways:  # Zeros matter only after something else.
            rows = self._sideways.setdefault(topic, array("d"))
            rows.fromlist([*place, stamp_seconds(command.stamp), 0, speed])
