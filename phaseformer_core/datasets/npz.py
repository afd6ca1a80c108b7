"""Demonstrations in a NumPy .npz file."""

import math
import zipfile
from collections.abc import Collection
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..files import replacing
from ..task import Task
from .arrays import check_array, from_arrays, task_by_widths, zip_members
from .base import Files, Reader, ReadOptions
from .demonstrations import Demonstrations
from .parse_errors import parsing

FORMAT = 1
_SPELLINGS = (("state", "states"), ("action", "actions"), ("episode_ends",))


def save_npz(demos: Demonstrations, path: str | Path, task: Task | None = None) -> None:
    """Write `demos`, with the name of their task if it is given."""
    arrays: dict = {"state": demos.states, "action": demos.actions, "rate": demos.rate}
    arrays |= {"episode_ends": demos.episode_ends, "format": FORMAT}
    arrays |= {"task": task.name} if task else {}
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, **arrays)


class NpzReader(Reader):
    name = "npz"

    def owns(self, path: Path) -> bool:
        return path.suffix == ".npz" and path.is_file()

    def recognises(self, file: Path) -> bool:
        return any(name.endswith(".npy") for name in zip_members(file))

    def read(self, files: Files, options: ReadOptions) -> Demonstrations:
        arrays, rate = _read_arrays(files[0])
        return from_arrays(arrays, options.task.rate if math.isnan(rate) else rate, files[0])

    def named_task(self, files: Files) -> str:
        with parsing(files[0], "npz file"), zipfile.ZipFile(files[0]) as archive:
            return _read(archive, "task", "U").item() if "task.npy" in archive.namelist() else ""

    def guess_task(self, files: Files) -> str:
        return task_by_widths(_read_arrays(files[0])[0], files[0])


def _read_arrays(path: Path) -> tuple[list[np.ndarray], float]:
    """States, actions and episode ends, and the rate, which is NaN if the file states none."""
    with parsing(path, "npz file"), zipfile.ZipFile(path) as archive:
        keys = [name.removesuffix(".npy") for name in archive.namelist()]
        if "format" in keys and _read(archive, "format", "iu").item() > FORMAT:
            raise InputError(f"{path}: written by a newer version; upgrade phaseformer_ros")
        arrays = [_read(archive, _key(path, keys, names), "fiu") for names in _SPELLINGS]
        return arrays, _read(archive, "rate", "fiu").item() if "rate" in keys else math.nan


def _key(path: Path, keys: Collection[str], spellings: tuple[str, ...]) -> str:
    for key in spellings:
        if key in keys:
            return key
    raise InputError(
        f"{path}: has no `{spellings[0]}`, only {', '.join(sorted(keys)[:12]) or 'nothing'}; "
        "save `state`, `action` and `episode_ends`"
    )


def _read(archive: zipfile.ZipFile, key: str, kinds: str) -> np.ndarray:
    """As `np.load` does, which would neither bound an array nor always verify its checksum."""
    npy = np.lib.format
    with archive.open(f"{key}.npy") as file:
        is_first = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
        shape, _, dtype = read_header(file)
        check_array(f"{archive.filename}: `{key}`", shape, dtype, kinds)
        file.seek(0)
        array = npy.read_array(file, allow_pickle=False)
        if file.read(1):  # The checksum is only verified at the end.
            raise ValueError(f"`{key}` is longer than its header says")
    return array
