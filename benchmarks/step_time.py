"""The control step against its peers: the shipped policies, and every published size.

python benchmarks/step_time.py [--compile]      prints the table of docs/results.md
"""

import sys

from phaseformer_core import Controller, Demonstrations
from phaseformer_core.evaluation.episodes import evaluate
from phaseformer_core.experiments.speed.comparison import OURS, compare
from phaseformer_core.files import shipped
from phaseformer_core.learning.training import train
from phaseformer_core.recipe import load_recipe
from phaseformer_core.sims.base import make_simulator

PUBLISHED = {
    "navigation MLP": ("nav_dual_path", "paper"),
    "MLP small": ("pusht", "paper_mlp_small"),
    "MLP-med wide": ("pusht", "paper"),
    "TF-med wide": ("pusht", "paper_tf_med"),
    "TF-large": ("pusht", "paper_tf_large"),
}


def barely_trained(name, recipe):
    """A step's time does not depend on what the weights have learnt."""
    teacher = Controller.load(name)
    task = teacher.task
    episodes = evaluate(teacher, make_simulator(task), range(64))
    pairs = ((e.states[: e.driven], e.actions[: e.driven]) for e in episodes)
    demos = Demonstrations.from_episodes(pairs, task.rate)
    return Controller(train(task, demos, load_recipe(recipe, task, {"training": {"steps": 5}})))


def row(label, controller):
    comparison = compare(controller, 2, "--compile" in sys.argv)
    times = comparison["microseconds"]
    ours = times.pop(OURS)
    peers = [f"{t['median']:.1f} ({t['median'] / ours['median']:.1f}×)" for t in times.values()]
    cells = [label, f"{comparison['parameters']:,}", f"{ours['median']:.1f}", f"{ours['p99']:.1f}"]
    return ["Policy", "Parameters", "Step", "Step p99", *times], cells + peers


def rows():
    for name in shipped("policy"):
        yield row(f"`{name}`", Controller.load(name))
    for label, source in PUBLISHED.items():
        yield row(label, barely_trained(*source))


if __name__ == "__main__":
    for index, (header, cells) in enumerate(rows()):
        for line in ([] if index else [header, ["---"] * len(header)]) + [cells]:
            print("|", " | ".join(line), "|", flush=True)
