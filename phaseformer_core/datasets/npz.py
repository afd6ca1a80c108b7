"""Demonstrations in a NumPy .npz file."""

import math
import zipfile
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..files import replacing
from ..task import Task
from .arrays import check_array, from_arrays, task_by_widths, zip_members
from .base import Files, Reader, ReadOptions
from .demonstrations import Demonstrations, EpisodeLabel
from .parse_errors import parsing
from .scans import Scans
from .size_limits import MAX_LABELS, MAX_SCAN_VALUES, MAX_VALUES

FORMAT = 2  # Only a file with corrections has it: format 1 would take them for whole routes.
_SPELLINGS = (("state", "states"), ("action", "actions"), ("episode_ends",))
_SCAN_KEYS = "scan_points", "scan_ends", "scan_steps"


def save_npz(demos: Demonstrations, path: str | Path, task: Task | None = None) -> None:
    """Write `demos`, with the name of their task if it is given."""
    arrays: dict = {"state": demos.states, "action": demos.actions, "rate": demos.rate}
    arrays |= {"episode_ends": demos.episode_ends, "format": 1}
    arrays |= {"task": task.name} if task else {}
    routes, corrections = zip(*demos.labels, strict=True)
    arrays |= {"routes": routes} if any(routes) else {}
    arrays |= {"corrections": corrections, "format": FORMAT} if any(corrections) else {}
    arrays |= _scan_arrays(demos) if any(demos.scans) else {}
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, **arrays)


def save_scans_file(demos: Demonstrations, path: Path) -> None:
    """Only the scans, for a format that has no place for them."""
    arrays: dict = _scan_arrays(demos) | {"episode_ends": demos.episode_ends}
    np.savez(path, **arrays)


def read_scans_file(path: Path, demos: Demonstrations) -> tuple[Scans, ...]:
    """What `save_scans_file` wrote, or nothing if `demos` has other episodes or steps."""
    with parsing(path, "npz file"), zipfile.ZipFile(path) as archive:
        is_same = np.array_equal(_read(archive, "episode_ends", "iu"), demos.episode_ends)
        return _read_scans(archive, demos) if is_same else ()


class NpzReader(Reader):
    name = "npz"

    def owns(self, path: Path) -> bool:
        return path.suffix == ".npz" and path.is_file()

    def recognises(self, file: Path) -> bool:
        return any(name.endswith(".npy") for name in zip_members(file))

    def read(self, files: Files, options: ReadOptions) -> Demonstrations:
        arrays, rate = _read_arrays(files[0])
        demos = from_arrays(arrays, options.task.rate if math.isnan(rate) else rate, files[0])
        demos.check(options.task, files[0])
        with parsing(files[0], "npz file"), zipfile.ZipFile(files[0]) as archive:
            labels = _read_labels(archive, len(demos))
            return replace(demos, labels=labels, scans=_read_scans(archive, demos))

    def named_task(self, files: Files) -> str:
        with parsing(files[0], "npz file"), zipfile.ZipFile(files[0]) as archive:
            return _read(archive, "task", "U", 1).item() if _has(archive, "task") else ""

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


def _read_labels(archive: zipfile.ZipFile, count: int) -> tuple[EpisodeLabel, ...]:
    columns = {"routes": np.full(count, ""), "corrections": np.zeros(count, bool)}
    for key, kinds in ("routes", "U"), ("corrections", "biu"):
        if _has(archive, key):
            columns[key] = _read(archive, key, kinds, MAX_LABELS)
        if columns[key].shape != (count,):
            raise InputError(
                f"{archive.filename}: `{key}` needs a value for each of {count} episodes"
            )
    return tuple(map(EpisodeLabel, columns["routes"].tolist(), map(bool, columns["corrections"])))


def _scan_arrays(demos: Demonstrations) -> dict[str, np.ndarray]:
    """All episodes' scans end to end, with their steps counted over all episodes."""
    starts = zip(demos.scans, demos.episode_starts, strict=True)
    scans = Scans.of((start + step, points) for each, start in starts for step, points in each)
    return {"scan_points": scans.points, "scan_ends": scans.ends, "scan_steps": scans.steps}


def _read_scans(archive: zipfile.ZipFile, demos: Demonstrations) -> tuple[Scans, ...]:
    present = [_has(archive, key) for key in _SCAN_KEYS]
    if not any(present):
        return ()
    if not all(present):
        raise InputError(f"{archive.filename}: scans need all of {', '.join(_SCAN_KEYS)}")
    with np.errstate(over="ignore"):
        points = _read(archive, "scan_points", "fiu", MAX_SCAN_VALUES).astype(np.float32)
    scans = Scans(points, *(_read(archive, key, "iu").astype(np.int64) for key in _SCAN_KEYS[1:]))
    scans.check(len(demos.states), archive.filename)
    spans = zip(demos.episode_starts, demos.episode_ends, strict=True)
    return tuple(scans.at_steps(np.arange(start, end)) for start, end in spans)


def _has(archive: zipfile.ZipFile, key: str) -> bool:
    return f"{key}.npy" in archive.namelist()


def _key(path: Path, keys: Collection[str], spellings: tuple[str, ...]) -> str:
    for key in spellings:
        if key in keys:
            return key
    raise InputError(
        f"{path}: has no `{spellings[0]}`, only {', '.join(sorted(keys)[:12]) or 'nothing'}; "
        "save `state`, `action` and `episode_ends`"
    )


def _read(archive: zipfile.ZipFile, key: str, kinds: str, most: int = MAX_VALUES) -> np.ndarray:
    """As `np.load` does, which would neither bound an array nor always verify its checksum."""
    npy = np.lib.format
    with archive.open(f"{key}.npy") as file:
        is_first = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
        shape, _, dtype = read_header(file)
        check_array(f"{archive.filename}: `{key}`", shape, dtype, kinds, most)
        file.seek(0)
        array = npy.read_array(file, allow_pickle=False)
        if file.read(1):  # The checksum is only verified at the end.
            raise ValueError(f"`{key}` is longer than its header says")
    return array
