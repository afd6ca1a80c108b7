"""Which nodes run, with which parameters. Launch files and `phaseformer demo` both read it."""

import os
import re
from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta

from phaseformer_core.errors import InputError
from phaseformer_core.files import locate, shipped
from phaseformer_core.robot.presets import Preset, command_topic, load_preset, state_topic
from phaseformer_core.runtime.policy_file import Policy
from phaseformer_core.settings import Positive, Settings
from phaseformer_core.task import Task, load_task

SIM_NAMESPACE = "/phaseformer_sim"
FIRST_SEED = 100_000  # that of `phaseformer evaluate`, so that the two show the same episodes


class Options(Settings, frozen=True):
    """A launch file's arguments."""

    policy: str = ""
    sim: bool = True
    robot: str = ""
    namespace: str = ""
    viewer: bool | None = None
    episodes: Annotated[int, Meta(ge=0)] = 10
    lockstep: bool = True
    max_speed: Positive | None = None
    use_sim_time: bool = False


class NodeSpec(NamedTuple):
    executable: str
    parameters: dict[str, Any]
    namespace: str
    remappings: dict[str, str]


class Place(NamedTuple):
    """Where a graph's nodes meet the robot or the simulator."""

    namespace: str
    remappings: dict[str, str]
    use_sim_time: bool

    def node(self, executable: str, **parameters: Any) -> NodeSpec:
        """A parameter that is None or empty keeps the node's default."""
        parameters["use_sim_time"] = self.use_sim_time
        given = {name: value for name, value in parameters.items() if value not in (None, ())}
        return NodeSpec(executable, given, self.namespace, self.remappings)


def policy_graph(world: str, options: Options, seed: int = FIRST_SEED) -> list[NodeSpec]:
    """The nodes that run a policy: in the simulator of the task `world`, or on a robot."""
    if not options.policy and not options.sim:
        raise InputError("sim:=false needs the policy to run; add policy:=FILE")
    if not options.policy and world not in shipped("policy"):
        raise InputError(
            f"task {load_task(world).name} has no shipped policy; train one and give it as the "
            f"policy, or choose from {', '.join(shipped('policy'))}"
        )
    policy = str(locate("policy", options.policy or world).resolve())
    task = Policy.load(policy).description.task
    preset = load_preset(options.robot, task)
    place, viewer = find_place(task, preset, options), shows_viewer(options)
    speed = min(filter(None, (options.max_speed, preset.max_speed)), default=None)
    common = {"policy": policy, "max_speed": speed, "max_turn_rate": preset.max_turn_rate}
    if options.sim:
        lockstep = options.lockstep
        pace = {"lockstep": lockstep, "paced": viewer, "autostart": True}
        nodes = [
            simulator_node(world, task, place, episodes=options.episodes, seed=seed, **pace),
            place.node("phase_estimator_node", policy=policy),
            place.node("policy_node", **common, phase_source="topic", lockstep=lockstep, seed=seed),
        ]
    else:
        overrides = {"estop_topics": preset.estop_topics, "teleop_topics": preset.teleop_topics}
        nodes = [place.node("policy_node", **common, **overrides)]
        nodes += watchdog_nodes(task, preset, place)
    if viewer:
        drive = not (options.sim and options.lockstep)  # lockstep takes the policy's commands only
        limits = viewer_limits(task, preset, options.sim, options.max_speed)
        nodes.append(place.node("viewer_node", policy=policy, drive=drive, **limits))
    return nodes


def find_place(task: Task, preset: Preset, options: Options) -> Place:
    """With the simulator, no topic lies outside its namespace, not even an absolute one."""
    namespace = options.namespace.strip("/")
    if not re.fullmatch(r"([A-Za-z_]\w*(/|$))*", namespace, re.ASCII):
        raise InputError(f"namespace {namespace!r}: use letters, digits and _, with no digit first")
    if not options.sim:
        return Place(f"/{namespace}", preset.remappings(task), options.use_sim_time)
    if options.use_sim_time:
        raise InputError("use_sim_time is for a simulator that publishes /clock; add sim:=false")
    topics = [command_topic(task), *(state_topic(task, name) for name in task.entities)]
    inward = {topic: topic.lstrip("/") for topic in topics if topic.startswith("/")}
    return Place(f"{SIM_NAMESPACE}/{namespace}".rstrip("/"), inward, False)


def shows_viewer(options: Options, environment: Mapping[str, str] = os.environ) -> bool:
    display = bool(environment.get("DISPLAY") or environment.get("WAYLAND_DISPLAY"))
    return options.sim and display if options.viewer is None else options.viewer


def viewer_limits(task: Task, preset: Preset, sim: bool, max_speed: float | None) -> dict[str, Any]:
    """The viewer's top gear. A simulated base may go flat out; an unknown real one may not."""
    own = task.action.high if sim and task.action.kind == "twist" else (0.0, None)
    speeds = max_speed, preset.max_speed, own[0] * task.unit
    speed = min(filter(None, speeds), default=None)
    return {"max_speed": speed, "max_turn_rate": preset.max_turn_rate or own[1] or None}


def simulator_node(world: str, task: Task, place: Place, **parameters: Any) -> NodeSpec:
    """The simulator of the task `world`, which must observe and command what `task` does."""
    simulated = load_task(world)
    if simulated.simulator is None:
        raise InputError(f"task {simulated.name} has no `simulator`; run it with sim:=false")
    if _interface(simulated) != _interface(task):
        raise InputError(
            f"the policy is for {task.name}, whose entities or action differ from those of "
            f"{simulated.name}; run it with its own task"
        )
    executable = "nav_sim" if simulated.simulator["kind"] == "navigation" else "pusht_sim"
    path = str(locate("task", world).resolve())
    return place.node(f"{executable}_node", task=path, **parameters)


def watchdog_nodes(task: Task, preset: Preset, place: Place) -> list[NodeSpec]:
    """A watchdog, unless the robot holds a position or is known to stop by itself."""
    if task.action.kind == "position" or preset.stops_itself:
        return []
    text = msgspec.json.encode(task).decode()
    return [place.node("watchdog_node", task_json=text, outlive_parent=False)]


def _interface(task: Task) -> Any:
    entities = [(e.kind, state_topic(task, name)) for name, e in task.entities.items()]
    return entities, task.action.kind, command_topic(task), task.unit
