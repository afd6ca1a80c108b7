"""Demonstrations from whatever a user has."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from ..errors import InputError
from ..files import shipped
from ..task import Task, load_task
from .arrays import read_npz
from .demonstrations import Demonstrations
from .limits import MAX_VALUES, check_size
from .replay_buffer import find_zarrs, read_zarr

Paths = str | Path | Iterable[str | Path]


def load_demonstrations(
    paths: Paths, task: str | Path | Task | None = None, topics: Mapping[str, str] | None = None
) -> Demonstrations:
    """Read npz files, zarrs, recordings and bags, and check them against the task."""
    sources = _sources(paths)
    task = load_task(task or infer_task(sources))
    parts = []
    for source in sources:
        demos, _ = _read_arrays(source)
        demos = replace(demos, rate=task.rate) if math.isnan(demos.rate) else demos
        demos.check(task, source)
        parts.append(demos)
        check_size(source, sum(part.states.size for part in parts), MAX_VALUES, "values")
    return Demonstrations.from_episodes((e for part in parts for e in part), task.rate)


def infer_task(paths: Paths) -> Task:
    """The shipped task that the data leaves no doubt about."""
    demos, name = _read_arrays(source := _sources(paths)[0])
    name = name or ("pusht" if demos.states.shape[1:] == (5,) else "")
    if name not in shipped("task"):
        raise InputError(f"{source}: cannot tell which task this is; name it with --task")
    return load_task(name)


def _sources(paths: Paths) -> list[Path]:
    sources = [Path(p).expanduser() for p in ([paths] if isinstance(paths, str | Path) else paths)]
    for source in sources:
        if not source.exists():
            raise InputError(f"{source}: no such file or folder")
    return sources


def _read_arrays(path: Path) -> tuple[Demonstrations, str]:
    return (read_zarr(path), "") if find_zarrs(path) else read_npz(path)
