"""Listens to TF, but only as far as is needed: /tf may carry hundreds of messages a second."""

import time
from collections.abc import Callable
from functools import partial

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import deserialize_message

from phaseformer_core.errors import InputError
from phaseformer_core.localisation.transforms import TransformTree
from phaseformer_core.messages.tf import STATIC_TOPIC, TF_TOPIC, TF_TYPE, Transform, read_transforms

from .discovery import Topic, message_class
from .qos import RECORDED
from .subscriptions import TypedSubscription

_STATIC = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
NOT_INSTALLED = "TF cannot be read, as tf2_msgs is not installed here; install and source it"

#: Called with the usual name of a topic, its type, and a message's bytes.
RawCallback = Callable[[str, str, bytes], None]


class Transforms:
    """Keeps `tree` up to date, and calls `on_moved(transforms, now)` for each message of /tf.

    TF in the node's namespace, as a Clearpath has it, goes before the global one.
    """

    def __init__(
        self,
        node: Node,
        on_moved: Callable[[list[Transform], float], None],
        keep: RawCallback | None = None,
    ) -> None:
        self._node, self._on_moved, self._keep = node, on_moved, keep
        self.tree = TransformTree()
        self._own = [Topic(node, name) for name in (TF_TOPIC, STATIC_TOPIC)]
        self._is_own = False
        self._subscriptions: dict[str, TypedSubscription] = {}

    @property
    def topic(self) -> Topic:
        """The one with the moving transforms."""
        return self._topic(TF_TOPIC)

    def listen(self, moving: bool) -> str:
        """To the static transforms, and if asked, from now on to the rest. Returns any problem."""
        if not self._is_own and any(topic.publishers() for topic in self._own):
            self._is_own, self.tree = True, TransformTree()
            while self._subscriptions:
                self._subscriptions.popitem()[1].follow([])
        try:
            for name, qos in [(STATIC_TOPIC, _STATIC), (TF_TOPIC, RECORDED)][: 1 + moving]:
                if name not in self._subscriptions:
                    hear = partial(self._hear, name, message_class(TF_TYPE))
                    self._subscriptions[name] = TypedSubscription(
                        self._topic(name), hear, qos, True
                    )
                self._subscriptions[name].follow([TF_TYPE])
        except InputError:
            return NOT_INSTALLED
        return ""

    def _topic(self, name: str) -> Topic:
        return Topic(self._node, name if self._is_own else f"/{name}")

    def _hear(self, name: str, kind: type, content: bytes) -> None:
        transforms, now = read_transforms(deserialize_message(content, kind)), time.monotonic()
        self.tree.add(transforms, now, is_static=name == STATIC_TOPIC)
        if self._keep:
            self._keep(name, TF_TYPE, content)
        if name == TF_TOPIC:
            self._on_moved(transforms, now)
