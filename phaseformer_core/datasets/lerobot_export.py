"""Writes demonstrations as a LeRobot v3.0 data set."""

import json
from itertools import chain, count
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import numpy as np
import pyarrow as pa
from pyarrow import parquet

from ..errors import InputError
from ..task import DataUnits, Task
from .demonstrations import Demonstrations
from .lerobot import EPISODE, EXTRAS, FRAME, INFO, SCANS, TASK, TASKS, Extras
from .npz import save_scans_file
from .tables.names import standard_names

STATE, ACTION = "observation.state", "action"
_FIRST_FILE = "chunk-000/file-000.parquet"
_QUANTILES = (1, 10, 50, 90, 99)  # %


def check_free(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: exists, and is not an empty folder; give -o another name")


def save_lerobot(demos: Demonstrations, folder: str | Path, task: Task) -> list[str]:
    """Write a new or an empty `folder`, whole or not at all. Returns LeRobot's tasks.

    Each route is one of those. Episodes with no route get the task's name.
    """
    folder = Path(folder).expanduser().resolve()
    demos.check(task, folder)
    check_free(folder)
    folder.parent.mkdir(parents=True, exist_ok=True)
    routes = list(dict.fromkeys(label.route for label in demos.labels))
    spare = chain([task.name], (f"{task.name} {number}" for number in count(2)))
    sentences = [route or next(name for name in spare if name not in routes) for route in routes]
    with TemporaryDirectory(dir=folder.parent, prefix=f".{folder.name}.partial-") as scratch:
        root = Path(scratch, "data set")
        _write(root, demos, task, routes, sentences)
        root.replace(folder)
    return sentences


def _write(
    root: Path, demos: Demonstrations, task: Task, routes: list[str], sentences: list[str]
) -> None:
    numbers = {route: number for number, route in enumerate(routes)}
    tasks = [numbers[label.route] for label in demos.labels]
    arrays = _arrays(demos, tasks)
    _write_table(root / "data" / _FIRST_FILE, {k: _column(a) for k, a in arrays.items()})
    episodes = _episodes(demos, arrays, [sentences[number] for number in tasks])
    _write_table(root / "meta/episodes" / _FIRST_FILE, episodes)
    _write_table(root / TASKS, {TASK: range(len(routes)), "task": sentences}, index="task")
    extras = Extras(
        task.name,
        DataUnits("m" if task.unit == 1 else "", "rad"),
        numbers.get("", -1),
        [number for number, label in enumerate(demos.labels) if label.is_correction],
    )
    for name, content in {
        INFO: _info(demos, task, arrays, len(routes)),
        "meta/stats.json": {key: _statistics(array) for key, array in arrays.items()},
        EXTRAS: msgspec.to_builtins(extras),
    }.items():
        (root / name).write_text(json.dumps(content, indent=4))
    if any(demos.scans):
        save_scans_file(demos, root / SCANS)


def _arrays(demos: Demonstrations, tasks: list[int]) -> dict[str, np.ndarray]:
    """(rows, width) by feature. Doubles lose nothing, and LeRobot's loader makes floats of them."""
    rows = np.arange(len(demos.states))
    frames = rows - np.repeat(demos.episode_starts, demos.lengths)
    arrays = {
        STATE: demos.states.astype(float),
        ACTION: demos.actions.astype(float),
        "timestamp": (frames / demos.rate).astype(np.float32),
        FRAME: frames,
        EPISODE: np.repeat(np.arange(len(demos)), demos.lengths),
        "index": rows,
        TASK: np.repeat(tasks, demos.lengths),
    }
    return {key: array.reshape(len(rows), -1) for key, array in arrays.items()}


def _column(array: np.ndarray) -> pa.Array:
    """LeRobot stores a feature of one value as a number, and not as a list."""
    values, width = pa.array(array.ravel()), array.shape[1]
    return values if width == 1 else pa.FixedSizeListArray.from_arrays(values, width)


def _write_table(path: Path, columns: dict[str, object], index: str = "") -> None:
    """`index` is the column that pandas is to take for the frame's index."""
    table = pa.table(columns)
    if index:
        described = [
            {"name": name, "field_name": name, "pandas_type": kind, "numpy_type": stored}
            for name in columns
            for kind, stored in [("unicode", "object") if name == index else ("int64", "int64")]
        ]
        frame = {"index_columns": [index], "column_indexes": [], "columns": described}
        table = table.replace_schema_metadata({"pandas": json.dumps(frame)})
    path.parent.mkdir(parents=True, exist_ok=True)
    parquet.write_table(table, path, write_page_checksum=True)


def _episodes(
    demos: Demonstrations, arrays: dict[str, np.ndarray], sentences: list[str]
) -> dict[str, object]:
    columns: dict[str, object] = {
        EPISODE: np.arange(len(demos)),
        "tasks": [[sentence] for sentence in sentences],
        "length": demos.lengths,
        "dataset_from_index": demos.episode_starts,
        "dataset_to_index": demos.episode_ends,
    }
    for folder in "data", "meta/episodes":
        columns |= {f"{folder}/{part}_index": [0] * len(demos) for part in ("chunk", "file")}
    for key in STATE, ACTION:
        each = [_statistics(rows) for rows in np.split(arrays[key], demos.episode_ends[:-1])]
        columns |= {f"stats/{key}/{name}": [one[name] for one in each] for name in each[0]}
    return columns


def _statistics(array: np.ndarray) -> dict[str, list[float]]:
    values = {name: getattr(array, name)(axis=0) for name in ("min", "max", "mean", "std")}
    quantiles = zip(_QUANTILES, np.percentile(array, _QUANTILES, axis=0), strict=True)
    values |= {f"q{percent:02}": each for percent, each in quantiles}
    return {name: each.tolist() for name, each in values.items()} | {"count": [len(array)]}


def _info(
    demos: Demonstrations, task: Task, arrays: dict[str, np.ndarray], tasks: int
) -> dict[str, object]:
    by_role = standard_names(task)
    names = {
        STATE: [name for entity in task.entities for name in by_role[entity]],
        ACTION: [name for part in task.parts for name in by_role[part.role]],
    }
    return {
        "codebase_version": "v3.0",
        "robot_type": task.name,
        "total_episodes": len(demos),
        "total_frames": len(demos.states),
        "total_tasks": tasks,
        "chunks_size": 1000,
        "data_files_size_in_mb": 100,
        "video_files_size_in_mb": 200,
        "fps": int(demos.rate) if demos.rate == int(demos.rate) else demos.rate,
        "splits": {"train": f"0:{len(demos)}"},
        "data_path": "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet",
        "video_path": None,
        "features": {
            key: {"dtype": array.dtype.name, "shape": [array.shape[1]], "names": names.get(key)}
            for key, array in arrays.items()
        },
    }
