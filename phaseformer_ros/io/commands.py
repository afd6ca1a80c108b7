"""Publishes a task's action: each part on its topic, in the message type that the robot takes."""

import math
import time
from array import array
from collections import deque
from collections.abc import Callable, Sequence

import numpy as np
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import QoSProfile

from phaseformer_core.errors import InputError
from phaseformer_core.messages import Message, MessageType, Values, read_header, write_header
from phaseformer_core.robot.controllers import Cadence, command_stamp
from phaseformer_core.robot.teleop import IdleTeleops
from phaseformer_core.task import Part, Task

from .discovery import DISCOVERY, CommandTopic, command_topics, message_class
from .driver import Driver
from .goal_status import GoalWatch
from .gripper import GripperClient
from .observations import Observations
from .qos import QUEUED
from .subscriptions import TypedSubscription, with_sender

#: Called with a command that another node has published, and its type; for a goal, with None.
OtherCommand = Callable[[Message, MessageType], None]


class CommandPublisher:
    """Commands the parts of one topic or action, and calls `on_other` for other nodes' commands.

    The zeros of an idle teleop go to `on_idle()` instead, if that is given.

    Call `discover` now and then. Stamps stay zero, which ros2_control reads as "on arrival": by
    a stamp from another computer's clock it would drop every command, or never time out. If
    `stamped`, and the node that obeys also reports the state, they take that state's latest stamp.
    It is by the robot's own clock, and never ahead of it. A type that `needs_stamp` always gets
    the robot's time.
    """

    def __init__(
        self,
        topic: CommandTopic,
        unit: float,
        on_other: OtherCommand | None = None,
        on_idle: Callable[[], None] | None = None,
        stamped: bool = False,
        gripper_effort: float | None = None,
    ) -> None:
        self.topic, self._unit, self._on_other, self._on_idle = topic, unit, on_other, on_idle
        self.type = ""  # as the ROS graph names it, once known
        self.is_overridden = False  # whether another node has commanded it since `begin`
        self._format, self._driver = MessageType(""), Driver(topic)
        self._gripper = GripperClient(topic, self._hear_goal, gripper_effort)
        self._publisher: Publisher | None = None
        self._is_understood = self._takes_goals = False
        self._messages: dict[str, Message] = {}  # by part; joined parts share one
        self._unwritten: set[str] = set()
        self._subscription = TypedSubscription(topic, with_sender(self._hear), QUEUED)
        self._unheard: deque[tuple[float, ...]] = deque(maxlen=2 * QUEUED.depth)
        self._own_id: str | None = None  # of our publisher, once it has been heard
        self._teleops, self._connected = IdleTeleops(), -math.inf
        self._stamped, self.cadence = stamped, Cadence()
        self._observations: Observations | None = None
        self._clock: Observations | None = None  # whose stamps are the robot's time
        self._others_stamp = 0, 0.0  # the latest, and its arrival
        controller, _, short = topic.name.rpartition("/")
        if on_other and short == "joint_trajectory":  # MoveIt uses that controller's action.
            GoalWatch(
                topic.node, f"{controller}/follow_joint_trajectory", lambda _: self._hear_goal()
            )

    @property
    def settling(self) -> bool:
        """Whether an idle teleop may be there that has not been heard for long enough to tell."""
        return time.monotonic() < self._connected + DISCOVERY and len(self.topic.publishers()) > 1

    def discover(self, observations: Observations | None = None) -> str:
        """Follow the robot's type. Returns what is wrong, with the remedy, or nothing.

        A command is sent in the frame that `observations` have its entity in.
        """
        try:
            if self._gripper.server.find():
                self._takes_goals = True
                return self._gripper.problem()
            name = self.topic.robot_type()
            if name != self.type:
                self._connect(name)
        except InputError as error:
            return str(error)
        problem = self._driver.problem(name)
        self._format, self._observations = self._driver.message_type(name), observations
        self._clock = observations if self._stamped and self.topic.robot_reports_state() else None
        for part in self.topic.parts:
            problem = problem or (self._place(part, observations) if observations else "")
        self._is_understood, self._takes_goals = not problem, False
        return problem

    def begin(self) -> None:
        """Call when a person has asked for motion, before the first command."""
        self.is_overridden = False
        self.cadence.interrupt()
        self._gripper.forget()
        self._driver.select_input()

    def send(self, part: Part, values: Values) -> None:
        """As `send_parts`, for one."""
        self.send_parts([(part, values)])

    def send_parts(self, commands: Sequence[tuple[Part, Values]]) -> None:
        """Send parts in the task's units; dropped until a robot that takes them has been found.

        Parts that the topic joins go out in one message, once each of them has been given.
        """
        if self._takes_goals:
            for _, (position,) in commands:
                self._gripper.send(float(position))
        elif self._is_understood and commands:
            for group in [commands] if self.topic.is_joined else [[each] for each in commands]:
                self._publish(group)

    def flush(self) -> None:
        """Give the last command a moment to arrive, before the process ends."""
        if self._publisher:
            self._publisher.wait_for_all_acked(Duration(nanoseconds=200_000_000))

    def _publish(self, commands: Sequence[tuple[Part, Values]]) -> None:
        first = commands[0][0]
        message, message_type = self._messages[first.name], self._format
        message_type.write_timing(message, *self.cadence.step(time.monotonic()))
        for part, values in commands:
            message_type.write_action(message, values, part, self._unit)
            self._unwritten.discard(part.name)
        if not self._publisher or (self._unwritten and self.topic.is_joined):
            self.cadence.interrupt()
            return
        if message_type.needs_stamp(first):
            write_header(message, self._robot_time(), read_header(message)[1])
        elif self._stamped and not message_type.is_whole:
            stamp = self._clock.robot_stamp if self._clock else 0
            write_header(message, stamp, read_header(message)[1])
        self._publisher.publish(message)
        if not self._own_id:
            self._unheard.append(self._values(message))

    def _robot_time(self) -> int:
        stamp, arrived = self._observations.robot_time if self._observations else self._others_stamp
        own = self.topic.node.get_clock().now().nanoseconds
        return command_stamp(stamp, time.monotonic() - arrived, own)

    def _place(self, part: Part, observations: Observations) -> str:
        """Give a part's message its frame, and a point's pose the orientation that the hand has."""
        message, space, fixed = self._messages[part.name], part.entity.space, observations.fixed
        if part.kind.is_target or space.is_3d:
            frame = fixed.own.get(part.name, observations.frames[part.name])
            write_header(message, 0, frame or fixed.name * space.is_3d)
        is_pose_of_point = space.is_3d and self._format.has_orientation and not space.is_oriented
        if not is_pose_of_point or self.cadence.is_flowing(time.monotonic()):
            return ""
        if (orientation := fixed.orientation(part.name)) is None:
            return (
                f"{self.topic.name} takes a pose, but the orientation of {part.name} is unknown; "
                "give that entity a topic of poses, or a `tf_frame`"
            )
        self._format.write_orientation(message, orientation)
        return ""

    def _connect(self, name: str) -> None:
        node, parts, new = self.topic.node, self.topic.parts, message_class(name)
        if self._publisher:
            node.destroy_publisher(self._publisher)
        self._publisher, self.type, self._own_id, self._is_understood = None, "", None, False
        self._subscription.follow([])
        self._unheard.clear()
        if self.topic.held_class() not in (None, new):
            raise InputError(f"the type of {self.topic.name} is changing; try again in a moment")
        self.type, self._format = name, self._driver.message_type(name)
        shared = self._format.new(message_class) if self.topic.is_joined else None
        self._messages = {part.name: shared or self._format.new(message_class) for part in parts}
        self._unwritten = set(self._messages)
        self._publisher = node.create_publisher(new, self.topic.topic, QoSProfile(depth=len(parts)))
        self._connected = time.monotonic()
        if self._on_other:
            self._subscription.follow([name])

    def _hear(self, message: Message, sender: str | None) -> None:
        if not (self.type and self._on_other) or self._is_own(message, sender):
            return
        now, (stamp, frame) = time.monotonic(), read_header(message)
        if (
            self._teleops.hear(sender, self._format.is_zero_velocity(message), now)
            and self._on_idle
        ):
            self._on_idle()
            return
        self.is_overridden, self._others_stamp = True, (stamp, now)
        if frame and not self._observations:  # Servo drops even a zero that is in no known frame.
            for own in self._messages.values():
                write_header(own, 0, frame)
        self._on_other(message, self._format)

    def _hear_goal(self) -> None:
        self.is_overridden = True
        if self._on_other:
            self._on_other(None, self._format)

    def _is_own(self, message: Message, sender: str | None) -> bool:
        # Not every rclpy says who sent a message, so our own are first known by their values.
        if self._own_id:
            return sender == self._own_id
        if (heard := self._values(message)) not in self._unheard:
            return False
        while self._unheard.popleft() != heard:
            pass
        if any(heard):  # anybody may send a zero
            self._own_id = sender
        return True

    def _values(self, message: Message) -> tuple[float, ...]:
        """To single precision, which is all that some types keep on their way back to us."""
        parts = self._format.read_parts(message, self.topic.parts, self._unit)
        return tuple(array("f", [value for _, values in parts for value in values]))


