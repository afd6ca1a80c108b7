"""The data files at a user's paths."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..errors import InputError
from .limits import MAX_FILES, check_size
from .zarr import find_zarrs

Paths = str | Path | Iterable[str | Path]
Source = tuple[Path, ...]  # an npz, a zarr, or the files of one bag in order

_BAG = re.compile(r"(.*?)(?:_(\d{1,9}))?\.(db3|mcap|bag)(?:\.zstd)?", re.S)


def is_bag(path: Path) -> bool:
    return bool(_BAG.fullmatch(path.name)) and path.is_file()


def find_sources(paths: Paths) -> list[Source]:
    """Folders are searched to any depth, hidden ones aside. A file named twice counts once."""
    found: dict[Path, Path] = {}
    for given in [paths] if isinstance(paths, str | Path) else paths:
        path = Path(given).expanduser()
        path = path.parent if path.name == "metadata.yaml" else path
        if not (path.is_file() or path.is_dir()):
            raise InputError(f"{path}: no such file or folder")
        files = [path] if path.is_file() else list(_search(path))
        if not files:
            raise InputError(f"{path}: holds no bag, npz or zarr; record into it, or name another")
        found |= {file.resolve(): file for file in files}
    if not found:
        raise InputError("no demonstrations were named; give a bag, an npz or a zarr")
    sources: dict[object, list[tuple[int, Path]]] = defaultdict(list)
    for file in found.values():
        if not (parts := is_bag(file) and _BAG.fullmatch(file.name)):
            sources[file].append((0, file))
        # `ros2 bag play` leaves an unpacked copy beside a compressed file.
        elif file.suffix != ".zstd" or file.with_suffix("").resolve() not in found:
            bag = (file.parent, parts[1], parts[3]) if parts[2] else file
            sources[bag].append((int(parts[2] or 0), file))
    return [tuple(file for _, file in sorted(files)) for files in sources.values()]


def _search(root: Path) -> Iterator[Path]:
    seen, count = set(), 0
    for name, folders, files in os.walk(root, onerror=_fail, followlinks=True):
        folder = Path(name)
        count += len(folders) + len(files)
        check_size(root, count, MAX_FILES, "files")
        folders[:] = sorted(child for child in folders if not child.startswith("."))
        if folder.resolve() in seen:
            folders.clear()
        elif find_zarrs(folder):
            folders.clear()
            yield folder
        else:
            seen.add(folder.resolve())
            visible = (folder / file for file in sorted(files) if not file.startswith("."))
            yield from (file for file in visible if is_bag(file) or _is_arrays(file))


def _is_arrays(file: Path) -> bool:
    suffix = file.is_file() and file.suffix
    return suffix == ".npz" or (suffix == ".zip" and bool(find_zarrs(file)))


def _fail(error: OSError) -> None:
    raise error
