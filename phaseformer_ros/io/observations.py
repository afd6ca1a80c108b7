"""A task's observations, from whichever message types the robot publishes."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile

from phaseformer_core.errors import InputError
from phaseformer_core.localisation.frames import Frames, is_odometry
from phaseformer_core.localisation.origin import Origin
from phaseformer_core.messages import read_state
from phaseformer_core.robot.assembly import Assembler
from phaseformer_core.robot.lag import Lag
from phaseformer_core.robot.presets import state_topic
from phaseformer_core.task import Pose, Task

from .discovery import owner
from .inbox import publishers_of
from .qos import NEWEST, STATE_TYPES, absolute_flag, brief, message_class, stamp_of

FRESH = 1.0  # s within which a pose must have arrived to be marked as the origin
SIMULATED = 1e8  # s; a stamp below this counts from a simulator's start, and is no date


class Observations:
    """Calls `callback(observation, stamp)`: a tuple in the task's frame and units, and nanoseconds.

    Call `discover` now and then, but not during an episode: it may move the origin. A change of
    frame calls `on_frame_change()` first, and entities in different frames give no observation.
    """

    def __init__(
        self,
        node: Node,
        task: Task,
        callback: Callable[[tuple[float, ...], int], None],
        qos: QoSProfile = NEWEST,
        anchor: Pose | None = None,
        on_frame_change: Callable[[], None] = lambda: None,
    ) -> None:
        self._node, self._task, self._callback, self._qos = node, task, callback, qos
        self.topics: dict[str, list[str]] = {}  # the entities on each
        for name in task.entities:
            self.topics.setdefault(state_topic(task, name), []).append(name)
        self._robot_topic = state_topic(task, task.robot)
        self._subscriptions: dict[str, Any] = {}
        self._assembler = Assembler(task.entities)
        self._unreadable: dict[str, str] = {}
        self._robot: tuple[float, ...] = ()
        self._robot_arrived = -FRESH
        self.robot_message: Any = None  # the latest
        self.frames, self._on_frame_change = Frames(), on_frame_change
        self._follows_clock = node.get_parameter("use_sim_time").value
        self._unfollowed_clock = False
        self._lags = {name: (Lag(), Lag()) for name in task.entities}  # by steady time, by /clock
        resolved = node.resolve_topic_name(self._robot_topic)
        self._absolute_flag = absolute_flag(resolved)
        self.origin = Origin(task, f"{node.context.get_domain_id()}{resolved}", anchor)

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

    def discover(self) -> str:
        """Subscribe to what has appeared. Returns what is wrong, with the remedy, or nothing."""
        problems = self.connect(), self.frames.problem(time.monotonic()), self.origin_problem()
        return next(filter(None, problems), "")

    def connect(self) -> str:
        """The part of `discover` that concerns topics and types."""
        problems = [self._subscribe(topic) for topic in self.topics]
        published = bool(self._node.count_publishers("/clock"))
        self._unfollowed_clock = published and not self._follows_clock
        return next(filter(None, [*problems, *self._unreadable.values()]), "")

    def origin_problem(self) -> str:
        """Take up the latest mark. Returns why poses are not in the task's frame, or nothing."""
        if self._task.entities[self._task.robot].kind != "pose" or self.robot_message is None:
            return ""
        frame = self.frames[self._task.robot]
        self.origin.refresh(publishers_of(self._node, self._robot_topic), frame)
        odometry = is_odometry(frame, hasattr(self.robot_message, "child_frame_id"))
        return self.origin.problem(odometry and not self._is_absolute())

    def set_origin(self) -> str:
        """Take the robot's present pose to be where the route begins."""
        if self._task.entities[self._task.robot].kind != "pose":
            raise InputError(f"the robot of task {self._task.name} has no pose to mark")
        sources = publishers_of(self._node, self._robot_topic)
        if not sources or time.monotonic() - self._robot_arrived > FRESH:
            raise InputError("no pose is arriving; `phaseformer doctor` says why")
        self.origin.mark(self._robot, sources, self.frames[self._task.robot])
        return "this pose is now ({:.4g}, {:.4g}, {:.3g})".format(*self.origin.anchor)

    def _is_absolute(self) -> bool:
        """Whether the pose comes only from our simulator, whose `odom` is the room itself."""
        sources, simulators = (
            {owner(end) for end in self._node.get_publishers_info_by_topic(topic)}
            for topic in (self._robot_topic, self._absolute_flag)
        )
        return bool(sources) and sources <= simulators

    def _subscribe(self, topic: str) -> str:
        node, name = self._node, self._node.resolve_topic_name(topic)
        usable = STATE_TYPES[self._task.entities[self.topics[topic][0]].kind]
        offered = {publisher.topic_type for publisher in node.get_publishers_info_by_topic(topic)}
        if not offered:
            return f"nothing publishes {name}; start the driver, or correct the namespace or topic"
        classes = [message_class(kind) for kind in usable if kind in offered]
        if not classes:
            return f"{name} carries {brief(offered)}; choose a topic of {brief(usable)}"
        current = self._subscriptions.get(topic)
        if current is None or current.msg_type not in classes:
            if current is not None:
                node.destroy_subscription(current)
            receive = partial(self._receive, self.topics[topic])
            self._subscriptions[topic] = node.create_subscription(
                classes[0], topic, lambda message: receive(message), self._qos
            )
        return ""

    def _receive(self, names: list[str], message: Any) -> None:
        task, stamp, now = self._task, stamp_of(message), time.monotonic()
        for name in names:
            entity = task.entities[name]
            try:
                state = read_state(message, entity, task.unit)
            except InputError as error:
                # Several drivers may share joint_states, each with its own joints.
                if self._unreadable.get(name) != "":
                    self._unreadable[name] = str(error)
                continue
            self._unreadable[name] = ""
            self._time_message(name, stamp / 1e9, now)
            if entity.kind != "vector" and self.frames.add(name, message.header.frame_id, now):
                self._on_frame_change()
            if name == task.robot:
                self._robot, self._robot_arrived = state, now
                self.robot_message = message
            observation = self._assembler.add(name, stamp, self.origin.apply(state, entity.kind))
            if observation is not None and not self.frames.mixed:
                self._callback(observation, stamp)

    def _time_message(self, entity: str, stamp: float, now: float) -> None:
        steady, simulated = self._lags[entity]
        # With no clock to compare them with, a slow simulator's stamps would look like a backlog.
        unjudged = self._unfollowed_clock and stamp < SIMULATED
        steady.add(now if unjudged else stamp, now)
        if self._follows_clock:
            simulated.add(stamp, self._node.get_clock().now().nanoseconds / 1e9)
