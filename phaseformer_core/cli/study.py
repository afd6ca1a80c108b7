"""`phaseformer study`."""

import argparse
import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from ..files import cache_folder, shipped
from .options import add_json, integer, report

if TYPE_CHECKING:
    from ..experiments.routes.report import B, Study
    from ..experiments.studies.process_pool import Workers

# The studies whose cases are code, and not a file.
ROUTES, LASER, METAWORLD, ARMS = CODED = "routes", "laser", "metaworld", "arms"
SET, SEEDS = "report", 3  # their defaults
_OF_CODED = "cases", "layouts", "seeds", "runs"
_OF_METAWORLD = "half", "methods", "again"
_UNUSED = {
    ROUTES: ("budget", "demos", "cache", *_OF_METAWORLD),
    LASER: ("budget", "cache", *_OF_METAWORLD),
    METAWORLD: ("budget", "demos", "cache"),
    ARMS: ("budget", "demos", "cache", "half"),
}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("study", help=f"{', '.join([*shipped('study'), *CODED])}, or a study file")
    add("--budget", help="quick (the default), paper, or a budget file")
    add("-o", "--output", type=Path, metavar="FOLDER", help="default: studies/NAME")
    add(
        "--demos",
        nargs="+",
        metavar="PATH",
        help=f"for Push-T (default: the published ones); for `{LASER}`, a CARMEN log of a floor",
    )
    add("--jobs", type=integer(1, 4096), help="runs at once (default: one for each core)")
    add("--ray", metavar="ADDRESS", help="run on this Ray cluster")
    add(
        "--cache",
        type=Path,
        metavar="FOLDER",
        help=f"of policies and results (default: {_usual_cache()}); "
        "use a new one after editing the code",
    )
    add_json(parser)
    add = parser.add_argument_group(f"for the studies {', '.join(CODED)}").add_argument
    add("--cases", nargs="+", metavar="NAME", help="only these, such as km10 or reach-v3")
    add("--layouts", choices=("report", "tuning"), help="which set (default: report)")
    add("--seeds", type=integer(1, 100), help="of training, each with its layouts (default 3)")
    add("--runs", type=integer(1, 100_000), help="at most so many for each case and seed")
    add = parser.add_argument_group(f"for the studies {METAWORLD} and {ARMS}").add_argument
    add("--half", choices=("tuning", "held-out"), help="only this half of Meta-World's tasks")
    add(
        "--methods",
        nargs="+",
        metavar="NAME",
        help=f"`experts`, recipes or recipe files, and for {ARMS} `no_phase` or `no_score` "
        "(default: the default recipe and all that it is compared with)",
    )
    add(
        "--again",
        action="store_true",
        default=None,
        help="replace the results that the folder has for these methods, as after editing the code",
    )


def run(arguments: argparse.Namespace) -> int:
    """Exit status 1 says that some runs failed."""
    for name in _UNUSED.get(arguments.study, _OF_CODED + _OF_METAWORLD):
        if getattr(arguments, name) is not None:
            raise InputError(f"the study {arguments.study} has no use for --{name}; leave it out")
    folder = (arguments.output or Path("studies", Path(arguments.study).stem)).expanduser()
    if arguments.study == METAWORLD:
        return _run_metaworld(arguments, folder)
    if arguments.study == ARMS:
        return _run_arms(arguments, folder)
    return (_run_coded if arguments.study in CODED else _run_file)(arguments, folder)


def _usual_cache() -> Path:
    return cache_folder() / "studies"


def _workers(arguments: argparse.Namespace) -> AbstractContextManager["Workers"]:
    from ..experiments.studies.process_pool import local_workers
    from ..experiments.studies.ray_cluster import ray_workers

    jobs = arguments.jobs
    return ray_workers(arguments.ray, jobs) if arguments.ray else local_workers(jobs)


def _run_coded(arguments: argparse.Namespace, folder: Path) -> int:
    from ..experiments.laser import study as laser
    from ..experiments.routes import study as routes

    if arguments.study == ROUTES:
        return _run_cases(routes.STUDY, arguments, folder)
    log = laser.checked_log(arguments.demos, arguments.cases or ())
    return _run_cases(laser.study_with(log), arguments, folder, log)


