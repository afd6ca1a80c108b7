"""Write a study's output folder: its tables and its plots."""

import re
from dataclasses import asdict
from pathlib import Path

from ...plotting.episodes import save_animation
from .cache import Cache
from .pareto_plot import save_pareto
from .rollout_plots import save_marginals, save_rollouts
from .run_grid import Run
from .seed_plot import save_seeds
from .seed_statistics import Result, seed_statistics
from .study_file import Study
from .tables import markdown, save_tables
from .train_and_evaluate import Measurements


def finished_runs(runs: list[Run], cache: Cache) -> dict[Run, Measurements]:
    """What was measured of each run and of its training."""
    found = {run: cache.measurements(run.key) for run in runs}
    return {
        run: measured | (cache.measurements(run.training.key) or {})
        for run, measured in found.items()
        if measured
    }


def write_report(
    folder: Path, study: Study, finished: dict[Run, Measurements], cache: Cache, notes: list[str]
) -> tuple[dict[str, object], str]:
    """Returns the report as data, and as Markdown."""
    results = seed_statistics(study, finished)
    wanted = {measure for case in study.cases.values() for measure in case.measures}
    if "cuda_time" in wanted - {result.measure for result in results}:
        notes = [*notes, "CUDA timing was not run: it needs a GPU that torch can use."]
    records, text = [asdict(result) for result in results], markdown(study, results, notes)
    runs = [
        {"row": run.row, "case": run.case, "seed": run.training.seed}
        | measured
        | {"policy": str(cache.policy_path(run.training.key))}
        for run, measured in finished.items()
    ]
    save_tables(folder, text, records, runs)
    if results:
        _draw(folder, study, results, [run for run in finished if run.training.seed == 0], cache)
    return {"results": records, "runs": runs}, text


def _draw(folder: Path, study: Study, results: list[Result], runs: list[Run], cache: Cache) -> None:
    if "seeds" in study.figures:
        save_seeds(folder / "seeds.png", study.title, results)
    if "pareto" in study.figures:
        save_pareto(folder / "pareto.png", study, results)
    episodes = {run: cache.episodes(run.key) for run in runs}
    if "rollouts" in study.figures and episodes:
        save_rollouts(folder / "rollouts.png", study.title, episodes)
    for case in study.cases if "marginals" in study.figures else ():
        if own := {
            run: shown for run, shown in episodes.items() if run.case == case and run.held_out
        }:
            save_marginals(folder / f"marginals-{_slug(case)}.png", own)
    for row in study.animated:
        if run := next((run for run in runs if run.row == row), None):
            save_animation(folder / f"{_slug(row)}.gif", run.training.task, episodes[run])


def _slug(name: str) -> str:
    return "-".join(re.findall(r"\w+", name.lower()))
