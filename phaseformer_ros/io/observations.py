"""A task's observations, from whichever message types the robot publishes."""

import math
import time
from collections.abc import Callable, Sequence
from functools import partial

from rclpy.node import Node
from rclpy.qos import QoSProfile

from phaseformer_core.errors import InputError
from phaseformer_core.localisation.fixed_frame import FixedFrame
from phaseformer_core.localisation.frames import Frames, is_odometry
from phaseformer_core.localisation.origin import Origin
from phaseformer_core.localisation.transforms import spatial_pose
from phaseformer_core.messages import MESSAGE_TYPES, Message, MessageType, Reading, read_header
from phaseformer_core.messages.joints import JointMessage
from phaseformer_core.messages.tf import Transform, read_child_frame
from phaseformer_core.robot.drivers import ODOMETRY
from phaseformer_core.robot.joint_states import JointStates, Unwrapper
from phaseformer_core.robot.lag import Lag
from phaseformer_core.robot.synchroniser import Synchroniser
from phaseformer_core.robot.trackers import Trackers
from phaseformer_core.task import Part, Pose, Task

from .discovery import StateTopic, Topic, state_topics
from .qos import NEWEST, QUEUED
from .subscriptions import TypedSubscription, with_sender
from .transforms import RawCallback, Transforms

FRESH = 1.0  # s within which a pose must have arrived to be marked as the origin
RECENT = 0.25  # s for which a pose's stamp may stand for the robot's clock; half a base's timeout
SIMULATED = 1e8  # s; a stamp below this counts from a simulator's start, and is no date


