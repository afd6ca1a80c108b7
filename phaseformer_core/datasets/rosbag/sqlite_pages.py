"""Reads the messages of a damaged sqlite3 bag page by page, without SQLite.

SQLite finds rows through a tree, whose inner pages are written after the rows that they lead to.
So a file that lost its end may have lost the way to all that is left. The layout is that of
https://www.sqlite.org/fileformat.html, sections 1.6, 1.7 and 2.1.
"""

import struct
from collections.abc import Container, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from ..size_limits import MAX_BLOCK_BYTES

Row = tuple[int, int, int, bytes]  # of `messages`: id, topic id, arrival in ns, content

_HEADER = struct.Struct(">16xH2xB7xI")  # the page size, its reserved bytes, and the page count
_LEAF = b"\x0d"  # begins a page with rows of a table
_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8, 8: 0, 9: 0}  # by serial type
_BROKEN = IndexError, KeyError, ValueError, struct.error


def is_cut_short(path: Path) -> bool:
    """Whether a database is shorter than its header says."""
    with path.open("rb") as file:
        pages = _Pages(file, path.stat().st_size)
    return pages.count < pages.declared


def salvage_rows(path: Path, topics: Container[int], after: int) -> Iterator[Row]:
    """The whole messages of `topics` whose id is above `after`, by rising id."""
    with path.open("rb") as file:
        pages, leaves = _Pages(file, path.stat().st_size), []
        for number in range(2, pages.count + 1):
            with suppress(*_BROKEN):
                if (page := pages.read(number)).startswith(_LEAF):
                    leaves.append((_varints(page, _cells(page)[0], 2)[0][1], number))
        for _, number in sorted(leaves):
            for cell in _cells(page := pages.read(number)):
                with suppress(*_BROKEN):
                    if row := _message(pages, page, cell, topics, after):
                        after = row[0]
                        yield row


class _Pages:
    """The whole pages of a database, numbered from 1."""

    def __init__(self, file: BinaryIO, length: int) -> None:
        size, reserved, self.declared = _HEADER.unpack(file.read(_HEADER.size))
        self._file, self._size = file, 65536 if size == 1 else max(size, 512)
        self.count, self.usable = length // self._size, self._size - reserved
        self._spare = self.count  # No two rows share a page, so a loop of pages runs out of these.

    def read(self, number: int) -> bytes:
        if not 1 <= number <= self.count:
            raise IndexError(number)
        self._file.seek((number - 1) * self._size)
        return self._file.read(self.usable)

    def payload(self, page: bytes, start: int, size: int) -> bytes:
        """The `size` bytes of a row, of which a long one goes on in a chain of other pages."""
        most, least, step = self.usable - 35, (self.usable - 12) * 32 // 255 - 23, self.usable - 4
        if size <= most:
            return page[start : start + size]
        local = local if (local := least + (size - least) % step) <= most else least
        parts, link = [page[start : start + local]], page[start + local : start + local + 4]
        for _ in range(min(-((local - size) // step), self._spare)):
            self._spare -= 1
            link = self.read(int.from_bytes(link[:4], "big"))
            parts.append(link[4:])
        return b"".join(parts)[:size]


def _cells(page: bytes) -> tuple[int, ...]:
    """Where each row of a leaf begins."""
    return struct.unpack_from(f">{int.from_bytes(page[3:5], 'big')}H", page, 8)


def _message(
    pages: _Pages, page: bytes, cell: int, topics: Container[int], after: int
) -> Row | None:
    """None for a row of another table or topic. One of `messages` is (NULL, int, int, blob)."""
    (size, number), start = _varints(page, cell, 2)
    (header, null, *integers, blob), at = _varints(page, start, 5)
    if null or at != start + header or blob % 2 or number <= after or size > MAX_BLOCK_BYTES:
        return None
    values = []
    for serial in integers:
        digits, at = page[at : at + _INTEGER_BYTES[serial]], at + _INTEGER_BYTES[serial]
        values.append(int.from_bytes(digits, "big", signed=True) if digits else serial - 8)
    if values[0] not in topics:
        return None
    content = pages.payload(page, start, size)[at - start :]
    return (number, values[0], values[1], content) if len(content) == blob // 2 - 6 else None


def _varints(page: bytes, at: int, count: int) -> tuple[list[int], int]:
    """`count` integers of seven bits a byte, and where they end."""
    numbers = [0] * count
    for index in range(count):
        for digit in page[at : at + 8]:
            numbers[index], at = numbers[index] << 7 | digit & 127, at + 1
            if digit < 128:
                break
    return numbers, at
