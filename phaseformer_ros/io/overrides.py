"""The ways in which a person overrules the policy: emergency stops and teleop inputs."""

import time
from collections.abc import Callable, Sequence

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from std_msgs.msg import Bool

from phaseformer_core.messages import is_zero_velocity
from phaseformer_core.robot.estop import EmergencyStop
from phaseformer_core.robot.teleop import IdleTeleops
from phaseformer_core.task import Task

from .discovery import robot_subscriptions
from .inbox import Inbox, identity, publishers_of
from .qos import DISCOVERY, OVERHEARD, SLOW_DISCOVERY, message_class

STILL_LISTENING = "still listening for an emergency stop or a teleop; try again in a moment"


class Overrides:
    """Calls `stop("estop")` or `stop("takeover")`.

    Call `poll` at every tick and `discover` often, in episodes too.
    """

    def __init__(
        self,
        node: Node,
        task: Task,
        estop_topics: Sequence[str],
        teleop_topics: Sequence[str],
        stop: Callable[[str], None],
    ) -> None:
        self._node, self._stop, self._teleop_topics = node, stop, teleop_topics
        self._task = task
        self.estops = {topic: EmergencyStop() for topic in estop_topics}
        self.idling: set[str] = set()  # the teleop topics that have carried a stream of zeros
        self.motions = 0  # commands other than zero that have come on them
        self._estop_inboxes: dict[tuple[str, int, int], Inbox] = {}
        self._teleop_inboxes: dict[str, Inbox] = {}
        self._teleops = IdleTeleops()
        self._latches_due: dict[str, float] = {}  # by publisher, when its state must have come
        self._heard_by = time.monotonic() + DISCOVERY
        for topic in estop_topics:
            self._watch_estop(topic, OVERHEARD)

    def poll(self) -> None:
        """Act on the messages that have come."""
        for (topic, _, _), inbox in self._estop_inboxes.items():
            for message, sender in inbox.take():
                self._note_heard(topic, sender)
                if message.data:
                    self._stop("estop")
                self.estops[topic].hear(message.data, sender, publishers_of(self._node, topic))
        for topic, inbox in self._teleop_inboxes.items():
            for message, sender in inbox.take():
                now, is_zero = time.monotonic(), is_zero_velocity(message)
                self.motions += not is_zero
                if self._teleops.hear((topic, sender), is_zero, now):
                    self.idling.add(topic)
                elif not is_zero or now > self._heard_by:
                    self._stop("takeover")

    def discover(self) -> str:
        """Subscribe to what has appeared. Returns what forbids a start, or nothing."""
        node = self._node
        for topic in self.estops:
            # One press must not be lost, nor one that was latched before this node started.
            for publisher in node.get_publishers_info_by_topic(topic):
                offer = publisher.qos_profile
                if offer.reliability == ReliabilityPolicy.RELIABLE:
                    self._watch_estop(topic, QoSProfile(depth=10, durability=offer.durability))
                    if offer.durability == DurabilityPolicy.TRANSIENT_LOCAL:
                        due = time.monotonic() + SLOW_DISCOVERY
                        self._latches_due.setdefault(identity(publisher.endpoint_gid), due)
        for topic in self._teleop_topics:
            # A mux subscribes long before a joystick publishes.
            ends = robot_subscriptions(node, self._task, topic)
            for end in (ends or node.get_publishers_info_by_topic(topic))[:1]:
                self._watch_teleop(topic, end.topic_type)
        self.poll()
        early = time.monotonic() < max([self._heard_by, *self._latches_due.values()])
        return self.pressed() or (STILL_LISTENING if early else "")

    def pressed(self) -> str:
        """Which emergency stop is on, with the remedy, or nothing."""
        for topic, estop in self.estops.items():
            if estop.pressed:
                name = self._node.resolve_topic_name(topic)
                text = f"the emergency stop is on; release the one pressed (false on {name})"
                if self._node.count_publishers(name) > 1:
                    text += ", or give each of its publishers a topic of its own in estop_topics"
                return text
        return ""

    def _note_heard(self, topic: str, sender: str | None) -> None:
        senders = {sender} if sender else publishers_of(self._node, topic)
        if len(senders) == 1:
            self._latches_due |= dict.fromkeys(senders, 0.0)

    def _watch_estop(self, topic: str, qos: QoSProfile) -> None:
        if (key := (topic, qos.reliability, qos.durability)) not in self._estop_inboxes:
            self._estop_inboxes[key] = Inbox(self._node, Bool, topic, qos)

    def _watch_teleop(self, topic: str, kind: str) -> None:
        if current := self._teleop_inboxes.get(topic):
            if current.kind is message_class(kind):
                return
            current.close()
        self._teleop_inboxes[topic] = Inbox(self._node, message_class(kind), topic, OVERHEARD)
        self._heard_by = time.monotonic() + DISCOVERY
