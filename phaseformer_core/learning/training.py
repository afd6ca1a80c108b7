"""From demonstrations and a recipe to a policy."""

import hashlib
from pathlib import Path

import msgspec
import numpy as np
import torch
from msgspec.structs import replace

from ..datasets.demonstrations import Demonstrations
from ..datasets.routes import find_routes
from ..errors import InputError
from ..experiments.baselines.base import Baseline
from ..experiments.baselines.engine import weights_of
from ..recipe import Recipe
from ..response.fitting import anticipated, fit_response
from ..runtime.policy_file import Description, Policy, Targets, Timing
from ..task import Task
from .augmentation import drop_pauses
from .envelope import measure_envelope, measure_targets
from .gradient_descent import Trainer
from .lowering import lower
from .methods import METHODS
from .regression import Regression
from .sampling import Sampler
from .scales import Scales, in_units, measure_scales

MOST_SPANS = 12


def train(
    task: Task,
    demos: Demonstrations,
    recipe: Recipe,
    seed: int = 0,
    device: str = "cpu",
    checkpoints: Path | None = None,
) -> Policy:
    """With a folder for `checkpoints`, an interrupted run goes on when it is called again."""
    _check(task, demos, recipe)
    response = fit_response(task, demos)
    shown = demos = anticipated(task, demos, response) if recipe.inputs.ahead else demos
    demos = drop_pauses(task, demos) if recipe.augmentation.drop_pauses else demos
    recipe = _lengthened(recipe, demos)
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("torch finds no CUDA device; train with --device cpu")
    scales, routes = measure_scales(task, demos, response), np.zeros(len(demos), int)
    if recipe.inputs.route:
        routes = find_routes(in_units(task, demos, scales.units), task).labels
    order = np.random.default_rng(seed).permutation(len(demos))
    count = int(np.ceil(recipe.training.validation * len(demos))) * (len(demos) > 1)
    sampler, held_out = Sampler(task, demos, routes, recipe, scales, np.sort(order[count:])), None
    if count:
        checker = Sampler(task, demos, routes, recipe, scales, order[:count])
        checker.scaling, held_out = sampler.scaling, checker.draw
    torch.manual_seed(seed)
    model = METHODS[recipe.method.name](recipe, sampler.tokens, sampler.features, task.action_size)
    if isinstance(model, Baseline):
        model.set_units(task, sampler.scaling)
    name = _fingerprint(demos, task, recipe, seed, device)
    checkpoint = checkpoints / f"{name}.pt" if checkpoints else None
    Trainer(model, recipe.training, seed, torch.device(device)).fit(
        sampler.draw, held_out, checkpoint
    )
    if checkpoint:
        checkpoint.unlink(missing_ok=True)
    targets = measure_targets(task, shown, scales)
    return package(task, demos, routes, recipe, model, sampler.scaling, scales, targets)


def package(
    task: Task,
    demos: Demonstrations,
    routes: np.ndarray,
    recipe: Recipe,
    model: Regression | Baseline,
    scaling: dict[str, np.ndarray],
    scales: Scales,
    targets: Targets | None,
) -> Policy:
    """A model, lowered, with all that the controller must know of its demonstrations."""
    envelope, tensors = measure_envelope(task, demos, routes, scales)
    programs = dict.fromkeys(["network", "estimator"])
    for name in programs:
        if network := getattr(model, name):
            int8 = recipe.network.precision == "int8"
            programs[name], weights = lower(network, len(scaling["input_mean"]), name, int8)
            tensors |= weights
    if isinstance(model, Baseline):
        tensors |= weights_of(model)
    durations = (demos.lengths - 1) / task.rate
    goal_from = 0.5 if _begins_on_goal(task, demos) else 0.0
    timing = Timing(recipe.phase.clock, float(durations.mean()), float(durations.max()), goal_from)
    settings = recipe.inputs, recipe.actions, int(routes.max()) + 1, timing, envelope
    description = Description(
        task, msgspec.to_builtins(recipe), *settings, scales.response, targets, *programs.values()
    )
    return Policy(description, tensors | scaling)


def _check(task: Task, demos: Demonstrations, recipe: Recipe) -> None:
    demos.check(task, "the demonstrations")
    if recipe.actions.achieved and not task.action.servo:
        raise InputError(
            f"recipe {recipe.name}: `actions.achieved` needs `action.servo` in task {task.name}"
        )
    if not len(drop_pauses(task, demos)):
        raise InputError("the robot never moves in these demonstrations; record some where it does")


def _lengthened(recipe: Recipe, demos: Demonstrations) -> Recipe:
    """A longer route has more turns to learn."""
    training = recipe.training
    if not training.span:
        return recipe
    factor = np.clip(demos.lengths.mean() / demos.rate / training.span, 1, MOST_SPANS)
    return replace(
        recipe, training=replace(training, steps=int(factor * training.steps), span=None)
    )


def _begins_on_goal(task: Task, demos: Demonstrations) -> bool:
    """Whether most episodes are round trips, which must not end where they begin."""
    if not task.goal:
        return False
    goals = np.array(task.goal.states)
    if task.entities[task.goal.entity].kind == "pose":
        goals = goals[:, :2]
    starts = demos.states[demos.episode_starts, task.columns(task.goal.entity)]
    distances = np.linalg.norm(starts[:, None, : goals.shape[1]] - goals, axis=2).min(axis=1)
    return bool(np.median(distances) < 2 * task.goal.tolerance)


def _fingerprint(demos: Demonstrations, *settings: object) -> str:
    digest = hashlib.sha256(msgspec.json.encode(settings))
    for array in demos.states, demos.actions, demos.episode_ends:
        digest.update(array.tobytes())
    return digest.hexdigest()[:16]
