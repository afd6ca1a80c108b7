"""Finds the robot among the subscribers of a command topic."""

from rclpy.node import Node
from rclpy.topic_endpoint_info import TopicEndpointInfo

from phaseformer_core.robot.drivers import GraphNode, Wiring
from phaseformer_core.robot.presets import command_topic, state_topic
from phaseformer_core.task import Task

from .qos import command_types


def robot_subscriptions(node: Node, task: Task, topic: str) -> list[TopicEndpointInfo]:
    """The subscriptions to a command topic that lead to the robot, without the onlookers'."""
    own = node.get_name(), node.get_namespace()
    ends = [end for end in node.get_subscriptions_info_by_topic(topic) if owner(end) != own]
    sensors = node.get_publishers_info_by_topic(state_topic(task, task.robot))
    obeying = _wiring(node, task, topic).drivers(
        [_graph_node(node, end) for end in ends], [_graph_node(node, end) for end in sensors]
    )
    return [end for end, obeys in zip(ends, obeying, strict=True) if obeys]


def teleop_publishers(node: Node, task: Task, topic: str) -> list[TopicEndpointInfo]:
    """The publishers of a command topic, without those that choose their type from the graph.

    Those also listen, to that topic or to the robot's state.
    """
    topics = topic, state_topic(task, task.robot)
    listeners = {owner(end) for t in topics for end in node.get_subscriptions_info_by_topic(t)}
    return [end for end in node.get_publishers_info_by_topic(topic) if owner(end) not in listeners]


def has_watchdog(node: Node, task: Task) -> bool:
    wiring = _wiring(node, task, command_topic(task))
    ends = node.get_subscriptions_info_by_topic(command_topic(task))
    return any(wiring.is_watchdog(_graph_node(node, end)) for end in ends)


def owner(end: TopicEndpointInfo) -> tuple[str, str]:
    """The name and namespace of an endpoint's node."""
    return end.node_name, end.node_namespace


def _wiring(node: Node, task: Task, topic: str) -> Wiring:
    states = [node.resolve_topic_name(state_topic(task, name)) for name in task.entities]
    return Wiring(node.resolve_topic_name(topic), command_types(task), states)


def _graph_node(node: Node, end: TopicEndpointInfo) -> GraphNode:
    try:
        publishes = node.get_publisher_names_and_types_by_node(*owner(end))
        subscribes = node.get_subscriber_names_and_types_by_node(*owner(end))
    except RuntimeError:  # it has just left, or is a bare DDS program
        publishes = subscribes = []
    return GraphNode(end.node_name, dict(publishes), dict(subscribes))
