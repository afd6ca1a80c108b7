"""Step times. They belong to this machine and this moment, so they are never cached."""

from pathlib import Path

from tqdm import tqdm

from ...recipe import load_recipe
from ...runtime.controller import Controller
from ...runtime.policy_file import Policy
from ..speed.stopwatch import call_lap, controller_lap, race, time_controller
from .cache import Cache
from .runs import Run, Training
from .study import Study
from .work import Facts, as_run
from .workers import RunError, local_workers

SECONDS = 0.5


def time_runs(study: Study, finished: dict[Run, Facts], cache: Cache) -> dict[str, str]:
    """Add the times to `finished`, one at a time. Returns why any failed, by key."""
    timed = [run for run in finished if "decision_time" in study.cases[run.case].measures]
    failures = {}
    with local_workers(1) as worker:
        for run in tqdm(timed, "timing", disable=None, leave=False):
            facts, full_size = finished[run], study.rows[run.row].published_size
            try:
                facts |= worker.call(_time, run, cache.policy_path(run.training.key))
                if full_size not in ("", run.training.recipe.name) and run.training.seed == 0:
                    facts |= worker.call(_time_untrained, run.training, full_size)
            except RunError as error:
                failures[run.key] = f"in timing, {error}"
    return failures


def _time(run: Run, path: Path) -> Facts:
    from ..speed.torch_devices import decision_call, has_cuda

    policy = as_run(Policy.load(path), run)
    controller = Controller(policy)
    facts = {
        "decision_time": _decision_time(controller),
        "step_time": time_controller(controller, SECONDS).mean,
    }
    if has_cuda() and run.training.seed == 0:
        lap = call_lap(decision_call(policy, "cuda"))
        facts["cuda_time"] = race({"cuda": lap}, SECONDS)["cuda"].median
    return facts


def _time_untrained(training: Training, name: str) -> Facts:
    from ...learning.training import train

    recipe = load_recipe(name, training.task, {"training": {"steps": 1, "batch": 2, "average": 0}})
    policy = train(training.task, training.demos, recipe)
    return {"published_size_time": _decision_time(Controller(policy))}


def _decision_time(controller: Controller) -> float:
    """The median of the steps that plan. Each lap begins with one."""
    lap, every = controller_lap(controller), controller.policy.description.actions.execute
    return race({"decision": lambda: lap()[::every]}, SECONDS)["decision"].median
