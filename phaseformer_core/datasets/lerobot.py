"""LeRobot data sets, v2.0 to v3.0: `meta/info.json` and Parquet files. Videos are not opened."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import numpy as np

from ..errors import InputError
from ..task import DataUnits
from .base import Files, ReadOptions
from .demonstrations import MAX_NAME, Demonstrations, EpisodeLabel
from .notes import Notes
from .npz import read_scans_file
from .parse_errors import parsing
from .size_limits import (
    MAX_ARRAY_WIDTH,
    MAX_COLUMNS,
    MAX_FILES,
    MAX_LABELS,
    MAX_METADATA_BYTES,
    MAX_VALUES,
    check_size,
)
from .tables.reader import TableReader
from .tables.table import Column, Table, columns_of

if TYPE_CHECKING:
    import pyarrow as pa

INFO, TASKS, EXTRAS, SCANS = (
    f"meta/{name}" for name in ("info.json", "tasks.parquet", "phaseformer.json", "scans.npz")
)
EPISODE, FRAME, TASK = "episode_index", "frame_index", "task_index"
_BOOKKEEPING = (EPISODE, FRAME, TASK, "index", "timestamp")
_BATCH = 2048  # rows
_KIND = "LeRobot data set"


class Feature(msgspec.Struct):
    dtype: str
    shape: list[int]
    names: object = None  # a list, that list under one key or in another list, or nothing


class Info(msgspec.Struct):
    codebase_version: str
    fps: Annotated[float, msgspec.Meta(gt=0, le=1e6)]
    features: dict[str, Feature]
    total_frames: int = 0


class Extras(msgspec.Struct):
    """What an export knows that LeRobot has no place for."""

    task: str = ""
    units: DataUnits = DataUnits()
    unnamed: int = -1  # the `task_index` of the episodes that have no route
    corrections: list[int] = []  # their `episode_index`


class _TaskLine(msgspec.Struct):
    task_index: int
    task: str


class LeRobotReader(TableReader):
    name = "LeRobot"

    def owns(self, path: Path) -> bool:
        return path.is_dir() and (path / INFO).is_file()

    def table(self, files: Files, asked: Mapping[str, str], notes: Notes) -> Table:
        root = files[0]
        info, extras = _read_info(root), _read_extras(root)
        features = {key: f for key, f in info.features.items() if _is_wanted(key, f)}
        widths = {key: math.prod(f.shape) for key, f in features.items()}
        check_size(root, sum(widths.values()), MAX_COLUMNS, "columns")
        arrays = _read_data(root, widths | dict.fromkeys((EPISODE, FRAME, TASK), 1))
        episodes, frames, tasks = (arrays[key][:, 0] for key in (EPISODE, FRAME, TASK))
        if not np.isfinite([episodes, frames, tasks]).all():
            raise InputError(f"{root}: a row lacks its {EPISODE}, {FRAME} or {TASK}; copy it again")
        if len(frames) < info.total_frames:
            notes.say(f"{root} has only {len(frames):,} of its {info.total_frames:,} frames")
        columns = [
            column
            for key, feature in features.items()
            for column in columns_of(key, arrays[key], _names(key, feature), "action" in key)
        ]
        routes = _read_routes(root) | {extras.unnamed: ""}
        numbers, firsts = np.unique(episodes, return_index=True)
        corrections = set(extras.corrections)
        labels = {
            int(number): EpisodeLabel(routes.get(int(task), ""), number in corrections)
            for number, task in zip(numbers, tasks[firsts], strict=True)
        }
        clock = Column("time (s)", frames / info.fps)
        return Table(root, columns, episodes, clock, labels, extras.units, info.fps)

    def read(self, files: Files, options: ReadOptions) -> Demonstrations:
        demos = super().read(files, options)
        if not (files[0] / SCANS).is_file():
            return demos
        if scans := read_scans_file(files[0] / SCANS, demos):
            return replace(demos, scans=scans)
        options.notes.say(f"{files[0]}: its scans were left out, as they are of other steps")
        return demos

    def named_task(self, files: Files) -> str:
        return _read_extras(files[0]).task


def _read_bytes(path: Path) -> bytes:
    check_size(path, path.stat().st_size, MAX_METADATA_BYTES, "bytes")
    return path.read_bytes()


def _read_info(root: Path) -> Info:
    with parsing(root / INFO, _KIND):
        info = msgspec.json.decode(_read_bytes(root / INFO), type=Info)
    if not info.codebase_version.startswith(("v2.", "v3.")):
        raise InputError(
            f"{root}: is in LeRobot's format {info.codebase_version[:20]!r}; convert it to v3.0"
        )
    return info


def _read_extras(root: Path) -> Extras:
    if not (path := root / EXTRAS).is_file():
        return Extras()
    with parsing(path, _KIND):
        return msgspec.json.decode(_read_bytes(path), type=Extras)


def _is_wanted(key: str, feature: Feature) -> bool:
    """Whether it is a vector of numbers about the robot, and no picture, reward or index."""
    is_vector = len(feature.shape) <= 1 and 0 < math.prod(feature.shape) <= MAX_ARRAY_WIDTH
    is_number = feature.dtype.startswith(("float", "int", "uint"))
    return is_vector and is_number and key not in _BOOKKEEPING and not key.startswith("next.")


def _names(key: str, feature: Feature) -> list[str]:
    names = feature.names
    if isinstance(names, dict):
        names = [*names.values()] if all(isinstance(v, list) for v in names.values()) else [*names]
    if not isinstance(names, list):
        return [key.rpartition(".")[2]] if math.prod(feature.shape) == 1 else []
    return [str(name) for each in names for name in (each if isinstance(each, list) else [each])]


def _read_data(root: Path, widths: Mapping[str, int]) -> dict[str, np.ndarray]:
    """(rows, width) for each key, from all files. Their sizes are checked before any is read."""
    paths = sorted((root / "data").glob("[!.]*/[!.]*.parquet"))
    if not paths:
        raise InputError(f"{root}: has no data/*/*.parquet; download the whole data set")
    check_size(root, len(paths), MAX_FILES, "files")
    size = 0
    for path in paths:
        size += _declared_rows(path) * sum(widths.values())
        check_size(root, size, MAX_VALUES, "values")
    if not (parts := [batch for path in paths for batch in _read_batches(path, widths)]):
        raise InputError(f"{root}: has no frames; record some episodes first")
    return {key: np.concatenate([part[key] for part in parts]) for key in widths}


def _open(path: Path) -> "pa.parquet.ParquetFile":
    from pyarrow import parquet

    with path.open("rb") as file:
        if file.read(24) == b"version https://git-lfs.":
            raise InputError(f"{path}: is only a pointer to its data; run `git lfs pull`")
    return parquet.ParquetFile(path, page_checksum_verification=True)


def _declared_rows(path: Path) -> int:
    """pyarrow aborts the process when it is asked about a damaged column, so only rows count."""
    with parsing(path, "Parquet file"), _open(path) as file:
        groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
        if (rows := sum(abs(group.num_rows) for group in groups)) != file.metadata.num_rows:
            raise ValueError("its counts of rows disagree")
        return rows


def _read_batches(path: Path, widths: Mapping[str, int]) -> Iterator[dict[str, np.ndarray]]:
    """A few rows at a time, so that rows which are wider than declared are soon refused."""
    with parsing(path, "Parquet file"), _open(path) as file:
        if missing := set(widths) - set(file.schema_arrow.names):
            raise InputError(f"{path}: lacks `{min(missing)}`, which {INFO} lists; copy it again")
        rows = 0
        for batch in file.iter_batches(_BATCH, columns=list(widths), use_threads=False):
            batch.validate(full=True)
            rows += len(batch)
            yield {key: _numbers(path, key, batch[key], width) for key, width in widths.items()}
        if rows != file.metadata.num_rows:
            raise ValueError("some of its rows are missing")


def _numbers(path: Path, key: str, column: "pa.Array", width: int) -> np.ndarray:
    """(rows, width), from lists or from single numbers."""
    from pyarrow import types

    lengths = {1}
    if types.is_nested(column.type):
        lengths, column = set(column.value_lengths().unique().to_pylist()), column.flatten()
    if lengths - {width}:
        raise InputError(
            f"{path}: a row of `{key}` lacks the {width} values that {INFO} gives it; "
            "copy the data set again"
        )
    with np.errstate(invalid="ignore"):
        return column.to_numpy(zero_copy_only=False).astype(float).reshape(-1, width)


def _read_routes(root: Path) -> dict[int, str]:
    """The sentence of each task, cut to a route's name. Different ones stay different."""
    routes: dict[int, str] = {}
    sentences: dict[str, str] = {}
    for index, sentence in _read_tasks(root):
        name = "".join(filter(str.isprintable, re.sub(r"[^\S ]", " ", sentence[:1000]))).strip()
        name = name[:MAX_NAME].strip()
        if sentences.setdefault(name, sentence) != sentence:
            name = f"{name[: MAX_NAME - 1 - len(str(index))].strip()} {index}".strip()
        routes[index] = name
    return routes


def _read_tasks(root: Path) -> list[tuple[int, str]]:
    if (path := root / TASKS).is_file():
        check_size(path, _declared_rows(path), MAX_LABELS, "tasks")
        with parsing(path, "Parquet file"), _open(path) as file:
            columns = file.read(use_threads=False).to_pydict()
            # The sentences are the index of a pandas frame, which older versions left unnamed.
            sentences = columns.get("task") or columns.get("__index_level_0__") or ()
            return [(int(i), str(text)) for i, text in zip(columns[TASK], sentences, strict=False)]
    if (path := root / "meta/tasks.jsonl").is_file():
        with parsing(path, _KIND):
            lines = msgspec.json.Decoder(_TaskLine).decode_lines(_read_bytes(path))
        return [(line.task_index, line.task) for line in lines]
    return []
