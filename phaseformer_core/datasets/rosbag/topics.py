"""Which topic carries each entity, and which the action."""

from collections.abc import Mapping

from ...errors import InputError
from ...task import Task
from .decoding import ACTION, message_types


def choose_topics(
    task: Task,
    usable: Mapping[str, list[str]],
    present: Mapping[str, str],
    source: object,
) -> dict[str, str]:
    """By the task's topic name, then by that name in any namespace, then by type.

    `usable` lists the topics that could carry each entity or the action. `present` is every topic
    of the bag with its type.
    """
    named = {role: by_name(task, role, topics) for role, topics in usable.items()}
    chosen: dict[str, str] = {}
    # The least doubtful go first, so that what they take is not offered to the others.
    for role in sorted(
        named, key=lambda role: len(named[role] or usable[role]) + (not named[role])
    ):
        free = [t for t in named[role] or usable[role] if t not in chosen.values()]
        if len(free) > 1:
            raise InputError(
                f"{source}: `{role}` could be on {', '.join(sorted(free))}; "
                f"choose with --topic {role}=TOPIC"
            )
        if not free:
            types = dict.fromkeys(name.split("/")[-1] for name in message_types(task)[role])
            raise InputError(
                f"{source}: no messages for `{role}` of task {task.name}; record a topic of type "
                f"{', '.join(types)}. {describe(present)}"
            )
        chosen[role] = free[0]
    return chosen


def by_name(task: Task, role: str, topics: list[str]) -> list[str]:
    """The one of `topics` that the task names for `role`, or else those in a namespace."""
    name = absolute((task.action if role == ACTION else task.entities[role]).topic)
    return [name] if name in topics else [topic for topic in topics if topic.endswith(name)]


def absolute(topic: str) -> str:
    return "/" + topic.lstrip("/")


def describe(present: Mapping[str, str]) -> str:
    listed = [f"{topic} ({kind.split('/')[-1]})" for topic, kind in sorted(present.items())]
    more = f" and {len(listed) - 40} more" if len(listed) > 40 else ""
    return f"It has {', '.join(listed[:40]) or 'no topics'}{more}"
