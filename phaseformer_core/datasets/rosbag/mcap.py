"""Reads an MCAP file front to back, so that one without an index is read as far as it goes."""

import io
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mcap.data_stream import ReadDataStream
from mcap.exceptions import EndOfFile
from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, DataEnd, McapRecord, Message, Schema
from mcap.stream_reader import StreamReader, breakup_chunk

from ..notes import Notes
from ..size_limits import MAX_BLOCK_BYTES, check_size
from .compression import unpack
from .serialisation import RawMessage, TopicFilter

_MAGIC = b"\x89MCAP0\r\n"  # begins a file, and ends one that was closed
_PREFIX = struct.Struct("<BQ")  # a record's opcode and length
_CUT = EndOfFile, struct.error  # what mcap raises where the bytes run out


def read_mcap(path: Path, name: Path, wanted: TopicFilter, notes: Notes) -> Iterator[RawMessage]:
    """The wanted messages of the file at `path`, which the user knows as `name`."""
    types = {0: ""}
    topics: dict[int, tuple[str, str] | None] = {}
    with _BoundedReader(io.FileIO(path)) as file:
        file.seek(max(path.stat().st_size - len(_MAGIC), 1))
        is_closed = file.read(len(_MAGIC)) == _MAGIC
        file.seek(0)
        for record in _records(file, is_closed, name):
            if isinstance(record, Message):
                if topic := topics[record.channel_id]:
                    yield *topic, record.log_time, record.data
            elif isinstance(record, Schema):
                types[record.id] = record.name
            elif isinstance(record, Channel):
                topic = record.topic, types[record.schema_id]
                topics[record.id] = topic if wanted(*topic) else None
    if not is_closed:
        notes.say(f"{name} was never closed, or is cut short: read it as far as it goes")


class _BoundedReader(io.BufferedReader):
    """Refuses a field that claims to be huge, and ends at the zeros that a power cut leaves."""

    def read(self, size: int | None = -1) -> bytes:
        if size is None or not 0 <= size <= MAX_BLOCK_BYTES:
            raise ValueError(f"a record claims {size:,} bytes; the limit is {MAX_BLOCK_BYTES:,}")
        content = super().read(size)
        return b"" if content == bytes(_PREFIX.size) else content


def _records(file: _BoundedReader, is_closed: bool, name: Path) -> Iterator[McapRecord]:
    """The records of the data section, with each chunk replaced by those in it."""
    whole = 0  # where the last whole record ends
    try:
        for record in StreamReader(file, emit_chunks=True, record_size_limit=None).records:
            if isinstance(record, DataEnd):
                return
            yield from _open_chunk(record, name) if isinstance(record, Chunk) else [record]
            whole = _skip_indexes(file) if isinstance(record, Chunk) else file.tell()
    except _CUT:
        if is_closed:
            raise ValueError("a record is damaged") from None
        file.seek(whole)
        with suppress(*_CUT):
            yield from _cut_chunk(file)


def _skip_indexes(file: _BoundedReader) -> int:
    """Seek past any message indexes, which are slow to parse, and return the new position."""
    while len(ahead := file.peek(1)) >= _PREFIX.size and ahead[0] == Opcode.MESSAGE_INDEX:
        file.seek(_PREFIX.size + _PREFIX.unpack_from(ahead)[1], io.SEEK_CUR)
    return file.tell()


def _open_chunk(chunk: Chunk, name: Path) -> list[McapRecord]:
    """mcap would unpack it to any size."""
    check_size(name, chunk.uncompressed_size, MAX_BLOCK_BYTES, "bytes in a chunk")
    content = unpack(chunk.data, chunk.uncompressed_size)
    if len(content) != chunk.uncompressed_size:
        raise ValueError("a chunk is not as long as it says")
    return breakup_chunk(replace(chunk, compression="", data=content), validate_crc=True)


def _cut_chunk(file: _BoundedReader) -> Iterator[McapRecord]:
    """The records before the cut in an uncompressed chunk. mcap drops such a chunk whole."""
    if file.read(_PREFIX.size)[:1] == bytes([Opcode.CHUNK]):
        chunk = Chunk.read(ReadDataStream(file))
        if not chunk.compression:
            yield from StreamReader(io.BytesIO(chunk.data), skip_magic=True).records
