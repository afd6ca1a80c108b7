"""Loads demonstrations of any format, and joins them for one task."""

import hashlib
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from ..errors import InputError
from ..files import shipped
from ..task import Task, load_task
from .base import Reader, ReadOptions
from .demonstrations import Demonstrations, Episode
from .notes import Notes
from .search import Dataset, Paths, find_datasets
from .size_limits import MAX_VALUES, check_size
from .task_filter import filter_by_task


def load_demonstrations(
    paths: Paths,
    task: str | Path | Task | None = None,
    topics: Mapping[str, str] | None = None,
    include_tasks: Collection[str] = (),
    readers: Iterable[Reader] = (),
) -> Demonstrations:
    """Read npz files, zarrs, recordings and bags, or folders of them, at the task's rate.

    `task` may be left out where the data shows which shipped task it is. `topics` gives a bag's
    topic for an entity's name, for "action", or for "action.NAME" if the action has several parts.
    Data that names another task is not mixed in, unless that is one of `include_tasks`. `readers`
    add formats of your own. The result's `notes` say what was dropped and why.
    """
    datasets = find_datasets(paths, readers)
    task = _infer(datasets) if task is None else load_task(task)
    options = ReadOptions(task, topics or {}, notes := Notes())
    datasets = filter_by_task(datasets, task.name, include_tasks, notes)
    episodes: list[Episode] = []
    digests: dict[bytes, Path] = {}
    frames: dict[str, Path] = {}
    size = 0
    for dataset in datasets:
        if (demos := dataset.reader.read(dataset.files, options)) is None:
            notes.say(f"{dataset.path} gave no episode")
            continue
        demos.check(task, dataset.path)
        for note in demos.notes:
            notes.say(note)
        if demos.frame:
            frames.setdefault(demos.frame, dataset.path)
        content = hashlib.sha256(b"".join(array.tobytes() for pair in demos for array in pair))
        if (first := digests.setdefault(content.digest(), dataset.path)) != dataset.path:
            notes.say(f"{dataset.path} is a copy of {first}: skipped it")
            continue
        episodes += demos
        size += demos.states.size
        check_size(dataset.path, size, MAX_VALUES, "values in all")
    if len(frames) > 1:
        each = ", ".join(f"`{frame}` in {file}" for frame, file in frames.items())
        notes.say(f"the bags name different frames ({each}); train on one, unless they coincide")
    if not episodes:
        raise InputError(
            f"{datasets[0].path}: the robot never moves on command ({'; '.join(notes)}); "
            "record again, or choose other topics with --topic"
        )
    return Demonstrations.from_episodes(episodes, task.rate, notes)


def infer_task(paths: Paths, readers: Iterable[Reader] = ()) -> Task:
    """The shipped task that all of the data names or fits."""
    return _infer(find_datasets(paths, readers))


def _infer(datasets: list[Dataset]) -> Task:
    names = (named or reader.guess_task(files) for reader, files, named in datasets)
    first, name = datasets[0].path, next(names)
    for dataset, other in zip(datasets[1:], names, strict=True):
        if other != name:
            raise InputError(
                f"{dataset.path}: is for task {other}, but {first} is for {name}; "
                "name one with --task"
            )
    if name not in shipped("task"):
        raise InputError(f"{first}: is for task {name}; give its file with --task")
    return load_task(name)
