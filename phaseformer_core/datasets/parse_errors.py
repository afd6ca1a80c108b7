"""Turns a parser's exceptions into one line that names the damaged file."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from ..errors import InputError

Result = TypeVar("Result")


class DamagedFile(InputError):
    """A file that cannot be parsed."""


#: What one file may raise without keeping those beside it from being read.
UNREADABLE = DamagedFile, PermissionError


@contextmanager
def parsing(source: object, kind: str) -> Iterator[None]:
    """Raise DamagedFile for whatever goes wrong inside. `kind` is the format's name.

    zipfile, NumPy, the codecs, SQLite and rosbags each have errors of their own, and share no base.
    """
    try:
        yield
    except (InputError, ModuleNotFoundError, PermissionError):
        raise
    except Exception as error:
        problem = " ".join(str(error).split())[:160] or type(error).__name__
        raise DamagedFile(
            f"{source}: not a readable {kind} ({problem}); copy or make it again"
        ) from error


def first_readable(read: Callable[[Path], Result], files: Sequence[Path]) -> Result:
    """`read` of the first of `files` that is readable, or else the first one's error."""
    errors = []
    for file in files:
        try:
            return read(file)
        except UNREADABLE as error:
            errors.append(error)
    raise errors[0]


def left_out(error: Exception) -> str:
    """The note on a file that raised one of `UNREADABLE`."""
    return f"left out {error}" if isinstance(error, DamagedFile) else f"left out a file: {error}"
