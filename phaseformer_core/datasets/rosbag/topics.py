"""Chooses the topic of a bag that carries each entity, and each part of the action."""

import re
from collections.abc import Iterable, Mapping
from os.path import commonprefix
from typing import NamedTuple

from ...errors import InputError
from ...messages import action_types, short_names, state_types
from ...messages.tf import TF_TOPIC, TF_TYPE
from ...task import Entity, Part, Task

_COMMAND_NAME = re.compile("cmd|command|teleop", re.I)
_COMMAND_TYPE = re.compile("/(JointTrajectory|JointJog|AckermannDrive|AckermannDriveStamped)$")
_NO_MOTION = re.compile("/(String|Bool|Empty|Log|ColorRGBA|Sound|Joy)$|Led|Light|Audio")


class Stream(NamedTuple):
    """What a task needs one topic for: an entity's state, or a part of the action."""

    topic: str  # the task's name for it
    types: tuple[str, ...]  # of the messages that can carry it
    entity: Entity  # that is observed or moved
    part: Part | None = None  # None for a state

    @property
    def size(self) -> int:
        return self.part.size if self.part else self.entity.size


def streams_of(task: Task) -> dict[str, Stream]:
    """By role, which is an entity's name or a part's `role`."""
    states = {
        name: Stream(TF_TOPIC, (TF_TYPE,), e)
        if e.tf_frame
        else Stream(e.topic or name, state_types(e), e)
        for name, e in task.entities.items()
    }
    return states | {p.role: Stream(p.topic, action_types(p), p.entity, p) for p in task.parts}


def choose_topics(
    task: Task, usable: Mapping[str, list[str]], present: Mapping[str, str], source: object
) -> dict[str, str]:
    """The topic of each role: by the task's name, then by that name in any namespace, then by type.

    `usable` lists the topics that could carry each role. `present` is every topic of the bag with
    its type. A part that none is left for gets "", and a pose or a point gets /tf.
    """
    streams = streams_of(task)
    named = {role: by_name(streams[role], topics) for role, topics in usable.items()}
    chosen: dict[str, str] = {}
    # The least doubtful go first, so that what they take is not offered to the others.
    for role in sorted(named, key=lambda r: len(named[r] or usable[r]) + (not named[r])):
        taken = [t for other, t in chosen.items() if not _can_share(streams[role], streams[other])]
        free = [topic for topic in named[role] or usable[role] if topic not in taken]
        if len(free) > 1:
            raise InputError(
                f"{source}: `{role}` could be on {', '.join(sorted(free))}; "
                f"choose with --topic {role}=TOPIC"
            )
        if not (free or streams[role].part or streams[role].entity.space.is_spatial):
            raise no_messages(role, task, present, source)
        chosen[role] = free[0] if free else "" if streams[role].part else absolute(TF_TOPIC)
    return chosen


def no_messages(role: str, task: Task, present: Mapping[str, str], source: object) -> InputError:
    return InputError(
        f"{source}: no messages for `{role}` of task {task.name}; record a topic of type "
        f"{short_names(streams_of(task)[role].types)}. {describe(present)}"
    )


def looks_like_commands(topic: str, type_name: str) -> bool:
    """By its name or its type, whether or not that type can be read."""
    is_named = _COMMAND_NAME.search(topic) and not _NO_MOTION.search(type_name)
    return bool(is_named or _COMMAND_TYPE.search(type_name)) and "/_action/" not in topic


def names_a_target(topic: str) -> bool:
    return bool(re.search("target|goal|setpoint|desired|reference|equilibrium", topic, re.I))


def _can_share(a: Stream, b: Stream) -> bool:
    """Whether one topic may carry both: the states, or the commands, of different joints."""
    ours, theirs = set(a.entity.joints), set(b.entity.joints)
    return bool(ours and theirs) and ours.isdisjoint(theirs) and bool(a.part) == bool(b.part)


def by_name(stream: Stream, topics: list[str]) -> list[str]:
    """The one of `topics` that the task names, or else those with that name in a namespace."""
    name = absolute(stream.topic)
    return [name] if name in topics else [topic for topic in topics if topic.endswith(name)]


def nearest_namespace(namespaces: Iterable[str], topic: str) -> str:
    """The innermost that holds `topic`, or else the most like it, or "". Each ends in a slash."""

    def nearness(name: str) -> tuple[bool, int, int]:
        return topic.startswith(name), len(commonprefix([name, topic])), -len(name)

    return max(sorted(namespaces), key=nearness, default="")


def absolute(topic: str) -> str:
    return "/" + topic.lstrip("/")


def describe(present: Mapping[str, str]) -> str:
    """A sentence that lists a bag's topics, given the type of each."""
    listed = [f"{topic} ({kind.split('/')[-1]})" for topic, kind in sorted(present.items())]
    more = f" and {len(listed) - 40} more" if len(listed) > 40 else ""
    return f"It has {', '.join(listed[:40]) or 'no topics'}{more}"
