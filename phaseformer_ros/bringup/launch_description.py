"""A graph as a launch description."""

import os
import sys
from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeVar

from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, OpaqueFunction, Shutdown
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from phaseformer_core.errors import InputError
from phaseformer_core.settings import Settings, convert

from .graph import NodeSpec
from .launch_arguments import refuse_misspelt, refuse_unknown
from .policy_graph import Options, policy_graph

S = TypeVar("S", bound=Settings)

ARGUMENTS = {
    "policy": "a policy file, or a shipped policy's name (default: this task's)",
    "sim": "false to run on a real robot, which then waits for policy/start (default: true)",
    "robot": "a preset's name or file: the robot's topics and speed limits",
    "namespace": "the robot's namespace",
    "viewer": "open the window (default: with the simulator, if there is a display)",
    "episodes": "simulated episodes before the launch ends; 0 for no end (default: 10)",
    "lockstep": "false to let the simulator run free in real time (default: true)",
    "max_speed": "in m/s; the policy follows the same path more slowly",
    "use_sim_time": "follow /clock, for a robot in Gazebo (default: false)",
}


def describe(
    graph: Callable[[S], list[NodeSpec]], kind: type[S], arguments: Mapping[str, str]
) -> LaunchDescription:
    """Launch `graph(options)`, where the `arguments` are checked as fields of `kind`."""

    def nodes(context: LaunchContext) -> list[Node]:
        given = {name: text for name in arguments if (text := context.launch_configurations[name])}
        try:
            _check_names(context, arguments)
            return [_action(spec) for spec in graph(convert(given, kind, "launch arguments"))]
        except (InputError, OSError) as error:
            print(error, file=sys.stderr)
            raise SystemExit(2) from None

    declared = [
        DeclareLaunchArgument(name, default_value="", description=meaning)
        for name, meaning in arguments.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=nodes)])


def describe_policy(task: str) -> LaunchDescription:
    """The launch of a task's policy."""
    return describe(partial(policy_graph, task), Options, ARGUMENTS)


def _check_names(context: LaunchContext, arguments: Mapping[str, str]) -> None:
    """Launch itself takes any name, and would let `max-speed:=0.1` run at full speed."""
    local, values = context.get_locals_as_dict(), context.launch_configurations
    # `ros2 launch` wraps the file that it is given in a description, which this event carries.
    root = getattr(local.get("event"), "launch_description", LaunchDescription())
    declared = {argument.name for argument in root.get_launch_arguments()} | set(arguments)
    files = [
        os.path.abspath(entity.launch_description_source.location)
        for entity in root.entities
        if isinstance(entity, IncludeLaunchDescription)
    ]
    if files == [local.get("current_launch_file_path")]:
        typed = [word.partition(":=")[0] for word in context.argv if ":=" in word]
        refuse_unknown([name for name in typed if name not in declared], arguments)
    unset = [name for name in arguments if not values[name]]
    refuse_misspelt([name for name in values if name not in declared], unset)


def _action(spec: NodeSpec) -> Node:
    # Left to itself, launch reads a string as YAML, and a path with `: ` or ` #` in it changes.
    parameters = {
        name: ParameterValue(value, value_type=str) if isinstance(value, str) else value
        for name, value in spec.parameters.items()
    }
    return Node(
        package="phaseformer_ros",
        executable=spec.executable,
        namespace=spec.namespace,
        parameters=[parameters],
        remappings=list(spec.remappings.items()),
        output="screen",
        on_exit=Shutdown(reason=f"{spec.executable} has ended"),
    )
