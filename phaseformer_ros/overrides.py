"""The ways in which a person overrules the policy: emergency stops and teleop inputs."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_msgs.msg import Bool

from .topics import OVERHEARD, message_class

DISCOVERY = 0.5  # s for an emergency stop that is already pressed to be found and heard


class Overrides:
    """Calls `stop("estop")` or `stop("takeover")`. Call `discover` often, in episodes too."""

    def __init__(
        self,
        node: Node,
        estop_topics: Sequence[str],
        teleop_topics: Sequence[str],
        stop: Callable[[str], None],
    ) -> None:
        self._node, self._stop, self._teleop_topics = node, stop, teleop_topics
        self._pressed = dict.fromkeys(estop_topics, False)
        self._subscribed: set[Any] = set()
        self._heard_by = time.monotonic() + DISCOVERY
        for topic in estop_topics:
            self._watch_estop(topic, OVERHEARD)

    def discover(self) -> str:
        """Subscribe to what has appeared. Returns what forbids a start, or nothing."""
        node = self._node
        for topic in self._pressed:
            # One press must not be lost, nor one that was latched before this node started.
            for publisher in node.get_publishers_info_by_topic(topic):
                offer = publisher.qos_profile
                if offer.reliability == ReliabilityPolicy.RELIABLE:
                    self._watch_estop(topic, QoSProfile(depth=10, durability=offer.durability))
        for topic in self._teleop_topics:
            # A mux subscribes long before a joystick publishes.
            ends = node.get_subscriptions_info_by_topic(topic)
            for end in (ends or node.get_publishers_info_by_topic(topic))[:1]:
                self._watch_teleop(topic, end.topic_type)
        pressed = [node.resolve_topic_name(topic) for topic, on in self._pressed.items() if on]
        if pressed:
            return f"the emergency stop is on; release it (false on {pressed[0]})"
        early = time.monotonic() < self._heard_by
        return "still listening for an emergency stop; try again in a moment" if early else ""

    def _watch_estop(self, topic: str, qos: QoSProfile) -> None:
        def receive(message: Any) -> None:
            self._pressed[topic] = message.data
            if message.data:
                self._stop("estop")

        if (key := (topic, qos.reliability, qos.durability)) not in self._subscribed:
            self._subscribed.add(key)
            self._node.create_subscription(Bool, topic, receive, qos)

    def _watch_teleop(self, topic: str, kind: str) -> None:
        if topic not in self._subscribed:
            self._subscribed.add(topic)
            self._node.create_subscription(
                message_class(kind), topic, lambda _: self._stop("takeover"), OVERHEARD
            )
