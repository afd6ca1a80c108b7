"""Decompression that stops at a stated size."""

import sys
from pathlib import Path

import lz4.frame

from ..limits import MAX_BLOCK_BYTES, MAX_RATIO, MAX_UNPACKED_BYTES, check_size

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def unpack(data: bytes, codec: str) -> bytes:
    """One zstd or lz4 frame, or plain bytes if `codec` is ""."""
    if not codec:
        return data
    decoders: dict = {"zstd": zstd.ZstdDecompressor, "lz4": lz4.frame.LZ4FrameDecompressor}
    decoder = decoders[codec]()
    blocks = [decoder.decompress(data, max_length=2**20)]
    while not decoder.eof:
        if not blocks[-1] or len(blocks) * 2**20 > MAX_BLOCK_BYTES:
            raise ValueError(f"a compressed block is cut short or over {MAX_BLOCK_BYTES:,} bytes")
        blocks.append(decoder.decompress(b"", max_length=2**20))
    return b"".join(blocks)


def unpack_file(path: Path, target: Path) -> None:
    limit = min(MAX_UNPACKED_BYTES, MAX_BLOCK_BYTES + MAX_RATIO * path.stat().st_size)
    with zstd.open(path) as packed, target.open("wb") as file:
        while block := packed.read(2**20):
            check_size(path, file.tell() + len(block), limit, "unpacked bytes")
            file.write(block)
