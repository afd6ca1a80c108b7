"""Have workers run a study's cases for each contender and seed, and tabulate the figures."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from ..studies.process_pool import RunError, Workers
from ..studies.tables import markdown_table, rounded
from .figures import CROSS_TRACK, Figure, percent

OURS, PURE_PURSUIT = "Phaseformer", "pure pursuit"

B = TypeVar("B")


@dataclass(frozen=True)
class Case(Generic[B]):
    title: str
    run: Callable[[B], None]  # notes its figures on the study's bench
    runs: int = 105  # for each seed
    layouts: int = 3  # among which they are shared, each with a training of its own
    peer: str | None = ""  # the case whose layouts and peer's job it shares; None for no such job
    error_share: float | None = None  # the most cross-track error, as a percentage of the peer's

    def shares(self, most_runs: int | None) -> tuple[int, int]:
        """How many layouts, and how many runs on each."""
        runs = min(self.runs, most_runs or self.runs)
        return (count := min(self.layouts, runs)), runs // count


class Job(NamedTuple):
    case: str
    is_peer: bool
    layouts: str
    seed: int
    most_runs: int | None
    log: str | None = None  # the file of a real floor


class Measured(NamedTuple):
    values: dict[Figure, list[float]]
    failures: Counter[str]


Results = dict[str, Measured]  # by contender


@dataclass(frozen=True)
class Study(Generic[B]):
    title: str
    legend: str
    peers: tuple[str, ...]
    cases: Mapping[str, Case[B]]
    do_job: Callable[[Job], Results]


class Line(NamedTuple):
    """One figure of one case."""

    case: str
    figure: Figure
    values: dict[str, float | None]  # by contender
    runs: int
    seeds: tuple[float, ...] = ()  # Phaseformer's figure for each

    @property
    def met(self) -> bool | None:
        return None if (value := self.values[OURS]) is None else self.figure.is_met(value)

    def facts(self) -> dict[str, object]:
        values = {name.lower().replace(" ", "_"): value for name, value in self.values.items()}
        rest = {"target": self.figure.target, "met": self.met, "runs": self.runs}
        return {
            "case": self.case,
            "figure": self.figure.label,
            **values,
            **rest,
            "seeds": self.seeds,
        }

    def cells(self) -> list[str]:
        figure, perfect = self.figure, 100 if self.figure.pool is percent else None
        values = [rounded(value, figure.digits, perfect) for value in self.values.values()]
        target = figure.target + ": **missed**" * (self.met is False)
        return [figure.label, *values, target, str(self.runs or "")]


class Report(NamedTuple):
    lines: list[Line]
    runs: list[dict[str, object]]  # each job's own figures
    problems: list[str]  # jobs that raised
    text: str


def run_study(study: Study[B], asked: Sequence[Job], workers: Workers) -> Report:
    """`asked` are Phaseformer's jobs. Those of the peers are added."""
    jobs: dict[str, list[Job]] = {job.case: [] for job in asked}
    for job in asked:
        peer = study.cases[job.case].peer
        jobs[job.case] += [job] + [job._replace(case=peer or job.case, is_peer=True)] * (
            peer is not None
        )
    distinct = list(dict.fromkeys(job for of_case in jobs.values() for job in of_case))
    done, problems = _do_jobs(study.do_job, distinct, workers)
    contenders, notes = (OURS, *study.peers), []
    lines: list[Line] = []
    for name, of_case in jobs.items():
        case, results = study.cases[name], [done[job] for job in of_case if job in done]
        sides = {side: [r[side] for r in results if side in r] for side in contenders}
        lines += _lines(name, sides, case.error_share)
        notes += [f"- {case.title}, {side}: {n}" for side in sides if (n := _failures(sides[side]))]
    cells = [[study.cases[line.case].title, *line.cells()] for line in lines]
    table = markdown_table(("case", "figure", *contenders, "target", "runs"), cells)
    parts = [f"# {study.title}", study.legend, table, "\n".join(notes)]
    parts += [f"Layouts: {asked[0].layouts}. Training seeds: {len({job.seed for job in asked})}."]
    parts += [f"Failed, and left out: {problem}" for problem in problems]
    runs: list[dict[str, object]] = [
        {"case": job.case, "contender": side, "seed": job.seed}
        | {figure.label: figure.pool(values) for figure, values in measured.values.items()}
        for job, results_of_job in done.items()
        for side, measured in results_of_job.items()
    ]
    return Report(lines, runs, problems, "\n\n".join(filter(None, parts)) + "\n")


def _do_jobs(
    do_job: Callable[[Job], Results], jobs: list[Job], workers: Workers
) -> tuple[dict[Job, Results], list[str]]:
    def attempt(job: Job) -> Results | str:
        try:
            return workers.call(do_job, job)
        except RunError as error:
            return f"{job.case}, {PURE_PURSUIT if job.is_peer else OURS}, seed {job.seed}: {error}"

    results = workers.each(attempt, jobs)
    done = {job: r for job, r in zip(jobs, results, strict=True) if isinstance(r, dict)}
    return done, [result for result in results if isinstance(result, str)]


def _lines(
    name: str, sides: dict[str, list[Measured]], error_share: float | None
) -> Iterator[Line]:
    for figure in dict.fromkeys(f for side in sides.values() for m in side for f in m.values):
        noted = {side: [v for m in sides[side] for v in m.values.get(figure, ())] for side in sides}
        values = {side: figure.pool(noted[side]) if noted[side] else None for side in sides}
        seeds = tuple(figure.pool(m.values[figure]) for m in sides[OURS] if figure in m.values)
        yield Line(name, figure, values, len(noted[OURS]), seeds)
        own, peer = values[OURS], values[PURE_PURSUIT]
        if figure == CROSS_TRACK and own and peer and error_share:
            ratio = Figure("as a share of pure pursuit's, %", 1, at_most=error_share)
            yield Line(
                name, ratio, dict.fromkeys(sides) | {OURS: 100 * own / peer}, len(noted[OURS])
            )


def _failures(seeds: list[Measured]) -> str:
    failures = sum((seed.failures for seed in seeds), Counter[str]())
    return ", ".join(f"{count} {outcome}" for outcome, count in failures.most_common())
