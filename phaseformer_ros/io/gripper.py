"""A gripper that is commanded by one of control_msgs' actions, which is imported only if it is."""

import time
import uuid
from collections.abc import Callable
from functools import partial

from rclpy.action import ActionClient
from rclpy.client import Client
from rclpy.task import Future
from rclpy.topic_endpoint_info import TopicEndpointInfo
from unique_identifier_msgs.msg import UUID

from phaseformer_core.errors import InputError
from phaseformer_core.messages import Message, short_names
from phaseformer_core.robot.gripper_goals import GoalFilter, GripEstimate

from .discovery import CommandTopic, Topic, message_class
from .driver_parameters import DriverParameters
from .goal_status import GoalCallback, GoalWatch

PLAIN, PARALLEL = "control_msgs/action/GripperCommand", "control_msgs/action/ParallelGripperCommand"


class GripperServer:
    """The action server that has a command topic's name, if any. See GoalWatch for the rest."""

    def __init__(
        self,
        topic: CommandTopic,
        on_goal: GoalCallback = lambda _: None,
        on_end: GoalCallback = lambda _: None,
    ) -> None:
        self.topic, self.part, self._on_goal, self._on_end = topic, topic.parts[0], on_goal, on_end
        self._feedback = Topic(topic.node, f"{topic.name}/_action/feedback")
        self.type = ""  # of the action, once it has been found

    def ends(self) -> list[TopicEndpointInfo]:
        """A publisher of each such server. Only joints' targets can go to one."""
        could_be = self.part.kind.is_target and self.part.entity.joints
        return self._feedback.publishers() if could_be else []

    def find(self) -> bool:
        """Whether it is there. InputError if it cannot take the part."""
        if not (ends := self.ends()):
            return False
        name, topic = ends[0].topic_type.removesuffix("_FeedbackMessage"), self.topic
        if name not in (PLAIN, PARALLEL) or self.type not in ("", name):
            raise InputError(
                f"{topic.name} is an action of type {short_names([name])}; choose a topic, or an "
                f"action of {short_names([self.type] if self.type else [PLAIN, PARALLEL])}"
            )
        if sum(part.size for part in topic.parts) > 1:
            raise InputError(f"{topic.name} moves one joint; list only that in the part's `joints`")
        if not self.type:
            message_class(name)
            self.type = name
            GoalWatch(topic.node, topic.name, self._on_goal, self._on_end)
        return True


class GripperClient:
    """Sends a goal when the command has changed, and calls `on_other()` for others' goals.

    It never waits, and never cancels: a goal that stands is what keeps the grip. `effort` is in
    the joint's units, and by default the controller's `max_effort`.
    """

    def __init__(
        self, topic: CommandTopic, on_other: Callable[[], None], effort: float | None = None
    ) -> None:
        self.server, self._on_other = GripperServer(topic, self._hear_goal), on_other
        self._node = topic.node
        self._client: ActionClient | None = None
        self._filter = GoalFilter(*self.server.part.limits[:, 0])
        self._parameters = DriverParameters(topic.node, ["max_effort"])
        self._effort, self._usual_effort = effort, 0.0
        self._own = uuid.uuid4().bytes[:8]  # the first half of each of our goals' IDs

    def problem(self) -> str:
        """Why a goal cannot be sent to the server that has been found, or nothing."""
        name = self.server.topic.name
        self._client = self._client or ActionClient(
            self._node, message_class(self.server.type), name
        )
        parameters = self._parameters.of(self.server.ends())
        if parameters is None or not self._client.server_is_ready():
            return f"{name} is not ready for a goal; try again in a moment"
        usual = parameters.get("max_effort")
        self._usual_effort = usual if isinstance(usual, float) else 0.0
        return ""

    def forget(self) -> None:
        """Send the next command, whatever it is."""
        self._filter.forget()

    def send(self, position: float) -> None:
        if not (self._client and self._filter.accepts(position, time.monotonic())):
            return
        identity = UUID(uuid=list(self._own + uuid.uuid4().bytes[8:]))
        answer = self._client.send_goal_async(self._goal(position), goal_uuid=identity)
        answer.add_done_callback(self._hear_answer)

    def _goal(self, position: float) -> Message:
        goal = message_class(self.server.type).Goal()  # type: ignore[attr-defined]
        command = goal.command
        if self.server.type == PLAIN:
            command.position, command.max_effort = position, self._effort or self._usual_effort
        else:
            command.name, command.position = list(self.server.part.entity.joints), [position]
            command.effort = [self._effort] if self._effort else []
        return goal

    def _hear_answer(self, answer: Future) -> None:
        if (goal := answer.result()) and not goal.accepted:
            self.forget()
            refused = f"{self.server.topic.name} refused a goal; is its controller active?"
            self._node.get_logger().warning(refused, throttle_duration_sec=5)

    def _hear_goal(self, identity: UUID) -> None:
        if not bytes(identity.uuid).startswith(self._own):
            self.forget()
            self._on_other()


class GripperListener:
    """For the recorder: keeps `estimate` up to date with the server's goals and their results."""

    def __init__(self, topic: CommandTopic) -> None:
        self.server = GripperServer(topic, self._begin, self._ask_result)
        self.estimate = GripEstimate(*self.server.part.limits[:, 0])
        self._results: Client | None = None
        self._goals = 0

    def find(self) -> bool:
        """As GripperServer's."""
        if (is_there := self.server.find()) and not self._results:
            topic = self.server.topic
            service = message_class(self.server.type).Impl.GetResultService  # type: ignore[attr-defined]
            self._results = topic.node.create_client(service, f"{topic.name}/_action/get_result")
        return is_there

    def _begin(self, _: UUID) -> None:
        self._goals += 1
        self.estimate.begin()

    def _ask_result(self, identity: UUID) -> None:
        if self._results:
            answer = self._results.call_async(self._results.srv_type.Request(goal_id=identity))
            answer.add_done_callback(partial(self._hear_result, self._goals))

    def _hear_result(self, number: int, answer: Future) -> None:
        if (response := answer.result()) and number == self._goals:
            self.estimate.end(response.result.stalled)
