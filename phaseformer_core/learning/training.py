"""From demonstrations and a recipe to a policy."""

import hashlib
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
import torch
from msgspec.structs import replace

from ..datasets.demonstrations import Demonstrations
from ..errors import InputError
from ..localisation.localiser import START
from ..localisation.registration import register
from ..localisation.scan_map import ScanMap
from ..objects.contacts import Contacts
from ..objects.symmetry import find_symmetries
from ..objects.transfer import transferred
from ..recipe import Recipe, load_recipe
from ..routes.scales import Scales
from ..routes.teaching import Teaching
from ..runtime.policy_file import Description, Objects, Policy, Timing
from ..task import Task, load_task
from .envelope import measure_envelope, measure_targets
from .gradient_descent import Trainer
from .methods import Model, installed_method
from .regression import Regression
from .route_tables import RouteTables, tabulate_routes
from .sampling import Sampler
from .sizing import sized_for

NEAR = 1 / 16  # of the largest extent of any entity's places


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
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("torch finds no CUDA device; train with --device cpu")
    registered = register(task, demos)
    notes = registered.notes[len(demos.notes) :]
    teaching = Teaching(task, registered, recipe.inputs.ahead)
    tables = tabulate_routes(teaching, recipe)
    demos, routes, scales = tables.examples, tables.example_ways, teaching.scales
    demos, objects = _objects(task, demos, recipe, scales)
    examples = transferred(task, demos, scales, recipe.augmentation.transfer)
    recipe = sized_for(recipe, task, demos, examples.is_aligned)
    order = np.random.default_rng(seed).permutation(len(demos))
    count = int(np.ceil(recipe.training.validation * len(demos))) * (len(demos) > 1)
    sampler_of = partial(Sampler, task, routes, recipe, scales, objects.near)
    sampler, held_out = sampler_of(examples.of(order[count:])), None
    if count:
        checker = sampler_of(examples.of(order[:count]))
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
    policy = package(teaching, tables, recipe, model, sampler.scaling, objects)
    return _with_scan_map(policy, registered.scan_map, notes)


def package(
    teaching: Teaching,
    tables: RouteTables,
    recipe: Recipe,
    model: Model,
    scaling: dict[str, np.ndarray],
    objects: Objects | None = None,
) -> Policy:
    """A trained model, with all that the controller must know of its demonstrations."""
    task, scales, exported = teaching.task, teaching.scales, model.export()
    durations = (tables.examples.lengths - 1) / task.rate
    longest = durations.max()
    if recipe.inputs.track:  # which is a mean, and has lost its hesitations
        longest = max(len(t.pauses) - 1 + t.pauses.sum() * task.rate for t in teaching.trajectories)
        longest /= task.rate
    description = Description(
        task=task,
        recipe=msgspec.to_builtins(recipe),
        inputs=recipe.inputs,
        actions=recipe.actions,
        ways=tables.ways,
        timing=Timing(
            recipe.phase.clock,
            float(durations.mean()),
            float(longest),
            recipe.phase.noise,
            recipe.phase.leeway,
        ),
        envelope=measure_envelope(task, tables.moving, teaching.names, tables.coverage, scales),
        response=scales.response,
        targets=measure_targets(task, teaching.shown, scales),
        network=exported.network,
        estimator=exported.estimator,
        engine=exported.engine,
        objects=objects or Objects(),
        named=tuple(filter(None, dict.fromkeys(teaching.names))),
        notes=teaching.notes,
    )
    return Policy(description, tables.tensors | exported.tensors | scaling)


def _with_scan_map(policy: Policy, scan_map: ScanMap | None, notes: tuple[str, ...]) -> Policy:
    """Scans find a robot that was put down beside its start, so the guards must leave it room."""
    description = replace(policy.description, notes=notes + policy.description.notes)
    if scan_map is None:
        return Policy(description, policy.tensors)
    envelope = description.envelope
    start = max(envelope.start, 1.05 * float(np.hypot(START[0], START[1] * envelope.radius)))
    envelope = replace(envelope, start=start, stray=max(envelope.stray, 1.25 * start))
    return Policy(replace(description, envelope=envelope), {**policy.tensors, **scan_map.tensors()})


def _check(task: Task, demos: Demonstrations, recipe: Recipe) -> None:
    demos.check(task, "the demonstrations")
    if recipe.actions.achieved and not all(part.action.servo for part in task.parts):
        raise InputError(
            f"recipe {recipe.name}: `actions.achieved` needs `action.servo` in task {task.name}"
        )
    if recipe.inputs.track and (task.passive or recipe.actions.achieved):
        raise InputError(
            f"recipe {recipe.name}: `inputs.track` is for a task that observes only the robot, and "
            "excludes `actions.achieved`; set it to false"
        )


def _objects(
    task: Task, demos: Demonstrations, recipe: Recipe, scales: Scales
) -> tuple[Demonstrations, Objects]:
    """What the controller must know of the objects, and `demos` as it will see them."""
    places = [task.place_columns(name) for name, e in task.entities.items() if e.coordinates]
    extent = max((np.linalg.norm(np.ptp(demos.states[:, at], axis=0)) for at in places), default=0)
    near = float(NEAR * extent) or 1.0
    if not (recipe.inputs.symmetry and task.passive):
        return demos, Objects(near)
    demos, symmetries = find_symmetries(task, demos, Contacts(task, demos, scales), scales.units)
    return demos, Objects(near, symmetries)


def _fingerprint(demos: Demonstrations, *settings: object) -> str:
    digest = hashlib.sha256(msgspec.json.encode(settings))
    for array in demos.states, demos.actions, demos.episode_ends:
        digest.update(array.tobytes())
    return digest.hexdigest()[:16]
