"""A graph as a launch description."""

import json
import os
import sys
from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeVar

from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, OpaqueFunction, Shutdown
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription
from launch_ros.actions import Node

from phaseformer_core.errors import InputError
from phaseformer_core.settings import Settings, convert

from .graph import NodeSpec
from .launch_arguments import refuse_misspelt, refuse_unknown
from .policy_graph import ARGUMENTS, Options, policy_graph

S = TypeVar("S", bound=Settings)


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
    # Launch reads text as YAML, and ROS reads `y` or `1e3` in launch's file as another type.
    texts = {name: value for name, value in spec.parameters.items() if isinstance(value, str)}
    quoted = (f"{name}:={json.dumps(text, ensure_ascii=False)}" for name, text in texts.items())
    return Node(
        package="phaseformer_ros",
        executable=spec.executable,
        namespace=spec.namespace,
        parameters=[{name: v for name, v in spec.parameters.items() if name not in texts}],
        ros_arguments=[word for rule in quoted for word in ("-p", rule)],
        remappings=list(spec.remappings.items()),
        output="screen",
        on_exit=Shutdown(reason=f"{spec.executable} has ended"),
    )
