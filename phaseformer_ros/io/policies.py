"""The policy nodes that command a robot, for the recorder."""

from collections.abc import Callable
from functools import partial

import msgspec
from rclpy.node import Node
from rclpy.subscription import Subscription
from std_msgs.msg import String

from phaseformer_core.robot.handover import Handover, Handovers
from phaseformer_core.robot.route_state import RouteState
from phaseformer_core.task import Task

from .discovery import command_topics, full_name
from .qos import STATES


class Policies:
    """Calls `on_word(topic, state, handover)` for each `route_state` of a policy.

    A policy is any node, whatever its name, that publishes both that and one of the task's
    commands. Call `discover` now and then.
    """

    def __init__(
        self, node: Node, task: Task, on_word: Callable[[str, RouteState, Handover], None]
    ) -> None:
        self._node, self._on_word, self._commands = node, on_word, command_topics(node, task)
        self._known: dict[str, tuple[Subscription, Handovers]] = {}

    def __contains__(self, topic: str) -> bool:
        return topic in self._known

    @property
    def driving(self) -> bool:
        """Whether one is sending commands, or has not yet said that it is not."""
        return any(not h.latest or h.latest.driving for _, h in self._known.values())

    def discover(self) -> None:
        node = self._node
        for topic in [topic for topic in self._known if not node.count_publishers(topic)]:
            node.destroy_subscription(self._known.pop(topic)[0])
        senders = {full_name(end) for commands in self._commands for end in commands.publishers()}
        for topic in (f"{name}/route_state" for name in senders if name):
            if topic not in self and node.count_publishers(topic):
                hear = partial(self._hear, topic, handovers := Handovers())
                self._known[topic] = (
                    node.create_subscription(String, topic, hear, STATES),
                    handovers,
                )

    def _hear(self, topic: str, handovers: Handovers, message: String) -> None:
        state = msgspec.json.decode(message.data, type=RouteState)
        self._on_word(topic, state, handovers.hear(state, self._node.get_clock().now().nanoseconds))
