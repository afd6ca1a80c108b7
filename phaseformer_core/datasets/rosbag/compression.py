"""Decompression that stops at a stated size."""

import bz2
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

import lz4.frame

from ..size_limits import MAX_BLOCK_BYTES, MAX_RATIO, MAX_UNPACKED_BYTES, check_size

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


class _Decoder(Protocol):
    @property
    def eof(self) -> bool: ...
    def decompress(self, data: bytes, max_length: int) -> bytes: ...


_DECODERS: dict[bytes, Callable[[], _Decoder]] = {
    b"\x28\xb5\x2f\xfd": zstd.ZstdDecompressor,
    b"\x04\x22\x4d\x18": lz4.frame.LZ4FrameDecompressor,
    b"BZh": bz2.BZ2Decompressor,
}


def unpack(data: bytes, limit: int = MAX_BLOCK_BYTES) -> bytes:
    """The content of a zstd, lz4 or bzip2 frame, up to `limit` bytes. Other data is unchanged."""
    if not (make := _DECODERS.get(data[:4]) or _DECODERS.get(data[:3])):
        return data
    decoder = make()
    plain = decoder.decompress(data, max_length=limit + 1)
    if not decoder.eof or len(plain) > limit:
        raise ValueError(f"a compressed block is cut short, or over {limit:,} bytes")
    return plain


def unpack_file(path: Path, target: Path) -> None:
    """Write the content of a .zstd file to `target`."""
    limit = min(MAX_UNPACKED_BYTES, MAX_BLOCK_BYTES + MAX_RATIO * path.stat().st_size)
    with zstd.open(path) as packed, target.open("wb") as file:
        while block := packed.read(2**20):
            check_size(path, file.tell() + len(block), limit, "unpacked bytes")
            file.write(block)
