"""Reads the arrays of a robomimic file, in a process of its own.

The HDF5 library can crash or hang on a damaged file. This script imports nothing of the package,
so that it starts quickly. It answers with one pickle: ("arrays", arrays, lengths, env_args),
("size", count, what), ("refused", why) or ("damaged", why).
"""

import json
import pickle
import re
import resource
import sys

import h5py
import numpy as np

SAFE_FILTERS = {1, 2, 3, 32000}  # gzip, shuffle, Fletcher and LZF; others load a plugin

Limits = dict[str, int]  # by what is counted


class Refusal(Exception):
    """Its arguments are the answer."""


def check(limits: Limits, count: float, what: str) -> None:
    if count > limits[what]:
        raise Refusal("size", float(count), what)


def members(group: h5py.Group, kind: type) -> dict[str, h5py.HLObject]:
    """Links are not followed, since they may lead to other files."""
    names = (name for name in group if isinstance(group.get(name, getlink=True), h5py.HardLink))
    return {name: member for name in names if isinstance(member := group[name], kind)}


def find_demos(file: h5py.File, limits: Limits) -> list[h5py.Group]:
    """In the order of their numbers."""
    data = members(file, h5py.Group).get("data")
    check(limits, len(data or ()), "episodes")
    groups = members(data, h5py.Group) if data else {}
    numbers = {name: int(found[1]) for name in groups if (found := re.match(r"demo_(\d+)", name))}
    if not numbers:
        raise Refusal("refused", "has no `data/demo_N`; of HDF5 files, only robomimic's are read")
    return [groups[name] for name in sorted(numbers, key=numbers.__getitem__)]


def find_vectors(demo: h5py.Group, widest: int) -> dict[str, h5py.Dataset]:
    """The actions, and the observations that are a number or a vector at each step."""
    if (observed := members(demo, h5py.Group).get("obs")) is None:
        why = f"`{demo.name}` has no `obs`; add them with robomimic's dataset_states_to_obs.py"
        raise Refusal("refused", why)
    arrays = members(observed, h5py.Dataset)
    arrays |= {key: a for key, a in members(demo, h5py.Dataset).items() if key == "actions"}
    return {
        key: array
        for key, array in arrays.items()
        if array.dtype.kind in "fiu" and array.ndim in (1, 2) and 0 < width(array) <= widest
    }


def width(array: h5py.Dataset) -> int:
    return array.shape[1] if array.ndim == 2 else 1


def read_array(array: h5py.Dataset, limits: Limits) -> np.ndarray:
    """HDF5 would read other files that an array names, and give zeros for what was not written."""
    options = array.id.get_create_plist()
    filters = {options.get_filter(index)[0] for index in range(options.get_nfilters())}
    if array.is_virtual or array.external or filters - SAFE_FILTERS:
        why = f"`{array.name}` needs another file or a plugin; save it plain, or with gzip"
        raise Refusal("refused", why)
    is_whole = not array.size or array.id.get_storage_size() > 0
    if array.chunks:
        check(limits, count := np.prod(np.ceil(np.divide(array.shape, array.chunks))), "chunks")
        check(limits, np.prod(array.chunks, dtype=float), "values")
        is_whole = array.id.get_num_chunks() >= count
    if not is_whole:
        raise ValueError(f"`{array.name}` was not written to its end")
    return array[()].astype(float).reshape(len(array), width(array))


def read_file(path: str, limits: Limits) -> tuple[dict[str, np.ndarray], list[int], str]:
    """(rows, width) for each key that all demonstrations have, their lengths, and `env_args`."""
    episodes, size = [], 0
    with h5py.File(path, "r", locking=False) as file:
        for demo in find_demos(file, limits):
            arrays = find_vectors(demo, limits["width"])
            check(limits, sum(map(width, arrays.values())), "columns")
            check(limits, size := size + sum(array.size for array in arrays.values()), "values")
            if len({len(array) for array in arrays.values()}) != 1:
                raise ValueError(f"the arrays of `{demo.name}` differ in length")
            episodes.append({key: read_array(array, limits) for key, array in arrays.items()})
        settings = file["data"].attrs.get("env_args", "{}")
    keys = [key for key in episodes[0] if all(key in episode for episode in episodes)]
    joined = {key: np.concatenate([episode[key] for episode in episodes]) for key in keys}
    return joined, [len(next(iter(episode.values()))) for episode in episodes], settings


def main(path: str, limits: Limits) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (limits["seconds"],) * 2)
    answer: tuple[object, ...]
    try:
        answer = ("arrays", *read_file(path, limits))
    except Refusal as refusal:
        answer = refusal.args
    except Exception as error:  # h5py's errors share no base.
        answer = ("damaged", str(error))
    pickle.dump(answer, sys.stdout.buffer)


if __name__ == "__main__":
    main(sys.argv[1], json.loads(sys.argv[2]))
