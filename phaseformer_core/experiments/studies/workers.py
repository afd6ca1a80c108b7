"""Processes that carry out calls, one thread each: here, or on a Ray cluster."""

import logging
import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection
from queue import LifoQueue
from typing import Any, NamedTuple

from tqdm import tqdm

from ...errors import InputError

ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL")}


class RunError(Exception):
    """A call raised, or its worker died."""


class Workers(NamedTuple):
    """`call(function, *arguments)` waits for its result; `slots` threads may be in it at once."""

    call: Callable[..., Any]
    slots: int


@contextmanager
def local_workers(count: int | None = None) -> Iterator[Workers]:
    """By default one for each core that this process may use."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    everyone = [_Worker() for _ in range(count or cores or 1)]
    idle: LifoQueue[_Worker] = LifoQueue()
    for worker in everyone:
        idle.put(worker)

    def call(*request: Any) -> Any:
        worker = idle.get()
        try:
            return _unwrap(*worker.call(request))
        finally:
            idle.put(worker)

    try:
        yield Workers(call, len(everyone))
    finally:
        for worker in everyone:
            worker.close()


@contextmanager
def ray_workers(address: str, count: int | None = None) -> Iterator[Workers]:
    """By default one for each of the cluster's cores. Its machines need this package."""
    try:
        import ray
    except ModuleNotFoundError:
        raise InputError("--ray needs Ray: install .[ray] with pip") from None
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ValueError) as error:
        raise InputError(f"{address}: no Ray cluster answers ({error}); check --ray") from None
    remote = ray.remote(num_cpus=1, max_retries=0)(_attempt_pickled)

    def call(*request: Any) -> Any:
        try:
            return _unwrap(*ray.get(remote.remote(pickle.dumps(request))))
        except ray.exceptions.RayError as error:
            raise RunError(f"its worker failed ({type(error).__name__})") from None

    try:
        yield Workers(call, count or max(int(ray.cluster_resources().get("CPU", 1)), 1))
    finally:
        ray.shutdown()


class _Worker:
    """A process of its own, since in a pool the death of one fails the calls of all."""

    def __init__(self) -> None:
        self._process: Any = None
        self._closed = False

    def call(self, request: tuple) -> tuple[Any, str]:
        if self._closed:
            return None, "the study was stopped"
        if not (self._process and self._process.is_alive()):
            context = multiprocessing.get_context("spawn")
            self._pipe, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(theirs,), daemon=True)
            process.start()
            self._process = process
            theirs.close()
        try:
            self._pipe.send(request)
            return self._pipe.recv()
        except (EOFError, OSError):
            self._process.join()
            return None, f"its worker died (exit status {self._process.exitcode})"

    def close(self) -> None:
        self._closed = True
        if self._process:
            self._process.kill()


def _serve(pipe: Connection) -> None:
    os.environ.update(ONE_THREAD)  # NumPy and torch are imported by the first call
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdout = sys.stderr = open(os.devnull, "w")  # noqa: SIM115 - only the study shows progress
    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a kill would leak
    threading.Thread(target=_die_with_parent, daemon=True).start()
    while True:
        pipe.send(_attempt(*pipe.recv()))


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
    os._exit(1)


def _attempt(function: Callable[..., Any], *arguments: Any) -> tuple[Any, str]:
    try:
        return function(*arguments), ""
    except Exception as error:
        return None, " ".join(f"{type(error).__name__}: {error}".split())


def _attempt_pickled(request: bytes) -> tuple[Any, str]:
    """Ray would hand arrays over read-only, which the kernels are not compiled for."""
    return _attempt(*pickle.loads(request))


def _unwrap(result: Any, problem: str) -> Any:
    if problem:
        raise RunError(problem)
    return result
