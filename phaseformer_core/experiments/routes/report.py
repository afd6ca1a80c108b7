"""Have workers run the cases for both contenders and each seed, and tabulate the figures."""

from collections import Counter
from collections.abc import Iterator, Sequence
from multiprocessing.pool import ThreadPool
from typing import NamedTuple

from tqdm import tqdm

from ..studies.process_pool import RunError, Workers
from ..studies.tables import markdown_table, rounded
from .bench import ARRIVAL, CORRIDOR, Bench
from .cases import CASES
from .figures import CROSS_TRACK, LOOK_AHEAD, Figure, percent

LOOK_AHEADS = (0.15, 0.2, 0.3, 0.4, 0.55, 0.75)  # m
TUNING_SHARE = 0.05  # of a case's runs, for each look-ahead
LEGEND = (
    "The base has 0.1 s of delay, 0.8 m/s² and 3 mm of pose noise. A simulated driver shows each "
    "route, 5 times unless the case says otherwise, and pure pursuit follows the first drive. Its "
    "look-ahead is tuned for each case and seed on the tuning layouts. Errors are from the line "
    "that the driver meant, which neither contender sees. A run has finished if it keeps within "
    f"{CORRIDOR} m of all of that line (0.5 m where it is put off it on purpose), and stops by "
    f"itself within {ARRIVAL} m of the end. Each seed has its own layouts, and all runs are pooled."
)


class Job(NamedTuple):
    case: str
    is_peer: bool
    layouts: str
    seed: int
    most_runs: int | None


class Measured(NamedTuple):
    values: dict[Figure, list[float]]
    failures: Counter[str]


class Line(NamedTuple):
    """One figure of one case."""

    case: str
    figure: str
    phaseformer: float | None
    pure_pursuit: float | None
    target: str
    met: bool | None
    runs: int
    seeds: tuple[float, ...]  # Phaseformer's figure for each


class Report(NamedTuple):
    lines: list[Line]
    runs: list[dict[str, object]]  # each job's own figures
    problems: list[str]  # jobs that raised
    text: str


def do_job(job: Job) -> Measured:
    case = CASES[job.case]
    runs = min(case.runs, job.most_runs or case.runs)

    def run(layouts: str, runs: int, look_ahead: float | None) -> Bench:
        count = min(case.layouts, runs)
        bench = Bench(case.peer or job.case, layouts, job.seed, runs // count, look_ahead)
        for _ in range(count):
            case.run(bench)
        return bench

    def badness(look_ahead: float) -> tuple[int, float]:
        bench = run("tuning", max(round(TUNING_SHARE * runs), 1), look_ahead)
        return bench.failures.total(), sum(bench.values[CROSS_TRACK])

    bench = run(job.layouts, runs, min(LOOK_AHEADS, key=badness) if job.is_peer else None)
    if bench.look_ahead:
        bench.note(LOOK_AHEAD, bench.look_ahead)
    return Measured(dict(bench.values), +bench.failures)


def run_study(
    cases: Sequence[str], layouts: str, seeds: int, most_runs: int | None, workers: Workers
) -> Report:
    def jobs_of(name: str, is_peer: bool) -> list[Job]:
        if is_peer and CASES[name].peer is None:
            return []
        shared = is_peer and CASES[name].peer or name
        return [Job(shared, is_peer, layouts, seed, most_runs) for seed in range(seeds)]

    jobs = [job for name in cases for is_peer in (False, True) for job in jobs_of(name, is_peer)]
    done, problems = _do_jobs(list(dict.fromkeys(jobs)), workers)
    lines, cells, notes = [], [], []
    for name in cases:
        ours, peers = ([done[j] for j in jobs_of(name, p) if j in done] for p in (False, True))
        for figure, line in _lines(name, ours, peers):
            lines.append(line)
            cells.append(_cells(figure, line))
        notes += _failures(name, "Phaseformer", ours) + _failures(name, "pure pursuit", peers)
    heads = "case", "figure", "Phaseformer", "pure pursuit", "target", "runs"
    parts = ["# Routes", LEGEND, markdown_table(heads, cells), "\n".join(notes)]
    parts += [f"Layouts: {layouts}. Training seeds: {seeds}."]
    parts += [f"Failed, and left out: {problem}" for problem in problems]
    runs: list[dict[str, object]] = [
        {"case": job.case, "contender": _contender(job), "seed": job.seed}
        | {figure.label: figure.pool(values) for figure, values in measured.values.items()}
        for job, measured in done.items()
    ]
    return Report(lines, runs, problems, "\n\n".join(filter(None, parts)) + "\n")


def _do_jobs(jobs: list[Job], workers: Workers) -> tuple[dict[Job, Measured], list[str]]:
    def attempt(job: Job) -> Measured | str:
        try:
            return workers.call(do_job, job)
        except RunError as error:
            return f"{job.case}, {_contender(job)}, seed {job.seed}: {error}"

    with ThreadPool(workers.slots) as threads:
        results = list(tqdm(threads.imap(attempt, jobs), total=len(jobs), disable=None))
    done = {job: r for job, r in zip(jobs, results, strict=True) if isinstance(r, Measured)}
    return done, [result for result in results if isinstance(result, str)]


def _contender(job: Job) -> str:
    return "pure pursuit" if job.is_peer else "Phaseformer"


def _lines(name: str, ours: list[Measured], peers: list[Measured]) -> Iterator[tuple[Figure, Line]]:
    for figure in dict.fromkeys(figure for seed in ours + peers for figure in seed.values):
        own, other = ([v for m in side for v in m.values.get(figure, ())] for side in (ours, peers))
        value, peer = (figure.pool(values) if values else None for values in (own, other))
        seeds = tuple(figure.pool(seed.values[figure]) for seed in ours if figure in seed.values)
        met = None if value is None else figure.is_met(value)
        yield figure, Line(name, figure.label, value, peer, figure.target, met, len(own), seeds)
        if figure == CROSS_TRACK and value and peer and (most := CASES[name].error_share):
            ratio, part = Figure("as a share of pure pursuit's, %", 1, at_most=most), value / peer
            met = ratio.is_met(100 * part)
            yield ratio, Line(name, ratio.label, 100 * part, None, ratio.target, met, len(own), ())


def _cells(figure: Figure, line: Line) -> list[str]:
    perfect = 100 if figure.pool is percent else None
    ours, peer = (rounded(v, figure.digits, perfect) for v in (line.phaseformer, line.pure_pursuit))
    target = line.target + ": **missed**" * (line.met is False)
    return [CASES[line.case].title, line.figure, ours, peer, target, str(line.runs or "")]


def _failures(name: str, contender: str, seeds: list[Measured]) -> list[str]:
    failures = sum((seed.failures for seed in seeds), Counter[str]())
    counts = ", ".join(f"{count} {outcome}" for outcome, count in failures.most_common())
    return [f"- {CASES[name].title}, {contender}: {counts}"] if failures else []
