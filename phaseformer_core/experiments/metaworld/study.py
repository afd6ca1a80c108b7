"""Which tasks and methods the study has, and the running of those that are missing."""

import sys
from collections.abc import Sequence
from functools import partial

from tqdm import tqdm

from ...errors import InputError
from ...recipe import Recipe, load_recipe
from ...sims.metaworld import environment_names
from ..studies.process_pool import RunError, Workers
from .jobs import MOST_RUNS, Method, Result, Trial, demonstrate, measure, task_of
from .saved import Saved

EXPERTS, PLAIN = "experts", "plain"
METHODS = "default", EXPERTS, PLAIN, "diffusion_quick"
RUNS = 20  # for each task and seed

Done = dict[str, dict[Trial, Result]]  # by the method's name


def halves() -> dict[str, list[str]]:
    """Settings may be chosen on the tasks at even places in the sorted list, and on no others."""
    names = environment_names()
    return {"tuning": names[::2], "held-out": names[1::2]}


def choose(cases: Sequence[str] | None, half: str | None) -> list[str]:
    """The environments that are asked for, with or without their `-v3`."""
    known = halves()[half] if half else environment_names()
    asked = dict.fromkeys(f"{case.removesuffix('-v3')}-v3" for case in cases or known)
    if unknown := set(asked) - set(known):
        where = f" in the {half} half" if half else ""
        raise InputError(
            f"--cases: there is no `{min(unknown)}`{where}; choose from {', '.join(known)}"
        )
    return list(asked)


def load(names: Sequence[str] | None) -> list[Method]:
    """Each name is `experts`, or a recipe. Our guards and phase stop do not hold a baseline."""
    methods = [_load_method(name) for name in dict.fromkeys(names or METHODS)]
    if len({method.name for method in methods}) < len(methods):
        raise InputError("--methods: two have the same name; rename one of the recipe files")
    return methods


def _load_method(name: str) -> Method:
    if name == EXPERTS:
        return Method(name, None)
    recipe = load_recipe(name, task_of())
    return Method(recipe.name, recipe, has_stops(recipe))


def has_stops(recipe: Recipe) -> bool:
    return recipe.name != PLAIN and recipe.method.name == "regression"


def plan(environments: Sequence[str], layouts: str, seeds: int, runs: int | None) -> list[Trial]:
    if runs and runs > MOST_RUNS:
        raise InputError(f"--runs: a task has {MOST_RUNS:,} starts for each seed; ask for fewer")
    return [
        Trial(name, layouts, seed, runs or RUNS) for name in environments for seed in range(seeds)
    ]


def run(
    methods: Sequence[Method], trials: Sequence[Trial], saved: Saved, workers: Workers, again: bool
) -> tuple[Done, list[str]]:
    """The results, and a line for each job that raised. Only what is not `saved` is run."""
    for trial in trials if again else ():  # first, so that an interruption leaves no old result
        for method in methods:
            saved.forget(method, trial)

    def complete(trial: Trial) -> list[str]:
        missing = [method for method in methods if not saved.result(method, trial)]
        return [line for method in missing if (line := _attempt(method, trial, saved, workers))]

    problems = [line for lines in workers.each(complete, trials) for line in lines]
    done = {m.name: {t: r for t in trials if (r := saved.result(m, t))} for m in methods}
    return done, problems


def _attempt(method: Method, trial: Trial, saved: Saved, workers: Workers) -> str:
    """Run and save one job. Returns what went wrong, if anything."""
    job = f"{trial.environment}, {method.name}, seed {trial.seed}"
    make = partial(workers.call, demonstrate, trial)
    try:
        demos = saved.demonstrations(trial, make) if method.recipe else None
        result = workers.call(measure, method, trial, demos)
    except RunError as error:
        return f"{job}: {error}"
    saved.save(method, trial, result)
    tqdm.write(f"{job}: {sum(r.succeeded for r in result.runs)} of {trial.runs}", sys.stderr)
    return ""
