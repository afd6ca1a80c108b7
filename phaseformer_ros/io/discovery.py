"""What the ROS graph says about a task's topics: who is on each, and with which message type."""

from collections.abc import Iterable, Sequence
from importlib import import_module

from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.subscription import Subscription
from rclpy.topic_endpoint_info import TopicEndpointInfo
from rclpy.validate_topic_name import validate_topic_name

from phaseformer_core.errors import InputError
from phaseformer_core.localisation.frames import ABSOLUTE_FLAG
from phaseformer_core.messages import MESSAGE_TYPES, action_types, short_names, state_types
from phaseformer_core.messages.tf import TF_TOPIC
from phaseformer_core.robot.drivers import GraphNode, Wiring
from phaseformer_core.task import Part, Task

DISCOVERY = 0.5  # s for a publisher that is already there to be found and heard, as a rule
SLOW_DISCOVERY = 4.0  # s; Fast DDS repeats a lost announcement or latched message after 3 s
_REMEDY = "start the driver, or correct the namespace or topic"


class Topic:
    """A topic as `node` sees it. `types` are the message types that would do, the best first."""

    def __init__(self, node: Node, topic: str, types: Sequence[str] = ()) -> None:
        validate_topic_name(topic)
        self.node, self.topic, self.types = node, topic, types
        self.name = node.resolve_topic_name(topic)  # in full, after remapping

    def publishers(self) -> list[TopicEndpointInfo]:
        return self.node.get_publishers_info_by_topic(self.topic)

    def subscribers(self) -> list[TopicEndpointInfo]:
        return self.node.get_subscriptions_info_by_topic(self.topic)

    def publisher_ids(self) -> frozenset[str]:
        """The GIDs of its publishers. A restarted node's are new."""
        return frozenset(gid_text(end.endpoint_gid) for end in self.publishers())

    def usable(self, ends: Iterable[TopicEndpointInfo]) -> list[str]:
        """Those of `types` that these publishers or subscribers have."""
        present = types_of(ends)
        return [name for name in self.types if name in present]

    def published_types(self) -> list[str]:
        """Those of `types` that are published. InputError if none is."""
        if not (ends := self.publishers()):
            raise InputError(f"nothing publishes {self.name}; {_REMEDY}")
        return self._require_usable(ends, "carries")

    def alternatives(self) -> list[str]:
        """Other topics that have one of `types`."""
        graph = self.node.get_topic_names_and_types()
        return [name for name, types in graph if name != self.name and set(types) & {*self.types}]

    def held_class(self) -> type | None:
        """The message class of this process's own publishers and subscriptions on it, if any.

        Fast DDS gives a topic one type in a process, and raises an error at an endpoint of
        another. To follow a change of type, each owner destroys its endpoint and waits for this.
        """
        for node in process_nodes(self.node):
            ends: list[Publisher | Subscription] = [*node.publishers, *node.subscriptions]
            for end in ends:
                if end.topic_name == self.name:
                    return end.msg_type
        return None

    def _require_usable(self, ends: Sequence[TopicEndpointInfo], verb: str) -> list[str]:
        if not (usable := self.usable(ends)):
            raise InputError(
                f"{self.name} {verb} {short_names(types_of(ends))}; "
                f"choose a topic of {short_names(self.types)}"
            )
        return usable


class StateTopic(Topic):
    """A topic that carries the states of the task's `entities`, given by name."""

    def __init__(self, node: Node, task: Task, topic: str) -> None:
        self.entities = [name for name in task.entities if task.state_topic(name) == topic]
        each = [state_types(task.entities[name]) for name in self.entities]
        super().__init__(node, topic, _common(each, topic))

    @property
    def absolute_flag(self) -> str:
        """A hidden topic. By advertising it, a simulator says that its poses need no origin."""
        return f"{self.name}/{ABSOLUTE_FLAG}"

    def is_absolute(self) -> bool:
        """Whether it is published only by our simulator, whose `odom` is the room itself."""
        sources = {_owner(end) for end in self.publishers()}
        flags = self.node.get_publishers_info_by_topic(self.absolute_flag)
        return bool(sources) and sources <= {_owner(end) for end in flags}


