"""Converts one bag, whole or split over several files, to demonstrations."""

from dataclasses import replace
from pathlib import Path

from ...errors import InputError
from ...localisation.start_places import UNMARKED
from ...task import Task
from ..base import Files, ReadOptions
from ..demonstrations import Demonstrations
from ..notes import Notes
from ..parse_errors import UNREADABLE, first_readable, left_out, parsing
from .collector import Collector
from .episodes import Cut, cut_episodes
from .map_corrections import remove_map_corrections
from .outages import find_outages
from .run import Run
from .sideways import refuse_sideways_driving
from .storage import is_ros1, missing_files, read_messages
from .takeovers import split_at_policy
from .topics import describe, streams_of


def read_bag(files: Files, options: ReadOptions) -> Demonstrations | None:
    """The episodes, if any. They name no frame if they were moved into the task's."""
    task, topics, notes = options
    source = files[0] if len(files) == 1 else files[0].parent
    collector = Collector(task, topics, source)
    _collect(files, collector, notes)
    if missing := missing_files(files[0].parent):
        notes.say(f"{files[0].parent} lacks {', '.join(missing)}, which its metadata.yaml lists")
    runs = demonstrated_runs(collector, task, notes)
    refuse_sideways_driving(runs, task, source)
    cuts = cut_episodes(runs, task, notes, source)
    if outages := [outage for run in runs for outage in find_outages(run, task)]:
        more = f", and {len(outages) - 1} more like it" if outages[1:] else ""
        notes.say(f"{source}: {outages[0]}{more}")
    frame = "" if collector.label and collector.label.origin else collector.frame
    return replace(join_cuts(cuts, task, frame), zero=_zero(collector, task)) if cuts else None


def _collect(files: Files, collector: Collector, notes: Notes) -> None:
    """One unreadable part of a split bag is a gap in it."""
    errors = []
    for file in files:
        ros1 = is_ros1(file)
        try:
            with parsing(file, "bag"):
                for message in read_messages(file, collector.wants, notes):
                    collector.add(message, ros1)
        except UNREADABLE as error:
            errors.append(error)
    if len(errors) == len(files):
        raise errors[0]
    for each in errors:
        notes.say(left_out(each))


def _zero(collector: Collector, task: Task) -> str:
    """What a base's poses count from if they are wheel odometry, or else ""."""
    if not collector.is_odometry:
        return ""
    if label := collector.label:  # The recorder needs no mark from a simulator, or with a laser.
        return f"mark {label.origin}" if label.origin else UNMARKED * label.has_scans
    return "" if task.simulator else UNMARKED


def demonstrated_runs(collector: Collector, task: Task, notes: Notes) -> list[Run]:
    """What a person drove, with the base's own motion told from its localiser's corrections."""
    runs = (part for run in collector.runs(notes) for part in split_at_policy(run, task, notes))
    return [remove_map_corrections(run, task, notes) for run in runs]


def join_cuts(cuts: list[Cut], task: Task, frame: str = "") -> Demonstrations:
    episodes, labels = [(cut.states, cut.actions) for cut in cuts], [cut.label for cut in cuts]
    scans = [cut.scans for cut in cuts] if any(cut.scans for cut in cuts) else ()
    return Demonstrations.from_episodes(episodes, task.rate, (), frame, labels, scans)


def require_topics(files: Files, task: Task) -> None:
    """Refuse a bag unless it has a message of a fitting type for each entity and each part."""
    lacking = streams_of(task)
    present: dict[str, str] = {}

    def wants(topic: str, type_name: str) -> bool:
        present[topic] = type_name
        return any(type_name in stream.types for stream in lacking.values())

    def has_all(file: Path) -> bool:
        nonlocal lacking
        for _, type_name, _, _ in read_messages(file, wants, Notes()):
            if not (lacking := {r: s for r, s in lacking.items() if type_name not in s.types}):
                return True
        return False

    if any(first_readable(has_all, files[index:]) for index in range(len(files))):
        return
    raise InputError(
        f"{files[0]}: has nothing for `{next(iter(lacking))}` of task {task.name}; name another "
        f"task with --task. {describe(present)}"
    )
