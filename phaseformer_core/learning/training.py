"""From demonstrations and a recipe to a policy."""

import hashlib
from pathlib import Path

import msgspec
import numpy as np
import torch
from msgspec.structs import replace

from ..datasets.demonstrations import Demonstrations
from ..errors import InputError
from ..recipe import Recipe, load_recipe
from ..response.fitting import anticipated, fit_response
from ..routes.forks import find_routes
from ..routes.scales import Scales, in_units, measure_scales
from ..runtime.policy_file import Description, Policy, Targets, Timing
from ..task import Task, load_task
from .augmentation import drop_pauses
from .envelope import measure_envelope, measure_targets
from .gradient_descent import Trainer
from .methods import Model, installed_method
from .regression import Regression
from .sampling import Sampler

MOST_SPANS = 12


def train(
    task: str | Path | Task,
    demos: Demonstrations,
    recipe: str | Path | Recipe = "default",
    seed: int = 0,
    device: str = "cpu",
    checkpoints: Path | None = None,
) -> Policy:
    """Train a policy. The same arguments give the same weights on the same machine.

    Args:
        task, recipe: Each a shipped name, a file, or one that is already loaded.
        seed: Of the weights and the batches.
        device: `cpu` or `cuda`.
        checkpoints: A folder. With it, an interrupted run goes on when it is called again.
    """
    task = load_task(task)
    recipe = recipe if isinstance(recipe, Recipe) else load_recipe(recipe, task)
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
    method = (
        Regression if recipe.method.name == "regression" else installed_method(recipe.method.name)
    )
    model = method(recipe, sampler.tokens, sampler.features, task.action_size)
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
    model: Model,
    scaling: dict[str, np.ndarray],
    scales: Scales,
    targets: Targets | None,
) -> Policy:
    """A trained model, with all that the controller must know of its demonstrations."""
    envelope, tensors = measure_envelope(task, demos, routes, scales)
    exported = model.export()
    durations = (demos.lengths - 1) / task.rate
    goal_from = 0.5 if _begins_on_goal(task, demos) else 0.0
    timing = Timing(recipe.phase.clock, float(durations.mean()), float(durations.max()), goal_from)
    settings = recipe.inputs, recipe.actions, int(routes.max()) + 1, timing, envelope
    networks = exported.network, exported.estimator, exported.engine
    description = Description(
        task, msgspec.to_builtins(recipe), *settings, scales.response, targets, *networks
    )
    return Policy(description, tensors | exported.tensors | scaling)


def _check(task: Task, demos: Demonstrations, recipe: Recipe) -> None:
    demos.check(task, "the demonstrations")
    if recipe.actions.achieved and not all(part.action.servo for part in task.parts):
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
    goals = task.entities[task.goal.entity].space.positions(np.array(task.goal.states))
    starts = demos.states[demos.episode_starts, task.columns(task.goal.entity)]
    distances = np.linalg.norm(starts[:, None, : goals.shape[1]] - goals, axis=2).min(axis=1)
    return bool(np.median(distances) < 2 * task.goal.tolerance)


def _fingerprint(demos: Demonstrations, *settings: object) -> str:
    digest = hashlib.sha256(msgspec.json.encode(settings))
    for array in demos.states, demos.actions, demos.episode_ends:
        digest.update(array.tobytes())
    return digest.hexdigest()[:16]
