"""The messages in a bag's files, in the order they were written. Nothing in the bag is changed.

The files say all that is needed, so metadata.yaml may be missing, stale or of any version.
"""

import re
from collections.abc import Generator, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from rosbags.rosbag1 import Reader

from ..notes import Notes
from ..parse_errors import parsing
from .compression import unpack, unpack_file
from .mcap import read_mcap
from .serialisation import RawMessage, TopicFilter
from .sqlite import read_sqlite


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
            yield from read_sqlite(plain, path, wanted, notes, Path(scratch))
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


def _read_ros1(path: Path, wanted: TopicFilter) -> Iterator[RawMessage]:
    with Reader(path) as reader:
        # rosbags would unpack a chunk to any size.
        reader.chunks = {at: c._replace(decompressor=unpack) for at, c in reader.chunks.items()}
        if connections := [c for c in reader.connections if wanted(c.topic, c.msgtype)]:
            for connection, arrival, content in reader.messages(connections):
                yield connection.topic, connection.msgtype, arrival, content