class CommandTopic(Topic):
    """A topic that carries `parts` of the task's action: their own, or another input of a mux."""

    def __init__(self, node: Node, task: Task, parts: Sequence[Part], topic: str = "") -> None:
        topic = topic or parts[0].topic
        #: Whether its parts go in one message: all are joints, and either targets or velocities.
        self.is_joined = all(part.entity.joints for part in parts)
        self.is_joined &= len({part.kind.is_target for part in parts}) == 1
        types = [
            [
                name
                for name in action_types(part)
                if self.is_joined or not MESSAGE_TYPES[name].is_whole
            ]
            for part in parts
        ]
        super().__init__(node, topic, _common(types, topic))
        self.parts = parts
        self._sensors = Topic(node, task.state_topic(parts[0].name))
        self._states = [node.resolve_topic_name(task.state_topic(name)) for name in task.entities]
        if any(entity.tf_frame for entity in task.entities.values()):
            self._states += node.resolve_topic_name(TF_TOPIC), f"/{TF_TOPIC}"
        self._other_parts = [node.resolve_topic_name(p.topic) for p in task.parts if p not in parts]

    def robot_subscribers(self) -> list[TopicEndpointInfo]:
        """The subscriptions that lead to the robot, without the onlookers'."""
        own = self.node.get_name(), self.node.get_namespace()
        ends = [end for end in self.subscribers() if _owner(end) != own]
        sensors = [self._graph_node(end) for end in self._sensors.publishers()]
        obeying = self._wiring(ends).drivers([self._graph_node(end) for end in ends], sensors)
        return [end for end, obeys in zip(ends, obeying, strict=True) if obeys]

    def robot_type(self) -> str:
        """The type that the robot subscribes to. InputError if there is no one answer."""
        if not (ends := self.robot_subscribers()):
            verb = "subscribes to or serves" if self.parts[0].kind.grips else "subscribes to"
            raise InputError(f"no robot {verb} {self.name}; {_REMEDY}")
        first, *others = usable = self._require_usable(ends, "takes")
        if others:
            takers = {end.topic_type: end.node_name for end in ends}
            who = " and ".join(f"{takers[name]} takes {short_names([name])}" for name in usable)
            raise InputError(f"on {self.name}, {who}; stop the one that is not the robot")
        return first

    def teleop_publishers(self) -> list[TopicEndpointInfo]:
        """The publishers, without those that choose their type from the graph as our nodes do.

        Those also listen, to this topic or to the robot's state.
        """
        listeners = {_owner(end) for end in (*self.subscribers(), *self._sensors.subscribers())}
        return [end for end in self.publishers() if _owner(end) not in listeners]

    def robot_reports_state(self) -> bool:
        """Whether the node that obeys it is the only one to publish its first part's state."""
        sensors = {_owner(end) for end in self._sensors.publishers()}
        return bool(sensors) and sensors <= {_owner(end) for end in self.robot_subscribers()}

    def has_watchdog(self) -> bool:
        ends = self.subscribers()
        return any(self._wiring(ends).is_watchdog(self._graph_node(end)) for end in ends)

    def _wiring(self, subscribers: Sequence[TopicEndpointInfo]) -> Wiring:
        # A pose on another topic is as a rule a state, so it counts only if this topic has one.
        taken = types_of(subscribers)
        types = [name for name in self.types if name in taken or not MESSAGE_TYPES[name].states]
        return Wiring(self.name, types, self._states, self._other_parts)

    def _graph_node(self, end: TopicEndpointInfo) -> GraphNode:
        try:
            publishes = self.node.get_publisher_names_and_types_by_node(*_owner(end))
            subscribes = self.node.get_subscriber_names_and_types_by_node(*_owner(end))
        except RuntimeError:  # it has just left, or is a bare DDS program
            publishes = subscribes = []
        return GraphNode(end.node_name, dict(publishes), dict(subscribes), end.node_namespace)


def state_topics(node: Node, task: Task) -> list[StateTopic]:
    """Of the entities that are not TF frames."""
    names = dict.fromkeys(task.state_topic(n) for n, e in task.entities.items() if not e.tf_frame)
    return [StateTopic(node, task, name) for name in names]


def command_topics(node: Node, task: Task) -> list[CommandTopic]:
    names = dict.fromkeys(part.topic for part in task.parts)
    return [CommandTopic(node, task, [p for p in task.parts if p.topic == name]) for name in names]


def mux_inputs(node: Node, task: Task, topics: Iterable[str]) -> list[CommandTopic]:
    """Other topics on which the robot's part is commanded."""
    return [CommandTopic(node, task, [task.robot_part], topic) for topic in topics]


def has_partner(heard: Topic, said: Topic) -> bool:
    """Whether some node is known both to publish `heard` and to subscribe to `said`."""
    return bool({*map(_owner, heard.publishers())} & {*map(_owner, said.subscribers())})


def message_class(name: str) -> type:
    """The class of a type as the ROS graph names it. InputError if it is not installed."""
    module, _, short = name.rpartition("/")
    try:
        return getattr(import_module(module.replace("/", ".")), short)
    except (ImportError, AttributeError, ValueError):
        raise InputError(
            f"the message type {name} is not installed here; install and source a ROS package "
            f"{name.partition('/')[0]} that has it, or use a topic of another type"
        ) from None


def types_of(ends: Iterable[TopicEndpointInfo]) -> list[str]:
    """The message types of publishers or subscribers, each once."""
    return list(dict.fromkeys(end.topic_type for end in ends))


def process_nodes(node: Node) -> list[Node]:
    """The nodes that share an executor with `node`, itself included."""
    return node.executor.get_nodes() if node.executor else [node]


def full_name(end: TopicEndpointInfo) -> str:
    """Of the node that owns a publisher or a subscriber; empty until that has been discovered."""
    is_known = end.node_namespace.startswith("/")
    return f"{end.node_namespace.rstrip('/')}/{end.node_name}" if is_known else ""


def gid_text(gid: bytes | Sequence[int]) -> str:
    """A publisher's unique identifier as text."""
    return bytes(gid).hex()


def _owner(end: TopicEndpointInfo) -> tuple[str, str]:
    return end.node_name, end.node_namespace


def _common(each: Sequence[Sequence[str]], topic: str) -> list[str]:
    if common := [name for name in each[0] if all(name in types for types in each)]:
        return common
    raise InputError(f"no message type carries all that the task puts on {topic}; use two topics")
