"""Which jobs the study has, and the running of those that are missing."""

import sys
from collections.abc import Sequence

from tqdm import tqdm

from ...errors import InputError
from ...sims.base import make_simulator
from ...task import load_task
from ..metaworld import study as metaworld
from ..metaworld.jobs import Result, Trial
from ..metaworld.saved import Saved
from ..studies.process_pool import RunError, Workers
from .cases import CASES
from .jobs import Job, measure

RUNS = 100  # for each case and seed

Done = dict[tuple[str, str], dict[Trial, Result]]  # by the names of the case and the method


def plan(
    cases: Sequence[str] | None,
    methods: Sequence[str] | None,
    layouts: str,
    seeds: int,
    runs: int | None,
) -> list[Job]:
    """Cases with the same demonstrations share a job, and so its training."""
    if unknown := set(cases or ()) - set(CASES):
        raise InputError(f"--cases: there is no `{min(unknown)}`; choose from {', '.join(CASES)}")
    make_simulator(load_task("peg")).reset(0)  # a missing MuJoCo is then said once, not by each job
    jobs: dict[tuple[object, ...], Job] = {}
    for name in dict.fromkeys(cases or CASES):
        case = CASES[name]
        for method in case.methods(methods):
            for trial in metaworld.plan([name], layouts, seeds, runs or RUNS):
                key = case.task_name, repr(case.taught), method.name, trial.seed
                jobs[key] = Job(method, [*(jobs[key].trials if key in jobs else ()), trial])
    return list(jobs.values())


def run(jobs: Sequence[Job], saved: Saved, workers: Workers, again: bool) -> tuple[Done, list[str]]:
    """The results, and a line for each job that raised. Only what is not `saved` is run."""
    asked = [(job.method, trial) for job in jobs for trial in job.trials]
    for method, trial in asked if again else ():
        saved.forget(method, trial)
    missing = [
        Job(method, trials)
        for method, own in jobs
        if (trials := [trial for trial in own if not saved.result(method, trial)])
    ]
    missing.sort(key=lambda job: job.trials[0].seed)  # an interrupted study then has whole seeds
    problems = workers.each(lambda job: _attempt(job, saved, workers), missing)
    done: Done = {}
    for method, trial in asked:
        if result := saved.result(method, trial):
            done.setdefault((trial.environment, method.name), {})[trial] = result
    return done, [problem for problem in problems if problem]


def _attempt(job: Job, saved: Saved, workers: Workers) -> str:
    """Run and save it. Returns what went wrong, if anything."""
    who = f"{job.method.name}, seed {job.trials[0].seed}"
    try:
        results = workers.call(measure, job)
    except RunError as error:
        return f"{' and '.join(trial.environment for trial in job.trials)}, {who}: {error}"
    for trial, result in zip(job.trials, results, strict=True):
        saved.save(job.method, trial, result)
        successes = sum(run.succeeded for run in result.runs)
        tqdm.write(f"{trial.environment}, {who}: {successes} of {trial.runs}", sys.stderr)
    return ""
