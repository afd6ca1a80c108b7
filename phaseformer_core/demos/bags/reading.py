"""A bag, as one file or split over several, to demonstrations."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ...errors import InputError
from ...task import Task
from ..limits import reading
from ..notes import Notes
from .decoding import LABEL_TOPIC, POSES, TWISTS, decode_label
from .episodes import Episode, cut_episodes
from .storage import missing_files, read_messages
from .topics import describe
from .tracks import Collector


def read_bag(
    files: Sequence[Path], task: Task, topics: Mapping[str, str], notes: Notes
) -> list[Episode]:
    source = files[0] if len(files) == 1 else files[0].parent
    collector = Collector(task, topics, source)
    for file in files:
        with reading(file, "bag"):
            for message in read_messages(file, collector.wants, notes):
                collector.add(message, ros1=_is_ros1(file))
    if missing := missing_files(files[0].parent):
        notes.say(f"{files[0].parent} lacks {', '.join(missing)}, which its metadata.yaml lists")
    episodes = cut_episodes(collector.runs(notes), task, notes, source)
    if not episodes:
        notes.say(f"{source} gave no episode")
    return episodes


def name_task(files: Sequence[Path]) -> str:
    """The task that a recording names, or "wheeled" for a bag with poses and twists."""
    present: dict[str, str] = {}

    def wants(topic: str, type_name: str) -> bool:
        present[topic] = type_name
        return topic == LABEL_TOPIC or type_name in POSES + TWISTS

    seen = set()
    for file in files:
        with reading(file, "bag"):
            for topic, type_name, _, content in read_messages(file, wants, Notes()):
                if topic == LABEL_TOPIC:
                    return decode_label(content, file, ros1=_is_ros1(file)).task
                seen.add(type_name in POSES)
                if len(seen) == 2:
                    return "wheeled"
    raise InputError(
        f"{files[0]}: needs both poses and twist commands, or another task named with --task. "
        + describe(present)
    )


def _is_ros1(file: Path) -> bool:
    return file.name.removesuffix(".zstd").endswith(".bag")
