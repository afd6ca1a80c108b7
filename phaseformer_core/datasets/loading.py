"""Demonstrations from whatever a user has."""

import hashlib
import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..files import shipped
from ..task import Task, load_task
from .demonstrations import Demonstrations
from .limits import MAX_VALUES, check_size
from .notes import Notes
from .npz import npz_task, read_npz
from .selection import select_sources
from .sources import Paths, Source, find_sources, is_bag
from .zarr import find_zarrs, read_zarr


def load_demonstrations(
    paths: Paths,
    task: str | Path | Task | None = None,
    topics: Mapping[str, str] | None = None,
    include_tasks: Collection[str] = (),
) -> Demonstrations:
    """Read npz files, zarrs, recordings and bags, or folders of them, at the task's rate.

    `task` may be left out where the data shows which shipped task it is. `topics` maps an entity's
    name, or "action", to its topic in a bag. Data that names another task is not mixed in, unless
    that is one of `include_tasks`. The result's `notes` say what was dropped and why.
    """
    sources = find_sources(paths)
    task = _infer(sources) if task is None else load_task(task)
    episodes: list[tuple[np.ndarray, np.ndarray]] = []
    notes, size = Notes(), 0
    named = {source: _named_task(source) for source in sources}
    sources = select_sources(named, task.name, include_tasks, notes)
    read: dict[bytes, Path] = {}
    frames: dict[str, Path] = {}
    for source in sources:
        found, frame = _read(source, task, topics or {}, notes)
        if not found:
            continue
        if frame:
            frames.setdefault(frame, source[0])
        content = hashlib.sha256(b"".join(array.tobytes() for pair in found for array in pair))
        if (first := read.setdefault(content.digest(), source[0])) != source[0]:
            notes.say(f"{source[0]} is a copy of {first}: skipped it")
            continue
        episodes += found
        size += sum(states.size for states, _ in found)
        check_size(source[0], size, MAX_VALUES, "values in all")
    if len(frames) > 1:
        each = ", ".join(f"`{frame}` in {file}" for frame, file in frames.items())
        notes.say(f"the bags name different frames ({each}); train on one, unless they coincide")
    if not episodes:
        raise InputError(
            f"{sources[0][0]}: the robot never moves on command ({'; '.join(notes)}); "
            "record again, or choose other topics with --topic"
        )
    return Demonstrations.from_episodes(episodes, task.rate, notes)


def infer_task(paths: Paths) -> Task:
    """The shipped task that the data leaves no doubt about."""
    return _infer(find_sources(paths))


def _infer(sources: list[Source]) -> Task:
    name = _task_name(sources[0])
    for source in sources[1:]:
        if (other := _task_name(source)) != name:
            raise InputError(
                f"{source[0]}: is for task {other}, but {sources[0][0]} is for {name}; "
                "name one with --task"
            )
    if name not in shipped("task"):
        raise InputError(f"{sources[0][0]}: is for task {name}; give its file with --task")
    return load_task(name)


def _named_task(source: Source) -> str:
    """The task that a recording or an npz names, or ""."""
    if is_bag(source[0]):
        from .rosbag.reading import recorded_task

        return recorded_task(source[0])
    return "" if find_zarrs(source[0]) else npz_task(source[0])


def _task_name(source: Source) -> str:
    if name := _named_task(source):
        return name
    if is_bag(source[0]):
        from .rosbag.reading import require_wheeled

        require_wheeled(source)
        return "wheeled"
    demos = _read_arrays(source[0])
    widths = demos.states.shape[1:] + demos.actions.shape[1:]
    tasks = map(load_task, shipped("task"))
    fitting = [task.name for task in tasks if (task.state_size, task.action_size) == widths]
    if len(fitting) != 1:
        choices = f" ({', '.join(fitting)} would all fit)" if fitting else ""
        raise InputError(f"{source[0]}: does not say its task{choices}; name it with --task")
    return fitting[0]


def _read(
    source: Source, task: Task, topics: Mapping[str, str], notes: Notes
) -> tuple[list[tuple[np.ndarray, np.ndarray]], str]:
    """The episodes, and the frame that they name, if any."""
    if is_bag(source[0]):
        from .rosbag.reading import read_bag  # Only bags need rosbags and SciPy.

        return read_bag(source, task, topics, notes)
    demos = _read_arrays(source[0])
    demos = replace(demos, rate=task.rate) if math.isnan(demos.rate) else demos
    demos.check(task, source[0])
    return list(demos), ""


def _read_arrays(path: Path) -> Demonstrations:
    return read_zarr(path) if find_zarrs(path) else read_npz(path)
