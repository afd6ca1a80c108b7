"""Which of the files found belong to a task, going by the task that each one names."""

from collections import Counter
from collections.abc import Collection, Mapping

from ..errors import InputError
from .notes import Notes
from .sources import Source


def select_sources(
    named: Mapping[Source, str], task: str, include: Collection[str], notes: Notes
) -> list[Source]:
    """The sources that name `task`, one of `include`, or no task ("").

    If there are none and all name the same other task, all are used. Nothing is mixed then, and
    that is how the data of a copied or renamed task file looks.
    """
    counts = Counter(named.values())
    if unknown := set(include) - set(counts):
        raise InputError(
            f"--include-task {min(unknown)}: none of the data names that task; "
            f"it names {', '.join(sorted(filter(None, counts))) or 'none'}"
        )
    used = set(counts) & {task, "", *include}
    if not used and len(counts) > 1:
        raise InputError(
            f"{next(iter(named))[0]}: the data is for tasks {' and '.join(sorted(counts))}, "
            f"not {task}; choose with --include-task NAME"
        )
    used = used or set(counts)
    for name in sorted(set(counts) - {task, ""}):
        first = next(source[0] for source in named if named[source] == name)
        which = f"{counts[name]} of {len(named)} files, made for task {name} (such as {first})"
        if name in used:
            notes.say(f"used for {task}: {which}")
        else:
            notes.say(f"left out {which}; to use them too, add --include-task {name}")
    return [source for source, name in named.items() if name in used]
