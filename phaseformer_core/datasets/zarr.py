"""Diffusion Policy's replay buffer: a zarr (format 2 or 3), as a folder or inside a zip."""

import json
import math
import struct
import zipfile
from collections.abc import Sequence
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
_MARKERS = ("meta/episode_ends/.zarray", "meta/episode_ends/zarr.json")
_CODECS = {
    "bytes",
    "transpose",
    "blosc",
    "zstd",
    "gzip",
    "crc32c",
    "sharding_indexed",
}  # format 3's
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
        return [""] * any((path / marker).is_file() for marker in _MARKERS)
    members = zip_members(path)
    return sorted({n.removesuffix(m) for m in _MARKERS for n in members if n.endswith(m)})


def _read_arrays(path: Path) -> list[np.ndarray]:
    """States, actions and episode ends, read in place. Images and other arrays are not touched."""
    found = _find_buffers(path)
    if len(found) != 1:
        raise InputError(f"{path}: holds {len(found)} replay buffers; unpack it and name one")
    with parsing(path, "zarr"), ExitStack() as stack:
        root: Location = path
        if path.is_file():
            root = zipfile.Path(stack.enter_context(zipfile.ZipFile(path)), found[0])
        read = _read_format_2 if (root / _MARKERS[0]).exists() else _read_format_3
        return [read(root / key, f"{path}: `{key}`") for key in _ARRAYS]


def _chunk_counts(
    source: str, shape: Sequence[int], chunks: Sequence[int], dtype: np.dtype
) -> tuple[int, ...]:
    """Along each axis, once the sizes in an array's header are checked."""
    if min(*shape, *chunks) < 1:
        raise InputError(f"{source} is empty; record some episodes first")
    check_array(source, shape, dtype, "fiu")
    counts = tuple(-(-size // chunk) for size, chunk in zip(shape, chunks, strict=True))
    check_size(source, math.prod(counts), MAX_CHUNKS, "chunks")
    check_size(source, math.prod(counts) * math.prod(chunks), 2 * MAX_VALUES, "stored values")
    return counts


def _read_format_3(folder: Location, source: str) -> np.ndarray:
    """With TensorStore, since zarr 3 needs a newer Python and NumPy than ROS 2 Humble has.

    It too is given only checked files, and would fill a missing chunk.
    """
    import tensorstore

    context, spec = tensorstore.Context(), {"driver": "zarr3", "kvstore": "memory://"}
    store = tensorstore.KvStore.open("memory://", context=context).result()
    store["zarr.json"] = text = _read_file(folder / "zarr.json", _MAX_HEADER, source)
    header = json.loads(text)
    if unknown := {codec["name"] for codec in header["codecs"]} - _CODECS:
        raise InputError(f"{source} has the codec {min(unknown)[:40]!r}; save it with zstd")
    chunks, dtype = (
        header["chunk_grid"]["configuration"]["chunk_shape"],
        np.dtype(header["data_type"]),
    )
    naming = header["chunk_key_encoding"]
    start, separator = (["c"], "/") if naming["name"] == "default" else ([], ".")
    separator = naming.get("configuration", {}).get("separator", separator)
    array = tensorstore.open(spec, context=context, read=True).result()
    for index in np.ndindex(_chunk_counts(source, header["shape"], chunks, dtype)):
        key = separator.join([*start, *map(str, index)])
        # A shard also holds an index, and a header for each of its chunks.
        store[key] = _read_file(
            folder / key, math.prod(chunks) * (dtype.itemsize + 64) + 256, source
        )
    return array.read().result()


def _read_format_2(folder: Location, source: str) -> np.ndarray:
    """zarr is given only checked files: it would run a pickle codec, and zero a missing chunk."""
    import zarr

    store = {".zarray": _read_file(folder / ".zarray", _MAX_HEADER, source)}
    header = json.loads(store[".zarray"])
    codec = (header["compressor"] or {}).get("id")
    if header["filters"] or codec not in (None, "blosc"):
        raise InputError(f"{source} has filters or a codec other than blosc; save it with blosc")
    array = zarr.Array(store, read_only=True)
    counts = _chunk_counts(source, array.shape, array.chunks, array.dtype)
    size = math.prod(array.chunks) * array.itemsize
    for index in np.ndindex(counts):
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
