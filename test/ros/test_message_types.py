"""Every message type that a bag may hold also runs live, if its package is installed."""

import itertools

import pytest
from harness import wait_for

pytest.importorskip("rclpy")
import rclpy
from rclpy.executors import SingleThreadedExecutor

from phaseformer_core import InputError, actions
from phaseformer_core.messages import MESSAGE_TYPES, read_header, write_header
from phaseformer_core.task import Action, Entity, Task
from phaseformer_ros.io.commands import CommandPublisher
from phaseformer_ros.io.discovery import command_topics, message_class
from phaseformer_ros.io.observations import Observations
from phaseformer_ros.io.raw_messages import RawMessages

VALUES = 0.25, -1.5, 0.5, 0.1, -0.7, 0.5, 0.5  # the last four are a unit quaternion
STATES = [(name, kind) for name, known in MESSAGE_TYPES.items() for kind in known.states]
ACTIONS = [(name, *pair) for name, known in MESSAGE_TYPES.items() for pair in known.actions]
_numbers = itertools.count()


@pytest.fixture(scope="module")
def nodes(open_rig):
    """A robot's node, one of ours, and a function that spins both until a condition holds."""
    with open_rig() as rig:
        context = rig.probe.context
        executor = SingleThreadedExecutor(context=context)
        pair = [rclpy.create_node(n, namespace=rig.namespace, context=context) for n in "ab"]
        for node in pair:
            executor.add_node(node)

        def turn(done):
            for _ in range(10):
                executor.spin_once(0)
            return done()

        yield *pair, lambda done: wait_for(lambda: turn(done), seconds=20)
        for node in pair:
            node.destroy_node()


def task_of(entity_kind, action_kind=None):
    number, joints = next(_numbers), ("left", "right") * (entity_kind == "vector")
    entity = Entity(entity_kind, f"state_{number}", joints)
    action_kind = action_kind or ("twist" if entity_kind == "pose" else "velocity")
    kind = actions.action_kind(action_kind, entity.space)
    size = len(kind.moves(entity.size)) - len(kind.implied_limits)
    action = Action(action_kind, (-9,) * size, (9,) * size, f"command_{number}")
    return Task("mine", 20, {"robot": entity}, "robot", action, unit=0.1)


def installed(name):
    try:
        return message_class(name)
    except InputError:
        pytest.skip(f"{name} is not installed")


@pytest.mark.parametrize(("name", "kind"), STATES)
def test_a_state_is_observed_and_recorded(nodes, name, kind):
    (robot, ours, spin_until), task, seen, kept = nodes, task_of(kind), [], []
    entity, message = task.entities["robot"], installed(name)()
    MESSAGE_TYPES[name].write_state(message, VALUES[: entity.size], entity, task.unit)
    write_header(message, 1_500_000_000, "/map")
    publisher = robot.create_publisher(type(message), entity.topic, 1)
    observations = Observations(ours, task, seen.append)
    raw = RawMessages(ours, task, (), lambda *fields: kept.append(fields[:2]))

    def heard():
        observations.discover(), raw.discover(), publisher.publish(message)
        return seen and kept

    spin_until(heard)
    stamped = hasattr(message, "header")
    assert seen[0].values == pytest.approx(VALUES[: entity.size])
    assert seen[0].stamp == 1_500_000_000 * stamped
    assert seen[0].frame == "map" * (stamped and kind != "vector")
    assert kept[0] == (entity.topic, name)


@pytest.mark.parametrize(("name", "action_kind", "entity_kind"), ACTIONS)
def test_an_action_is_sent_in_the_robots_type_and_is_no_takeover(
    nodes, name, action_kind, entity_kind
):
    (robot, ours, spin_until), task, taken = nodes, task_of(entity_kind, action_kind), []
    part, others, values = task.robot_part, [], VALUES[: task.action_size]
    robot.create_subscription(installed(name), part.topic, lambda m: taken.append(m), 1)
    (topic,) = command_topics(ours, task)
    commands = CommandPublisher(topic, task.unit, lambda message, _: others.append(message))
    spin_until(lambda: not commands.discover())
    spin_until(lambda: commands.send(part, values) or taken)
    assert MESSAGE_TYPES[name].read_action(taken[0], part, 0.1).values == pytest.approx(values)
    stamped = hasattr(taken[0], "header") and MESSAGE_TYPES[name].needs_stamp(part)
    assert bool(read_header(taken[0])[0]) == stamped
    teleop, blank = robot.create_publisher(installed(name), part.topic, 1), installed(name)()
    spin_until(lambda: teleop.publish(blank) or others)
    robot.destroy_publisher(teleop)
    assert others[0] == blank


def test_a_type_that_is_not_installed_is_named_with_its_package(nodes, monkeypatch):
    (robot, ours, spin_until), task = nodes, task_of("point", "position")
    point = message_class("geometry_msgs/msg/Point")
    robot.create_publisher(point, task.state_topic("robot"), 1)
    robot.create_subscription(point, task.robot_part.topic, lambda _: None, 1)
    monkeypatch.delattr("geometry_msgs.msg.Point")
    listeners = (
        Observations(ours, task, print),
        RawMessages(ours, task, (), print),
        CommandPublisher(*command_topics(ours, task), task.unit),
    )
    expected = "geometry_msgs/msg/Point is not installed here; install and source a ROS package"
    assert spin_until(lambda: all(expected in each.discover() for each in listeners))
