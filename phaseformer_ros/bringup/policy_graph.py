"""The nodes that run a policy. Launch files and `phaseformer demo` both read this graph."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta

from phaseformer_core.errors import InputError
from phaseformer_core.files import locate, shipped
from phaseformer_core.robot.presets import load_preset
from phaseformer_core.runtime.policy_file import Policy
from phaseformer_core.settings import Positive, Settings
from phaseformer_core.sims.base import make_simulator
from phaseformer_core.task import load_task

from .graph import (
    NodeSpec,
    ParameterValue,
    footprint_parameter,
    has_display,
    laser_parameters,
    node_scope,
    simulator_node,
    viewer_driving,
    watchdog_nodes,
)

FIRST_SEED = 100_000  # that of `phaseformer evaluate`, so that the two show the same episodes

_SHARED = {
    "robot": "a preset's name or file: the robot's topics and speed limits",
    "namespace": "the robot's namespace",
    "route": "the name of the route to drive (default: the one that begins where the robot is)",
    "max_speed": "in m/s; the policy follows the same path more slowly",
    "laser": "false to ignore a laser, so that no obstacle stops the robot (default: true)",
    "use_sim_time": "follow /clock, for a robot in Gazebo (default: false)",
}
ARGUMENTS = {
    "policy": "a policy file, or a shipped policy's name (default: this task's)",
    "sim": "false to run on a real robot, as robot.launch.py does (default: true)",
    "viewer": "open the window (default: with the simulator, if there is a display)",
    "episodes": "simulated episodes before the launch ends; 0 for no end (default: 10)",
    "lockstep": "false to let the simulator run free in real time (default: true)",
} | _SHARED
ROBOT_ARGUMENTS = {
    "policy": "a policy file, or a shipped policy's name",
    "demos": "a folder; also run the recorder, which adds corrections and episodes to it",
    "viewer": "open the window (default: false)",
} | _SHARED


class Options(Settings, frozen=True):
    """The arguments of a simulator's launch file."""

    policy: str = ""
    sim: bool = True
    robot: str = ""
    namespace: str = ""
    viewer: bool | None = None
    episodes: Annotated[int, Meta(ge=0)] = 10
    lockstep: bool = True
    max_speed: Positive | None = None
    use_sim_time: bool = False
    route: str = ""
    laser: bool = True


class RobotOptions(Settings, frozen=True):
    """The arguments of robot.launch.py."""

    policy: str = ""
    robot: str = ""
    namespace: str = ""
    route: str = ""
    demos: str = ""
    viewer: bool = False
    max_speed: Positive | None = None
    use_sim_time: bool = False
    laser: bool = True


class _Setup:
    """What both graphs make of their options."""

    def __init__(self, policy: str, options: Options | RobotOptions, world: str = "") -> None:
        """`world` is the task whose simulator it runs in, if any."""
        sim = bool(world)
        self.policy = str(locate("policy", policy).resolve())
        description = Policy.load(self.policy).description
        description.route_number(options.route)  # refuses an unknown one before any node starts
        task = self.task = description.task
        preset = self.preset = load_preset(options.robot, task)
        self.scope = node_scope(task, preset, options.namespace, sim, options.use_sim_time)
        self._options, self._sim = options, sim
        simulated = load_task(world) if sim else None
        body = make_simulator(simulated) if simulated and simulated.simulator else preset
        self.laser = laser_parameters(options.laser, body.laser_mounting)
        self.footprint = body.footprint if task.takes_scans else None

    def policy_node(self, **parameters: ParameterValue | None) -> NodeSpec:
        limits = self._options.max_speed, self.preset.max_speed
        return self.scope.node(
            "policy_node",
            policy=self.policy,
            route=self._options.route,
            max_speed=min(filter(None, limits), default=None),
            max_turn_rate=self.preset.max_turn_rate,
            footprint=footprint_parameter(self.footprint),
            **self.laser,
            **parameters,
        )

    def viewer_node(self, drive: bool) -> NodeSpec:
        driving = viewer_driving(self.task, self.preset, self._sim, self._options.max_speed)
        return self.scope.node(
            "viewer_node", policy=self.policy, drive=drive, **driving, **self.laser
        )


def robot_graph(options: RobotOptions) -> list[NodeSpec]:
    """The nodes that run a policy on a robot: the policy node first, and any viewer last."""
    if not options.policy:
        raise InputError("a robot needs the policy to run; add policy:=FILE")
    setup = _Setup(options.policy, options)
    preset, scope, teleop = setup.preset, setup.scope, setup.preset.other_inputs(setup.task)
    policy = setup.policy_node(
        estop_topics=preset.estop_topics,
        teleop_topics=teleop,
        stamp_commands=preset.stamp_commands,
        leader_topic=preset.leader_topic,
        gripper_effort=preset.gripper_effort,
        hidden_for=preset.hidden_for,
    )
    nodes = [policy, *watchdog_nodes(setup.task, preset, scope)]
    if options.demos:
        kept = {"policy": setup.policy, "output": str(Path(options.demos).expanduser().resolve())}
        nodes.append(scope.node("recorder_node", **kept, **setup.laser, teleop_topics=teleop))
    if options.viewer:
        nodes.append(setup.viewer_node(drive=True))
    return nodes


def policy_graph(world: str, options: Options, seed: int = FIRST_SEED) -> list[NodeSpec]:
    """The nodes that run a policy: in the simulator of the task `world`, or on a robot."""
    if not options.sim:
        shared = {name: getattr(options, name) for name in _SHARED}
        return robot_graph(RobotOptions(options.policy, viewer=bool(options.viewer), **shared))
    if not options.policy and world not in shipped("policy"):
        raise InputError(
            f"task {load_task(world).name} has no shipped policy; train one and give it as the "
            f"policy, or choose from {', '.join(shipped('policy'))}"
        )
    setup, lockstep = _Setup(options.policy or world, options, world), options.lockstep
    if lockstep and not options.laser:
        raise InputError("in lockstep a simulator's laser is always used; add lockstep:=false")
    viewer = has_display() if options.viewer is None else options.viewer
    pace = {"lockstep": lockstep, "paced": viewer, "autostart": True}
    nodes = [
        simulator_node(
            world, setup.task, setup.scope, episodes=options.episodes, seed=seed, **pace
        ),
        setup.scope.node("phase_estimator_node", policy=setup.policy),
        setup.policy_node(phase_source="topic", lockstep=lockstep, seed=seed),
    ]
    if viewer:
        nodes.append(setup.viewer_node(drive=not lockstep))  # lockstep takes only the policy's
    return nodes
