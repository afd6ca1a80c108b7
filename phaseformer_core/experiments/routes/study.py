"""The study `routes`: each job is one case, one contender and one seed."""

from .bench import ARRIVAL, CORRIDOR, Bench
from .cases import CASES
from .figures import CROSS_TRACK, LOOK_AHEAD
from .report import OURS, PURE_PURSUIT, Job, Measured, Study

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


def do_job(job: Job) -> dict[str, Measured]:
    case = CASES[job.case]
    runs = min(case.runs, job.most_runs or case.runs)

    def run(layouts: str, runs: int, look_ahead: float | None) -> Bench:
        count, each = case.shares(runs)
        bench = Bench(case.peer or job.case, layouts, job.seed, each, look_ahead)
        for _ in range(count):
            case.run(bench)
        return bench

    def badness(look_ahead: float) -> tuple[int, float]:
        bench = run("tuning", max(round(TUNING_SHARE * runs), 1), look_ahead)
        return bench.failures.total(), sum(bench.values[CROSS_TRACK])

    bench = run(job.layouts, runs, min(LOOK_AHEADS, key=badness) if job.is_peer else None)
    if bench.look_ahead:
        bench.note(LOOK_AHEAD, bench.look_ahead)
    return {PURE_PURSUIT if job.is_peer else OURS: Measured(bench.values, +bench.failures)}


STUDY = Study("Routes", LEGEND, (PURE_PURSUIT,), CASES, do_job)
