"""The messages in a bag's files, in the order they were written. Nothing in the bag is changed.

The files say all that is needed, so metadata.yaml may be missing, stale or of any version.
"""

import re
import shutil
import sqlite3
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from rosbags.rosbag1 import Reader

from ..notes import Notes
from ..parse_errors import parsing
from ..size_limits import MAX_BLOCK_BYTES, check_size
from .compression import unpack, unpack_file
from .mcap import read_mcap
from .serialisation import RawMessage, TopicFilter


def read_messages(
    path: Path, wanted: TopicFilter, notes: Notes
) -> Generator[RawMessage, None, None]:
    """The wanted messages of one .db3, .mcap or ROS 1 .bag file, or of a .zstd of one."""
    if not path.stat().st_size:
        notes.say(f"{path} is empty: skipped it")
        return
    with parsing(path, "bag"), TemporaryDirectory() as scratch:
        plain = path
        if path.suffix == ".zstd":
            unpack_file(path, plain := Path(scratch, path.stem))
        if plain.suffix == ".mcap":
            yield from read_mcap(plain, path, wanted, notes)
        elif plain.suffix == ".db3":
            yield from _read_sqlite(plain, wanted, Path(scratch))
        else:
            yield from _read_ros1(plain, wanted)


def is_ros1(path: Path) -> bool:
    return path.name.removesuffix(".zstd").endswith(".bag")


def missing_files(folder: Path) -> list[str]:
    """The parts of a split bag that its metadata.yaml lists and its folder lacks."""
    metadata = folder / "metadata.yaml"
    if not metadata.is_file():
        return []
    with metadata.open(errors="replace") as file:
        listed = re.findall(r"^ *- ([\w./-]+\.(?:db3|mcap))(?:\.zstd)?$", file.read(2**22), re.M)
    present = {path.name.removesuffix(".zstd") for path in folder.iterdir()}
    return [name for name in listed if Path(name).name not in present]


def _read_sqlite(path: Path, wanted: TopicFilter, scratch: Path) -> Iterator[RawMessage]:
    address = f"{path.resolve().as_uri()}?immutable=1"
    logs = [path.with_name(path.name + end) for end in ("-wal", "-journal")]
    if logs := [log for log in logs if log.is_file() and log.stat().st_size]:
        # A killed recorder's last messages are in the log, and SQLite must write to recover them.
        for file in path, *logs:
            shutil.copyfile(file, scratch / file.name)
        address = (scratch / path.name).as_uri()
    with closing(sqlite3.connect(address, uri=True)) as database:
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        if not {("topics",), ("messages",)} <= set(tables):  # A view could run without end.
            raise ValueError("it has no tables `topics` and `messages`")
        rows = database.execute("SELECT id, name, type FROM topics").fetchall()
        topics = {int(key): (name, kind) for key, name, kind in rows if wanted(name, kind)}
        for key, arrival, size, content in database.execute(
            f"SELECT topic_id, timestamp, length(data), CASE WHEN length(data) <= {MAX_BLOCK_BYTES}"
            f" THEN data END FROM messages WHERE topic_id IN ({','.join(map(str, topics))})"
            " ORDER BY rowid"
        ):
            check_size(path, size, MAX_BLOCK_BYTES, "bytes in a message")
            yield *topics[key], int(arrival), content


def _read_ros1(path: Path, wanted: TopicFilter) -> Iterator[RawMessage]:
    with Reader(path) as reader:
        # rosbags would unpack a chunk to any size.
        reader.chunks = {at: c._replace(decompressor=unpack) for at, c in reader.chunks.items()}
        if connections := [c for c in reader.connections if wanted(c.topic, c.msgtype)]:
            for connection, arrival, content in reader.messages(connections):
                yield connection.topic, connection.msgtype, arrival, content
