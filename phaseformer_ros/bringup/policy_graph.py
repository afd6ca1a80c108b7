"""The nodes that run a policy. Launch files and `phaseformer demo` both read this graph."""

from typing import Annotated

from msgspec import Meta

from phaseformer_core.errors import InputError
from phaseformer_core.files import locate, shipped
from phaseformer_core.robot.presets import load_preset
from phaseformer_core.runtime.policy_file import Policy
from phaseformer_core.settings import Positive, Settings
from phaseformer_core.task import load_task

from .graph import (
    NodeSpec,
    ParameterValue,
    has_display,
    node_scope,
    simulator_node,
    viewer_limits,
    watchdog_nodes,
)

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
    scope = node_scope(task, preset, options.namespace, options.sim, options.use_sim_time)
    viewer = options.sim and has_display() if options.viewer is None else options.viewer
    speed = min(filter(None, (options.max_speed, preset.max_speed)), default=None)
    common: dict[str, ParameterValue | None] = {
        "policy": policy,
        "max_speed": speed,
        "max_turn_rate": preset.max_turn_rate,
    }
    if options.sim:
        lockstep = options.lockstep
        pace = {"lockstep": lockstep, "paced": viewer, "autostart": True}
        nodes = [
            simulator_node(world, task, scope, episodes=options.episodes, seed=seed, **pace),
            scope.node("phase_estimator_node", policy=policy),
            scope.node("policy_node", **common, phase_source="topic", lockstep=lockstep, seed=seed),
        ]
    else:
        overrides = {"estop_topics": preset.estop_topics, "teleop_topics": preset.teleop_topics}
        nodes = [scope.node("policy_node", **common, **overrides)]
        nodes += watchdog_nodes(task, preset, scope)
    if viewer:
        drive = not (options.sim and options.lockstep)  # lockstep takes the policy's commands only
        limits = viewer_limits(task, preset, options.sim, options.max_speed)
        nodes.append(scope.node("viewer_node", policy=policy, drive=drive, **limits))
    return nodes
