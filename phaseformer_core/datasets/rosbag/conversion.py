"""Converts one bag, whole or split over several files, to demonstrations."""

from dataclasses import replace
from pathlib import Path

from ...errors import InputError
from ...localisation.start_places import UNMARKED
from ...messages.tf import TF_TYPE
from ...task import Task
from ..base import Files, ReadOptions
from ..demonstrations import Demonstrations
from ..notes import Notes
from ..parse_errors import UNREADABLE, first_readable, left_out, parsing
from .collector import ODOMETRY, Collector
from .episodes import Cut, cut_episodes
from .hidden_objects import fill_hidden
from .map_corrections import remove_map_corrections
from .outages import find_outages
from .run import Run
from .sideways import refuse_sideways_driving
from .storage import is_ros1, missing_files, read_messages
from .takeovers import split_at_policy
from .topics import describe, streams_of

JOINT_STATE = "sensor_msgs/msg/JointState"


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
    if not cuts:
        return None
    wrapping = {column: lowest for run in runs for column, lowest in run.wrapping.items()}
    for column in wrapping:
        notes.say(f"`{task.state_names[column]}` wraps: unwrapped it, and its targets with it")
    return replace(join_cuts(cuts, task, frame), zero=_zero(collector, task), wrapping=wrapping)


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
    runs = (fill_hidden(run, task, notes, collector.source) for run in runs)
    return [remove_map_corrections(run, task, notes) for run in runs]


def join_cuts(cuts: list[Cut], task: Task, frame: str = "") -> Demonstrations:
    episodes, labels = [(cut.states, cut.actions) for cut in cuts], [cut.label for cut in cuts]
    scans = [cut.scans for cut in cuts] if any(cut.scans for cut in cuts) else ()
    return Demonstrations.from_episodes(episodes, task.rate, (), frame, labels, scans)


def require_topics(files: Files, task: Task) -> None:
    """Refuse a bag unless its types of message are those of a wheeled base's `task`.

    Without commands it must have odometry, or no joints, since a hand has a pose too.
    """
    poses, commands = (streams_of(task)[role].types for role in (task.robot, task.robot_part.role))
    present: dict[str, str] = {}
    heard: set[str] = set()

    def wants(topic: str, type_name: str) -> bool:
        present[topic] = type_name
        return type_name in (*poses, *commands, TF_TYPE, JOINT_STATE)

    def is_settled(file: Path) -> bool:
        for _, type_name, _, _ in read_messages(file, wants, Notes()):
            heard.add(type_name)
            if ODOMETRY in heard or (heard & {*poses, TF_TYPE} and heard & {*commands}):
                return True
        return False

    if any(first_readable(is_settled, files[index:]) for index in range(len(files))):
        return
    if JOINT_STATE in heard or not heard & {*poses, TF_TYPE}:
        raise InputError(
            f"{files[0]}: has nothing for `{task.robot}` of task {task.name}; name another "
            f"task with --task. {describe(present)}"
        )
