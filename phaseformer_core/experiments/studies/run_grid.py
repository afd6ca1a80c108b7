"""A study's runs: its rows × cases × seeds, each with a hash of all that decides its result."""

import hashlib
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import version

import msgspec
import numpy as np
from msgspec.structs import replace

from ...datasets.demonstrations import Demonstrations
from ...datasets.download import fetch
from ...datasets.loading import load_demonstrations
from ...errors import InputError
from ...recipe import Recipe, load_recipe, merge
from ...sims.base import Simulator, disturbed, make_simulator
from ...task import Task, convert_task, load_task
from .study_file import Allowance, Budget, Protocol, Study


@dataclass(frozen=True, eq=False)
class Training:
    task: Task
    demos: Demonstrations
    recipe: Recipe
    seed: int

    @cached_property
    def key(self) -> str:
        """Recipes that differ only in name, or in how diffusion samples, learn the same weights."""
        method = replace(self.recipe.method, sampler="ddpm", passes=1)
        settings = self.task, replace(self.recipe, name="", method=method), self.seed
        return _key(version("phaseformer_ros"), _content(self.demos), settings)


@dataclass(frozen=True, eq=False)
class Run:
    """One seed of one cell of the table. Runs may share their training."""

    row: str
    case: str
    training: Training
    protocol: Protocol
    held_out: Demonstrations | None  # for MMD²

    @cached_property
    def key(self) -> str:
        held_out = self.held_out and _content(self.held_out)
        return _key(self.training.key, self.training.recipe.method, self.protocol, held_out)

    def __str__(self) -> str:
        return f"{self.row}, {self.case}, seed {self.training.seed}"


def plan_runs(study: Study, budget: Budget, demos: list[str] | None = None) -> list[Run]:
    """Seed by seed, so that a study that is cut short has a little of everything.

    `demos` serves the tasks whose simulator has no expert. A row is left out of a case if its
    recipe there is that of the row it is tested against: the change does not apply to that task.
    """
    runs, data = [], _DemonstrationCache(demos)
    for name, case in study.cases.items():
        task = convert_task(merge(msgspec.to_builtins(load_task(case.task)), case.changes), name)
        simulator_for(task, case.protocol).reset(0)  # a mistake shows now, not after the training
        share = budget.with_objects if task.has_objects else budget.robot_alone
        recipes, episodes = {}, {}
        for label, row in study.rows.items():
            if name in (row.cases or study.cases):
                source = (budget.published_sizes and row.published_size) or row.recipe
                allowance = share.recipes.get(source, Allowance())
                recipes[label] = load_recipe(source, task, merge(allowance.changes, row.changes))
                episodes[label] = min(case.protocol.episodes, allowance.episodes)
        held_out = data.get(task, seed=1) if "mmd" in case.measures else None
        for seed in range(study.seeds or share.seeds):
            chosen = _choose(data.get(task), case.demonstrations, seed)
            for label, recipe in recipes.items():
                against = study.rows[label].against or study.against
                if label == against or recipe != recipes.get(against):
                    protocol = replace(case.protocol, episodes=episodes[label])
                    training = Training(task, chosen, recipe, seed)
                    runs.append(Run(label, name, training, protocol, held_out))
    return sorted(runs, key=lambda run: run.training.seed)


def simulator_for(task: Task, protocol: Protocol) -> Simulator:
    task = disturbed(task, **protocol.disturbances) if protocol.disturbances else task
    simulator = make_simulator(task)
    return simulator.in_gymnasium() if protocol.gym else simulator


class _DemonstrationCache:
    """Demonstrations, planned or read once for each task."""

    def __init__(self, paths: list[str] | None) -> None:
        self._paths = paths
        self._known: dict[str, Demonstrations] = {}

    def get(self, task: Task, seed: int = 0) -> Demonstrations:
        key = _key(task, seed)
        if key not in self._known:
            self._known[key] = self._find(task, seed)
        return self._known[key]

    def _find(self, task: Task, seed: int) -> Demonstrations:
        if (simulator := make_simulator(task)).has_expert:
            return simulator.demonstrate(seed=seed)
        if seed:
            raise InputError(f"task {task.name} has no planner, which the measure `mmd` needs")
        return load_demonstrations(self._paths or fetch(task), task)


def _choose(demos: Demonstrations, count: int | None, seed: int) -> Demonstrations:
    if count is None:
        return demos
    if count > len(demos):
        raise InputError(f"the study draws {count} `demonstrations`, but there are {len(demos)}")
    return demos.select(np.random.default_rng(seed).permutation(len(demos))[:count])


def _key(*settings: object) -> str:
    return hashlib.sha256(msgspec.json.encode(settings)).hexdigest()[:20]


@cache
def _content(demos: Demonstrations) -> str:
    arrays = demos.states, demos.actions, demos.episode_ends
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()
