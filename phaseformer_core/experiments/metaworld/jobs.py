"""What a worker does: demonstrate a task, or train one method on it and run it."""

import time
from functools import lru_cache
from typing import NamedTuple, cast

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ...datasets.demonstrations import Demonstrations
from ...evaluation.episodes import run_episode
from ...recipe import Recipe
from ...runtime.controller import Controller
from ...runtime.policy_file import Policy
from ...sims.base import make_simulator
from ...sims.metaworld import STEPS, MetaWorldSimulator
from ...task import Task, load_task

DEMONSTRATIONS = 10
MOST_SEEDS, MOST_RUNS = 100, 10_000
SETS = "report", "tuning"

_rehearsed: set[str] = set()  # the names of the recipes that this process has trained


class Method(NamedTuple):
    name: str
    recipe: Recipe | None  # None for the scripted experts
    stops: bool = False  # whether the controller's guards and its phase stop are on


class Trial(NamedTuple):
    """The demonstrations and starts that all methods share."""

    environment: str
    layouts: str  # one of `SETS`
    seed: int  # of training
    runs: int

    @property
    def number(self) -> int:
        """The seed of its demonstrations."""
        return SETS.index(self.layouts) * MOST_SEEDS + self.seed

    @property
    def starts(self) -> range:
        """The seeds of its runs. They are below 2²⁴, where those of demonstrations begin."""
        return range(self.number * MOST_RUNS, self.number * MOST_RUNS + self.runs)


class Run(Struct, frozen=True):
    start: int  # its seed
    success_step: int | None  # the first, if it came within `STEPS`
    reason: str = ""  # why the controller stopped, if it did
    driven: int = 0  # steps before that
    settled: bool | None = None  # on goal once the stop had settled; None with no stops

    @property
    def succeeded(self) -> bool:
        return self.success_step is not None


class Result(Struct, frozen=True):
    runs: list[Run]
    training_seconds: float | None = None  # of CPU


def task_of(environment: str | None = None) -> Task:
    """The shipped task, in this environment."""
    task = load_task("metaworld")
    changes = {"environment": environment} if environment else {}
    return replace(task, simulator=(task.simulator or {}) | changes)


@lru_cache(maxsize=1)  # making one takes as long as five episodes
def simulator_of(environment: str) -> MetaWorldSimulator:
    return cast(MetaWorldSimulator, make_simulator(task_of(environment)))


def demonstrate(trial: Trial) -> Demonstrations:
    return simulator_of(trial.environment).demonstrate(DEMONSTRATIONS, trial.number)


def measure(method: Method, trial: Trial, demos: Demonstrations | None) -> Result:
    """`demos` is None for the experts."""
    simulator = simulator_of(trial.environment)
    if not (method.recipe and demos):
        return Result([run_expert(simulator, start) for start in trial.starts])
    policy, seconds = timed_training(simulator.task, demos, method.recipe, trial.seed)
    if method.stops:
        controller, run = Controller(policy), run_with_stops
    else:
        controller, run = Controller(policy, until="time", guards=False), run_without_stops
    return Result([run(controller, simulator, start) for start in trial.starts], seconds)


def run_expert(simulator: MetaWorldSimulator, start: int) -> Run:
    simulator.reset(start)
    limits = simulator.task.action_limits
    while _is_undecided(simulator):
        simulator.step(np.clip(simulator.expert(), *limits))
    return Run(start, simulator.first_success, driven=simulator.steps)


def run_without_stops(controller: Controller, simulator: MetaWorldSimulator, start: int) -> Run:
    episode = run_episode(controller, simulator, start, published=True)
    return Run(start, simulator.first_success, episode.reason, episode.driven)


def run_with_stops(controller: Controller, simulator: MetaWorldSimulator, start: int) -> Run:
    """One episode serves both judgements: the benchmark's, and ours once the stop has settled."""
    episode = run_episode(controller, simulator, start)
    while _is_undecided(simulator):
        simulator.step(None)  # the stop
    first = simulator.first_success
    in_time = first if first and first <= STEPS else None
    return Run(start, in_time, episode.reason, episode.driven, episode.outcome == "success")


def _is_undecided(simulator: MetaWorldSimulator) -> bool:
    return simulator.first_success is None and simulator.steps < STEPS


def timed_training(
    task: Task, demos: Demonstrations, recipe: Recipe, seed: int
) -> tuple[Policy, float]:
    """The time leaves out imports and the loading of kernels, which a process pays for once."""
    from ...learning.training import train

    if recipe.name not in _rehearsed:
        train(task, demos, replace(recipe, training=replace(recipe.training, steps=2)))
        _rehearsed.add(recipe.name)
    began = time.process_time()
    return train(task, demos, recipe, seed), time.process_time() - began
