"""Decompression that stops at a stated size."""

import bz2
import sys
from pathlib import Path
from typing import Any

import lz4.frame

from ..limits import MAX_BLOCK_BYTES, MAX_RATIO, MAX_UNPACKED_BYTES, check_size

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_DECODERS: dict[bytes, Any] = {
    b"\x28\xb5\x2f\xfd": zstd.ZstdDecompressor,
    b"\x04\x22\x4d\x18": lz4.frame.LZ4FrameDecompressor,
    b"BZh": bz2.BZ2Decompressor,
}


def unpack(data: bytes, limit: int = MAX_BLOCK_BYTES) -> bytes:
    """One zstd, lz4 or bzip2 frame of at most `limit` bytes. Plain records begin as none does."""
    if not (make := _DECODERS.get(data[:4]) or _DECODERS.get(data[:3])):
        return data
    decoder = make()
    plain = decoder.decompress(data, max_length=limit + 1)
    if not decoder.eof or len(plain) > limit:
        raise ValueError(f"a compressed block is cut short, or over {limit:,} bytes")
    return plain


def unpack_file(path: Path, target: Path) -> None:
    limit = min(MAX_UNPACKED_BYTES, MAX_BLOCK_BYTES + MAX_RATIO * path.stat().st_size)
    with zstd.open(path) as packed, target.open("wb") as file:
        while block := packed.read(2**20):
            check_size(path, file.tell() + len(block), limit, "unpacked bytes")
            file.write(block)