def _run_cases(
    study: "Study[B]", arguments: argparse.Namespace, folder: Path, log: str | None = None
) -> int:
    from ..experiments.routes.report import Job, run_study

    cases, layouts = dict.fromkeys(arguments.cases or study.cases), arguments.layouts or SET
    if unknown := set(cases) - set(study.cases):
        known = ", ".join(study.cases)
        raise InputError(f"--cases: there is no `{min(unknown)}`; choose from {known}")
    seeds = range(arguments.seeds or SEEDS)
    jobs = [Job(case, False, layouts, s, arguments.runs, log) for case in cases for s in seeds]
    folder.mkdir(parents=True, exist_ok=True)
    with _workers(arguments) as workers:
        found = run_study(study, jobs, workers)
    results = [line.facts() for line in found.lines]
    return _publish(arguments, folder, found.text, results, found.runs, found.problems)


def _run_metaworld(arguments: argparse.Namespace, folder: Path) -> int:
    from ..experiments.metaworld import study
    from ..experiments.metaworld.report import tabulate
    from ..experiments.metaworld.saved import Saved

    names, methods = study.choose(arguments.cases, arguments.half), study.load(arguments.methods)
    trials = study.plan(names, arguments.layouts or SET, arguments.seeds or SEEDS, arguments.runs)
    folder.mkdir(parents=True, exist_ok=True)
    with _workers(arguments) as workers:
        done, problems = study.run(methods, trials, Saved(folder), workers, bool(arguments.again))
    return _publish(arguments, folder, *tabulate(done, trials, problems), problems)


def _run_arms(arguments: argparse.Namespace, folder: Path) -> int:
    from ..experiments.arms import study
    from ..experiments.arms.report import tabulate
    from ..experiments.metaworld.saved import Saved

    layouts, seeds = arguments.layouts or SET, arguments.seeds or SEEDS
    jobs = study.plan(arguments.cases, arguments.methods, layouts, seeds, arguments.runs)
    folder.mkdir(parents=True, exist_ok=True)
    with _workers(arguments) as workers:
        done, problems = study.run(jobs, Saved(folder), workers, bool(arguments.again))
    return _publish(arguments, folder, *tabulate(done, layouts, problems), problems)


def _publish(
    arguments: argparse.Namespace,
    folder: Path,
    text: str,
    results: list[dict[str, object]],
    runs: list[dict[str, object]],
    problems: list[str],
) -> int:
    from ..experiments.studies.tables import save_tables

    facts = {"folder": str(folder), "layouts": arguments.layouts or SET, "failures": problems}
    report(arguments, facts | {"results": results, "runs": runs}, text)
    save_tables(folder, text, results, runs)
    print(f"Wrote {folder}.", file=sys.stderr)
    return int(bool(problems))


def _run_file(arguments: argparse.Namespace, folder: Path) -> int:
    from ..experiments.studies.cache import Cache
    from ..experiments.studies.latency import time_runs
    from ..experiments.studies.output_folder import finished_runs, write_report
    from ..experiments.studies.run_grid import plan_runs
    from ..experiments.studies.scheduler import run_missing
    from ..experiments.studies.study_file import load_budget, load_study

    study, budget = load_study(arguments.study), arguments.budget or "quick"
    runs = plan_runs(study, load_budget(budget), arguments.demos)
    cache = Cache((arguments.cache or _usual_cache()).expanduser().resolve())
    for needed in folder, cache.folder:
        needed.mkdir(parents=True, exist_ok=True)
    reused = len(finished_runs(runs, cache))
    with _workers(arguments) as workers:
        problems = run_missing(runs, cache, workers)
    finished = finished_runs(runs, cache)
    problems |= time_runs(study, finished, cache)
    failures = [f"{run}: {problems[run.key]}" for run in runs if run.key in problems]
    notes = [f"Budget: {Path(budget).stem}."]
    notes += [f"Failed, and left out: {failure}" for failure in failures]
    facts, text = write_report(folder, study, finished, cache, notes)
    report(arguments, {"folder": str(folder), "reused": reused, "failures": failures} | facts, text)
    print(f"Wrote {folder}; {reused} of {len(runs)} runs came from the cache.", file=sys.stderr)
    return int(bool(failures))
