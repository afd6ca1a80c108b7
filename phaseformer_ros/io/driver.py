"""The node that obeys an arm's command topic: its joints, their order, and Servo's command type."""

from collections.abc import Sequence

from rclpy.client import Client
from rclpy.topic_endpoint_info import TopicEndpointInfo

from phaseformer_core.errors import InputError
from phaseformer_core.messages import MESSAGE_TYPES, MessageType, command_type
from phaseformer_core.robot.controllers import ASKED, SERVO_UNITS, driver_problem, joint_order

from .discovery import CommandTopic, full_name, message_class
from .driver_parameters import DriverParameters

_SWITCH_TYPE = "moveit_msgs/srv/ServoCommandType"


class Driver:
    """It only asks, until `select_input` is called."""

    def __init__(self, topic: CommandTopic) -> None:
        self._topic, self._parameters = topic, DriverParameters(topic.node, ASKED)
        self.order: Sequence[str] = ()  # its joints, if it has said
        self._switch: Client | None = None

    def message_type(self, name: str) -> MessageType:
        """The type of that name, as this driver reads it."""
        return command_type(name, self._topic.parts, self.order)

    def problem(self, name: str) -> str:
        """Why it is not known to take commands of that type as they are meant, or nothing."""
        topic = self._topic
        if not (MESSAGE_TYPES[name].is_whole or topic.parts[0].entity.space.is_3d):
            return ""
        if not (ends := topic.robot_subscribers()):
            return ""
        if (parameters := self._parameters.of(ends)) is None:
            return f"{ends[0].node_name} has not yet told its parameters; try again in a moment"
        self.order = joint_order(parameters)
        problem = driver_problem(ends[0].node_name, parameters, topic.parts)
        return problem or (self._find_switch(ends) if SERVO_UNITS in parameters else "")

    def select_input(self) -> None:
        """Servo, since Iron, obeys only the kind of command that it was last told to."""
        if self._switch:
            request = self._switch.srv_type.Request()
            is_target = self._topic.parts[0].kind.is_target
            request.command_type = request.POSE if is_target else request.TWIST
            self._switch.call_async(request)

    def _find_switch(self, ends: Sequence[TopicEndpointInfo]) -> str:
        node, names = self._topic.node, [f"{full_name(end)}/switch_command_type" for end in ends]
        if not self._switch:
            if not (
                name := next((n for n, _ in node.get_service_names_and_types() if n in names), "")
            ):
                return ""
            try:
                self._switch = node.create_client(message_class(_SWITCH_TYPE), name)
            except InputError:
                return f"{name} cannot be called; install and source moveit_msgs here"
        is_ready = self._switch.service_is_ready()
        return (
            "" if is_ready else f"{self._switch.srv_name} is not there yet; try again in a moment"
        )
