"""MCAP read front to back. A killed recorder leaves no index, which rosbags cannot do without."""

import io
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from ..notes import Notes
from ..size_limits import MAX_BLOCK_BYTES, check_size
from .compression import unpack
from .serialisation import RawMessage, TopicFilter

_MAGIC = b"\x89MCAP0\r\n"
_SCHEMA, _CHANNEL, _MESSAGE, _CHUNK, _DATA_END = 3, 4, 5, 6, 15
_RECORD, _ENVELOPE = struct.Struct("<BQ"), struct.Struct("<H4xQ8x")


def read_mcap(path: Path, name: Path, wanted: TopicFilter, notes: Notes) -> Iterator[RawMessage]:
    """The wanted messages of the file at `path`, which the user knows as `name`."""
    with path.open("rb") as file:
        size = file.seek(0, io.SEEK_END)
        file.seek(max(size - len(_MAGIC), 0))
        is_finished = size > len(_MAGIC) and file.read() == _MAGIC
        file.seek(0)
        if not _MAGIC.startswith(file.read(len(_MAGIC))):
            raise ValueError("it does not begin as MCAP does")
        try:
            yield from _Scanner(name, wanted).records(file, size - len(_MAGIC) * is_finished)
        except EOFError:
            if is_finished:
                raise ValueError("a record is damaged") from None
        if not is_finished:
            notes.say(f"{name} was never closed, or is cut short: read it as far as it goes")


class _Scanner:
    def __init__(self, name: Path, wanted: TopicFilter) -> None:
        self._name, self._wanted = name, wanted
        self._types = {0: ""}
        self._channels: dict[int, tuple[str, str] | None] = {}

    def records(self, file: BinaryIO, end: int, in_chunk: bool = False) -> Iterator[RawMessage]:
        at = file.tell()
        while at < end:
            file.seek(at)
            kind, size = _RECORD.unpack(self._read(file, _RECORD.size))
            at += _RECORD.size + size
            if kind == _CHUNK and not in_chunk:
                yield from self._chunk(file, end)
            if kind == 0 or at > end:  # Zeros are what a power cut leaves at the end of a file.
                raise EOFError
            if kind == _MESSAGE:
                channel, arrival = _ENVELOPE.unpack(self._read(file, _ENVELOPE.size))
                if topic := self._channels[channel]:
                    yield *topic, arrival, self._read(file, size - _ENVELOPE.size)
            elif kind == _SCHEMA:
                (schema,) = struct.unpack("<H", self._read(file, 2))
                self._types[schema] = self._text(file)
            elif kind == _CHANNEL:
                channel, schema = struct.unpack("<HH", self._read(file, 4))
                topic = self._text(file), self._types[schema]
                self._channels[channel] = topic if self._wanted(*topic) else None
            elif kind == _DATA_END and not in_chunk:
                return

    def _chunk(self, file: BinaryIO, end: int) -> Iterator[RawMessage]:
        size, checksum = struct.unpack("<16xQI", self._read(file, 28))
        codec = self._text(file)
        (stored,) = struct.unpack("<Q", self._read(file, 8))
        if not codec and (not checksum or file.tell() + stored > end):
            # In place: images are stepped over unread, and half a chunk still gives its messages.
            yield from self.records(file, min(file.tell() + stored, end), in_chunk=True)
            return
        check_size(self._name, size, MAX_BLOCK_BYTES, "bytes in a chunk")
        content = unpack(self._read(file, stored), size)
        if len(content) != size or (checksum and zlib.crc32(content) != checksum):
            raise ValueError("a chunk fails its checksum")
        yield from self.records(io.BytesIO(content), size, in_chunk=True)

    def _text(self, file: BinaryIO) -> str:
        return self._read(file, struct.unpack("<I", self._read(file, 4))[0]).decode()

    def _read(self, file: BinaryIO, size: int) -> bytes:
        if not 0 <= size <= MAX_BLOCK_BYTES:
            raise ValueError(f"a record claims {size:,} bytes; the limit is {MAX_BLOCK_BYTES:,}")
        content = file.read(size)
        if len(content) < size:
            raise EOFError
        return content
