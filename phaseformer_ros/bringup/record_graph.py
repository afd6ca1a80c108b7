"""Which nodes record. record.launch.py and `phaseformer record` both read it."""

import os
import random
from pathlib import Path

from phaseformer_core.files import locate
from phaseformer_core.robot.presets import load_preset
from phaseformer_core.settings import Positive, Settings
from phaseformer_core.task import load_task

from .policy_graph import (
    NodeSpec,
    Options,
    find_place,
    simulator_node,
    viewer_limits,
    watchdog_nodes,
)

ARGUMENTS = {
    "task": "a shipped task's name, or a task file (default: nav_dual_path; wheeled if sim:=false)",
    "output": "the folder to add episodes to (default: demos)",
    "sim": "false to record a real robot (default: true if the task has a simulator)",
    "robot": "a preset's name or file: the robot's topics and speed limits",
    "namespace": "the robot's namespace",
    "viewer": "open the window (default: if there is a display)",
    "max_speed": "in m/s, of driving from the window",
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


def record_graph(options: RecordOptions) -> list[NodeSpec]:
    """The recorder first, and the viewer, if there is one, last."""
    name = options.task or ("wheeled" if options.sim is False else "nav_dual_path")
    path = str(locate("task", name).resolve())
    task = load_task(path)
    sim = bool(task.simulator) if options.sim is None else options.sim
    preset = load_preset(options.robot, task)
    where = Options(sim=sim, namespace=options.namespace, use_sim_time=options.use_sim_time)
    place, output = (
        find_place(task, preset, where),
        str(Path(options.output).expanduser().resolve()),
    )
    teleop = () if sim else preset.teleop_topics
    nodes = [place.node("recorder_node", task=path, output=output, sim=sim, teleop_topics=teleop)]
    if sim:
        # New starts each time that a recording is added to, and none that `evaluate` uses.
        nodes.append(simulator_node(path, task, place, seed=random.randrange(2**24, 2**30)))
    display = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    if display if options.viewer is None else options.viewer:
        if not sim and task.entities[task.robot].kind != "vector":  # the window moves no joints
            nodes += watchdog_nodes(task, preset, place)
        limits = viewer_limits(task, preset, sim, options.max_speed)
        nodes.append(place.node("viewer_node", task=path, **limits))
    return nodes
