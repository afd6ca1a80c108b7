"""Hand the runs that the cache lacks to workers, and cache what they return."""

import shutil
import sys
from collections import defaultdict
from multiprocessing.pool import ThreadPool

from tqdm import tqdm

from ...errors import InputError
from ...runtime.policy_file import Policy
from .cache import Cache
from .process_pool import RunError, Workers
from .run_grid import Run
from .train_and_evaluate import evaluate_run, train


def run_missing(runs: list[Run], cache: Cache, workers: Workers) -> dict[str, str]:
    """Returns why runs failed, by key. They are not cached, so the next call tries them again."""
    groups: dict[str, dict[str, Run]] = defaultdict(dict)
    for run in runs:
        if cache.measurements(run.key) is None or cache.measurements(run.training.key) is None:
            groups[run.training.key].setdefault(run.key, run)
    total, failures = len({run.key for run in runs}), {}
    done = total - sum(map(len, groups.values()))
    progress = tqdm(total=total, initial=done, unit="run", disable=None, smoothing=0)

    def serve(group: dict[str, Run]) -> None:
        """Train one policy, or load it, and do each of its evaluations."""
        policy, problem = None, ""
        for run in group.values():
            try:
                if problem and not policy:
                    raise RunError(problem)
                policy = policy or _trained(run, cache, workers)
                cache.save_run(run.key, *workers.call(evaluate_run, run, policy))
            except (RunError, InputError) as error:
                problem = failures[run.key] = str(error)
            progress.update()

    with progress, ThreadPool(workers.slots) as threads:
        told: set[str] = set()
        for _ in threads.imap_unordered(serve, groups.values()):
            for run in runs:
                if run.key in failures and run.key not in told:
                    told.add(run.key)
                    tqdm.write(f"failed: {run}: {failures[run.key]}", sys.stderr)
    return failures


def _trained(run: Run, cache: Cache, workers: Workers) -> Policy:
    key = run.training.key
    if cache.measurements(key) is None or not cache.policy_path(key).exists():
        cache.save_training(key, *workers.call(train, run.training, cache.checkpoints(key)))
        shutil.rmtree(cache.checkpoints(key), ignore_errors=True)
    return Policy.load(cache.policy_path(key))
