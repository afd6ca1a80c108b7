"""Loads demonstrations of any format, and joins them for one task."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import msgspec

from ..errors import InputError
from ..files import shipped
from ..task import Task, load_task
from .base import Reader, ReadOptions, WrongTask
from .demonstrations import Demonstrations
from .joint_turns import align_turns
from .notes import Notes
from .ordering import by_time, oldest_first
from .parse_errors import UNREADABLE, Result, left_out
from .scans import Scans
from .search import Dataset, Paths, find_datasets
from .size_limits import MAX_SCAN_VALUES, MAX_VALUES, check_size
from .task_filter import filter_by_task
from .wheel_odometry import anchor_episodes


def load_demonstrations(
    paths: Paths = (),
    task: str | Path | Task | None = None,
    topics: Mapping[str, str] | None = None,
    include_tasks: Collection[str] = (),
    readers: Iterable[Reader] = (),
    routes: Mapping[str, Paths] | None = None,
    scans: bool = True,
) -> Demonstrations:
    """Read demonstrations of any known format, or folders of them, at the task's rate.

    `task` may be left out where the data shows which shipped task it is. `topics` gives a bag's
    topic for an entity's name, for "action", or for "action.NAME" if the action has several parts.
    Data that names another task is not mixed in, unless that is one of `include_tasks`. `readers`
    add formats of your own. `routes` gives more paths, by the name that their episodes get.
    Without `scans`, they are read as if the robot had no laser. The result's `notes` say what was
    dropped and why.
    """
    datasets = find_datasets(paths, readers, routes)
    return read_datasets(datasets, task, topics, include_tasks, scans)[0]


def read_datasets(
    datasets: list[Dataset],
    task: str | Path | Task | None = None,
    topics: Mapping[str, str] | None = None,
    include_tasks: Collection[str] = (),
    scans: bool = True,
    units: Mapping[str, str] | None = None,
) -> tuple[Demonstrations, Task]:
    """As `load_demonstrations`, with the task that was given or inferred.

    `units` replace those of its `data_units`.
    """
    errors = [dataset.error for dataset in datasets if dataset.error]
    if not (sound := [dataset for dataset in datasets if not dataset.error]):
        raise errors[0]
    chosen = _infer(sound) if task is None else load_task(task)
    options = ReadOptions(with_units(chosen, units or {}), topics or {}, Notes())
    if passed := [file for dataset in datasets for file in dataset.passed_over]:
        others = f" and {len(passed) - 1} more" * bool(passed[1:])
        options.notes.say(f"passed over {passed[0]}{others}, beside other data; to use it, name it")
    for each in errors:
        options.notes.say(left_out(each))
    try:
        used = filter_by_task(sound, chosen.name, include_tasks, options.notes)
        return _join(list(_read_each(used, options, scans)), used[0], options), chosen
    except WrongTask as error:
        if task is not None:
            raise
        names = [dataset.task_name for dataset in datasets]
        return read_datasets(datasets, error.better, topics, names, scans, units)


def with_units(task: Task, units: Mapping[str, str]) -> Task:
    """The task, with `units` in place of those of its `data_units`."""
    given = msgspec.structs.replace(task.data_units, **units)
    return msgspec.structs.replace(task, data_units=given)


def _read_each(
    datasets: list[Dataset], options: ReadOptions, keeps_scans: bool
) -> Iterator[tuple[Dataset, Demonstrations]]:
    """Those that hold an episode and are no copy, checked, and with their routes named."""
    task, _, notes = options
    digests: dict[bytes, Dataset] = {}
    size = returns = 0
    for dataset, demos in _readable(datasets, lambda d: d.reader.read(d.files, options), notes):
        if demos is None:
            notes.say(f"{dataset.path} gave no episode")
            continue
        demos.check(task, dataset.path)
        for note in demos.notes:
            notes.say(note)
        demos = _named(demos if keeps_scans else replace(demos, scans=()), dataset.route, notes)
        content = hashlib.sha256(b"".join(array.tobytes() for pair in demos for array in pair))
        content.update(repr(demos.labels).encode())
        if (first := digests.setdefault(content.digest(), dataset)) != dataset:
            notes.say(f"{dataset.path} is a copy of {first.path}: skipped it")
            continue
        size += demos.states.size
        check_size(dataset.path, size, MAX_VALUES, "values in all")
        returns += sum(scans.points.size for scans in demos.scans)
        check_size(dataset.path, returns, MAX_SCAN_VALUES, "values of scans in all")
        yield dataset, demos


def _readable(
    datasets: list[Dataset], read: Callable[[Dataset], Result], notes: Notes
) -> Iterator[tuple[Dataset, Result]]:
    """Each with what `read` gives. An unreadable one is noted and left out, unless all are."""
    errors = []
    for dataset in datasets:
        try:
            result = read(dataset)
        except UNREADABLE as error:
            errors.append(error)
            notes.say(left_out(error))
        else:
            yield dataset, result
    if len(errors) == len(datasets):
        raise errors[0]


def _named(demos: Demonstrations, route: str, notes: Notes) -> Demonstrations:
    if not route:
        return demos
    for old in (label.route for label in demos.labels if label.route not in ("", route)):
        notes.add(f"episodes renamed: # from route `{old}` to `{route}`", 1)
    return replace(demos, labels=tuple(label._replace(route=route) for label in demos.labels))


def _join(
    read: list[tuple[Dataset, Demonstrations]], first: Dataset, options: ReadOptions
) -> Demonstrations:
    task, _, notes = options
    if not read:
        raise InputError(
            f"{first.path}: the robot never moves on command ({'; '.join(notes)}); "
            "record again, or choose other topics with --topic"
        )
    frames = {demos.frame: dataset.path for dataset, demos in read[::-1] if demos.frame}
    if len(frames) > 1:
        each = ", ".join(f"`{frame}` in {file}" for frame, file in reversed(frames.items()))
        notes.say(f"the bags name different frames ({each}); train on one, unless they coincide")
    episodes = [episode for _, demos in read for episode in demos]
    labels = [label for _, demos in read for label in demos.labels]
    scans = [s for _, demos in read for s in demos.scans or [Scans.of([])] * len(demos)]
    joined = Demonstrations.from_episodes(
        episodes, task.rate, notes, labels=labels, scans=scans if any(scans) else ()
    )
    if wrapping := {column: low for _, demos in read for column, low in demos.wrapping.items()}:
        joined = align_turns(joined, wrapping, task, first.path)
    sources = [(dataset, demos.zero) for dataset, demos in read for _ in demos.labels]
    order = oldest_first([dataset for dataset, _ in sources], labels)
    joined, (datasets, zeros) = joined.select(order), zip(*(sources[i] for i in order), strict=True)
    return anchor_episodes(joined, zeros, by_time(datasets), task) if any(zeros) else joined


def _infer(datasets: list[Dataset]) -> Task:
    names = _readable(datasets, lambda d: d.task_name or d.reader.guess_task(d.files), Notes())
    dataset, name = next(names)
    first = dataset.path
    for dataset, other in names:
        if other != name:
            raise InputError(
                f"{dataset.path}: is for task {other}, but {first} is for {name}; "
                "name one with --task"
            )
    if name not in shipped("task"):
        raise InputError(f"{first}: is for task {name}; give its file with --task")
    return load_task(name)
