"""Turns a parser's exceptions into one line that names the damaged file."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import InputError


@contextmanager
def parsing(source: object, kind: str) -> Iterator[None]:
    """Raise InputError for whatever goes wrong inside. `kind` is the format's name.

    zipfile, NumPy, the codecs, SQLite and rosbags each have errors of their own, and share no base.
    """
    try:
        yield
    except (InputError, ModuleNotFoundError, PermissionError):
        raise
    except Exception as error:
        problem = " ".join(str(error).split())[:160] or type(error).__name__
        raise InputError(
            f"{source}: not a readable {kind} ({problem}); copy or make it again"
        ) from error
