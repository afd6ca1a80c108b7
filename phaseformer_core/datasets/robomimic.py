"""robomimic's HDF5: `data/demo_N/actions` and `data/demo_N/obs/KEY`. Images are not read."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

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

if TYPE_CHECKING:
    import h5py

ACTIONS = "actions"
_POINT, _QUATERNION = ("x", "y", "z"), ("qx", "qy", "qz", "qw")  # in robosuite's order
#: The values that each of robosuite's Cartesian controllers takes, as changes of the hand's pose.
_CONTROLLERS = {
    "OSC_POSE": ("vx", "vy", "vz", "wx", "wy", "wz"),
    "OSC_POSITION": ("vx", "vy", "vz"),
}
_SAFE_FILTERS = {1, 2, 3, 32000}  # gzip, shuffle, Fletcher and LZF; others load a plugin


class RobomimicReader(TableReader):
    name = "robomimic"
    is_common = True

    def owns(self, path: Path) -> bool:
        return path.suffix.lower() in (".hdf5", ".h5") and path.is_file()

    def table(self, files: Files, asked: Mapping[str, str], notes: Notes) -> Table:
        import h5py

        path = files[0]
        with parsing(path, "HDF5 file"), h5py.File(path, "r", locking=False) as file:
            demos = _demos(path, file)
            arrays, lengths = _read_arrays(path, demos)
            settings = json.loads(file["data"].attrs.get("env_args", "{}")).get("env_kwargs", {})
            rate = float(settings.get("control_freq", 0))
            actions = _action_names(settings.get("controller_configs") or {}, arrays)
        columns = [c for key, values in arrays.items() for c in _columns(key, values, actions)]
        columns += _object_poses(arrays)
        steps = np.concatenate([np.arange(length) for length in lengths])
        clock = Column("time (s)", steps / rate) if rate > 0 else None
        units = DataUnits("m", "rad") if "controller_configs" in settings else DataUnits()
        episodes = np.repeat(np.arange(len(lengths)), lengths)
        return Table(path, columns, episodes, clock, units=units, rate=max(rate, 0))


def _members(group: "h5py.Group", kind: type) -> dict[str, "h5py.HLObject"]:
    """Links are not followed, since they may lead to other files."""
    import h5py

    names = (name for name in group if isinstance(group.get(name, getlink=True), h5py.HardLink))
    return {name: member for name in names if isinstance(member := group[name], kind)}


def _demos(path: Path, file: "h5py.File") -> list["h5py.Group"]:
    """In the order of their numbers."""
    import h5py

    data = _members(file, h5py.Group).get("data")
    check_size(path, len(data or ()), MAX_EPISODES, "episodes")
    groups = _members(data, h5py.Group) if data else {}
    numbers = {name: int(found[1]) for name in groups if (found := re.match(r"demo_(\d+)", name))}
    if not numbers:
        raise InputError(f"{path}: has no `data/demo_N`; of HDF5 files, only robomimic's are read")
    return [groups[name] for name in sorted(numbers, key=numbers.__getitem__)]


def _vectors(path: Path, demo: "h5py.Group") -> dict[str, "h5py.Dataset"]:
    """The actions, and the observations that are a number or a vector at each step."""
    import h5py

    if (observed := _members(demo, h5py.Group).get("obs")) is None:
        raise InputError(
            f"{path}: `{demo.name}` has no `obs`; run robomimic's dataset_states_to_obs.py"
        )
    arrays = _members(observed, h5py.Dataset)
    arrays |= {key: a for key, a in _members(demo, h5py.Dataset).items() if key == ACTIONS}
    return {
        key: array
        for key, array in arrays.items()
        if array.dtype.kind in "fiu"
        and array.ndim in (1, 2)
        and 0 < _width(array) <= MAX_ARRAY_WIDTH
    }


def _width(array: "h5py.Dataset") -> int:
    return array.shape[1] if array.ndim == 2 else 1


def _read_arrays(path: Path, demos: list["h5py.Group"]) -> tuple[dict[str, np.ndarray], list[int]]:
    """(rows, width) for each key that every demonstration has, and the length of each of those."""
    episodes, size = [], 0
    for demo in demos:
        arrays = _vectors(path, demo)
        check_size(path, sum(map(_width, arrays.values())), MAX_COLUMNS, "columns")
        check_size(path, size := size + sum(a.size for a in arrays.values()), MAX_VALUES, "values")
        if len({len(array) for array in arrays.values()}) != 1:
            raise InputError(f"{path}: the arrays of `{demo.name}` differ in length; make it again")
        episodes.append({key: _read(path, array) for key, array in arrays.items()})
    keys = [key for key in episodes[0] if all(key in episode for episode in episodes)]
    joined = {key: np.concatenate([episode[key] for episode in episodes]) for key in keys}
    return joined, [len(next(iter(episode.values()))) for episode in episodes]


def _read(path: Path, array: "h5py.Dataset") -> np.ndarray:
    """HDF5 would read other files that an array names, and give zeros for what was not written."""
    source, options = f"{path}: `{array.name}`", array.id.get_create_plist()
    filters = {options.get_filter(index)[0] for index in range(options.get_nfilters())}
    if array.is_virtual or array.external or filters - _SAFE_FILTERS:
        raise InputError(f"{source} needs another file or a plugin; save it plain, or with gzip")
    is_whole = not array.size or array.id.get_storage_size() > 0
    if array.chunks:
        count = np.prod(np.ceil(np.divide(array.shape, array.chunks)))
        check_size(source, count, MAX_CHUNKS, "chunks")
        check_size(source, np.prod(array.chunks, dtype=float), MAX_VALUES, "values in a chunk")
        is_whole = array.id.get_num_chunks() >= count
    if not is_whole:
        raise InputError(f"{source} was not written to its end; make the file again")
    with np.errstate(invalid="ignore", over="ignore"):
        return array[()].astype(float).reshape(len(array), _width(array))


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
