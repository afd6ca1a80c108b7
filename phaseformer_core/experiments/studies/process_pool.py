"""Worker processes on this computer, with one thread each."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from multiprocessing.connection import Connection
from multiprocessing.pool import ThreadPool
from queue import LifoQueue
from typing import NamedTuple, Protocol, TypeVar

from tqdm import tqdm

ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL")}

J = TypeVar("J")
T = TypeVar("T")


class RunError(Exception):
    """A call raised an exception, or its worker died."""


class Call(Protocol):
    def __call__(self, function: Callable[..., T], /, *arguments: object) -> T:
        """Wait for a worker to return `function(*arguments)`, or raise RunError."""


class Workers(NamedTuple):
    call: Call
    slots: int  # how many threads may be in `call` at once

    def each(self, function: Callable[[J], T], jobs: Sequence[J]) -> list[T]:
        """`function`, which may `call`, for each job: `slots` at once, with a progress bar."""
        with ThreadPool(self.slots) as threads:
            return list(tqdm(threads.imap(function, jobs), total=len(jobs), disable=None))


@contextmanager
def local_workers(count: int | None = None) -> Iterator[Workers]:
    """By default one for each core that this process may use.

    Each has an executor of its own, since a death fails every call of its executor.
    """
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    slots, context = count or cores or 1, multiprocessing.get_context("spawn")
    watched, held = context.Pipe(duplex=False)
    idle: LifoQueue[ProcessPoolExecutor | None] = LifoQueue()
    for _ in range(slots):
        idle.put(None)

    def call(function: Callable[..., T], /, *arguments: object) -> T:
        executor = idle.get()
        try:
            if held.closed:
                raise RunError("the study was stopped")
            executor = executor or ProcessPoolExecutor(1, context, _prepare_worker, (watched,))
            return executor.submit(call_or_explain, function, *arguments).result()
        except BrokenProcessPool:
            executor = None
            raise RunError("its worker died; check that there is memory for --jobs") from None
        finally:
            idle.put(executor)

    try:
        yield Workers(call, slots)
    finally:
        held.close()
        for executor in filter(None, [idle.get() for _ in range(slots)]):
            executor.shutdown()
        for _ in range(slots):  # for the threads that still wait to be refused
            idle.put(None)


def call_or_explain(function: Callable[..., T], *arguments: object) -> T:
    """In a worker: any exception becomes a RunError of one line, which can always be pickled."""
    try:
        return function(*arguments)
    except Exception as error:
        raise RunError(" ".join(f"{type(error).__name__}: {error}".split())) from None


def _prepare_worker(watched: Connection) -> None:
    os.environ.update(ONE_THREAD)  # NumPy and torch are imported by the first call
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdout = sys.stderr = open(os.devnull, "w")  # noqa: SIM115 - only the study shows progress
    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a kill would leak
    threading.Thread(target=_exit_when_closed, args=(watched,), daemon=True).start()


def _exit_when_closed(watched: Connection) -> None:
    """The pipe closes when the study ends or is killed. An executor would finish its call first."""
    watched.poll(None)
    os._exit(1)
