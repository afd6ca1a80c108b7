"""What a worker does. Inputs and results travel with the call, so no disk need be shared."""

import time
from pathlib import Path

import msgspec

from ...evaluation.episodes import Episode, evaluate
from ...evaluation.metrics import mmd_squared, summarise
from ...runtime.controller import Controller
from ...runtime.policy_file import Policy
from ...sims.base import make_simulator
from .measures import MEASURES
from .runs import Run, Training, simulator_for

KEPT = 256  # episodes of the first seed, for figures
UNTIL: dict = {"default": "goal", "published": "time", "phase": "phase"}

Facts = dict[str, float]


def train(training: Training, checkpoints: Path) -> tuple[Policy, Facts]:
    from ...learning import training as learning

    resumed, began = any(checkpoints.glob("[!.]*.pt")), time.process_time()
    settings = training.task, training.demos, training.recipe, training.seed
    policy = learning.train(*settings, checkpoints=checkpoints)
    facts: Facts = {"weights": sum(t.size for name, t in policy.tensors.items() if "." in name)}
    if not resumed:  # or the time would be that of the last part alone
        facts["training_seconds"] = time.process_time() - began
    return policy, facts


def as_run(policy: Policy, run: Run) -> Policy:
    """The weights may have been learned for another run, which samples in another way."""
    recipe = msgspec.to_builtins(run.training.recipe)
    return Policy(msgspec.structs.replace(policy.description, recipe=recipe), policy.tensors)


def judge(run: Run, policy: Policy) -> tuple[Facts, list[Episode]]:
    """Every measure that the task has, in the units of `MEASURES`."""
    began, protocol, task = time.process_time(), run.protocol, run.training.task
    seeds = range(protocol.first_seed, protocol.first_seed + protocol.episodes)
    published = protocol.ending != "default"
    until = UNTIL[protocol.ending]
    controller = Controller(as_run(policy, run), protocol.max_speed, None, until, not published)
    episodes = evaluate(controller, simulator_for(task, protocol), seeds, published)
    summary = summarise(episodes, task)
    facts = {
        "success": 100 * summary["success_rate"],
        "stopped": 100 * summary["self_stopped_successes"] / len(episodes),
        "duration": summary["mean_seconds"],
        "collisions": 100 * summary["outcomes"].get("collision", 0) / len(episodes),
    }
    facts |= {name: summary[name] for name in MEASURES if name in summary}
    if any(summary.get("route_shares", ())):
        routes = list(map(make_simulator(task).route_of, (s for s, _ in run.training.demos)))
        share = facts["route_share"] = 100 * summary["route_shares"][0]
        facts["route_gap"] = abs(share - 100 * routes.count(0) / len(routes))
    if run.held_out:
        facts["mmd"] = 1000 * mmd_squared(episodes, run.held_out, task)
    facts["evaluation_seconds"] = time.process_time() - began
    return facts, episodes[: KEPT if run.training.seed == 0 else 0]