class Commands:
    """Publishes whole actions that are in the frame of `observations`. See CommandPublisher.

    A target that somebody else has sent stands: until `begin`, not even a hold replaces it.
    """

    def __init__(
        self,
        node: Node,
        task: Task,
        observations: Observations,
        on_other: OtherCommand,
        on_idle: Callable[[], None],
        stamped: bool = False,
        gripper_effort: float | None = None,
    ) -> None:
        self._observations = observations
        self._publishers = [
            CommandPublisher(
                topic,
                task.unit,
                on_other,
                on_idle,
                stamped and task.robot_part in topic.parts,
                gripper_effort,
            )
            for topic in command_topics(node, task)
        ]
        self._turns: dict[int, float] = {}
        self._latest: np.ndarray | None = None

    @property
    def settling(self) -> bool:
        return any(publisher.settling for publisher in self._publishers)

    @property
    def standing(self) -> np.ndarray | None:
        """The latest action, unless there was none or another node has commanded since."""
        return None if any(each.is_overridden for each in self._publishers) else self._latest

    def discover(self) -> str:
        problems = [publisher.discover(self._observations) for publisher in self._publishers]
        return next(filter(None, problems), "")

    def begin(self) -> None:
        self._latest = self.standing
        for publisher in self._publishers:
            publisher.begin()

    def send(self, action: np.ndarray) -> None:
        to_robot, turns = self._observations.to_robot, self._observations.turns.offsets
        has_wrapped, self._turns, self._latest = turns != self._turns, dict(turns), action
        for publisher in self._publishers:
            if has_wrapped:  # The previous target is now a whole turn away.
                publisher.cadence.interrupt()
            publisher.send_parts(
                [
                    (part, to_robot(action[part.columns].tolist(), part))
                    for part in publisher.topic.parts
                    if not (publisher.is_overridden and part.kind.is_target)
                ]
            )

    def flush(self) -> None:
        for publisher in self._publishers:
            publisher.flush()
