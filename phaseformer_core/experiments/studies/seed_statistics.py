"""Statistics over training seeds."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy.stats import ttest_ind_from_stats

from ...recipe import Recipe
from .measures import MEASURES
from .run_grid import Run
from .study_file import Study
from .train_and_evaluate import Measurements


@dataclass(frozen=True)
class Result:
    """One measure of one row in one case."""

    row: str
    case: str
    measure: str
    mean: float
    deviation: float | None  # the sample's, between seeds
    worst: float | None
    against: str
    p: float | None  # Welch's, two-sided, not corrected for the number of tests
    published: float | None
    episodes: int
    steps: int
    batch: int
    optimiser: str
    network: str
    weights: int  # as saved, the estimator's included
    values: tuple[float, ...]  # by seed


def welch(ours: list[float], theirs: list[float]) -> float | None:
    """None where the test says nothing: one seed, or no spread on either side."""
    if min(len(ours), len(theirs)) < 2 or np.ptp(ours) + np.ptp(theirs) == 0:
        return None
    first, second = ((np.mean(v), np.std(v, ddof=1), len(v)) for v in (ours, theirs))
    return float(ttest_ind_from_stats(*first, *second, equal_var=False).pvalue)


def seed_statistics(study: Study, finished: dict[Run, Measurements]) -> list[Result]:
    """In the order of the study's cases, rows and measures."""
    samples: dict[tuple[str, str, str], list[float]] = defaultdict(list)
    examples = {(run.row, run.case): run for run in finished}
    for run, measured in finished.items():
        for measure, value in measured.items():
            samples[run.row, run.case, measure].append(value)
    cells = [(r, c, m) for c in study.cases for r in study.rows for m in study.cases[c].measures]
    results = []
    for row, case, measure in cells:
        if not (values := samples[row, case, measure]):
            continue
        run, against = examples[row, case], study.rows[row].against or study.against
        recipe, better = run.training.recipe, MEASURES[measure].better
        result = Result(
            *(row, case, measure),
            mean=float(np.mean(values)),
            deviation=float(np.std(values, ddof=1)) if len(values) > 1 else None,
            worst=min(values, key=lambda value: better * value) if better else None,
            against=against,
            p=welch(values, samples[against, case, measure]) if against != row else None,
            published=study.rows[row].published.get(case, {}).get(measure),
            episodes=run.protocol.episodes,
            steps=recipe.training.steps,
            batch=recipe.training.batch,
            optimiser=recipe.training.optimiser,
            network=_network(recipe),
            weights=int(finished[run]["weights"]),
            values=tuple(values),
        )
        results.append(result)
    return results


def _network(recipe: Recipe) -> str:
    network, method = recipe.network, recipe.method.name
    kind = network.backbone if method == "regression" else method
    return f"{kind} {network.depth} × {network.width}"