class Observations:
    """Calls `callback(observation)`, whose values have been moved by TF and by any marked origin.

    Call `discover` now and then, but not during an episode: it may move the origin. A change of
    frame calls `on_frame_change()` first, and frames that TF does not join give no observation.
    With `by_scans` no mark is needed or applied. `keep_tf` is given the TF that is read.
    Joints that wrap are unwrapped, and an object that its tracker has lost stays where it was.
    """

    def __init__(
        self,
        node: Node,
        task: Task,
        callback: Callable[[Reading], None],
        qos: QoSProfile = NEWEST,
        anchor: Pose | None = None,
        on_frame_change: Callable[[], None] = lambda: None,
        by_scans: bool = False,
        keep_tf: RawCallback | None = None,
    ) -> None:
        self._node, self.task, self._callback, self._by_scans = node, task, callback, by_scans
        #: Called with each state of the robot before any mark moves it, its stamp and its arrival.
        self.on_robot: Callable[[Sequence[float], int, float], None] | None = None
        self.tf, self.fixed = Transforms(node, self._hear_tf, keep_tf), FixedFrame(task)
        self.base_frame = task.entities[task.robot].tf_frame  # whose pose the robot reports
        self.topics = state_topics(node, task)
        self._subscriptions = {topic: self._subscription(topic, qos) for topic in self.topics}
        self._robot_topic = next((t for t in self.topics if task.robot in t.entities), None)
        self._has_pose = bool(task.robot_part.entity.space.angles)  # in a plane
        self.trackers = Trackers(task)
        self._synchroniser = Synchroniser(task.entities, self.trackers.names)
        self.joints = {name: JointStates(e.joints) for name, e in task.entities.items() if e.joints}
        grippers = [part.name for part in task.parts if part.kind.grips]
        spans = (task.columns(name) for name in self.joints if name not in grippers)
        self.turns = Unwrapper([c for span in spans for c in range(span.start, span.stop)])
        #: Called with each entity's name and state, as its topic or TF gives it, and its arrival.
        self.on_state: Callable[[str, Reading, float], None] | None = None
        self._columns = {name: task.columns(name) for name in task.entities}
        self._named: dict[str, set[str]] = {name: set() for name in self.joints}  # on its topic
        self._robot: Reading | None = None  # the latest, before any mark
        self._joined: Reading | None = None  # the same of the observation
        self._robot_arrived = -FRESH
        self.frames, self._on_frame_change = Frames(), on_frame_change
        self._follows_clock = node.get_parameter("use_sim_time").value
        self._unfollowed_clock = False
        self._lags = {name: (Lag(), Lag()) for name in task.entities}  # by steady time, by /clock
        source = self._robot_topic or Topic(node, task.robot)
        self.origin = Origin(task, f"{node.context.get_domain_id()}{source.name}", anchor)

    @property
    def latest(self) -> Sequence[float]:
        """The latest observation, by the present mark."""
        return self._marked(self._joined).values if self._joined else ()

    @property
    def needs_mark(self) -> bool:
        """Whether the robot's pose is odometry that nothing else corrects."""
        if self._by_scans or not (self._has_pose and self._robot):
            return False
        topic = self._robot_topic
        is_typed = topic and self._subscriptions[topic].type == ODOMETRY
        odometry = is_odometry(self._robot.frame, bool(is_typed) and not self.task.fixed_frame)
        return odometry and not self.is_simulated

    @property
    def is_simulated(self) -> bool:
        """Whether the robot is one of this package's simulators."""
        return bool(self._robot_topic and self._robot_topic.is_absolute())

    @property
    def lag(self) -> float:
        """Seconds by which the slowest entity has fallen behind.

        Under use_sim_time it must be behind both clocks: a slow simulator is behind only the
        steady one, and a late /clock upsets only the other.
        """
        return max(
            min(steady.seconds, simulated.seconds) if self._follows_clock else steady.seconds
            for steady, simulated in self._lags.values()
        )

    @property
    def robot_stamp(self) -> int:
        """The stamp of the robot's latest state in ns, or 0 if none came recently."""
        is_recent = time.monotonic() - self._robot_arrived < RECENT
        return self._robot.stamp if self._robot and is_recent else 0

    @property
    def robot_time(self) -> tuple[int, float]:
        """The stamp of the robot's latest state in ns, or 0, and its steady time of arrival."""
        return self._robot.stamp if self._robot else 0, self._robot_arrived

    def discover(self, marked: bool = True, fresh: bool = False, seen: bool = True) -> str:
        """Subscribe to what has appeared. Returns what is wrong, with the remedy, or nothing.

        Odometry must be `marked`, and to start a run, by a `fresh` mark. Objects must have been
        `seen`, unless a simulator in lockstep sends nothing until the start.
        """
        problems = [self.connect(topic) for topic in self.topics]
        problems += self.tf_problem(), self.frames.problem(time.monotonic())
        problems += (
            self.trackers.problem(time.monotonic()) * seen,
            self.origin_problem(fresh) * marked,
        )
        published = bool(self._node.count_publishers("/clock"))
        self._unfollowed_clock = published and not self._follows_clock
        return next(filter(None, problems), "")

    def connect(self, topic: StateTopic) -> str:
        """Subscribe to one of `topics`. Returns why it cannot be read, or nothing."""
        try:
            self._subscriptions[topic].follow(topic.published_types())
        except InputError as error:
            return str(error)
        for name in topic.entities:
            if self._named.get(name) and (missing := self.joints[name].missing):
                return (
                    f"{topic.name} has no position for {', '.join(missing)}, only for "
                    f"{', '.join(sorted(self._named[name]))}; correct the task's `joints`"
                )
        return ""

    def tf_problem(self) -> str:
        """Listen to TF if that is needed. Returns why it does not place everything, or nothing."""
        if not self.fixed.foreign:
            return ""
        missing = self.tf.listen(moving=True) * bool(self.task.fixed_frame)
        return missing or self.fixed.problem(self.tf.tree, time.monotonic())

    def origin_problem(self, fresh: bool = False) -> str:
        """Take up the latest mark. Returns why poses are not in the task's frame, or nothing."""
        if self._by_scans or not (self._has_pose and self._robot):
            return ""
        self.origin.refresh(self._sources(), self._robot.frame)
        return self.origin.problem(self.needs_mark, fresh)

    def set_origin(self) -> str:
        """Take the robot's present pose to be where the route begins."""
        if not self._has_pose:
            raise InputError(f"the robot of task {self.task.name} has no pose to mark")
        if self._by_scans:
            return "this policy finds its place by its laser, and needs no mark"
        sources = self._sources()
        if not (sources and self._robot) or time.monotonic() - self._robot_arrived > FRESH:
            raise InputError("no pose is arriving; `phaseformer doctor` says why")
        self.origin.mark(self._robot.values, sources, self._robot.frame)
        return "this pose is now ({:.4g}, {:.4g}, {:.3g})".format(*self.origin.anchor)

    def to_robot(self, action: Sequence[float], part: Part) -> Sequence[float]:
        """One part of an action in the frame of the robot's topics, given it in the task's."""
        if self.turns.offsets and part.kind.is_target:
            action = self.turns.as_read(action, part.state_columns.start)
        return self.fixed.to_robot(self.origin.to_robot(action, part), part)

    def _sources(self) -> frozenset[str]:
        return (self._robot_topic or self.tf.topic).publisher_ids()

    def _subscription(self, topic: StateTopic, qos: QoSProfile) -> TypedSubscription:
        # Where drivers share a topic of joints, the newest message may be another's.
        is_shared = qos is NEWEST and self.task.entities[topic.entities[0]].joints
        receive = with_sender(partial(self._receive, topic))
        return TypedSubscription(topic, receive, QUEUED if is_shared else qos)

    def _receive(self, topic: StateTopic, message: Message, sender: str | None) -> None:
        now = time.monotonic()
        if not (message_type := MESSAGE_TYPES.get(self._subscriptions[topic].type)):
            return
        for name in topic.entities:
            if isinstance(message_type, JointMessage):
                positions = message_type.read_joints(message, True)
                if self.joints[name].missing:
                    self._named[name].update(positions)
                values = self.joints[name].add(positions, now, sender)
                reading = Reading(values, read_header(message)[0]) if values else None
            else:
                reading = self._placed(name, message, message_type, now)
            if reading:
                self._add(name, reading, now)

    def _placed(
        self, name: str, message: Message, message_type: MessageType, now: float
    ) -> Reading | None:
        """A point or a pose in the fixed frame, unless TF is stale."""
        task, entity = self.task, self.task.entities[name]
        reading = message_type.read_state(message, entity, task.unit)
        if name == task.robot:
            self.base_frame = read_child_frame(message)
        is_foreign = self.fixed.is_foreign(name, reading.frame)
        if not (is_foreign or entity.space.is_3d):
            return reading
        pose = message_type.read_spatial_pose(message) or spatial_pose(reading.values, task.unit)
        if message_type.has_orientation and entity.space.is_3d:
            if any(pose[3:]):
                self.fixed.note_pose(name, pose)
            else:  # A point is lost with its orientation.
                reading = reading._replace(values=(math.nan,) * entity.size)
        return (
            self.fixed.transformed(name, reading, pose, self.tf.tree, now)
            if is_foreign
            else reading
        )

    def _hear_tf(self, transforms: list[Transform], now: float) -> None:
        for name in self.fixed.tf_entities:
            if reading := self.fixed.from_tf(name, transforms, self.tf.tree, now):
                self._add(name, reading, now)

    def _add(self, name: str, reading: Reading, now: float) -> None:
        if not self.trackers.add(name, reading, now):
            return
        if self.on_state:
            self.on_state(name, reading, now)
        space = self.task.entities[name].space
        self._track_lag(name, reading.stamp / 1e9, now)
        if space.is_spatial and self.frames.add(name, reading.frame, now):
            self._on_frame_change()
        if name == self.task.robot:
            self._robot, self._robot_arrived = reading, now
            if self.on_robot:
                self.on_robot(reading.values, reading.stamp, now)
        if (joined := self._synchroniser.add(name, reading)) and not self.frames.mixed:
            self._joined = joined
            self.turns.add(joined.values)
            self._callback(self._marked(joined))

    def _marked(self, joined: Reading) -> Reading:
        if self.turns.offsets:
            joined = joined._replace(values=self.turns.unwrapped(joined.values))
        if not self.origin.marked:
            return joined
        states = (
            self.origin.to_task(joined.values[self._columns[name]], entity.space)
            for name, entity in self.task.entities.items()
        )
        return Reading(sum(map(tuple, states), ()), joined.stamp, joined.frame)

    def _track_lag(self, entity: str, stamp: float, now: float) -> None:
        steady, simulated = self._lags[entity]
        # With no clock to compare them with, a slow simulator's stamps would look like a backlog.
        unjudged = self._unfollowed_clock and stamp < SIMULATED
        steady.add(now if unjudged else stamp, now)
        if self._follows_clock:
            simulated.add(stamp, self._node.get_clock().now().nanoseconds / 1e9)
