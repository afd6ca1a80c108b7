"""Diffusion Policy's replay buffer: a zarr (format 2), as a folder or inside a zip."""

import json
import math
import struct
import zipfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from ..errors import InputError
from .arrays import check_array, from_arrays, task_by_widths, zip_members
from .base import Files, Reader, ReadOptions
from .demonstrations import Demonstrations
from .parse_errors import parsing
from .size_limits import MAX_CHUNKS, MAX_VALUES, check_size

_ARRAYS = ("data/state", "data/action", "meta/episode_ends")
_MARKER = "meta/episode_ends/.zarray"
_MAX_HEADER = 65_536

Location = Path | zipfile.Path


class ZarrReader(Reader):
    name = "zarr"

    def owns(self, path: Path) -> bool:
        return (path.is_dir() or path.suffix == ".zip") and bool(_find_buffers(path))

    def recognises(self, file: Path) -> bool:
        return bool(_find_buffers(file))

    def read(self, files: Files, options: ReadOptions) -> Demonstrations:
        return from_arrays(_read_arrays(files[0]), options.task.rate, files[0])

    def guess_task(self, files: Files) -> str:
        return task_by_widths(_read_arrays(files[0]), files[0])


def _find_buffers(path: Path) -> list[str]:
    """The replay buffers at `path`: their folders inside a zip, or "" for a folder."""
    if path.is_dir():
        return [""] * (path / _MARKER).is_file()
    return [name.removesuffix(_MARKER) for name in zip_members(path) if name.endswith(_MARKER)]


def _read_arrays(path: Path) -> list[np.ndarray]:
    """States, actions and episode ends, read in place. Images and other arrays are not touched."""
    found = _find_buffers(path)
    if len(found) != 1:
        raise InputError(f"{path}: holds {len(found)} replay buffers; unpack it and name one")
    with parsing(path, "zarr"), ExitStack() as stack:
        root: Location = path
        if path.is_file():
            root = zipfile.Path(stack.enter_context(zipfile.ZipFile(path)), found[0])
        return [_read_array(root / key, f"{path}: `{key}`") for key in _ARRAYS]


def _read_array(folder: Location, source: str) -> np.ndarray:
    """zarr is given only checked files: it would run a pickle codec, and zero a missing chunk."""
    import zarr

    store = {".zarray": _read_file(folder / ".zarray", _MAX_HEADER, source)}
    header = json.loads(store[".zarray"])
    codec = (header["compressor"] or {}).get("id")
    if header["filters"] or codec not in (None, "blosc"):
        raise InputError(f"{source} has filters or a codec other than blosc; save it with blosc")
    array = zarr.Array(store, read_only=True)
    if min(*array.shape, *array.chunks) < 1:
        raise InputError(f"{source} is empty; record some episodes first")
    check_array(source, array.shape, array.dtype, "fiu")
    check_size(source, array.nchunks, MAX_CHUNKS, "chunks")
    check_size(source, array.nchunks * math.prod(array.chunks), 2 * MAX_VALUES, "stored values")
    size = math.prod(array.chunks) * array.itemsize
    for index in np.ndindex(array.cdata_shape):
        key = ("/" if header.get("dimension_separator") == "/" else ".").join(map(str, index))
        store[key] = chunk = _read_file(folder / key, size + 16, source)
        # Blosc trusts the sizes in its header, and would read past the end of a cut chunk.
        if codec and struct.unpack_from("<I4xI", chunk, 4) != (size, len(chunk)):
            raise InputError(f"{source} has a damaged chunk {key}; copy the zarr again")
    return array[:]


def _read_file(path: Location, limit: int, source: str) -> bytes:
    if not (path.exists() and path.is_file()):
        raise InputError(f"{source} lacks its file {path.name}; copy the whole zarr again")
    with path.open("rb") as file:
        content = file.read(limit + 1)
    if len(content) > limit:
        raise InputError(f"{source} has an oversized file {path.name}; copy the zarr again")
    return content
