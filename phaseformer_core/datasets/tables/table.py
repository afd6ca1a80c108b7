"""Rows of named columns, as a file holds them, before any task is known."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ...task import DataUnits
from ..demonstrations import EpisodeLabel
from ..size_limits import MAX_COLUMN_NAME


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    values: np.ndarray  # (rows,), NaN where a cell is blank
    array: str = ""  # the name of the array that it is a part of, such as `observation.state`
    is_action: bool | None = None  # if the format says; otherwise its name does
    problem: str = ""  # why it cannot be read, which matters only if the task needs it

    def __str__(self) -> str:
        return f"{self.array}/{self.name}" if self.array else self.name


@dataclass(frozen=True, eq=False)
class Table:
    source: Path
    columns: Sequence[Column]
    episodes: np.ndarray  # (rows,), a number that the rows of one episode share
    clock: Column | None = None  # without one, a row is a step of the task
    labels: Mapping[int, EpisodeLabel] = field(default_factory=dict)  # by that number
    units: DataUnits = DataUnits()  # those that the format lays down
    rate: float = 0.0  # Hz, if the format states it


def columns_of(
    array: str, values: np.ndarray, names: Sequence[str], is_action: bool
) -> list[Column]:
    """The columns of a (rows, width) array. They are numbered unless each has its own name."""
    width, names = values.shape[1], [name[:MAX_COLUMN_NAME] for name in names]
    if not len(names) == len(set(names)) == width:
        names = [str(index) for index in range(width)]
    return [Column(name, values[:, index], array, is_action) for index, name in enumerate(names)]
