"""The numbers on every topic of a bag that could carry one of a task's states or commands."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np
from rosbags.serde import SerdeError

from ...errors import InputError
from ...localisation.transforms import BASE_FRAMES
from ...messages import MESSAGE_TYPES, Message, MessageType, Reading, command_type, short_names
from ...messages.joints import JointMessage
from ...messages.tf import TF_TOPIC, read_child_frame
from ...task import Part, Task
from ..notes import Notes
from ..size_limits import MAX_VALUES, check_size
from .bag_tf import BagTf, namespace_of
from .plans import plan_table
from .serialisation import RawMessage, deserialise
from .shared_joints import SharedJoints, is_rival
from .tables import ARRIVAL, STAMP, VALUES, Place, stamp_seconds
from .timing import is_repeat
from .topics import (
    absolute,
    by_name,
    choose_topics,
    describe,
    looks_like_commands,
    names_a_target,
    no_messages,
    streams_of,
)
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
        self._heard: set[str] = set()  # those of them that have a message
        self.plans: dict[Key, dict[float, np.ndarray]] = defaultdict(dict)  # by a row's INDEX
        self._planned = 0  # values in those
        self._keys: dict[tuple[str, str], list[Key]] = {}  # that each topic and type feeds
        self._rows: dict[Key, array] = defaultdict(lambda: array("d"))  # flat tables
        self._spatial: dict[Key, array] = defaultdict(lambda: array("d"))
        self._sideways: dict[str, array] = {}  # by topic
        self._children: dict[Key, str] = {}
        self._unreadable: Counter[Key] = Counter()
        self._problems: dict[Key, str] = {}
        self._joints: dict[Key, SharedJoints] = {}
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
        return bool(keys) or self._may_command(name, type_name)

    def add(self, message: RawMessage, place: Place, ros1: bool) -> None:
        (topic, type_name, _, content), decoded = message, None
        for key in self._keys[topic, type_name]:
            try:
                decoded = decoded or deserialise(content, type_name, ros1)
                self._read(key, place, decoded, MESSAGE_TYPES[type_name])
            except (SerdeError, InputError) as error:
                # Until each driver has spoken once, some of the joints are missing.
                self._unreadable[key] += key not in self._joints or isinstance(error, SerdeError)
                self._problems[key] = str(error)
            check_size(
                self._source, len(self._rows.get(key, ())) + self._planned, MAX_VALUES, "values"
            )

    def only_watches(self, topic: str, type_name: str) -> bool:
        """Take note of a message, and say whether it matters only that its topic has one."""
        self._heard.add(absolute(topic))
        return not self._keys[topic, type_name]

    def add_tf_entities(self, topics: Mapping[str, str], tf: BagTf) -> None:
        """Read the entities that are TF frames, and those that have no other topic."""
        for name, entity in self._task.entities.items():
            if (topic := topics[name]) != absolute(TF_TOPIC):
                continue
            frame, fixed = self._tf_frames(name, tf)
            number = self._frames.setdefault(fixed, len(self._frames))
            rows, self._children[name, topic] = self._rows[name, topic], frame
            for count, arrival, stamp, *state in tf.poses(frame, fixed, entity, self._task.unit):
                rows.fromlist([count, arrival, stamp, number, *state])
                check_size(self._source, len(rows), MAX_VALUES, "values")
            if not rows:
                raise InputError(
                    f"{self._source}: TF never shows `{frame}` moving in `{fixed}`; "
                    "record /tf and /tf_static, or correct the task's `tf_frame` and `fixed_frame`"
                )

    def _tf_frames(self, name: str, tf: BagTf) -> tuple[str, str]:
        """An entity's frame, and the one that it is seen from."""
        task = self._task
        if frame := task.entities[name].tf_frame:
            return frame, task.fixed_frame
        is_base = name == task.robot and task.is_wheeled
        names = [*BASE_FRAMES * is_base, name]
        if not (found := tf.find(names, is_base, is_alone=len(task.entities) == 1)):
            raise no_messages(name, task, self.present, self._source)
        return found[0], task.fixed_frame or found[1]

    def choose(self, notes: Notes) -> dict[str, str]:
        """The topic of each role, or "" for a part of the action that nothing commanded."""
        usable = {role: [t for r, t in self._rows if r == role] for role in self._streams}
        for (role, topic), problem in self._problems.items():
            # Another topic of the same type must not stand in for the named one that is at fault.
            stream = self._streams[role]
            meant = by_name(stream, [*usable[role], topic]) or usable[role] or [topic]
            may_lack = stream.part and not by_name(stream, [topic]) and role not in self._asked
            if not (may_lack or set(meant) & set(usable[role]) or self._is_own_state(role, topic)):
                raise InputError(f"{self._source}: {topic}: {problem}")
        for role, topic in self._asked.items():
            is_tf = namespace_of(topic) and self._streams[role].entity.space.is_spatial
            if not (usable[role] or is_tf or self._is_own_state(role, topic)):
                raise InputError(
                    f"{self._source}: {topic} has no messages that fit `{role}`; "
                    f"correct --topic. {describe(self.present)}"
                )
        for role in self._task.entities:  # One message is RViz's goal or initial pose: no track.
            usable[role] = [t for t in usable[role] if len(self._rows[role, t]) > self._width(role)]
        usable = {role: topics for role, topics in usable.items() if role not in self._in_tf}
        chosen = choose_topics(self._task, usable, self.present, self._source)
        chosen |= dict.fromkeys(self._in_tf, absolute(TF_TOPIC))
        commanded = {part.role: chosen[part.role] for part in self._task.parts if chosen[part.role]}
        self._unused.report(commanded, self._task.name, notes)
        return chosen

    def require_no_commands(self, chosen: Mapping[str, str]) -> None:
        """Refuse to derive a part's actions if a topic that is left over may be its commands."""
        theirs = {topic for role, topic in self._rows if chosen[role]}
        left = sorted(self._heard - theirs - set(chosen.values()))
        for part in (p for p in self._task.parts if not (chosen[p.role] or p.role in self._asked)):
            for topic in left:
                kind, problem = self.present[topic], self._problems.get((part.role, topic))
                is_state = "state" in topic or kind not in self._streams[part.name].types
                if self._may_command(topic, kind) or (problem and not is_state):
                    needed = short_names(self._streams[part.role].types)
                    raise InputError(
                        f"{self._source}: {topic} seems to hold commands, but not for "
                        f"`{part.role}` of task {self._task.name} "
                        f"({problem or f'it is {short_names([kind])}, not {needed}'}). To derive "
                        f"them from the motion, add --topic {part.role}={chosen[part.name]}"
                    )

    def require_meant_commands(self, chosen: Mapping[str, str]) -> None:
        """Refuse an array, or a hand's pose or twist, that only its type makes a command.

        Forces and the poses of other things come in those types too.
        """
        for part in (p for p in self._task.parts if chosen[p.role] and p.role not in self._asked):
            kind = self.present[topic := chosen[part.role]]
            is_vague = MESSAGE_TYPES[kind].is_unnamed or part.entity.space.is_3d
            if is_vague and not (self._may_command(topic, kind) or names_a_target(topic)):
                raise InputError(
                    f"{self._source}: {topic} may or may not hold `{part.role}`; if it does, add "
                    f"--topic {part.role}={topic}, or to derive them from the motion, "
                    f"--topic {part.role}={chosen[part.name]}"
                )

    def _may_command(self, topic: str, type_name: str) -> bool:
        is_named = any(by_name(self._streams[part.role], [topic]) for part in self._task.parts)
        return is_named or looks_like_commands(topic, type_name)

    def _is_own_state(self, role: str, topic: str) -> bool:
        """Whether a topic has the states of the entity that a part moves."""
        return (part := self._streams[role].part) is not None and (part.name, topic) in self._rows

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
            if joints := self._joints.get((role, topic)):
                rows = rows[~(rivals := is_rival(rows))]
                if rivals.any() or joints.is_contested:
                    notes.say(f"ignored a second publisher on {topic}, whose joints never move")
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
        return self._children.get((entity, topic), "")

    def _width(self, role: str) -> int:
        return VALUES + self._streams[role].size

    def _read(self, key: Key, place: Place, message: Message, known: MessageType) -> None:
        (_, _, entity, part), unit = self._streams[key[0]], self._task.unit
        if isinstance(known, JointMessage) and not known.is_whole:
            if key not in self._joints:
                self._joints[key] = SharedJoints(entity, part)
            reading = self._joints[key].read(message, known, place.arrival)
        elif part:
            known = self._with_joints(known, message, part)
            reading = known.read_action(message, part, unit)
        else:
            reading = known.read_state(message, entity, unit)
        if not reading:
            return
        if part:
            self._read_rest_of_command(key, place, message, known, reading, part)
        elif key not in self._children:
            self._children[key] = read_child_frame(message)
        number = self._frames.setdefault(reading.frame, len(self._frames))
        self._rows[key].fromlist([*place, stamp_seconds(reading.stamp), number, *reading.values])
        if (pose := known.read_spatial_pose(message)) and any(pose[2:5]) and not entity.space.is_3d:
            self._spatial[key].fromlist([place.number, *pose])

    def _read_rest_of_command(
        self,
        key: Key,
        place: Place,
        message: Message,
        known: MessageType,
        read: Reading,
        part: Part,
    ) -> None:
        """Its plan, and the fields that the part does not take."""
        if known.is_whole:
            plan = plan_table(known.read_plan(message, part, self._task.unit))
            if plan is not None:
                self.plans[key][place.number], self._planned = plan, self._planned + plan.size
        if unused := known.unused_fields(message, [part]):
            self._unused.add(*key, unused)
        if part.kind.in_body_frame and part.name == self._task.robot:
            self._add_sideways(key[1], place, read, unused.get(SIDE, 0.0))

    def _with_joints(self, known: MessageType, message: Message, part: Part) -> MessageType:
        """An array has the joints of the parts that share its topic in the task, or else of all."""
        if not known.is_unnamed:
            return known
        parts = self._task.parts
        groups = [p for p in parts if p.topic == part.topic], [p for p in parts if p.entity.joints]
        whole = (
            group
            for group in groups
            if any(command_type(known.name, group).read_parts(message, [part], 1))
        )
        return command_type(known.name, next(whole, groups[0]))

    def _add_sideways(self, topic: str, place: Place, command: Reading, speed: float) -> None:
        if speed or topic in self._sideways:  # Zeros matter only after something else.
            rows = self._sideways.setdefault(topic, array("d"))
            rows.fromlist([*place, stamp_seconds(command.stamp), 0, speed])
