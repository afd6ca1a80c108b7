"""Finds the datasets at a user's paths, and the reader of each."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from . import READERS
from .base import Files, Reader
from .demonstrations import check_route_name
from .parse_errors import UNREADABLE
from .size_limits import MAX_FILES, check_size

ENTRY_POINTS = "phaseformer.readers"

Paths = str | Path | Iterable[str | Path]


class Dataset(NamedTuple):
    """What is read in one go, such as an npz file or the parts of a split bag."""

    reader: Reader
    files: Files
    task_name: str  # of the task that it says it was made for, or ""
    route: str = ""  # the name that the user gave to its episodes
    error: Exception | None = None  # if it is known to be unreadable
    passed_over: Files = ()  # files in the searched folders whose reader `is_common`

    @property
    def path(self) -> Path:
        """What messages call it."""
        return self.files[0]


def find_datasets(
    paths: Paths, readers: Iterable[Reader] = (), routes: Mapping[str, Paths] | None = None
) -> list[Dataset]:
    """Folders are searched to any depth, hidden ones aside. A file named twice counts once.

    A path goes to the first that owns it: of `readers`, the installed ones, and then `READERS`.
    `routes` has further paths, by the name of their route.
    """
    readers = [*readers, *installed_readers(), *READERS]
    found: dict[Path, tuple[Path, Reader]] = {}
    names: dict[Path, str] = {}
    passed: list[Path] = []
    for name in routes or {}:
        check_route_name(name, "--route")
    for name, group in {"": paths, **(routes or {})}.items():
        for given in [group] if isinstance(group, str | Path) else group:
            for path, reader in _find(Path(given).expanduser(), readers, passed):
                found[path.resolve()] = path, reader
                for file in chain(*reader.group([path])) if name else ():
                    if (other := names.setdefault(file.resolve(), name)) != name:
                        raise InputError(f"{file}: is in routes `{other}` and `{name}`; choose one")
    if not found:
        raise InputError(f"no demonstrations were named; give a path to {_formats(readers)} data")
    datasets = [
        _dataset(reader, files, names.get(files[0].resolve(), ""))
        for reader in readers
        for files in reader.group([path for path, owner in found.values() if owner is reader])
    ]
    datasets[0] = datasets[0]._replace(
        passed_over=tuple(file for file in passed if file.resolve() not in found)
    )
    # In the order found, since the order of episodes decides what a seed trains.
    place: dict[Path, int] = {}
    for index, (path, _) in enumerate(found.values()):
        place[path] = index
        place.setdefault(path.parent, index)  # for a file that `group` found beside this one
    return sorted(
        datasets, key=lambda d: min(place.get(f, place.get(f.parent, 0)) for f in d.files)
    )


def _dataset(reader: Reader, files: Files, route: str) -> Dataset:
    try:
        return Dataset(reader, files, reader.named_task(files), route)
    except UNREADABLE as error:
        return Dataset(reader, files, "", route, error)


def installed_readers() -> list[Reader]:
    """The readers that other packages declare as entry points, by name."""
    readers = []
    for entry in _entry_points(tuple(sys.path)):
        try:
            reader = entry.load()()
            if not isinstance(reader, Reader):
                raise TypeError("it is not a subclass of phaseformer_core.Reader")
        except Exception as error:  # Importing another package's code can raise anything.
            raise InputError(
                f"the dataset reader `{entry.name}` ({entry.value}) does not load: {error}; "
                "repair or uninstall its package"
            ) from error
        readers.append(reader)
    return readers


@cache
def _entry_points(search_path: tuple[str, ...]) -> list[EntryPoint]:
    """Cached for each `sys.path`, since the scan takes as long as reading an npz file."""
    return sorted(entry_points(group=ENTRY_POINTS), key=lambda entry: entry.name)


def _find(path: Path, readers: Sequence[Reader], passed: list[Path]) -> list[tuple[Path, Reader]]:
    """What is to be read at `path`. The files that are passed over are added to `passed`."""
    if path.is_dir():
        if found := list(_search(path, readers)):
            first = min(
                (reader for _, reader in found), key=lambda r: (r.is_common, readers.index(r))
            )
            passed += [file for file, reader in found if reader.is_common and reader is not first]
            return [
                (file, reader) for file, reader in found if not reader.is_common or reader is first
            ]
        raise InputError(
            f"{path}: holds no {_formats(readers)} data; record into it, or name another"
        )
    if not path.is_file():
        raise InputError(f"{path}: no such file or folder")
    if reader := _owner(path, readers) or next((r for r in readers if r.recognises(path)), None):
        return [(path, reader)]
    raise InputError(f"{path}: unknown format; give {_formats(readers)} data, or install a reader")


def _search(root: Path, readers: Sequence[Reader]) -> Iterator[tuple[Path, Reader]]:
    seen, count = set(), 0
    for name, folders, files in os.walk(root, onerror=_fail, followlinks=True):
        folder = Path(name)
        count += len(folders) + len(files)
        check_size(root, count, MAX_FILES, "files")
        folders[:] = sorted(child for child in folders if not child.startswith("."))
        if folder.resolve() in seen:
            folders.clear()
        elif reader := _owner(folder, readers):
            folders.clear()
            yield folder, reader
        else:
            seen.add(folder.resolve())
            for file in (folder / file for file in sorted(files) if not file.startswith(".")):
                if file.is_file() and (reader := _owner(file, readers)):
                    yield file, reader


def _owner(path: Path, readers: Sequence[Reader]) -> Reader | None:
    return next((reader for reader in readers if reader.owns(path)), None)


def _formats(readers: Sequence[Reader]) -> str:
    *most, last = dict.fromkeys(reader.name for reader in readers)
    return f"{', '.join(most)} or {last}"


def _fail(error: OSError) -> None:
    raise error
