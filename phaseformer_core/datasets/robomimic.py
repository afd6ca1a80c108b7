"""robomimic's HDF5: `data/demo_N/actions` and `data/demo_N/obs/KEY`. Images are not read."""

import json
import pickle
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..task import DataUnits
from .base import Files
from .notes import Notes
from .parse_errors import parsing
from .size_limits import (
    MAX_ARRAY_WIDTH,
    MAX_CHUNKS,
    MAX_COLUMNS,
    MAX_EPISODES,
    MAX_VALUES,
    check_size,
)
from .tables.reader import TableReader
from .tables.table import Column, Table, columns_of

ACTIONS = "actions"
_POINT, _QUATERNION = ("x", "y", "z"), ("qx", "qy", "qz", "qw")  # in robosuite's order
#: The values that each of robosuite's Cartesian controllers takes, as changes of the hand's pose.
_CONTROLLERS = {
    "OSC_POSE": ("vx", "vy", "vz", "wx", "wy", "wz"),
    "OSC_POSITION": ("vx", "vy", "vz"),
}
_LIMITS = {"values": MAX_VALUES, "columns": MAX_COLUMNS, "episodes": MAX_EPISODES}
_LIMITS |= {"chunks": MAX_CHUNKS, "width": MAX_ARRAY_WIDTH}


class RobomimicReader(TableReader):
    name = "robomimic"
    is_common = True

    def owns(self, path: Path) -> bool:
        return path.suffix.lower() in (".hdf5", ".h5") and path.is_file()

    def table(self, files: Files, asked: Mapping[str, str], notes: Notes) -> Table:
        path = files[0]
        with parsing(path, "HDF5 file"):
            arrays, lengths, described = _read_apart(path)
            settings = json.loads(described).get("env_kwargs", {})
            rate = float(settings.get("control_freq", 0))
            actions = _action_names(settings.get("controller_configs") or {}, arrays)
        columns = [c for key, values in arrays.items() for c in _columns(key, values, actions)]
        columns += _object_poses(arrays)
        steps = np.concatenate([np.arange(length) for length in lengths])
        clock = Column("time (s)", steps / rate) if rate > 0 else None
        units = DataUnits("m", "rad") if "controller_configs" in settings else DataUnits()
        episodes = np.repeat(np.arange(len(lengths)), lengths)
        return Table(path, columns, episodes, clock, units=units, rate=max(rate, 0))


def _read_apart(path: Path) -> tuple[dict[str, np.ndarray], list[int], str]:
    """What `robomimic_worker.read_file` gives, from a process that may die of a damaged file."""
    if find_spec("h5py") is None:
        raise ModuleNotFoundError("No module named 'h5py'", name="h5py")
    limits = _LIMITS | {"seconds": 10 + path.stat().st_size // 10**6}
    worker = Path(__file__).with_name("robomimic_worker.py")
    # Run as a script, it would take the csv.py beside it for the standard library's.
    start = f"import runpy, sys; sys.path[:] = {[*map(str, sys.path)]!r}; "
    start += f"runpy.run_path({str(worker)!r}, run_name='__main__')"
    command = [sys.executable, "-c", start, str(path), json.dumps(limits)]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if result.returncode:
        said = result.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ValueError(
            said if result.returncode > 0 else "the HDF5 library crashed or hung on it"
        )
    kind, *answer = pickle.loads(result.stdout)
    if kind == "size":
        check_size(path, answer[0], limits[answer[1]], answer[1])
    if kind != "arrays":
        raise ValueError(*answer) if kind == "damaged" else InputError(f"{path}: {answer[0]}")
    return tuple(answer)


def _action_names(controller: Mapping[str, object], arrays: Mapping[str, np.ndarray]) -> list[str]:
    """For arms that are each given a move of the hand and then one value for the gripper."""
    parts = controller.get("body_parts")  # from robosuite 1.5 on
    controller = parts.get("right", {}) if isinstance(parts, dict) else controller
    axes = _CONTROLLERS.get(str(controller.get("type")), ())
    is_change = controller.get("control_delta", True) and controller.get("input_type") != "absolute"
    robots = sorted(key[:-8] for key in arrays if re.fullmatch(r"robot\d_eef_pos", key))
    return [
        name
        for robot in (robots if axes and is_change else ())
        for name in (*(f"{robot}_eef.{axis}" for axis in axes), f"{robot}_gripper_qpos.0")
    ]


def _columns(key: str, values: np.ndarray, actions: list[str]) -> list[Column]:
    if key == ACTIONS:
        return columns_of(key, values, actions, True)
    owner, _, end = key.rpartition("_")
    axes = {("pos", 3): _POINT, ("quat", 4): _QUATERNION}.get((end, values.shape[1]))
    if axes and "joint" not in owner:
        return columns_of("obs", values, [f"{owner}.{axis}" for axis in axes], False)
    return columns_of("obs", values, [f"{key}.{i}" for i in range(values.shape[1])], False)


def _object_poses(arrays: Mapping[str, np.ndarray]) -> Iterator[Column]:
    """The poses in `object`, which names nothing: each is three values and a unit quaternion.

    It also gives some of them as seen from the hand, and those are left out.
    """
    values, hand = arrays.get("object"), arrays.get("robot0_eef_pos")
    if values is None or hand is None or hand.shape[1] != 3:
        return
    poses, first = [], 0
    with np.errstate(invalid="ignore", over="ignore"):
        while first + 7 <= values.shape[1]:
            norms = np.linalg.norm(values[:, first + 3 : first + 7], axis=1)
            is_pose = np.mean(np.abs(norms - 1) < 1e-4) > 0.9
            poses += [values[:, first : first + 7]] * bool(is_pose)
            first += 7 if is_pose else 1
        reaches = [np.linalg.norm(pose[:, :3] - hand, axis=1) for pose in poses]
        poses = [
            pose for pose in poses if not _is_any(np.linalg.norm(pose[:, :3], axis=1), reaches)
        ]
    for number, pose in enumerate(poses):
        names = [f"object{number}.{axis}" for axis in _POINT + _QUATERNION]
        yield from columns_of("obs", pose, names, False)


def _is_any(distances: np.ndarray, others: list[np.ndarray]) -> bool:
    return any(np.median(np.abs(distances - other)) < 0.01 for other in others)
