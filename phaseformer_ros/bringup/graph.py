"""A graph is a list of nodes to run. These are the parts that running and recording share."""

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from phaseformer_core.errors import InputError
from phaseformer_core.files import locate
from phaseformer_core.robot.presets import Preset
from phaseformer_core.sims.base import make_simulator
from phaseformer_core.task import Pose, Task, load_task

SIM_NAMESPACE = "/phaseformer_sim"

ParameterValue = str | float | tuple[str, ...] | tuple[float, ...]  # or an int or a bool


class NodeSpec(NamedTuple):
    executable: str
    parameters: dict[str, ParameterValue]
    namespace: str
    remappings: dict[str, str]


class NodeScope(NamedTuple):
    """The namespace, the topic remappings and the clock that all nodes of a graph have."""

    namespace: str
    remappings: dict[str, str]
    use_sim_time: bool

    def node(self, executable: str, **parameters: ParameterValue | None) -> NodeSpec:
        """A parameter that is None or empty keeps the node's default."""
        parameters["use_sim_time"] = self.use_sim_time
        given = {name: v for name, v in parameters.items() if v not in (None, (), "")}
        return NodeSpec(executable, given, self.namespace, self.remappings)


def node_scope(
    task: Task, preset: Preset, namespace: str, sim: bool, use_sim_time: bool
) -> NodeScope:
    """With the simulator, no topic lies outside its namespace, not even an absolute one."""
    namespace = namespace.strip("/")
    if not re.fullmatch(r"([A-Za-z_]\w*(/|$))*", namespace, re.ASCII):
        raise InputError(f"namespace {namespace!r}: use letters, digits and _, with no digit first")
    if not sim:
        return NodeScope(f"/{namespace}", preset.remappings(task), use_sim_time)
    if use_sim_time:
        raise InputError("use_sim_time is for a simulator that publishes /clock; add sim:=false")
    topics = [*(part.topic for part in task.parts), *map(task.state_topic, task.entities)]
    inward = {topic: topic.lstrip("/") for topic in topics if topic.startswith("/")}
    return NodeScope(f"{SIM_NAMESPACE}/{namespace}".rstrip("/"), inward, False)


def has_display(environment: Mapping[str, str] = os.environ) -> bool:
    return bool(environment.get("DISPLAY") or environment.get("WAYLAND_DISPLAY"))


def viewer_driving(
    task: Task, preset: Preset, sim: bool, max_speed: float | None
) -> dict[str, float | None]:
    """How the viewer drives. A simulated base may go flat out; an unknown real one may not."""
    part = task.robot_part
    speed, *_, turn_rate = part.action.high if sim and part.kind.in_body_frame else (0.0, 0.0)
    speeds = max_speed, preset.max_speed, speed * task.unit
    return {
        "max_speed": min(filter(None, speeds), default=None),
        "max_turn_rate": preset.max_turn_rate or turn_rate or None,
        "stamp_commands": preset.stamp_commands and not sim,
        "gripper_effort": preset.gripper_effort,
    }


def laser_parameters(laser: bool, mounting: Pose | None) -> dict[str, ParameterValue | None]:
    """Those of every node that reads scans."""
    return {
        "laser": None if laser else False,
        "laser_mounting": mounting and tuple(map(float, mounting)),
    }


def footprint_parameter(footprint: ArrayLike | None) -> ParameterValue | None:
    """A radius, or the corners in one flat list, as a ROS parameter must have them."""
    if footprint is None:
        return None
    values = np.array(footprint, float)
    return tuple(values.ravel().tolist()) if values.ndim else float(values)


def simulator_node(
    world: str, task: Task, scope: NodeScope, **parameters: ParameterValue
) -> NodeSpec:
    """The simulator of the task `world`, which must observe and command what `task` does."""
    simulated = load_task(world)
    if simulated.simulator is None:
        raise InputError(f"task {simulated.name} has no `simulator`; run it with sim:=false")
    if _interface(simulated) != _interface(task):
        raise InputError(
            f"the policy is for {task.name}, whose entities or action differ from those of "
            f"{simulated.name}; run it with its own task"
        )
    make_simulator(simulated).require_installed()
    return scope.node("sim_node", task=str(locate("task", world).resolve()), **parameters)


def watchdog_nodes(task: Task, preset: Preset, scope: NodeScope) -> list[NodeSpec]:
    """A watchdog, unless every part holds a position or is known to stop by itself."""
    if not any(preset.needs_watchdog(task, part) for part in task.parts):
        return []
    text = msgspec.json.encode(task).decode()
    return [scope.node("watchdog_node", task_json=text, outlive_parent=False)]


def _interface(task: Task) -> tuple[object, ...]:
    entities = [(e.space, set(e.joints), task.state_topic(n)) for n, e in task.entities.items()]
    return entities, [(part.kind, part.topic) for part in task.parts], task.unit
