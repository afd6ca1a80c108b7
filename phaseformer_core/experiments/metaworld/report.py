"""The study's results as Markdown, and as rows for CSV and JSON."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean, stdev
from typing import NamedTuple, TypeVar

from ...evaluation.episodes import SETTLING
from ...sims.metaworld import STEPS
from ..routes.figures import percent
from ..studies.tables import markdown_table, rounded
from .jobs import DEMONSTRATIONS, Result, Run, Trial
from .study import Done, halves

WEAKEST = 10  # tasks that are named for each method
LEGEND = (
    f"Each task and training seed has {DEMONSTRATIONS} demonstrations and its own unseen starts, "
    f"which all methods share. A run succeeds if Meta-World reports success within {STEPS} steps. "
    "Phaseformer has its guards and stops on, and gets nothing more from its policy after a stop; "
    f"*settled* counts the runs that are a success {SETTLING:g} s after it. The baselines have no "
    "guards, and run until time is up. Success is in percent, ± the standard deviation over seeds. "
    "Training is in CPU seconds for one task."
)
HEADS = "method", "tasks", "success", "settled", "training, mean", "most", "runs"

K = TypeVar("K")


class Line(NamedTuple):
    """One method on some tasks."""

    method: str
    tasks: str
    success: float  # %
    seeds: tuple[float, ...]  # the same for each
    settled: float | None  # %
    training_seconds: float | None
    most_training_seconds: float | None
    runs: int
    reasons: str  # of the failures

    def cells(self) -> list[str]:
        spread = f" ± {stdev(self.seeds):.1f}" if len(self.seeds) > 1 else ""
        shares = rounded(self.success, 1, 100) + spread, rounded(self.settled, 1, 100)
        times = [rounded(s, 1, None) for s in (self.training_seconds, self.most_training_seconds)]
        return [self.method, self.tasks, *shares, *times, f"{self.runs:,}"]


def tabulate(
    done: Done, trials: Sequence[Trial], problems: Sequence[str]
) -> tuple[str, list[dict[str, object]], list[dict[str, object]]]:
    """The text, the figures of each half and of all, and those of each task and seed."""
    lines = [line for method, own in done.items() for line in _by_half(method, own)]
    parts = ["# Meta-World", LEGEND, markdown_table(HEADS, [line.cells() for line in lines])]
    parts += [_failures(method, own) for method, own in done.items() if own]
    seeds, tasks = len({t.seed for t in trials}), len({t.environment for t in trials})
    parts += [f"Starts: {trials[0].layouts}. Tasks: {tasks}. Training seeds: {seeds}."]
    parts += [f"Failed, and left out: {problem}" for problem in problems]
    runs = [_facts(method, *job) for method, own in done.items() for job in own.items()]
    return "\n\n".join(parts) + "\n", [line._asdict() for line in lines], runs


def _by_half(method: str, results: Mapping[Trial, Result]) -> list[Line]:
    half_of = {name: f"{half} half" for half, names in halves().items() for name in names}
    groups = _grouped(results, lambda trial: half_of[trial.environment])
    groups = dict(sorted(groups.items(), reverse=True))
    groups |= {"all": dict(results)} if len(groups) > 1 else {}
    return [_line(method, label, group) for label, group in groups.items()]


def _line(method: str, tasks: str, results: Mapping[Trial, Result]) -> Line:
    runs, by_seed = _runs(results), _grouped(results, lambda trial: trial.seed)
    settled = [run.settled for run in runs if run.settled is not None]
    times = [r.training_seconds for r in results.values() if r.training_seconds is not None]
    return Line(
        method,
        tasks,
        _success(runs),
        tuple(_success(_runs(own)) for own in by_seed.values()),
        percent(settled) if settled else None,
        fmean(times) if times else None,
        max(times, default=None),
        len(runs),
        _reasons(runs),
    )


def _failures(method: str, results: Mapping[Trial, Result]) -> str:
    """Why its runs failed, and its weakest tasks."""
    if not (reasons := _reasons(_runs(results))):
        return f"**{method}** never failed."
    by_task = _grouped(results, lambda trial: trial.environment)
    lines = sorted((_line(method, *task) for task in by_task.items()), key=lambda n: n.success)
    weak = [f"- {n.tasks}: {n.success:.1f}% ({n.reasons})" for n in lines[:WEAKEST] if n.reasons]
    return "\n".join([f"**{method}** failed by {reasons}. Its weakest tasks:", "", *weak])


def _facts(method: str, trial: Trial, result: Result) -> dict[str, object]:
    line = _line(method, trial.environment, {trial: result})
    job = {"method": method, "task": trial.environment, "seed": trial.seed}
    kept = "success", "settled", "training_seconds", "runs", "reasons"
    return job | {name: getattr(line, name) for name in kept}


def _grouped(
    results: Mapping[Trial, Result], key: Callable[[Trial], K]
) -> dict[K, dict[Trial, Result]]:
    groups: dict[K, dict[Trial, Result]] = {}
    for trial, result in results.items():
        groups.setdefault(key(trial), {})[trial] = result
    return groups


def _runs(results: Mapping[Trial, Result]) -> list[Run]:
    return [run for result in results.values() for run in result.runs]


def _success(runs: Iterable[Run]) -> float:
    return percent([run.succeeded for run in runs])


def _reasons(runs: Iterable[Run]) -> str:
    counts = Counter(run.reason or "time_limit" for run in runs if not run.succeeded)
    return ", ".join(f"{count} {reason}" for reason, count in counts.most_common())
