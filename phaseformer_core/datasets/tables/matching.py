"""Finds the columns of a table that hold each entity, and each part of the action."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ...errors import InputError
from ...task import Entity, Part, Task
from .names import (
    COMMAND,
    RATES,
    Meaning,
    Words,
    action_axes,
    as_axis,
    as_joint,
    is_command,
    joint_name,
    own_words,
    standard_names,
)
from .table import Column, Table

#: `--topic` takes these too, for the columns of a CSV file that belong to no entity.
ROW_ROLES = ("time", "episode", "route")
QUATERNION, EULER = ("qx", "qy", "qz", "qw"), ("roll", "pitch", "yaw")

_NUMBERED = re.compile(r"(motor_|.*\.|)\d+")
_PLACES = {rate: axis for axis, rate in RATES.items()}

Match = dict[str, Column]  # by axis or joint, in order
Choices = dict[str, list[Column]]  # the same, with every column that could be meant


class Owner(NamedTuple):
    """What the names of columns that belong together share, as a topic's fields share a topic."""

    words: Words
    is_command: bool

    @property
    def plain(self) -> Words:
        return tuple(word for word in self.words if word not in COMMAND)


def match_columns(table: Table, task: Task, asked: Mapping[str, str]) -> dict[str, Match]:
    """By role, which is an entity's name or a part's `role`. A part with no commands is left out.

    `asked` gives for a role the words that its columns begin with.
    """
    roles = [*task.entities, *(part.role for part in task.parts), *ROW_ROLES]
    if unknown := set(asked) - set(roles) - {"scan"}:
        raise InputError(
            f"--topic {min(unknown)}=...: task {task.name} has no such entity or action; "
            f"choose from {', '.join(roles)}"
        )
    matcher = _Matcher(table, task, asked)
    matcher.match_states()
    matcher.match_actions()
    for column in (c for match in matcher.matches.values() for c in match.values() if c.problem):
        raise InputError(column.problem)
    return matcher.matches


def unused_commands(table: Table, matches: Mapping[str, Match]) -> list[Column]:
    """The commands that no role takes, unless they are all zero."""
    used = {column for match in matches.values() for column in match.values()}
    return [c for c in table.columns if c not in used and is_command(c) and any(abs(c.values) > 0)]


def state_forms(entity: Entity) -> list[Sequence[str]]:
    """The sets of axes, or of joints, from which an entity's state can be made."""
    axes, space = entity.axes, entity.space
    if space.quaternion is not None:
        return [axes, axes[:3] + EULER]
    if space.angles:
        return [axes, axes[:2] + QUATERNION, axes[:2] + QUATERNION[2:]]
    return [axes]


def by_owner(meanings: Iterable[tuple[Column, Meaning | None]]) -> dict[Owner, Choices]:
    """The columns that each owner has for each axis or joint."""
    owners: dict[Owner, Choices] = defaultdict(lambda: defaultdict(list))
    for column, meaning in meanings:
        if meaning:
            owners[Owner(meaning.owner, meaning.is_command)][meaning.value].append(column)
    bare = owners.get(Owner((), False), {})
    placed = [has for owner, has in owners.items() if "x" in has and not owner.is_command]
    if len(placed) == 1 and "yaw" in bare and "yaw" not in placed[0]:  # `base_x, base_y, heading`
        placed[0]["yaw"] = bare.pop("yaw")
    return owners


def listed(columns: Iterable[object], most: int = 30) -> str:
    names = [" ".join(str(column).split())[:60] for column in columns]
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return (", ".join(names[:most]) or "none") + more


