"""Keeps many serialised messages in little memory."""

from collections.abc import Iterator

import lz4.frame
import msgspec

from .serialisation import RawMessage

BLOCK = 2**20  # bytes that are packed at a time, which takes about a millisecond
_DECODER = msgspec.msgpack.Decoder(list[RawMessage])


class MessageBuffer:
    """A list that is compressed as it grows. Odometry shrinks to about an eighth."""

    def __init__(self) -> None:
        self._blocks: list[bytes] = []
        self._newest: list[RawMessage] = []
        self._count = self._packed = self._unpacked = 0

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[RawMessage]:
        for block in self._blocks:
            yield from _DECODER.decode(lz4.frame.decompress(block))
        yield from self._newest

    @property
    def size(self) -> int:
        """The bytes that it holds."""
        return self._packed + self._unpacked

    def append(self, message: RawMessage) -> None:
        self._newest.append(message)
        self._count, self._unpacked = self._count + 1, self._unpacked + len(message[3])
        if self._unpacked >= BLOCK:
            self._blocks.append(block := lz4.frame.compress(msgspec.msgpack.encode(self._newest)))
            self._newest, self._packed, self._unpacked = [], self._packed + len(block), 0
