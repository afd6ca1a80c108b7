"""The two jobs of a worker. Inputs and results travel with the call, so no disk is shared."""

import time
from pathlib import Path
from typing import Literal

import msgspec

from ...evaluation.episodes import Episode, evaluate
from ...evaluation.metrics import mmd_squared, summarise
from ...runtime.controller import Controller
from ...runtime.policy_file import Policy
from .measures import MEASURES
from .run_grid import Run, Training, simulator_for

KEPT = 256  # episodes of the first seed, for figures
UNTIL: dict[str, Literal["goal", "time", "phase"]] = {
    "default": "goal",
    "published": "time",
    "phase": "phase",
}

Measurements = dict[str, float]


def train(training: Training, checkpoints: Path) -> tuple[Policy, Measurements]:
    from ...learning import training as learning

    resumed, began = any(checkpoints.glob("[!.]*.pt")), time.process_time()
    settings = training.task, training.demos, training.recipe, training.seed
    policy = learning.train(*settings, checkpoints=checkpoints)
    measured: Measurements = {
        "weights": sum(t.size for name, t in policy.tensors.items() if "." in name)
    }
    if not resumed:  # or the time would be that of the last part alone
        measured["training_seconds"] = time.process_time() - began
    return policy, measured


def with_run_recipe(policy: Policy, run: Run) -> Policy:
    """The policy with this run's recipe: runs that differ only in their sampler share weights."""
    recipe = msgspec.to_builtins(run.training.recipe)
    return Policy(msgspec.structs.replace(policy.description, recipe=recipe), policy.tensors)


def evaluate_run(run: Run, policy: Policy) -> tuple[Measurements, list[Episode]]:
    """Every measure that the task has, in the units of `MEASURES`."""
    began, protocol, task = time.process_time(), run.protocol, run.training.task
    seeds = range(protocol.first_seed, protocol.first_seed + protocol.episodes)
    published = protocol.ending != "default"
    until = UNTIL[protocol.ending]
    simulator, policy = simulator_for(task, protocol), with_run_recipe(policy, run)
    controller = Controller(
        policy, protocol.max_speed, None, until, not published, footprint=simulator.footprint
    )
    episodes = evaluate(controller, simulator, seeds, published)
    summary = summarise(episodes, task)
    measured = {
        "success": 100 * summary["success_rate"],
        "stopped": 100 * summary["self_stopped_successes"] / len(episodes),
        "duration": summary["mean_seconds"],
        "collisions": 100 * summary["outcomes"].get("collision", 0) / len(episodes),
    }
    measured |= {name: summary[name] for name in MEASURES if name in summary}
    if any(summary.get("route_shares", ())):
        routes = [simulator.route_of(states) for states, _ in run.training.demos]
        share = measured["route_share"] = 100 * summary["route_shares"][0]
        measured["route_gap"] = abs(share - 100 * routes.count(0) / len(routes))
    if run.held_out:
        measured["mmd"] = 1000 * mmd_squared(episodes, run.held_out, task)
    measured["evaluation_seconds"] = time.process_time() - began
    return measured, episodes[: KEPT if run.training.seed == 0 else 0]
