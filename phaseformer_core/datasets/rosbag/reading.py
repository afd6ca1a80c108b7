"""A bag, as one file or split over several, to demonstrations."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path

from ...errors import InputError
from ...task import Task
from ..demonstrations import Demonstrations
from ..limits import reading
from ..notes import Notes
from .decoding import JOINTS, LABEL_TOPIC, LABEL_TYPE, POSES, TWISTS, Label, decode_label
from .episodes import cut_episodes
from .outages import find_outages
from .storage import missing_files, read_messages
from .topics import describe
from .tracks import Collector

OPENING = 100  # messages among which the label is sought; converting a bag may reorder the first


def read_bag(
    files: Sequence[Path], task: Task, topics: Mapping[str, str], notes: Notes
) -> Demonstrations | None:
    """The episodes, if any. They name no frame if they were moved into the task's."""
    source = files[0] if len(files) == 1 else files[0].parent
    collector = Collector(task, topics, source)
    for file in files:
        with reading(file, "bag"):
            for message in read_messages(file, collector.wants, notes):
                collector.add(message, ros1=_is_ros1(file))
    if missing := missing_files(files[0].parent):
        notes.say(f"{files[0].parent} lacks {', '.join(missing)}, which its metadata.yaml lists")
    runs = list(collector.runs(notes))
    episodes = cut_episodes(runs, task, notes, source)
    if outages := [outage for run in runs for outage in find_outages(run, task)]:
        more = f", and {len(outages) - 1} more like it" if outages[1:] else ""
        notes.say(f"{source}: {outages[0]}{more}")
    if not episodes:
        return None
    frame = "" if collector.label and collector.label.origin else collector.frame
    return Demonstrations.from_episodes(episodes, task.rate, frame=frame)


def read_label(file: Path) -> Label | None:
    """What the recorder noted of an episode, or None for a plain bag."""
    with reading(file, "bag"), closing(read_messages(file, _is_small, Notes())) as messages:
        for topic, type_name, _, content in islice(messages, OPENING):
            if (topic, type_name) == (LABEL_TOPIC, LABEL_TYPE):
                return decode_label(content, file, ros1=_is_ros1(file))
    return None


def _is_small(_: str, type_name: str) -> bool:
    return type_name in (LABEL_TYPE, *POSES, *TWISTS, *JOINTS)


def require_wheeled(files: Sequence[Path]) -> None:
    """Refuse a bag unless it has both poses and twists."""
    present: dict[str, str] = {}

    def wants(topic: str, type_name: str) -> bool:
        present[topic] = type_name
        return type_name in POSES + TWISTS

    seen = set()
    for file in files:
        for _, type_name, _, _ in read_messages(file, wants, Notes()):
            seen.add(type_name in POSES)
            if len(seen) == 2:
                return
    raise InputError(
        f"{files[0]}: needs both poses and twist commands, or another task named with --task. "
        + describe(present)
    )


def _is_ros1(file: Path) -> bool:
    return file.name.removesuffix(".zstd").endswith(".bag")
