"""The message type that this process uses on a topic.

Fast DDS gives a topic one type in a process, and raises an error at an endpoint of another. So to
follow a change of type, each owner destroys its endpoint, and waits until the others have too.
"""

from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.subscription import Subscription


def process_nodes(node: Node) -> list[Node]:
    """The nodes that share an executor with `node`, itself included."""
    return node.executor.get_nodes() if node.executor else [node]


def held_type(node: Node, topic: str) -> type | None:
    """The message class of this process's publishers and subscriptions on `topic`, if any."""
    name = node.resolve_topic_name(topic)
    for other in process_nodes(node):
        ends: list[Publisher | Subscription] = [*other.publishers, *other.subscriptions]
        for end in ends:
            if end.topic_name == name:
                return end.msg_type
    return None
