"""A subscription that tells who sent each message."""

from collections.abc import Iterator
from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.validate_topic_name import validate_topic_name


class Inbox:
    """Read by its owner and not by the executor, which passes on only the message."""

    def __init__(self, node: Node, kind: type, topic: str, qos: QoSProfile) -> None:
        validate_topic_name(topic)
        self.kind = kind
        # Without this the type support is not loaded, if no other endpoint has that type.
        type(kind).__import_type_support__()  # type: ignore[attr-defined]
        profile = qos.get_c_qos_profile()
        self._handle: Any = rclpy_implementation.Subscription(node.handle, kind, topic, profile)
        node.context.on_shutdown(self.close)

    def take(self) -> Iterator[tuple[Any, str | None]]:
        """Each waiting message and its publisher's identity, which is None before Kilted."""
        while taken := self._handle.take_message(self.kind, False):
            gid = taken[1].get("publisher_gid")
            yield taken[0], identity(gid["data"]) if gid else None

    def close(self) -> None:
        if self._handle is not None:
            self._handle.destroy_when_not_in_use()
            self._handle = None


def publishers_of(node: Node, topic: str) -> frozenset[str]:
    """The identities of a topic's publishers. A restarted node's are new."""
    return frozenset(identity(p.endpoint_gid) for p in node.get_publishers_info_by_topic(topic))


def identity(gid: bytes | list[int]) -> str:
    """A publisher's GID as text."""
    return bytes(gid).hex()
