"""A study's folder of tables and figures."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from ...files import replacing
from .cache import Cache
from .plots import save_seeds
from .results import gather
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
    if results and "seeds" in study.figures:
        save_seeds(folder / "seeds.png", study.title, results)
    return {"results": records, "runs": runs}, text
