"""Checks shared by the formats that hold plain arrays of states, actions and episode ends."""

import math
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..files import shipped
from ..task import load_task
from .demonstrations import Demonstrations
from .parse_errors import parsing
from .size_limits import MAX_VALUES, check_size


def zip_members(file: Path) -> list[str]:
    """The names in a zip archive, or none if the file does not begin as one."""
    with file.open("rb") as content:
        if content.read(2) != b"PK":
            return []
        with parsing(file, "zip file"), zipfile.ZipFile(content) as archive:
            return archive.namelist()


def from_arrays(arrays: Sequence[np.ndarray], rate: float, source: object) -> Demonstrations:
    """Demonstrations from states, actions and episode ends of any numeric type."""
    with np.errstate(invalid="ignore", over="ignore"):
        states, actions = (array.astype(float) for array in arrays[:2])
        ends = arrays[2].astype(np.int64)
    if not np.array_equal(ends, arrays[2]):
        raise InputError(f"{source}: `episode_ends` must be whole numbers")
    return Demonstrations(states, actions, ends, float(rate))


def check_array(
    source: object, shape: Sequence[int], dtype: np.dtype, kinds: str, most: int = MAX_VALUES
) -> None:
    """Refuse an array by its header, if it is too large or its kind is not in `kinds`."""
    if dtype.kind not in kinds or dtype.itemsize > 1024:
        wanted = "a name" if kinds == "U" else "numbers"
        raise InputError(f"{source} holds {dtype}; save it as {wanted}")
    check_size(source, math.prod(shape), most, "values")


def task_by_widths(arrays: Sequence[np.ndarray], source: object) -> str:
    """The one shipped task whose states and actions are as wide as the first two arrays."""
    widths = arrays[0].shape[1:] + arrays[1].shape[1:]
    tasks = (load_task(name, with_simulator=False) for name in shipped("task"))
    fitting = [task.name for task in tasks if (task.state_size, task.action_size) == widths]
    if len(fitting) != 1:
        choices = f" ({', '.join(fitting)} would all fit)" if fitting else ""
        raise InputError(f"{source}: does not say its task{choices}; name it with --task")
    return fitting[0]
