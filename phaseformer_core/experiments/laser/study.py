"""The study `laser`: each job is one case and one seed, with all contenders."""

from collections.abc import Sequence
from pathlib import Path

from ... import InputError
from ..routes.bench import ARRIVAL, CORRIDOR
from ..routes.report import PURE_PURSUIT, Job, Results, Study
from .bench import WHEELS_ALONE, FloorBench
from .cases import CASES, ON_THE_LOG
from .floors import read_log
from .run import JOINING

LEGEND = (
    "Each route is driven 5 times. In every drive and run the wheels are off anew, by up to 2%, 3° "
    "a turn and 3° in 10 m, and count from an arbitrary zero. The laser reaches 3.5 m, and a fifth "
    "of its beams are blocked. In a run a fifth of the furniture has moved. The peers are the same "
    "policy with no scans, and pure pursuit of the first drive; both are told exactly where they "
    "start. Errors are true ones, of the runs that finished, from the mean of the true drives and "
    f"from the line that the driver meant. The first {JOINING:g} m, in which a run joins the line, "
    f"are left out. A run has finished if it keeps within the tolerance, {CORRIDOR} m of that "
    f"line, and stops by itself within {ARRIVAL} m of the end. A collision, or a finish further "
    "than the tolerance from the end, also counts as leaving it."
)
NO_LOG = " The cases on a real floor are left out: give its CARMEN log with --demos."


def do_job(job: Job) -> Results:
    case = CASES[job.case]
    count, runs = case.shares(job.most_runs)
    bench = FloorBench(job.case, job.layouts, job.seed, runs, job.log or "")
    for _ in range(count):
        case.run(bench)
    return bench.results


def checked_log(paths: Sequence[str] | None, cases: Sequence[str]) -> str | None:
    """The one log among `paths`, once it has been read; None if there is no need of one."""
    if not (paths or set(cases) & set(ON_THE_LOG)):
        return None
    if not paths or len(paths) > 1:
        raise InputError(f"{' and '.join(ON_THE_LOG)} need one CARMEN log; give it with --demos")
    read_log(log := str(Path(paths[0]).expanduser().resolve()))
    return log


def study_with(log: str | None) -> Study[FloorBench]:
    cases = {name: case for name, case in CASES.items() if log or name not in ON_THE_LOG}
    return Study("Laser", LEGEND + NO_LOG * (not log), (WHEELS_ALONE, PURE_PURSUIT), cases, do_job)
