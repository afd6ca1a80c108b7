"""Runs a graph's nodes in this process, with no launch tools."""

import os
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from functools import partial
from importlib import import_module
from typing import Any

from rclpy.parameter import Parameter

from ..nodes.process import Process, TickingNode, open_process
from .graph import NodeSpec

#: Each can name a peer or a discovery server, which is then used whatever the discovery range.
_WAYS_OUT = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "ROS2_EASY_MODE",
    "FASTDDS_ENVIRONMENT_FILE",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
)


def composed(graph: Iterable[NodeSpec]) -> AbstractContextManager[Process]:
    """A Process whose `nodes` are in the graph's order."""
    return open_process([_maker(spec) for spec in graph])


def keep_to_this_computer() -> None:
    """Confine discovery to localhost. Call it before ROS starts."""
    for name in _WAYS_OUT:
        os.environ.pop(name, None)
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":  # later distributions warn about this one
        os.environ["ROS_LOCALHOST_ONLY"] = "1"


def node_options(spec: NodeSpec) -> dict[str, Any]:
    """The keyword arguments of rclpy's Node that stand for a spec."""
    rules = [word for pair in spec.remappings.items() for word in ("-r", ":=".join(pair))]
    return {
        "namespace": spec.namespace,
        "cli_args": ["--ros-args", *rules],
        "use_global_arguments": False,
        "parameter_overrides": [Parameter(name, value=v) for name, v in spec.parameters.items()],
    }


def _maker(spec: NodeSpec) -> Callable[[], TickingNode]:
    """`sim_node` is the class SimNode of the module nodes/sim_node.py."""
    module = import_module(f"..nodes.{spec.executable}", __package__)
    name = spec.executable.replace("_", "")
    (kind,) = (kind for key, kind in vars(module).items() if key.lower() == name)
    return partial(kind, **node_options(spec))
