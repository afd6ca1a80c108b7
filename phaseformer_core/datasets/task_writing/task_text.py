"""Writes a proposed task as YAML, with comments that say what to check."""

import re
import textwrap
from collections.abc import Iterable, Iterator

from msgspec.structs import asdict

from ...task import Entity, Part
from ..tables.matching import listed
from .proposal import Proposal

WIDTH = 100
_PLAIN = re.compile(r"(?!(true|false|null|yes|no|on|off|y|n)$)[a-z][a-z0-9_./-]*", re.I | re.A)


def task_text(proposal: Proposal) -> str:
    return "\n".join(_lines(proposal)) + "\n"


def _lines(proposal: Proposal) -> Iterator[str]:
    task = proposal.task
    yield from _comment(
        f"Made by `phaseformer inspect --write-task` from {proposal.episodes}. "
        "Check it before a robot moves. docs/tasks.md explains every key."
    )
    change = "The data is resampled to it" if proposal.has_time else "Each row is one step"
    yield f"\nrate: {task.rate:.10g}  # Hz. {change}."
    if units := {key: unit for key, unit in asdict(task.data_units).items() if unit}:
        given = ", ".join(f"{key}: {unit}" for key, unit in units.items())
        yield f"data_units: {{{given}}}  # of columns that name none; the task is in m and rad"
    if task.fixed_frame:
        yield f"fixed_frame: {_text(task.fixed_frame)}"
    topics = " The topics are yours to set: the data has none." * proposal.is_table
    yield ""
    yield from _comment(f"What is observed. Delete what a running robot will not see.{topics}")
    yield "entities:"
    for name, entity in task.entities.items():
        yield from _entity(name, entity)
    yield f"\nrobot: {_text(task.robot)}\n\n# What is commanded.\nactions:"
    for part in task.parts:
        yield from _part(part, part.name in proposal.derived)
    if proposal.left_out:
        yield ""
        yield from _comment(f"Also in the data, and left out: {listed(proposal.left_out)}.")


def _entity(name: str, entity: Entity) -> Iterator[str]:
    values = "in the data's own units" if entity.joints else ", ".join(entity.axes)
    yield f"  {_text(name)}:\n    kind: {entity.kind}  # {values}"
    for key in "topic", "tf_frame":
        if value := getattr(entity, key):
            yield f"    {key}: {_text(value)}"
    if entity.joints:
        yield from _list("joints", map(_text, entity.joints))


def _part(part: Part, is_derived: bool) -> Iterator[str]:
    derived = "  # The data has no such commands, so they are derived from the motion."
    yield f"  {_text(part.name)}:\n    kind: {part.kind.name}{derived * is_derived}"
    if part.action.topic:
        yield f"    topic: {_text(part.action.topic)}"
    else:
        yield f"    # topic: {part.topic}"
    if part.kind.in_body_frame:
        yield "    # Wide, since a policy also stays within the commands that it was shown."
    elif part.kind.is_target:
        yield "    # As far as the demonstrations went. The robot's own limits may be wider."
    else:
        yield "    # As fast as the demonstrations went."
    for key in "low", "high":
        yield from _list(key, (f"{value + 0:.10g}" for value in getattr(part.action, key)))


def _list(key: str, items: Iterable[str]) -> Iterator[str]:
    """Broken only between items."""
    line = f"    {key}: ["
    for item in items:
        if len(line) + len(item) >= WIDTH and not line.endswith("["):
            yield line.rstrip()
            line = " " * 6
        line += f"{item}, "
    yield line.removesuffix(", ") + "]"


def _text(value: str) -> str:
    """Quoted, unless every YAML reader takes it for this text."""
    if _PLAIN.fullmatch(value):
        return value
    escaped = (c if c.isprintable() and c not in '"\\' else _escape(c) for c in value)
    return f'"{"".join(escaped)}"'


def _escape(character: str) -> str:
    return f"\\{character}" if character in '"\\' else f"\\U{ord(character):08x}"


def _comment(text: str) -> list[str]:
    text = "".join(character if character.isprintable() else " " for character in text)
    return textwrap.wrap(text, WIDTH, initial_indent="# ", subsequent_indent="# ")
