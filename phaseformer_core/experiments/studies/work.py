"""What a worker does. Inputs and results travel with the call, so no disk need be shared."""

import math
import time
from pathlib import Path

import msgspec
import numpy as np

from ...datasets.demonstrations import Demonstrations
from ...evaluation.episodes import Episode, evaluate
from ...evaluation.metrics import mmd_squared, summarise
from ...geometry import compose, wrap
from ...runtime.controller import Controller
from ...runtime.policy_file import Policy
from ...sims.navigation.room import nearest_route, route_corners
from ...task import Navigation, Task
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
    if "episode_score" in summary:
        facts |= {"episode_score": summary["episode_score"]} | _final_errors(episodes, task)
    if isinstance(task.simulator, Navigation) and any(summary["route_shares"]):
        share = facts["route_share"] = 100 * summary["route_shares"][0]
        facts["route_gap"] = abs(share - _first_route_share(run.training.demos, task.simulator))
    if run.held_out:
        facts["mmd"] = 1000 * mmd_squared(episodes, run.held_out, task)
    facts["evaluation_seconds"] = time.process_time() - began
    return facts, episodes[: KEPT if run.training.seed == 0 else 0]


def _final_errors(episodes: list[Episode], task: Task) -> Facts:
    """The means, over episodes, of how far the object's centre and angle end from the goal's."""
    assert task.goal
    goal, centre = task.goal.states[0], (*task.entities[task.goal.entity].centre, 0.0)
    ends = [tuple(episode.states[-1, task.columns(task.goal.entity)]) for episode in episodes]
    distances = [math.dist(compose(end, centre)[:2], compose(goal, centre)[:2]) for end in ends]
    angles = [math.degrees(abs(wrap(end[2] - goal[2]))) for end in ends]
    return {"position_error": float(np.mean(distances)), "angle_error": float(np.mean(angles))}


def _first_route_share(demos: Demonstrations, room: Navigation) -> float:
    routes = route_corners(room)
    return 100 * sum(nearest_route(routes, states) == 0 for states, _ in demos) / len(demos)
