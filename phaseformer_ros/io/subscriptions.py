"""Subscriptions that tell who sent each message, and that follow a topic's message type."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from rclpy.qos import QoSProfile
from rclpy.subscription import Subscription

from phaseformer_core.messages import Message

from .discovery import Topic, gid_text, message_class

#: Called with a message and its publisher's GID. rclpy knows the GID only since Kilted.
SenderCallback = Callable[[Message, str | None], None]


def with_sender(callback: SenderCallback) -> Callable[..., None]:
    """`callback` in the form that `create_subscription` takes."""

    def receive(message: Message, info: Mapping[str, Any]) -> None:
        gid = info.get("publisher_gid")
        callback(message, gid_text(gid["data"]) if gid else None)

    has_info = hasattr(Subscription, "CallbackType")  # Humble passes only the message
    return receive if has_info else lambda message: callback(message, None)


class TypedSubscription:
    """A subscription whose message type is chosen late, and may change.

    With `raw`, the callback gets a message's bytes.
    """

    def __init__(
        self, topic: Topic, callback: Callable[..., None], qos: QoSProfile, raw: bool = False
    ) -> None:
        self._topic, self._callback, self._qos, self._raw = topic, callback, qos, raw
        self._subscription: Subscription | None = None
        self.type = ""  # as the ROS graph names it; empty while there is no subscription

    def drop_queued(self) -> None:
        """Forget the messages that have arrived, but have not been handled."""
        if subscription := self._subscription:
            while subscription.handle.take_message(subscription.msg_type, True):
                pass

    def follow(self, types: Sequence[str]) -> None:
        """Subscribe as one of `types`, or with none, unsubscribe.

        While the process holds the topic as another type, there is no subscription: call again.
        InputError if a type is not installed.
        """
        if self.type in types:
            return
        node = self._topic.node
        if self._subscription:
            node.destroy_subscription(self._subscription)
            self._subscription, self.type = None, ""
        names = {message_class(name): name for name in types}
        chosen = self._topic.held_class() or next(iter(names), None)
        if chosen and chosen in names:
            self.type = names[chosen]
            self._subscription = node.create_subscription(
                chosen, self._topic.topic, self._callback, self._qos, raw=self._raw
            )
