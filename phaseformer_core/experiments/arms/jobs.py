"""What a worker does: train one method once, and run it in each case that shares the training."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from ...evaluation.episodes import SETTLING, run_episode
from ...runtime.controller import Controller
from ...sims.base import Simulator, make_simulator
from ..metaworld.jobs import Method, Result, Run, Trial, timed_training
from .cases import CASES


class Job(NamedTuple):
    method: Method
    trials: Sequence[Trial]  # of one seed, in cases with the same demonstrations


def measure(job: Job) -> list[Result]:
    """One for each trial."""
    method, first = job.method, job.trials[0]
    run, seconds = run_expert, None
    if method.recipe:
        case = CASES[first.environment]
        task = case.task(case.taught)
        demos = make_simulator(task).demonstrate(seed=first.number)
        policy, seconds = timed_training(task, demos, method.recipe, first.seed)
        controller = (
            Controller(policy) if method.stops else Controller(policy, until="time", guards=False)
        )
        run = partial(run_controller, controller)
    results = []
    for trial in job.trials:
        case = CASES[trial.environment]
        simulator = make_simulator(case.task(case.run))
        results.append(Result([run(simulator, start) for start in trial.starts], seconds))
    return results


def run_expert(simulator: Simulator, start: int) -> Run:
    simulator.reset(start)
    steps = 0
    while not simulator.expert_is_done:
        simulator.step(simulator.expert())
        steps += 1
    simulator.step(None, SETTLING)
    return Run(start, steps if simulator.on_goal else None, "goal", steps)


def run_controller(controller: Controller, simulator: Simulator, start: int) -> Run:
    episode = run_episode(controller, simulator, start)
    success_step = episode.driven if episode.outcome == "success" else None
    return Run(start, success_step, episode.reason, episode.driven)
