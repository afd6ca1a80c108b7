"""The step times of a study's policies. They depend on the machine, so are never cached."""

from pathlib import Path

from tqdm import tqdm

from ...recipe import load_recipe
from ...runtime.controller import Controller
from ...runtime.policy_file import Policy
from ..speed.stopwatch import call_timer, controller_timer, time_controller, time_interleaved
from .cache import Cache
from .process_pool import RunError, local_workers
from .run_grid import Run, Training
from .study_file import Study
from .train_and_evaluate import Measurements, with_run_recipe

SECONDS = 0.5


def time_runs(study: Study, finished: dict[Run, Measurements], cache: Cache) -> dict[str, str]:
    """Add the times to `finished`, one at a time. Returns why any failed, by key."""
    timed = [run for run in finished if "decision_time" in study.cases[run.case].measures]
    failures = {}
    with local_workers(1) as worker:
        for run in tqdm(timed, "timing", disable=None, leave=False):
            measured, full_size = finished[run], study.rows[run.row].published_size
            try:
                measured |= worker.call(_time, run, cache.policy_path(run.training.key))
                if full_size not in ("", run.training.recipe.name) and run.training.seed == 0:
                    measured |= worker.call(_time_untrained, run.training, full_size)
            except RunError as error:
                failures[run.key] = f"in timing, {error}"
    return failures


def _time(run: Run, path: Path) -> Measurements:
    from ..speed.torch_devices import decision_call, has_cuda

    policy = with_run_recipe(Policy.load(path), run)
    controller = Controller(policy)
    measured = {
        "decision_time": _decision_time(controller),
        "step_time": time_controller(controller, SECONDS).mean,
    }
    if has_cuda() and run.training.seed == 0:
        timer = call_timer(decision_call(policy, "cuda"))
        measured["cuda_time"] = time_interleaved({"cuda": timer}, SECONDS)["cuda"].median
    return measured


def _time_untrained(training: Training, name: str) -> Measurements:
    from ...learning.training import train

    recipe = load_recipe(name, training.task, {"training": {"steps": 1, "batch": 2, "average": 0}})
    policy = train(training.task, training.demos, recipe)
    return {"published_size_time": _decision_time(Controller(policy))}


def _decision_time(controller: Controller) -> float:
    """The median of the steps that plan. Each batch of times begins with one."""
    timer, every = controller_timer(controller), controller.policy.description.actions.execute
    return time_interleaved({"decision": lambda: timer()[::every]}, SECONDS)["decision"].median
