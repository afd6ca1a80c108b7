"""Collects a bag's messages into tracks, in one pass that keeps only their numbers."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

import numpy as np
from rosbags.serde import SerdeError

from ...errors import InputError
from ...messages import MESSAGE_TYPES, Message, MessageType, Reading
from ...task import Part, Task
from ..demonstrations import EpisodeLabel
from ..notes import Notes
from ..size_limits import MAX_MESSAGES, MAX_VALUES, check_size
from .episode_label import LABEL_TOPIC, LABEL_TYPE, Label, decode_label
from .frames import common_frame, most_used_frame, to_task_frame
from .policy_states import TOPICS, PolicyState, choose_policy, parse_state
from .run import Run
from .serialisation import RawMessage, deserialise
from .timing import is_repeat, synchronise
from .topics import absolute, by_name, choose_topics, describe, streams_of
from .track import Track
from .unused_fields import UnusedFields

DISORDER = 0.5  # s that arrival times may be out of order before the clock counts as reset
# The columns of a topic's table. INDEX counts messages in the bag, and FRAME is a frame's number.
INDEX, ARRIVAL, STAMP, FRAME, VALUES = range(5)
# Roles of the tables that are not the task's. Each has one value.
POLICY, SIDEWAYS = "/policy", "/sideways"


class Collector:
    """Offer each topic to `wants`, `add` the messages of those accepted, and then call `runs`.

    Every topic that could matter is read, since only the whole bag shows which ones do.
    """

    def __init__(self, task: Task, topics: Mapping[str, str], source: object) -> None:
        self._task, self._source, self._streams = task, source, streams_of(task)
        if unknown := set(topics) - set(self._streams):
            raise InputError(
                f"--topic {min(unknown)}=...: task {task.name} has no such entity or action; "
                f"choose from {', '.join(self._streams)}"
            )
        self._asked = {role: absolute(topic) for role, topic in topics.items()}
        self._present: dict[str, str] = {}
        # For each topic and type, the (role, absolute topic) of the tables that it feeds.
        self._keys: dict[tuple[str, str], list[tuple[str, str]]] = {}
        # A flat table for each role and topic.
        self._rows: dict[tuple[str, str], array] = defaultdict(lambda: array("d"))
        self._unreadable: Counter[tuple[str, str]] = Counter()
        self._problems: dict[tuple[str, str], str] = {}
        self._states: list[PolicyState] = []  # which the table POLICY indexes
        self._unused = UnusedFields()
        self._count, self._epoch = 0, 0
        self.latest = 0  # ns, the arrival of the last state or command
        self._frames = {"": 0}
        self.label: Label | None = None
        # Both are known once `runs` has begun.
        self.frame = ""  # of the entities, if any names one
        self.frame_changes: list[str] = []  # in words

    def wants(self, topic: str, type_name: str) -> bool:
        """Whether a topic could carry something that the task needs."""
        name = absolute(topic)
        self._present[name] = type_name
        self._keys[topic, type_name] = keys = [
            (role, name)
            for role, stream in self._streams.items()
            if type_name in stream.types and self._asked.get(role, name) == name
        ]
        is_ours = type_name == LABEL_TYPE and (topic == LABEL_TOPIC or name.endswith(TOPICS))
        return bool(keys) or is_ours

    def add(self, message: RawMessage, ros1: bool = False) -> None:
        """Take a message of a topic that `wants` accepted."""
        topic, type_name, arrival, content = message
        if (topic, type_name) == (LABEL_TOPIC, LABEL_TYPE):
            self.label = decode_label(content, self._source, ros1)
            return
        self._count, self._epoch = self._count + 1, self._epoch or arrival
        check_size(self._source, self._count, MAX_MESSAGES, "pose, joint and command messages")
        if type_name == LABEL_TYPE:
            state = parse_state(absolute(topic), deserialise(content, type_name, ros1).data)
            self._keep((POLICY, absolute(topic)), arrival, Reading((len(self._states),)))
            self._states.append(state)
            return
        self.latest, decoded = arrival, None
        for key in self._keys[topic, type_name]:
            try:
                decoded = decoded or deserialise(content, type_name, ros1)
                self._read(key, arrival, decoded, MESSAGE_TYPES[type_name])
            except (SerdeError, InputError) as error:
                self._unreadable[key] += 1
                self._problems[key] = str(error)
            check_size(self._source, len(self._rows.get(key, ())), MAX_VALUES, "values")

    def _read(
        self, key: tuple[str, str], arrival: int, message: Message, known: MessageType
    ) -> None:
        _, _, entity, part = self._streams[key[0]]
        if not part:
            self._keep(key, arrival, known.read_state(message, entity, self._task.unit))
            return
        if unused := known.unused_fields(message, [part]):
            self._unused.add(*key, unused)
        self._keep(key, arrival, reading := known.read_action(message, part, self._task.unit))
        # Zeros matter only once there has been something else.
        if _is_base(part, self._task) and (
            "linear.y" in unused or (SIDEWAYS, key[1]) in self._rows
        ):
            speed = unused.get("linear.y", 0.0)
            self._keep((SIDEWAYS, key[1]), arrival, Reading((speed,), reading.stamp))

    def _keep(self, key: tuple[str, str], arrival: int, reading: Reading) -> None:
        values, stamp, frame = reading
        number = self._frames.setdefault(frame, len(self._frames))
        seconds = (arrival - self._epoch) / 1e9
        stamped = stamp // 10**9 + stamp % 10**9 / 1e9  # A float cannot hold all the ns.
        self._rows[key].fromlist([self._count, seconds, stamped, number, *values])

    def runs(self, notes: Notes) -> Iterator[Run]:
        """The track of each role, for each stretch between resets of the bag's clock."""
        topics = self._choose()
        self._unused.report(
            {p.role: topics[p.role] for p in self._task.parts}, self._task.name, notes
        )
        tables = {role: self._table(role, topic, notes) for role, topic in topics.items()}
        self._keep_one_frame(tables, notes)
        commands = topics[self._task.robot_part.role]
        policy = choose_policy((topic for role, topic in self._rows if role == POLICY), commands)
        for role, topic in (POLICY, policy), (SIDEWAYS, commands):
            rows = np.array(self._rows.get((role, topic), ())).reshape(-1, VALUES + 1)
            tables[role] = rows[np.abs(rows[:, VALUES]) < 1e9]
        robot = tables[self._task.robot]
        resets = robot[1:, INDEX][np.diff(robot[:, ARRIVAL]) < -DISORDER]
        notes.add("splits where the bag's clock jumped back: #", len(resets))
        splits = [np.split(rows, rows[:, INDEX].searchsorted(resets)) for rows in tables.values()]
        for run in zip(*splits, strict=True):
            yield self._run(dict(zip(tables, run, strict=True)), notes)

    def _run(self, tables: dict[str, np.ndarray], notes: Notes) -> Run:
        tables = {r: rows[rows[:, ARRIVAL].argsort(kind="stable")] for r, rows in tables.items()}
        arrivals = {role: rows[:, ARRIVAL].copy() for role, rows in tables.items()}
        stamps = {role: rows[:, STAMP] for role, rows in tables.items()}
        times = synchronise(arrivals, stamps, self._task, notes)
        tracks = {role: Track(times[role], rows[:, VALUES:]) for role, rows in tables.items()}
        policy, sideways, label = tracks.pop(POLICY), tracks.pop(SIDEWAYS), self.label
        states = tuple((at, self._states[int(index)]) for at, (index,) in zip(*policy, strict=True))
        named = EpisodeLabel(label.route, label.correction) if label else EpisodeLabel()
        return Run(tracks, named, label is not None, policy=states, sideways=sideways)

    def _keep_one_frame(self, tables: dict[str, np.ndarray], notes: Notes) -> None:
        """Keep each entity's messages in its most used frame, and refuse entities that differ."""
        names, used, self.frame_changes = list(self._frames), {}, []
        for name in self._task.entities:
            frames = tables[name][:, FRAME].astype(int)
            most, strays = most_used_frame(frames)
            used[name] = names[most]
            if strays.any():
                change = (
                    f"{self._streams[name].topic} changed its frame between `{names[most]}` "
                    f"and `{names[frames[strays][0]]}`"
                )
                self.frame_changes.append(change)
                notes.say(f"{self._source}: {change}: read only what is in `{names[most]}`")
                tables[name] = tables[name][~strays]
        self.frame = common_frame(used, self._source)

    def _choose(self) -> dict[str, str]:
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
                    f"correct --topic. {describe(self._present)}"
                )
        for role in self._task.entities:  # One message is RViz's goal or initial pose: no track.
            usable[role] = [t for t in usable[role] if len(self._rows[role, t]) > self._width(role)]
        return choose_topics(self._task, usable, self._present, self._source)

    def _width(self, role: str) -> int:
        return VALUES + self._streams[role].size

    def _table(self, role: str, topic: str, notes: Notes) -> np.ndarray:
        """A topic's rows without the unsound and the repeated ones, in the task's frame."""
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
        if self.label and self.label.origin:
            rows[:, VALUES:] = to_task_frame(
                rows[:, VALUES:], self._streams[role], self.label.origin
            )
        return rows


def _is_base(part: Part, task: Task) -> bool:
    return part.name == task.robot and part.kind.in_body_frame
