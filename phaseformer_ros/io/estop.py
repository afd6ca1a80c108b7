"""Subscribes to the emergency stop topics."""

import math
import time
from collections.abc import Callable, Sequence
from functools import partial

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from std_msgs.msg import Bool

from phaseformer_core.runtime.monitors.estop import EmergencyStop

from .discovery import DISCOVERY, SLOW_DISCOVERY, Topic, gid_text
from .qos import QUEUED
from .subscriptions import with_sender


class EstopTopics:
    """Keeps one monitor up to date for each topic, and calls `stop(reason)` on a press.

    So a press does not wait for the next observation. Call `discover` often, in episodes too.
    """

    def __init__(
        self, node: Node, topics: Sequence[str], stop: Callable[[str], None] = lambda _: None
    ) -> None:
        self.monitors = {Topic(node, topic): EmergencyStop() for topic in dict.fromkeys(topics)}
        self._stop = stop
        self._subscribed: set[tuple[Topic, int, int]] = set()
        self._latches_due: dict[str, float] = {}  # by publisher, when its state must have come
        self._heard_by = math.inf
        for topic in self.monitors:
            self._subscribe(topic, QUEUED)

    @property
    def settling(self) -> bool:
        """Whether a press may still be on its way from a publisher that was already there."""
        return time.monotonic() < max([self._heard_by, *self._latches_due.values()])

    def discover(self) -> None:
        """Match each reliable publisher: one press must not be lost, nor one that was latched."""
        self._heard_by = min(self._heard_by, time.monotonic() + DISCOVERY)
        for topic in self.monitors:
            for publisher in topic.publishers():
                offer = publisher.qos_profile
                if offer.reliability == ReliabilityPolicy.RELIABLE:
                    self._subscribe(topic, QoSProfile(depth=10, durability=offer.durability))
                    if offer.durability == DurabilityPolicy.TRANSIENT_LOCAL:
                        due = time.monotonic() + SLOW_DISCOVERY
                        self._latches_due.setdefault(gid_text(publisher.endpoint_gid), due)

    def pressed(self) -> str:
        """Which emergency stop is on, with the remedy, or nothing."""
        for topic, monitor in self.monitors.items():
            if monitor.reason:
                text = f"the emergency stop is on; release the one pressed (false on {topic.name})"
                if len(topic.publishers()) > 1:
                    text += ", or give each of its publishers a topic of its own in estop_topics"
                return text
        return ""

    def _subscribe(self, topic: Topic, qos: QoSProfile) -> None:
        if (key := (topic, qos.reliability, qos.durability)) not in self._subscribed:
            self._subscribed.add(key)
            callback = with_sender(partial(self._hear, topic))
            topic.node.create_subscription(Bool, topic.topic, callback, qos)

    def _hear(self, topic: Topic, message: Bool, sender: str | None) -> None:
        monitor, publishers = self.monitors[topic], topic.publisher_ids()
        monitor.hear(message.data, sender, publishers)
        if monitor.reason:
            self._stop(monitor.reason)
        if len(senders := {sender} if sender else publishers) == 1:
            self._latches_due |= dict.fromkeys(senders, 0.0)
