"""CSV files: a row for each moment, with columns for the time and the episode if there are any."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from unicodedata import normalize

import numpy as np

from ..errors import InputError
from .base import Files
from .csv_cells import END, Cells, read_cells
from .csv_numbers import BadCell, clock_seconds, decimal_marks, is_clock, numbers
from .demonstrations import EpisodeLabel
from .notes import Notes
from .tables.names import words
from .tables.reader import TableReader
from .tables.table import Column, Table

#: For each column that belongs to no entity: the words that name it, best first, and those that
#: may come with them.
_ROW_COLUMNS = {
    "time": (
        "time timestamp t stamp elapsed datetime seconds secs sec millis zeit temps tiempo tempo",
        "s ms us ns header field ros sim unix epoch date utc of day",
    ),
    "episode": (
        "episode ep demo demonstration trial run traj trajectory",
        "id index idx number no nr",
    ),
    "route": ("route", "name"),
}
_NANOSECONDS = {"nanosec", "nsec", "nsecs"}


class CsvReader(TableReader):
    name = "CSV"
    is_common = True

    def owns(self, path: Path) -> bool:
        return path.suffix.lower() in (".csv", ".tsv") and path.is_file()

    def recognises(self, file: Path) -> bool:
        """Excel saves text with tabs as .txt."""
        if file.suffix.lower() not in (".txt", ".dat", ".log"):
            return False
        try:
            return bool(read_cells(file, Notes()))
        except InputError:
            return False

    def table(self, files: Files, asked: Mapping[str, str], notes: Notes) -> Table:
        path, cells = files[0], read_cells(files[0], notes)
        time, episode, route = (_find(path, cells, role, asked) for role in _ROW_COLUMNS)
        marks = [decimal_marks(text) for text in cells.texts]
        usual = set().union(*marks) or ({"."} if cells.delimiter == "," else set())
        columns = {
            index: _column(path, cells, index, marks[index] or usual, index == time)
            for index, name in enumerate(cells.names)
            if name and index not in (episode, route)
        }
        clock = None if time is None else _with_nanoseconds(columns.pop(time), columns)
        episodes, labels = _episodes(path, cells, episode, route)
        return Table(path, list(columns.values()), episodes, clock, labels)


def _episodes(
    path: Path, cells: Cells, episode: int | None, route: int | None
) -> tuple[np.ndarray, dict[int, EpisodeLabel]]:
    """The number of each row's episode, and the label of each. Every route may count from 1."""
    numbered: dict[tuple[str, str], int] = {}
    routes = _filled_down(cells, route)
    keys = zip(_filled_down(cells, episode), routes, strict=True)
    episodes = np.array([numbered.setdefault(key, len(numbered)) for key in keys])
    rows = Counter(routes)
    for row in (row for row, name in enumerate(routes) if rows[name] == 1):
        raise InputError(
            f"{path}, line {cells.lines[row]}: no other row has the route {routes[row][:80]!r}; "
            "correct its spelling"
        )
    return episodes, {number: EpisodeLabel(name) for (_, name), number in numbered.items()}


def _find(path: Path, cells: Cells, role: str, asked: Mapping[str, str]) -> int | None:
    """The index of the column of times, of episodes or of routes."""
    if role in asked:
        named = [i for i, name in enumerate(cells.names) if words(name) == words(asked[role])]
        if not named:
            raise InputError(f"{path}: has no column `{asked[role]}`; correct --topic {role}=...")
        return named[0]
    main, extra = (text.split() for text in _ROW_COLUMNS[role])
    fitting = [
        (min(map(main.index, set(name) & set(main))), index)
        for index, name in enumerate(map(words, cells.names))
        if set(name) & set(main) and set(name) <= {*main, *extra}
    ]
    return min(fitting)[1] if fitting else None


def _column(path: Path, cells: Cells, index: int, marks: set[str], is_time: bool) -> Column:
    name, text = cells.names[index], cells.texts[index]
    try:
        if is_time and is_clock(text):
            return Column(f"{name} (s)", clock_seconds(text))
        return Column(name, numbers(text, marks))
    except BadCell as error:
        problem = (
            f"{path}, line {cells.lines[error.row]}, column `{' '.join(name.split())}`: {error}"
        )
        return Column(name, np.full(len(cells.lines), np.nan), problem=problem)


def _with_nanoseconds(clock: Column, columns: dict[int, Column]) -> Column:
    """ROS gives a stamp as `sec` and `nanosec`. The latter is taken out of `columns`."""
    *start, end = words(clock.name) or [""]
    for index, column in columns.items():
        *other, last = words(column.name) or [""]
        if end in ("sec", "secs") and other == start and last in _NANOSECONDS:
            values = clock.values + columns.pop(index).values / 1e9
            return replace(
                clock, name=f"{clock} (s)", values=values, problem=clock.problem or column.problem
            )
    return clock


def _filled_down(cells: Cells, index: int | None) -> list[str]:
    """A blank cell repeats the one above, as under a merged cell."""
    if index is None:
        return [""] * len(cells.lines)
    last, text = "", normalize("NFC", cells.texts[index])
    return [last := cell.strip() or last for cell in text.split(END)]
