"""Leaves out the datasets that were made for another task."""

from collections import Counter
from collections.abc import Collection, Sequence

from ..errors import InputError
from .notes import Notes
from .search import Dataset


def filter_by_task(
    datasets: Sequence[Dataset], task: str, include: Collection[str], notes: Notes
) -> list[Dataset]:
    """The datasets that name `task`, one of `include`, or no task ("").

    If there are none and all name the same other task, all are used. Nothing is mixed then, and
    that is how the data of a copied or renamed task file looks.
    """
    names = [dataset.task_name for dataset in datasets]
    counts = Counter(names)
    if unknown := set(include) - set(counts):
        raise InputError(
            f"--include-task {min(unknown)}: none of the data names that task; "
            f"it names {', '.join(sorted(filter(None, counts))) or 'none'}"
        )
    used = set(counts) & {task, "", *include}
    if not used and len(counts) > 1:
        raise InputError(
            f"{datasets[0].path}: the data is for tasks {' and '.join(sorted(counts))}, "
            f"not {task}; choose with --include-task NAME"
        )
    used = used or set(counts)
    for name in sorted(set(counts) - {task, ""}):
        first = datasets[names.index(name)].path
        which = f"{counts[name]} of {len(names)} files, made for task {name} (such as {first})"
        if name in used:
            notes.say(f"used for {task}: {which}")
        else:
            notes.say(f"left out {which}; to use them too, add --include-task {name}")
    return [dataset for dataset in datasets if dataset.task_name in used]
