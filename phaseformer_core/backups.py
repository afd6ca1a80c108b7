"""Backs up a file before a command overwrites it."""

import filecmp
import itertools
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from .files import replacing

#: Hidden, so that a search for demonstrations or for shipped policies passes it by.
REPLACED = ".replaced"


def unused_path(folder: Path, name: str) -> Path:
    """`folder`/NAME.EXT, or if that is taken NAME.2.EXT, NAME.3.EXT, and so on."""
    first = folder / name
    later = (folder / f"{first.stem}.{number}{first.suffix}" for number in itertools.count(2))
    return next(path for path in itertools.chain([first], later) if not os.path.lexists(path))


def write_with_backup(path: Path, write: Callable[[Path], object]) -> Path | None:
    """Put at `path` what `write(file)` writes. Returns where a different old file is kept."""
    path, backup = path.expanduser().resolve(), None
    with replacing(path) as new:
        write(new)
        if path.is_file() and not filecmp.cmp(path, new, shallow=False):
            backup = unused_path(path.parent / REPLACED, path.name)
            with replacing(backup) as copy:
                shutil.copy2(path, copy)
    return backup


def describe_backup(backup: Path | None) -> str:
    """A line to append to a command's report, or nothing."""
    return f"\nThe file that was there is kept as {backup}" if backup else ""
