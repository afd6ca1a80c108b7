"""Which nodes record. record.launch.py and `phaseformer record` both read it."""

import random
from pathlib import Path

from phaseformer_core.datasets.demonstrations import check_route_name
from phaseformer_core.files import locate
from phaseformer_core.robot.presets import load_preset, read_preset
from phaseformer_core.settings import Positive, Settings
from phaseformer_core.sims.base import make_simulator
from phaseformer_core.task import load_task

from .graph import (
    NodeSpec,
    has_display,
    laser_parameters,
    node_scope,
    simulator_node,
    viewer_driving,
    watchdog_nodes,
)

ARGUMENTS = {
    "task": "a task's name or file (default: the preset's, or nav_dual_path, or with sim:=false "
    "wheeled)",
    "output": "the folder to add episodes to (default: demos)",
    "route": "the name of the route that is driven",
    "sim": "false to record a real robot (default: true if the task has a simulator)",
    "robot": "a preset's name or file: the robot's topics and speed limits",
    "namespace": "the robot's namespace",
    "viewer": "open the window (default: if there is a display)",
    "max_speed": "in m/s, of driving from the window",
    "laser": "false to record no scans (default: true)",
    "use_sim_time": "follow /clock, for a robot in Gazebo (default: false)",
}


class RecordOptions(Settings, frozen=True):
    task: str = ""
    output: str = "demos"
    sim: bool | None = None
    robot: str = ""
    namespace: str = ""
    viewer: bool | None = None
    max_speed: Positive | None = None
    use_sim_time: bool = False
    route: str = ""
    laser: bool = True


def task_name(options: RecordOptions) -> str:
    """The task that is given, or else the preset's, or else the usual one."""
    usual = "wheeled" if options.sim is False else "nav_dual_path"
    return options.task or read_preset(options.robot).task or usual


def record_graph(options: RecordOptions) -> list[NodeSpec]:
    """The recorder first, and the viewer, if there is one, last."""
    if options.route:
        check_route_name(options.route, "route")
    path = str(locate("task", task_name(options)).resolve())
    task = load_task(path)
    preset = load_preset(options.robot, task)
    sim = bool(task.simulator) if options.sim is None else options.sim
    scope = node_scope(task, preset, options.namespace, sim, options.use_sim_time)
    output = str(Path(options.output).expanduser().resolve())
    teleop = () if sim else preset.other_inputs(task)
    kept = {"task": path, "output": output, "route": options.route}
    body = make_simulator(task) if sim and task.simulator else preset
    laser = laser_parameters(options.laser, body.laser_mounting)
    nodes = [scope.node("recorder_node", **kept, **laser, sim=sim, teleop_topics=teleop)]
    if sim:
        # New starts each time that a recording is added to, and none that `evaluate` uses.
        seed = random.randrange(2**24, 2**30)
        nodes.append(simulator_node(path, task, scope, seed=seed, teaching=True))
    if has_display() if options.viewer is None else options.viewer:
        if not sim and task.robot_part.entity.space.is_spatial:  # it moves no real joints
            nodes += watchdog_nodes(task, preset, scope)
        driving = viewer_driving(task, preset, sim, options.max_speed)
        nodes.append(scope.node("viewer_node", task=path, **driving, **laser))
    return nodes
