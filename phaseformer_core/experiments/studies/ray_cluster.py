"""Workers on a Ray cluster."""

import logging
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar, cast

from ...errors import InputError
from .process_pool import RunError, Workers, call_or_explain

T = TypeVar("T")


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
    remote = ray.remote(num_cpus=1, max_retries=0)(_call_pickled)

    def call(function: Callable[..., T], /, *arguments: object) -> T:
        try:
            result = ray.get(remote.remote(pickle.dumps((function, *arguments))))
        except ray.exceptions.RayError as error:
            raise RunError(f"its worker failed ({type(error).__name__})") from None
        if isinstance(result, RunError):
            raise result
        return cast(T, result)

    try:
        yield Workers(call, count or max(int(ray.cluster_resources().get("CPU", 1)), 1))
    finally:
        ray.shutdown()


def _call_pickled(request: bytes) -> object:
    """Ray would hand arrays over read-only, which the kernels are not compiled for."""
    try:
        return call_or_explain(*pickle.loads(request))
    except RunError as error:
        return error
