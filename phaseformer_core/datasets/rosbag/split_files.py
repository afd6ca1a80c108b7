"""Tells from their names which files of a folder are the parts of one split bag."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ..base import Files

BAG_FILE = re.compile(r"(.*)\.(db3|mcap|bag)(?:\.zstd)?", re.S)
_COUNT = r"(?P<count>\d{1,9})"
_NAMES = (
    rf"{_COUNT}_(?P<name>.*)_(?P<time>\d{{4}}_\d\d_\d\d-\d\d_\d\d_\d\d)",  # from Lyrical on
    rf"(?P<name>.*)(?P<time>\d{{4}}(?:-\d\d){{5}})_{_COUNT}",  # ROS 1
    rf"(?P<name>.*)(?P<time>)_{_COUNT}",
)


class _Part(NamedTuple):
    time: str  # at which the file was begun, if its name says
    number: int
    file: Path


def group_parts(files: Iterable[Path]) -> list[Files]:
    """The files of each bag, in order."""
    bags: dict[object, list[_Part]] = defaultdict(list)
    for file in files:
        stem, _, storage = file.name.removesuffix(".zstd").rpartition(".")
        if named := next(filter(None, (re.fullmatch(form, stem, re.S) for form in _NAMES)), None):
            part = _Part(named["time"], int(named["count"]), file)
            bags[file.parent, named["name"], storage].append(part)
        else:
            bags[file].append(_Part("", 0, file))
    return [bag for parts in bags.values() for bag in _recordings(parts)]


def _recordings(parts: list[_Part]) -> Iterator[Files]:
    """Files with times in their names are of several recordings if their count starts again."""
    if len({part.number for part in parts}) == len(parts):
        parts = [part._replace(time="") for part in parts]  # Local time may have gone back.
    bag: list[_Part] = []
    for part in sorted(parts):
        if bag and part.time and part.number <= bag[-1].number:
            yield tuple(each.file for each in bag)
            bag = []
        bag.append(part)
    yield tuple(each.file for each in bag)
