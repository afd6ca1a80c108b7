"""A study's folder of tables and figures."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ...files import replacing
from ...plotting.episodes import save_animation
from .cache import Cache
from .pareto import save_pareto
from .plots import save_seeds
from .results import Result, gather
from .rollouts import save_marginals, save_rollouts
from .runs import Run
from .study import Study
from .tables import markdown, save_csv
from .work import Facts


def finished_runs(runs: list[Run], cache: Cache) -> dict[Run, Facts]:
    """What was measured of each run and of its training."""
    found = {run: cache.facts(run.key) for run in runs}
    return {
        run: facts | (cache.facts(run.training.key) or {}) for run, facts in found.items() if facts
    }


def write_report(
    folder: Path, study: Study, finished: dict[Run, Facts], cache: Cache, notes: list[str]
) -> tuple[dict[str, Any], str]:
    """Returns the report as data, and as Markdown."""
    results = gather(study, finished)
    wanted = {measure for case in study.cases.values() for measure in case.measures}
    if "cuda_time" in wanted - {result.measure for result in results}:
        notes = [*notes, "CUDA timing was not run: it needs a GPU that torch can use."]
    records, text = [asdict(result) for result in results], markdown(study, results, notes)
    with replacing(folder / "table.md") as partial:
        partial.write_text(text, encoding="utf-8")
    save_csv(folder / "table.csv", records)
    runs = [
        {"row": run.row, "case": run.case, "seed": run.training.seed}
        | facts
        | {"policy": str(cache.policy_path(run.training.key))}
        for run, facts in finished.items()
    ]
    save_csv(folder / "runs.csv", runs)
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
