"""The interface of a dataset reader: one file format, turned into demonstrations."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..task import Task
from .demonstrations import Demonstrations
from .notes import Notes

Files = tuple[Path, ...]  # of one dataset, in order: one file or folder, unless it is split


class WrongTask(InputError):
    """The data holds commands that the task would lose, and a shipped task takes them."""

    def __init__(self, message: str, better: str = "") -> None:
        super().__init__(message)
        self.better = better


class Recorded(NamedTuple):
    """When a dataset was made."""

    time: float = -math.inf  # Unix seconds, if it says
    recording: Path | None = None  # the folder in which it is one of a numbered series
    number: int = 0


class ReadOptions(NamedTuple):
    """What a reader is asked for, and where it reports."""

    task: Task
    topics: Mapping[str, str]  # the user's `--topic` choices, by entity or by a part's `role`
    notes: Notes  # for what is dropped or changed; shared by all the files of one load


class Reader(ABC):
    """One file format. Only `name`, `owns` and `read` are required.

    A reader changes nothing on disk, and raises `InputError` for a file that it cannot use.
    """

    #: What messages call the format.
    name: str
    #: Whether such files often hold something else. In a folder that also has data of another
    #: format they are passed over, as they may be notes on that data, or copies of it.
    is_common: bool = False

    @abstractmethod
    def owns(self, path: Path) -> bool:
        """Whether a file or folder is in this format.

        It is asked about everything in a searched folder, so it should go by the name where it
        can. A folder that a reader owns is not searched further.
        """

    @abstractmethod
    def read(self, files: Files, options: ReadOptions) -> Demonstrations | None:
        """The episodes, in the task's columns and units and at its rate, or None if it has none.

        The caller checks their shapes, values and rate against the task.
        """

    def recognises(self, file: Path) -> bool:
        """Whether a file that the user named, and that no reader owns, is in this format."""
        return False

    def group(self, paths: Sequence[Path]) -> list[Files]:
        """The datasets that this reader's `paths` make up. Each path is one, unless overridden."""
        return [(path,) for path in paths]

    def named_task(self, files: Files) -> str:
        """The name of the task that the data says it was made for, or ""."""
        return ""

    def recorded(self, files: Files) -> Recorded:
        """When it was made, which says what a correction corrects. By default, before all else."""
        return Recorded()

    def guess_task(self, files: Files) -> str:
        """The name of the one shipped task that fits data which names none."""
        raise InputError(f"{files[0]}: does not say its task; name it with --task")
