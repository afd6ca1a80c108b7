"""A task's observations, from whichever message types the robot publishes."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile

from phaseformer_core.errors import InputError
from phaseformer_core.messages import read_state
from phaseformer_core.robot.assembly import Assembler
from phaseformer_core.robot.origin import Origin
from phaseformer_core.robot.presets import state_topic
from phaseformer_core.task import Task

from .topics import NEWEST, STATE_TYPES, brief, message_class, stamp_of

FRESH = 1.0  # s within which a pose must have arrived to be marked as the origin


class Observations:
    """Calls `callback(observation, stamp)`: a tuple in the task's frame and units, and nanoseconds.

    Call `discover` now and then, but not during an episode: it may move the origin.
    """

    def __init__(
        self,
        node: Node,
        task: Task,
        callback: Callable[[tuple[float, ...], int], None],
        qos: QoSProfile = NEWEST,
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
        resolved = node.resolve_topic_name(self._robot_topic)
        self.origin = Origin(task, f"{node.context.get_domain_id()}{resolved}")

    def discover(self) -> str:
        """Subscribe to what has appeared. Returns what is wrong, with the remedy, or nothing."""
        problems = [self._subscribe(topic) for topic in self.topics]
        if self._task.entities[self._task.robot].kind == "pose":
            self.origin.refresh(self._sources())
        if self.origin.lost:
            problems.append(
                "the odometry has restarted since the origin was marked; "
                "put the robot on its mark and call set_origin"
            )
        return next(filter(None, [*problems, *self._unreadable.values()]), "")

    def set_origin(self) -> str:
        """Take the robot's present pose to be the task's origin."""
        if self._task.entities[self._task.robot].kind != "pose":
            raise InputError(f"the robot of task {self._task.name} has no pose to mark")
        sources = self._sources()
        if not sources or time.monotonic() - self._robot_arrived > FRESH:
            raise InputError("no pose is arriving; `phaseformer doctor` says why")
        self.origin.mark(self._robot, sources)
        return "this pose is now ({:g}, {:g}, {:.3g})".format(*self._task.origin)

    def _sources(self) -> frozenset[str]:
        publishers = self._node.get_publishers_info_by_topic(self._robot_topic)
        return frozenset(bytes(publisher.endpoint_gid).hex() for publisher in publishers)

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
        task, stamp = self._task, stamp_of(message)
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
            if name == task.robot:
                self._robot, self._robot_arrived = state, time.monotonic()
                self.robot_message = message
            observation = self._assembler.add(name, stamp, self.origin.apply(state, entity.kind))
            if observation is not None:
                self._callback(observation, stamp)
