"""Collects a bag's messages into tracks, in one pass that keeps only their numbers."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from ...errors import InputError
from ...localisation.frames import ABSOLUTE_FLAG, is_odometry
from ...messages.scan import SCAN_TOPIC, SCAN_TYPE
from ...messages.tf import TF_TYPE
from ...robot.route_state import RouteState
from ...task import Task
from ..demonstrations import EpisodeLabel
from ..notes import Notes
from ..size_limits import MAX_MESSAGES, check_size
from .bag_scans import ScanTopic, TimedScans, scan_times
from .bag_tf import BagTf, namespace_of
from .continuous_tracks import continuous_tracks
from .episode_label import LABEL_TOPIC, LABEL_TYPE, Label, decode_label
from .frames import to_task_frame
from .one_frame import OneFrame
from .policy_states import TOPICS, parse_state
from .run import Run
from .serialisation import RawMessage, deserialise
from .tables import ARRIVAL, INDEX, STAMP, VALUES, Place
from .task_topics import DISORDER, TaskTopics
from .timing import synchronise
from .topics import absolute, describe, nearest_namespace, streams_of
from .track import Track

# Roles of the tables that are not the task's.
POLICY, SIDEWAYS, SCANS = "/policy", "/sideways", "/scans"
ODOMETRY = "nav_msgs/msg/Odometry"


class Collector:
    """Offer each topic to `wants`, `add` the messages of those accepted, and then call `runs`.

    Every topic that could matter is read, since only the whole bag shows which ones do.
    """

    def __init__(self, task: Task, topics: Mapping[str, str], source: object) -> None:
        self._task, self.source, self._streams = task, source, streams_of(task)
        self._is_base = task.robot_part.kind.in_body_frame
        roles = [*self._streams, *[SCAN_TOPIC] * self._is_base]
        if unknown := set(topics) - set(roles):
            raise InputError(
                f"--topic {min(unknown)}=...: task {task.name} has no such entity or action; "
                f"choose from {', '.join(roles)}"
            )
        asked = {role: absolute(topic) for role, topic in topics.items()}
        self._scan_topic = "" if SCAN_TOPIC in self._streams else asked.pop(SCAN_TOPIC, "")
        self._topics = TaskTopics(task, asked, source)
        self._asked_tf = next(filter(namespace_of, asked.values()), "")
        self._scans: dict[str, ScanTopic] = defaultdict(ScanTopic)
        self._tf: dict[str, BagTf] = defaultdict(lambda: BagTf(source))  # by namespace
        self._policies: dict[str, list[tuple[Place, RouteState]]] = defaultdict(list)
        self._count = self._kept = self._epoch = 0
        self.latest = 0  # ns, the arrival of the last state or command
        self.label: Label | None = None
        # These are known once `runs` has begun.
        self.frame = ""  # of the entities, if any names one
        self.frame_changes: list[str] = []  # in words
        self.is_odometry = False  # whether the robot is a base whose poses drift with its wheels

    def wants(self, topic: str, type_name: str) -> bool:
        """Whether a topic could carry something that the task needs."""
        name, is_ours = absolute(topic), self._topics.wants(topic, type_name)
        if type_name == SCAN_TYPE:
            return self._is_base and self._scan_topic in ("", name)
        if type_name == TF_TYPE:
            return namespace_of(name) is not None
        is_said = topic == LABEL_TOPIC or name.endswith(TOPICS)
        return is_said if type_name == LABEL_TYPE else is_ours

    def add(self, message: RawMessage, ros1: bool = False) -> None:
        """Take a message of a topic that `wants` accepted."""
        topic, type_name, arrival, content = message
        if (topic, type_name) == (LABEL_TOPIC, LABEL_TYPE):
            self.label = decode_label(content, self.source, ros1)
            return
        is_ours = type_name not in (SCAN_TYPE, TF_TYPE, LABEL_TYPE)
        if is_ours and self._topics.only_watches(topic, type_name):
            return
        self._count, self._epoch = self._count + 1, self._epoch or arrival
        place, name = Place(self._count, (arrival - self._epoch) / 1e9), absolute(topic)
        if type_name == SCAN_TYPE:
            self._scans[name].add(place, content, ros1)
        elif type_name == TF_TYPE:
            self._tf[namespace_of(name) or ""].add(name, place, content, ros1)
            if any(entity.tf_frame for entity in self._task.entities.values()):
                self.latest = arrival
        else:
            self._kept += 1
            check_size(self.source, self._kept, MAX_MESSAGES, "pose, joint and command messages")
            if type_name == LABEL_TYPE:
                text = deserialise(content, type_name, ros1).data
                self._policies[name].append((place, parse_state(name, text)))
            else:
                self._topics.add(message, place, ros1)
                self.latest = arrival

    def runs(self, notes: Notes) -> Iterator[Run]:
        """The track of each role, for each stretch between resets of the bag's clock."""
        task, topics = self._task, self._topics.choose(notes)
        commands = topics[task.robot_part.role] or topics[task.robot]
        tf = self._tf[nearest_namespace(self._tf, self._asked_tf or commands)]
        self._topics.add_tf_entities(topics, tf)
        self._topics.require_no_commands(topics)
        self._topics.require_meant_commands(topics)
        tables = self._task_tables(topics, tf, notes)
        tables[SIDEWAYS] = self._topics.sideways(commands)
        tables[POLICY], states = self._policy_table(commands)
        tables[SCANS], points = self._scan_table(topics, commands, tf, notes)
        robot = tables[task.robot]
        resets = robot[1:, INDEX][np.diff(robot[:, ARRIVAL]) < -DISORDER]
        notes.add("splits where the bag's clock jumped back: #", len(resets))
        splits = [np.split(rows, rows[:, INDEX].searchsorted(resets)) for rows in tables.values()]
        for run in zip(*splits, strict=True):
            yield self._run(dict(zip(tables, run, strict=True)), topics, states, points, notes)

    def _task_tables(
        self, topics: Mapping[str, str], tf: BagTf, notes: Notes
    ) -> dict[str, np.ndarray]:
        """The rows of each of the task's roles, in the task's frame."""
        tables = {role: self._topics.table(role, topic, notes) for role, topic in topics.items()}
        spatial = {role: self._topics.spatial(role, topic) for role, topic in topics.items()}
        one = OneFrame(self._task, tf, self._topics.frame_names, spatial, self.source)
        one.apply(tables, notes)
        self.frame, self.frame_changes = one.frame, one.changes
        present, topic = self._topics.present, topics[self._task.robot]
        is_typed = present.get(topic) == ODOMETRY and not self._task.fixed_frame
        is_exact = f"{topic}/{ABSOLUTE_FLAG}" in present
        self.is_odometry = self._is_base and is_odometry(one.frame, is_typed) and not is_exact
        if self.label and (origin := self.label.origin):
            for role, rows in tables.items():
                rows[:, VALUES:] = to_task_frame(rows[:, VALUES:], self._streams[role], origin)
        return tables

    def _policy_table(self, commands: str) -> tuple[np.ndarray, list[RouteState]]:
        """The rows of what our robot's policy said, whose value indexes those states."""
        namespaces = {topic.rpartition("policy/")[0] for topic in self._policies}
        topics = (nearest_namespace(namespaces, commands) + topic[1:] for topic in TOPICS)
        said = next(filter(None, map(self._policies.get, topics)), [])
        rows = [(*place, 0, 0, index) for index, (place, _) in enumerate(said)]
        return np.array(rows).reshape(-1, VALUES + 1), [state for _, state in said]

    def _scan_table(
        self, topics: Mapping[str, str], commands: str, tf: BagTf, notes: Notes
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """Of `scan` in the robot's namespace, or else of the only topic with scans."""
        if self._scan_topic and not self._scans:
            raise InputError(
                f"{self.source}: {self._scan_topic} has no LaserScan messages; correct --topic. "
                f"{describe(self._topics.present)}"
            )
        found, robot = list(self._scans), self._task.robot
        namespaces = [t.removesuffix(SCAN_TOPIC) for t in found if t.endswith(f"/{SCAN_TOPIC}")]
        if namespaces:
            found = [nearest_namespace(namespaces, commands) + SCAN_TOPIC]
        if len(found) > 1:
            notes.say(
                f"no scans are read from {' or '.join(found)}; choose with --topic scan=TOPIC"
            )
        topic = found[0] if len(found) == 1 else ""
        base = self._topics.child_frame(robot, topics[robot])
        return self._scans[topic].table(topic, tf, base, notes)

    def _run(
        self,
        tables: dict[str, np.ndarray],
        topics: Mapping[str, str],
        states: list[RouteState],
        points: list[np.ndarray],
        notes: Notes,
    ) -> Run:
        tables = {r: rows[rows[:, ARRIVAL].argsort(kind="stable")] for r, rows in tables.items()}
        arrivals = {role: rows[:, ARRIVAL].copy() for role, rows in tables.items()}
        stamps = {role: rows[:, STAMP] for role, rows in tables.items()}
        task = self._task
        times, robot = synchronise(arrivals, stamps, task, notes), task.robot
        tracks = {role: Track(times[role], rows[:, VALUES:]) for role, rows in tables.items()}
        policy, sideways, scans = map(tracks.pop, (POLICY, SIDEWAYS, SCANS))
        plans = {part.role: self._topics.plans[part.role, topics[part.role]] for part in task.parts}
        tracks, wrapping = continuous_tracks(tracks, tables, plans, task, self.source)
        taken, label = scan_times(scans, stamps[SCANS], times[robot], stamps[robot]), self.label
        return Run(
            tracks,
            EpisodeLabel(label.route, label.correction) if label else EpisodeLabel(),
            is_recorded=label is not None,
            policy=tuple((at, states[int(index)]) for at, (index,) in zip(*policy, strict=True)),
            sideways=sideways,
            scans=TimedScans(taken, [points[int(index)] for index in scans.values[:, 1]]),
            derived=frozenset(role for role, topic in topics.items() if not topic),
            wrapping=wrapping,
        )
