"""A task's observations, from whichever message types the robot publishes."""

import time
from collections.abc import Callable

from rclpy.node import Node
from rclpy.qos import QoSProfile

from phaseformer_core.errors import InputError
from phaseformer_core.localisation.frames import Frames, is_odometry
from phaseformer_core.localisation.origin import Origin
from phaseformer_core.messages import MESSAGE_TYPES, Message, Reading
from phaseformer_core.robot.drivers import ODOMETRY
from phaseformer_core.robot.lag import Lag
from phaseformer_core.robot.synchroniser import Synchroniser
from phaseformer_core.task import Pose, Task

from .discovery import StateTopic, state_topics
from .qos import NEWEST
from .subscriptions import TypedSubscription

FRESH = 1.0  # s within which a pose must have arrived to be marked as the origin
RECENT = 0.25  # s for which a pose's stamp may stand for the robot's clock; half a base's timeout
SIMULATED = 1e8  # s; a stamp below this counts from a simulator's start, and is no date


class Observations:
    """Calls `callback(observation)`, whose values have been moved by the marked origin, if any.

    Call `discover` now and then, but not during an episode: it may move the origin. A change of
    frame calls `on_frame_change()` first, and entities in different frames give no observation.
    """

    def __init__(
        self,
        node: Node,
        task: Task,
        callback: Callable[[Reading], None],
        qos: QoSProfile = NEWEST,
        anchor: Pose | None = None,
        on_frame_change: Callable[[], None] = lambda: None,
    ) -> None:
        self._node, self._task, self._callback = node, task, callback
        self.topics = state_topics(node, task)
        self._subscriptions = {topic: self._subscription(topic, qos) for topic in self.topics}
        self._robot_topic = next(topic for topic in self.topics if task.robot in topic.entities)
        self._has_pose = task.robot_part.entity.space.is_oriented
        self._synchroniser = Synchroniser(task.entities)
        self._unreadable: dict[str, str] = {}
        self._robot: Reading | None = None  # the latest, as it came
        self._robot_arrived = -FRESH
        self.frames, self._on_frame_change = Frames(), on_frame_change
        self._follows_clock = node.get_parameter("use_sim_time").value
        self._unfollowed_clock = False
        self._lags = {name: (Lag(), Lag()) for name in task.entities}  # by steady time, by /clock
        self.origin = Origin(
            task, f"{node.context.get_domain_id()}{self._robot_topic.name}", anchor
        )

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

    def discover(self) -> str:
        """Subscribe to what has appeared. Returns what is wrong, with the remedy, or nothing."""
        problems = [self.connect(topic) for topic in self.topics]
        problems += self.frames.problem(time.monotonic()), self.origin_problem()
        published = bool(self._node.count_publishers("/clock"))
        self._unfollowed_clock = published and not self._follows_clock
        return next(filter(None, problems), "")

    def connect(self, topic: StateTopic) -> str:
        """Subscribe to one of `topics`. Returns why it cannot be read, or nothing."""
        try:
            self._subscriptions[topic].follow(topic.published_types())
        except InputError as error:
            return str(error)
        return next(filter(None, map(self._unreadable.get, topic.entities)), "")

    def origin_problem(self) -> str:
        """Take up the latest mark. Returns why poses are not in the task's frame, or nothing."""
        if not (self._has_pose and self._robot):
            return ""
        topic, frame = self._robot_topic, self._robot.frame
        self.origin.refresh(topic.publisher_ids(), frame)
        odometry = is_odometry(frame, self._subscriptions[topic].type == ODOMETRY)
        return self.origin.problem(odometry and not topic.is_absolute())

    def set_origin(self) -> str:
        """Take the robot's present pose to be where the route begins."""
        if not self._has_pose:
            raise InputError(f"the robot of task {self._task.name} has no pose to mark")
        sources = self._robot_topic.publisher_ids()
        if not (sources and self._robot) or time.monotonic() - self._robot_arrived > FRESH:
            raise InputError("no pose is arriving; `phaseformer doctor` says why")
        self.origin.mark(self._robot.values, sources, self._robot.frame)
        return "this pose is now ({:.4g}, {:.4g}, {:.3g})".format(*self.origin.anchor)

    def _subscription(self, topic: StateTopic, qos: QoSProfile) -> TypedSubscription:
        return TypedSubscription(topic, lambda message: self._receive(topic, message), qos)

    def _receive(self, topic: StateTopic, message: Message) -> None:
        task, now = self._task, time.monotonic()
        if not (message_type := MESSAGE_TYPES.get(self._subscriptions[topic].type)):
            return
        for name in topic.entities:
            try:
                reading = message_type.read_state(message, task.entities[name], task.unit)
            except InputError as error:
                # Several drivers may share joint_states, each with its own joints.
                if self._unreadable.get(name) != "":
                    self._unreadable[name] = str(error)
                continue
            self._unreadable[name] = ""
            self._add(name, reading, now)

    def _add(self, name: str, reading: Reading, now: float) -> None:
        space = self._task.entities[name].space
        self._track_lag(name, reading.stamp / 1e9, now)
        if space.is_spatial and self.frames.add(name, reading.frame, now):
            self._on_frame_change()
        if name == self._task.robot:
            self._robot, self._robot_arrived = reading, now
        moved = Reading(self.origin.to_task(reading.values, space), reading.stamp, reading.frame)
        if (observation := self._synchroniser.add(name, moved)) and not self.frames.mixed:
            self._callback(observation)

    def _track_lag(self, entity: str, stamp: float, now: float) -> None:
        steady, simulated = self._lags[entity]
        # With no clock to compare them with, a slow simulator's stamps would look like a backlog.
        unjudged = self._unfollowed_clock and stamp < SIMULATED
        steady.add(now if unjudged else stamp, now)
        if self._follows_clock:
            simulated.add(stamp, self._node.get_clock().now().nanoseconds / 1e9)
