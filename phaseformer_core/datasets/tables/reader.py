"""The base of the readers whose format holds a table."""

from abc import abstractmethod
from collections.abc import Mapping
from contextlib import suppress

from ...errors import InputError
from ...task import load_task
from ..base import Files, Reader, ReadOptions
from ..demonstrations import Demonstrations
from ..notes import Notes
from .table import Table


class TableReader(Reader):
    @abstractmethod
    def table(self, files: Files, asked: Mapping[str, str], notes: Notes) -> Table:
        """Every column of numbers. `asked` are the user's `--topic` choices."""

    def read(self, files: Files, options: ReadOptions) -> Demonstrations:
        from .conversion import read_table

        return read_table(self.table(files, options.topics, options.notes), options)

    def guess_task(self, files: Files) -> str:
        """`wheeled`, for a planar pose and nothing else that is commanded."""
        from .matching import match_columns, unused_commands

        table = self.table(files, {}, Notes())
        for name in "wheeled", "holonomic":
            with suppress(InputError):
                matches = match_columns(table, task := load_task(name), {})
                is_driven = task.robot_part.role in matches or len(table.columns) == 3
                if is_driven and not unused_commands(table, matches):
                    return name
        raise InputError(
            f"{files[0]}: does not say its task; name it with --task, or make one with "
            "`phaseformer inspect DEMOS --write-task FILE`"
        )