class _Matcher:
    def __init__(self, table: Table, task: Task, asked: Mapping[str, str]) -> None:
        self._table, self._task, self._asked = table, task, asked
        self._standard = standard_names(task)
        self._axes = [(column, as_axis(column)) for column in table.columns]
        self._owners: dict[str, Words] = {}  # of the roles that are matched
        self.matches: dict[str, Match] = {}

    def match_states(self) -> None:
        entities = self._task.entities
        axes = {name: entity.axes for name, entity in entities.items()}
        self._match_exactly(axes, False)
        found = {n: self._find(e, state_forms(e), False) for n, e in entities.items()}
        names = {name: [name, entity.topic] for name, entity in entities.items()}
        for name in self._choose_named(found, names):
            self._take_free(name, {o: m for o, m in found[name].items() if not o.is_command})
        missing = [name for name in entities if name not in self.matches]
        if missing and not self._match_in_order(axes, False):
            raise self._lacks(missing[0], axes[missing[0]])

    def match_actions(self) -> None:
        parts = {part.role: part for part in self._task.parts}
        axes = {role: action_axes(part) for role, part in parts.items()}
        self._match_exactly(axes, True)
        found = {role: self._find_commands(part) for role, part in parts.items()}
        names = {
            role: [part.topic, part.name, " ".join(self._owners.get(part.name, ()))]
            for role, part in parts.items()
        }
        for role in self._choose_named(found, names):
            others = [words for name, words in self._owners.items() if name != parts[role].name]
            free = {o: m for o, m in found[role].items() if not o.plain or o.plain not in others}
            self._take_free(role, free)
        has_some = parts.keys() & self.matches.keys() or self._match_in_order(axes, True)
        if not has_some and unused_commands(self._table, self.matches):
            raise self._lacks(*next(iter(axes.items())))

    def _match_exactly(self, axes: Mapping[str, Sequence[str]], is_action: bool) -> None:
        """An export's names are taken as they are, whatever words they hold."""
        exact = {c.name: c for c in self._table.columns[::-1] if c.is_action is is_action}
        for role in axes.keys() - self._asked.keys():
            if exact.keys() >= set(names := self._standard[role]):
                self.matches[role] = dict(
                    zip(axes[role], map(exact.__getitem__, names), strict=True)
                )

    def _match_in_order(self, axes: Mapping[str, Sequence[str]], is_action: bool) -> bool:
        """The one array with no names that is just as wide as these roles together."""
        arrays = defaultdict(list)
        for column in self._table.columns:
            number = _NUMBERED.fullmatch(column.name if column.array else joint_name(column))
            if number and is_command(column) == is_action:
                arrays[column.array, number[1]].append(column)
        fitting = [a for a in arrays.values() if len(a) == sum(map(len, axes.values()))]
        if len(fitting) != 1:
            return False
        columns = iter(fitting[0])
        self.matches |= {role: {axis: next(columns) for axis in axes[role]} for role in axes}
        return True

    def _find(
        self, entity: Entity, forms: Sequence[Sequence[str]], is_velocity: bool
    ) -> dict[Owner, Choices]:
        """Each owner that has all the values of one of `forms`."""
        meanings = self._axes
        if entity.joints:
            meanings = [(c, as_joint(c, j)) for c in self._table.columns for j in entity.joints]
        owners = by_owner((c, m) for c, m in meanings if m and m.is_velocity == is_velocity)
        return {
            owner: {value: has[value] for value in form}
            for form in forms[::-1]
            for owner, has in owners.items()
            if has.keys() >= set(form)
        }

    def _find_commands(self, part: Part) -> dict[Owner, Choices]:
        """Those that are named as commands, or else velocities that name nothing but the entity."""
        entity, axes = part.entity, action_axes(part)
        if part.kind.is_target:
            found = self._find(entity, state_forms(entity), False)
            return {o: c for o, c in found.items() if o.is_command or part.role in self._asked}
        speeds = self._find(entity, [axes], True)
        if part.role in self._asked and speeds:
            return speeds
        # The task says that `action.x` is a velocity.
        places = axes if entity.joints else [_PLACES[axis] for axis in axes]
        renamed = {
            owner: dict(zip(axes, choices.values(), strict=True))
            for owner, choices in self._find(entity, [places], False).items()
        }
        commands = {o: c for o, c in speeds.items() if o.is_command}
        commands = commands or {o: c for o, c in renamed.items() if o.is_command}
        return commands or {
            o: c for o, c in speeds.items() if o.words in ((), own_words(part.name))
        }

    def _choose_named(
        self, found: Mapping[str, dict[Owner, Choices]], names: Mapping[str, list[str]]
    ) -> list[str]:
        """Match each role whose columns bear one of its `names`, and return the others."""
        for role in [role for role in found if role not in self.matches]:
            wanted = [self._asked[role]] if role in self._asked else names[role]
            is_state = role in self._task.entities
            fitting = (_named(found[role], own_words(name), is_state) for name in wanted)
            self._take_free(role, next(filter(None, fitting), {}))
            if role in self._asked and role not in self.matches:
                raise InputError(
                    f"{self._table.source}: no columns for `{role}` begin with `{wanted[0]}`; "
                    f"correct --topic. It has {listed(self._table.columns)}"
                )
        return [role for role in found if role not in self.matches]

    def _take_free(self, role: str, found: Mapping[Owner, Choices]) -> None:
        """Match the one owner whose columns are free, or among several the one with no name."""
        taken = {column for match in self.matches.values() for column in match.values()}
        free = {o: c for o, c in found.items() if taken.isdisjoint(sum(c.values(), []))}
        if role not in self._task.passive:
            free = {owner: choices for owner, choices in free.items() if not owner.plain} or free
        rivals = [next(iter(choices.values()))[0] for choices in free.values()]
        if len(free) > 1:
            raise InputError(
                f"{self._table.source}: `{role}` could be in the columns like {listed(rivals)}; "
                f"choose with --topic {role}=PREFIX"
            )
        for owner, choices in free.items():
            for twins in (columns for columns in choices.values() if len(columns) > 1):
                raise InputError(
                    f"{self._table.source}: the columns {listed(twins)} mean the same; "
                    "remove or rename all but one"
                )
            self.matches[role] = {value: columns[0] for value, columns in choices.items()}
            self._owners[role] = owner.words

    def _lacks(self, role: str, axes: Sequence[str]) -> InputError:
        return InputError(
            f"{self._table.source}: no columns for `{role}` ({listed(axes)}) of task "
            f"{self._task.name}; rename them, or make a task with `phaseformer inspect DEMOS "
            f"--write-task FILE`. It has {listed(self._table.columns)}"
        )


def _named(found: Mapping[Owner, Choices], name: Words, is_state: bool) -> dict[Owner, Choices]:
    """The owners of just that name, or else those that end or begin with it.

    A state is taken from what looks like a command only by its whole name, such as `target`.
    """
    if not name:
        return {}
    exact = {owner: choices for owner, choices in found.items() if owner.words == name}
    exact = {o: c for o, c in exact.items() if o.is_command != is_state} or exact
    return exact or {
        owner: choices
        for owner, choices in found.items()
        if name in (owner.plain[-len(name) :], owner.plain[: len(name)])
        and not (is_state and owner.is_command)
    }
