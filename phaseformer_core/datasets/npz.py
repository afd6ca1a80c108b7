"""Demonstrations in a NumPy .npz file."""

import math
import zipfile
from collections.abc import Collection
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..files import replacing
from ..task import Task
from .demonstrations import Demonstrations
from .limits import MAX_VALUES, check_size, reading

FORMAT = 1
_SPELLINGS = (("state", "states"), ("action", "actions"), ("episode_ends",))


def save_npz(demos: Demonstrations, path: str | Path, task: Task | None = None) -> None:
    """Write `demos`, with the name of their task if it is given."""
    arrays: dict = {"state": demos.states, "action": demos.actions, "rate": demos.rate}
    arrays |= {"episode_ends": demos.episode_ends, "format": FORMAT}
    arrays |= {"task": task.name} if task else {}
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, **arrays)


def npz_task(path: Path) -> str:
    """The task that the file names, or ""."""
    with reading(path, "npz file"), zipfile.ZipFile(path) as archive:
        return _read(archive, "task", "U").item() if "task.npy" in archive.namelist() else ""


def read_npz(path: Path) -> Demonstrations:
    """The demonstrations, at rate NaN if the file states none."""
    with reading(path, "npz file"), zipfile.ZipFile(path) as archive:
        keys = [name.removesuffix(".npy") for name in archive.namelist()]
        if "format" in keys and _read(archive, "format", "iu").item() > FORMAT:
            raise InputError(f"{path}: written by a newer version; upgrade phaseformer_ros")
        arrays = [_read(archive, _key(path, keys, names), "fiu") for names in _SPELLINGS]
        rate = _read(archive, "rate", "fiu").item() if "rate" in keys else math.nan
        return from_arrays(arrays, rate, path)


def from_arrays(arrays: list[np.ndarray], rate: float, source: object) -> Demonstrations:
    """States, actions and episode ends of any numeric type."""
    with np.errstate(invalid="ignore", over="ignore"):
        states, actions = (array.astype(float) for array in arrays[:2])
        ends = arrays[2].astype(np.int64)
    if not np.array_equal(ends, arrays[2]):
        raise InputError(f"{source}: `episode_ends` must be whole numbers")
    return Demonstrations(states, actions, ends, float(rate))


def check_array(source: object, shape: tuple[int, ...], dtype: np.dtype, kinds: str) -> None:
    """Refuse an array by its header alone."""
    if dtype.kind not in kinds or dtype.itemsize > 1024:
        wanted = "a name" if kinds == "U" else "numbers"
        raise InputError(f"{source} holds {dtype}; save it as {wanted}")
    check_size(source, math.prod(shape), 1 if kinds == "U" else MAX_VALUES, "values")


def _key(path: Path, keys: Collection[str], spellings: tuple[str, ...]) -> str:
    for key in spellings:
        if key in keys:
            return key
    raise InputError(
        f"{path}: has no `{spellings[0]}`, only {', '.join(sorted(keys)[:12]) or 'nothing'}; "
        "save `state`, `action` and `episode_ends`"
    )


def _read(archive: zipfile.ZipFile, key: str, kinds: str) -> np.ndarray:
    npy = np.lib.format
    with archive.open(f"{key}.npy") as file:
        is_first = npy.read_magic(file) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0)(
            file
        )
        check_array(f"{archive.filename}: `{key}`", shape, dtype, kinds)
        file.seek(0)
        array = npy.read_array(file, allow_pickle=False)
        if file.read(1):  # The checksum is only verified at the end.
            raise ValueError(f"`{key}` is longer than its header says")
    return array
