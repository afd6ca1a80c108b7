"""The study's results as Markdown, and as rows for CSV and JSON."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from ...evaluation.episodes import OWN_STOPS, SETTLING
from ..metaworld.jobs import Result, Trial
from ..routes.figures import percent
from ..studies.tables import markdown_table, rounded
from .cases import CASES, OURS
from .study import Done

LEGEND = (
    "Each case and training seed has its own demonstrations, 25 for a tray and 50 otherwise, and "
    f"its own unseen starts. All methods share both. A run is judged {SETTLING:g} s after it ends. "
    "The default recipe and its ablations have their guards and stops on, and *by itself* counts "
    "the successes that ended at the goal or the end of phase. `plain` has neither, and runs until "
    "time is up. `narrow_cube` is 23 mm wide after demonstrations of 25 mm. In `missed_grasp` the "
    "cube jumps 3 cm as the jaw first closes, which no demonstration shows. Shares are percentages "
    "of all runs, and training is in CPU seconds."
)
HEADS = "case", "method", "success", "each seed", "by itself", "target", "training", "runs"


class Line(NamedTuple):
    """One method in one case."""

    case: str
    method: str
    success: float  # %
    seeds: tuple[float, ...]  # the same for each
    by_itself: float  # %
    target: float | None
    met: bool | None
    training_seconds: float | None
    runs: int
    reasons: str  # why the controller stopped, in the runs that failed

    def cells(self) -> list[str]:
        success, by_itself = (rounded(share, 1, 100) for share in (self.success, self.by_itself))
        seeds = ", ".join(rounded(share, 0, 100) for share in self.seeds)
        target = f"≥ {self.target:g}{': **missed**' * (not self.met)}" if self.target else ""
        training = rounded(self.training_seconds, 1, None)
        return [self.case, self.method, success, seeds, by_itself, target, training, str(self.runs)]


def tabulate(
    done: Done, layouts: str, problems: Sequence[str]
) -> tuple[str, list[dict[str, object]], list[dict[str, object]]]:
    """The text, the figures of each case and method, and those of each seed."""
    lines = [_line(*names, results) for names, results in done.items()]
    lines.sort(key=lambda line: list(CASES).index(line.case))
    failures = "\n".join(f"- {n.case}, {n.method}: {n.reasons}" for n in lines if n.reasons)
    parts = ["# Arms", LEGEND, markdown_table(HEADS, [line.cells() for line in lines])]
    parts += [f"How the failures ended:\n\n{failures}"] * bool(failures)
    parts += [f"Starts: {layouts}.", *(f"Failed, and left out: {problem}" for problem in problems)]
    runs = [
        {"seed": trial.seed} | _line(*names, {trial: result})._asdict()
        for names, results in done.items()
        for trial, result in results.items()
    ]
    return "\n\n".join(parts) + "\n", [line._asdict() for line in lines], runs


def _line(case: str, method: str, results: Mapping[Trial, Result]) -> Line:
    runs = [run for result in results.values() for run in result.runs]
    success = percent([run.succeeded for run in runs])
    target = CASES[case].target if method == OURS else None
    times = [r.training_seconds for r in results.values() if r.training_seconds is not None]
    reasons = Counter(run.reason for run in runs if not run.succeeded)
    return Line(
        case,
        method,
        success,
        tuple(percent([run.succeeded for run in result.runs]) for result in results.values()),
        percent([run.succeeded and run.reason in OWN_STOPS for run in runs]),
        target,
        None if target is None else success >= target,
        fmean(times) if times else None,
        len(runs),
        ", ".join(f"{count} {reason}" for reason, count in reasons.most_common()),
    )
