"""`phaseformer study`."""

import argparse
import sys
from pathlib import Path

from ..files import cache_folder, shipped
from .options import add_json, integer, report


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("study", help=f"{', '.join(shipped('study'))}, or a study file")
    add("--budget", default="quick", help="quick (the default), paper, or a budget file")
    add("-o", "--output", type=Path, metavar="FOLDER", help="default: studies/NAME")
    add("--demos", nargs="+", metavar="PATH", help="for Push-T (default: the published ones)")
    add("--jobs", type=integer(1, 4096), help="runs at once (default: one for each core)")
    add("--ray", metavar="ADDRESS", help="run on this Ray cluster")
    add(
        "--cache",
        type=Path,
        default=cache_folder() / "studies",
        metavar="FOLDER",
        help="of policies and results (default: %(default)s); use a new one after editing the code",
    )
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    """Exit status 1 says that some runs failed."""
    from ..experiments.studies.cache import Cache
    from ..experiments.studies.latency import time_runs
    from ..experiments.studies.output_folder import finished_runs, write_report
    from ..experiments.studies.process_pool import local_workers
    from ..experiments.studies.ray_cluster import ray_workers
    from ..experiments.studies.run_grid import plan_runs
    from ..experiments.studies.scheduler import run_missing
    from ..experiments.studies.study_file import load_budget, load_study

    study, budget = load_study(arguments.study), load_budget(arguments.budget)
    runs = plan_runs(study, budget, arguments.demos)
    folder = (arguments.output or Path("studies", Path(arguments.study).stem)).expanduser()
    cache = Cache(arguments.cache.expanduser().resolve())
    for needed in folder, cache.folder:
        needed.mkdir(parents=True, exist_ok=True)
    jobs, reused = arguments.jobs, len(finished_runs(runs, cache))
    with ray_workers(arguments.ray, jobs) if arguments.ray else local_workers(jobs) as workers:
        problems = run_missing(runs, cache, workers)
    finished = finished_runs(runs, cache)
    problems |= time_runs(study, finished, cache)
    failures = [f"{run}: {problems[run.key]}" for run in runs if run.key in problems]
    notes = [f"Budget: {Path(arguments.budget).stem}."]
    notes += [f"Failed, and left out: {failure}" for failure in failures]
    facts, text = write_report(folder, study, finished, cache, notes)
    report(arguments, {"folder": str(folder), "reused": reused, "failures": failures} | facts, text)
    print(f"Wrote {folder}; {reused} of {len(runs)} runs came from the cache.", file=sys.stderr)
    return int(bool(failures))
