"""Carry out the runs that the cache lacks."""

import shutil
import sys
from collections import defaultdict
from multiprocessing.pool import ThreadPool

from tqdm import tqdm

from ...errors import InputError
from ...runtime.policy_file import Policy
from . import work
from .cache import Cache
from .runs import Run
from .workers import RunError, Workers


def carry_out(runs: list[Run], cache: Cache, workers: Workers) -> dict[str, str]:
    """Returns why runs failed, by key. They are not cached, so the next call tries them again."""
    groups: dict[str, dict[str, Run]] = defaultdict(dict)
    for run in runs:
        if cache.facts(run.key) is None or cache.facts(run.training.key) is None:
            groups[run.training.key].setdefault(run.key, run)
    total, failures = len({run.key for run in runs}), {}
    done = total - sum(map(len, groups.values()))
    progress = tqdm(total=total, initial=done, unit="run", disable=None, smoothing=0)

    def serve(group: dict[str, Run]) -> None:
        """One policy, and each evaluation of it."""
        policy, problem = None, ""
        for run in group.values():
            try:
                if problem and not policy:
                    raise RunError(problem)
                policy = policy or _trained(run, cache, workers)
                cache.save_run(run.key, *workers.call(work.judge, run, policy))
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
    if cache.facts(key) is None or not cache.policy_path(key).exists():
        cache.save_training(key, *workers.call(work.train, run.training, cache.checkpoints(key)))
        shutil.rmtree(cache.checkpoints(key), ignore_errors=True)
    return Policy.load(cache.policy_path(key))
