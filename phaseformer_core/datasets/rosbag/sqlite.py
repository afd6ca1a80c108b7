"""Reads a sqlite3 bag, and a damaged one as far as it goes."""

import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path

from ..notes import Notes
from ..size_limits import MAX_BLOCK_BYTES, check_size
from .serialisation import RawMessage, TopicFilter
from .sqlite_pages import Row, is_cut_short, salvage_rows


def read_sqlite(
    path: Path, name: Path, wanted: TopicFilter, notes: Notes, scratch: Path
) -> Iterator[RawMessage]:
    """The wanted messages of the file at `path`, which the user knows as `name`."""
    address = f"{path.resolve().as_uri()}?immutable=1"
    logs = [path.with_name(path.name + end) for end in ("-wal", "-journal")]
    if logs := [log for log in logs if log.is_file() and log.stat().st_size]:
        # A killed recorder's last messages are in the log, and SQLite must write to recover them.
        for file in path, *logs:
            shutil.copyfile(file, scratch / file.name)
        address = (path := scratch / path.name).as_uri()
    last = 0
    with closing(sqlite3.connect(address, uri=True)) as database:
        database.execute("PRAGMA writable_schema = ON")  # or it opens no file that is cut short
        topics = _topics(database, wanted)
        # SQLite would read the lost part of a page as zeros.
        with suppress(sqlite3.DatabaseError):
            if logs or not is_cut_short(path):
                for row in _rows(database, topics, name):
                    last = row[0]
                    yield *topics[row[1]], row[2], row[3]
                return
    notes.say(f"{name} is cut short or damaged: read it as far as it goes")
    for _, topic, arrival, content in salvage_rows(path, topics, last):
        yield *topics[topic], arrival, content


def _topics(database: sqlite3.Connection, wanted: TopicFilter) -> dict[int, tuple[str, str]]:
    """The name and the type of each wanted topic, by its id."""
    tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
    if not {("topics",), ("messages",)} <= set(tables):  # A view could run without end.
        raise ValueError("it has no tables `topics` and `messages`")
    rows = database.execute("SELECT id, name, type FROM topics").fetchall()
    return {int(key): (name, kind) for key, name, kind in rows if wanted(name, kind)}


def _rows(database: sqlite3.Connection, topics: Iterable[int], name: Path) -> Iterator[Row]:
    for number, topic, arrival, size, content in database.execute(
        "SELECT rowid, topic_id, timestamp, length(data),"
        f" CASE WHEN length(data) <= {MAX_BLOCK_BYTES} THEN data END FROM messages"
        f" WHERE topic_id IN ({','.join(map(str, topics))}) ORDER BY rowid"
    ):
        check_size(name, size, MAX_BLOCK_BYTES, "bytes in a message")
        yield number, topic, int(arrival), content
