"""Run a simulator, the phase estimator and a policy as ROS 2 nodes, in one process."""

import argparse
import os
import sys
from pathlib import Path

from ..errors import InputError
from .evaluate import FORMATS
from .options import add_json, add_seed, integer, report


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("task", help="a shipped task's name, or a task file with a simulator")
    add("--policy", default="", help="a policy file (default: the task's shipped policy)")
    add("--episodes", type=integer(1, 100_000), default=10, help="how many (default 10)")
    add_seed(parser, "of the first episode; each next one adds 1", default=100_000)
    add("-o", "--output", type=Path, metavar="PICTURE", help="default: demo_TASK.png")
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    from phaseformer_ros.bringup.composition import composed, keep_to_this_computer
    from phaseformer_ros.bringup.policy_graph import Options, policy_graph
    from phaseformer_ros.nodes.sim_node import SimNode

    from ..evaluation.metrics import summarise
    from ..plotting.episodes import save_picture

    picture = arguments.output or Path(f"demo_{Path(arguments.task).stem}.png")
    if picture.suffix.lower() not in FORMATS:
        raise InputError(f"{picture}: --output must end in one of {', '.join(FORMATS)}")
    namespace = f"demo_{os.getpid()}"  # two demos on one computer must not hear each other
    options = Options(
        policy=arguments.policy, namespace=namespace, viewer=False, episodes=arguments.episodes
    )
    graph = policy_graph(arguments.task, options, arguments.seed)
    keep_to_this_computer()
    episodes = []
    with composed(graph) as process:
        sim = process.node(SimNode)
        for episode in sim.episodes(process):
            episodes.append(episode)
            line = f"episode {len(episodes)}: {episode.outcome}"
            print(line, file=sys.stderr if arguments.json else sys.stdout, flush=True)
    if episodes:
        facts = {"task": sim.task.name, "picture": str(picture)} | summarise(episodes, sim.task)
        result = f"{facts['successes']} of {len(episodes)} episodes succeeded"
        save_picture(picture, sim.task, episodes, f"{sim.task.name} through ROS 2: {result}")
        report(arguments, facts, f"{result}. Drew {picture}")
    return 0 if len(episodes) == arguments.episodes else 130
