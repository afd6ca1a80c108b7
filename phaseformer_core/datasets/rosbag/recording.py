"""Writes a recording: a folder with one rosbag2 bag for each saved episode."""

import os
import shutil
import sqlite3
import time
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from rosbags.rosbag2 import Writer

from ...backups import unused_path
from ...errors import InputError
from ...messages.scan import SCAN_TYPE
from ...messages.tf import STATIC_TOPIC, TF_TYPE
from ...settings import convert
from ...task import Pose, Task
from ..base import WrongTask
from ..demonstrations import check_route_name
from ..notes import Notes
from ..size_limits import MAX_EPISODE_BYTES, MAX_VALUES
from .bag_tf import decode_transforms
from .collector import Collector
from .conversion import demonstrated_runs
from .episode_label import FORMAT, LABEL_TOPIC, LABEL_TYPE, Label, encode_label, read_label
from .episodes import cut_episodes
from .message_buffer import MessageBuffer
from .outages import find_outages
from .reader import EPISODE
from .serialisation import typestore
from .sideways import refuse_sideways_driving
from .tables import VALUES
from .topics import absolute

SCAN_OUTAGE = 3.0  # s; the wheels carry a drive over less


class Recording:
    """An episode stays in memory until it is saved, and then appears whole or not at all.

    Raises InputError for what the operator must fix, and OSError if the disk fails.
    """

    def __init__(self, folder: str | Path, task: Task) -> None:
        self.folder, self._task = Path(folder).expanduser(), task
        self.folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".partial-", dir=self.folder):
            pass  # Fail now if it is read-only, not after the first episode has been driven.
        self._messages = MessageBuffer()
        self._static: dict[frozenset[str], bytes] = {}  # /tf_static's messages, by their frames
        self._label = Label(1, task.name)
        self._most = MAX_VALUES // (VALUES + task.state_size)  # messages that can be read back
        self._quiet = 0.0  # s from the last message to the episode's end
        self._is_open = False

    def __len__(self) -> int:
        return len(self.episodes)

    @property
    def episodes(self) -> list[Path]:
        """The saved bags, oldest first."""
        named = ((EPISODE.fullmatch(path.name), path) for path in self.folder.iterdir())
        return [path for _, path in sorted((int(name[1]), path) for name, path in named if name)]

    @property
    def is_recording(self) -> bool:
        """Whether `add` keeps messages."""
        return self._is_open

    @property
    def has_unsaved(self) -> bool:
        """Whether an episode is under way, or waits for another try at saving."""
        return self._is_open or bool(self._messages)

    def start(
        self,
        origin: Pose | None = None,
        route: str = "",
        correction: bool = False,
        has_scans: bool = False,
    ) -> None:
        """Begin an episode. A pose in the task is `compose(origin, pose on the topic)`.

        `route` is its name, if it has one. A `correction` replaces a stretch of that route.
        """
        if self.has_unsaved:
            raise InputError("an episode is not saved yet; save or discard it first")
        if route:
            check_route_name(route, "not started")
        fields = {"format": FORMAT if correction else 1, "task": self._task.name}
        fields |= {"route": route, "correction": correction, "time": time.time()}
        fields["has_scans"] = has_scans
        fields |= {} if origin is None else {"origin": [*map(float, origin)]}
        self._label = convert(fields, Label, "not started")
        self._is_open, self._quiet = True, 0.0

    def require_same_zero(self, is_marked: bool, has_scans: bool = False) -> None:
        """Refuse to put episodes beside others that neither a mark nor scans could join them to."""
        for file in (file for bag in self.episodes[::-1] for file in bag.glob("*.db3")):
            label = None
            with suppress(InputError, OSError):
                label = read_label(file)
            if label and label.task == self._task.name and not label.correction:
                if label.has_scans and not has_scans:
                    raise InputError(
                        f"{file.parent.name} has scans, so training would leave out an episode "
                        "with none; start the laser, or record into another folder"
                    )
                if label.has_scans or (label.origin is not None) == is_marked:
                    return
                how, fix = ("no", "") if is_marked else ("a", "call set_origin on that mark, or ")
                raise InputError(
                    f"{file.parent.name} was recorded with {how} mark, so its poses have another "
                    f"zero; {fix}record into another folder"
                )

    def add(self, topic: str, type_name: str, arrival_ns: int, content: bytes) -> None:
        """Keep a CDR message, such as a "nav_msgs/msg/Odometry", if an episode is under way.

        `topic` is the task's name for it, in any namespace. An episode that reaches
        MAX_EPISODE_BYTES ends there, and can still be saved. `tf_static` is sent only once, so
        give it whenever it comes: every later episode begins with it.
        """
        if self._is_open and not self._messages:
            for static in self._static.values():
                self._messages.append((absolute(STATIC_TOPIC), TF_TYPE, arrival_ns, static))
        if type_name == TF_TYPE and topic.endswith(STATIC_TOPIC):
            frames = frozenset(each.child for each in decode_transforms(content))
            self._static.pop(frames, None)  # The newest goes last, where it prevails.
            self._static[frames] = bytes(content)
        if self._is_open:
            self._messages.append((absolute(topic), type_name, arrival_ns, bytes(content)))
            is_full = self._messages.size >= MAX_EPISODE_BYTES or len(self._messages) >= self._most
            self._is_open = not is_full

    def end(self, arrival_ns: int) -> set[str]:
        """Take no more, and forget what arrived from then on. Returns the topics that remain."""
        earlier, self._messages, self._is_open = self._messages, MessageBuffer(), False
        for message in (message for message in earlier if message[2] < arrival_ns):
            self._messages.append(message)
        return {message[0] for message in self._messages}

    def save(self, now_ns: int | None = None) -> Path:
        """End the episode and write it. After any failure it is kept, to save again or discard.

        It must read back as exactly one episode. One that has not moved yet goes on recording.
        One in which a topic failed, or that the task cannot hold, ends, and is refused but kept in
        the hidden .faulty/. `now_ns` is on the clock of the arrivals, and shows a silence of all
        topics at the end.
        """
        if not self.has_unsaved:
            raise InputError("no episode is being recorded; start one first")
        faults = self._check(now_ns)
        self._is_open = False
        last = self.episodes[-1:]
        name = f"episode-{int(last[0].name[8:]) + 1 if last else 1:04d}"
        if not faults:
            return self._store(self.folder / name)
        (faulty := self.folder / ".faulty").mkdir(exist_ok=True)
        kept = self._store(unused_path(faulty, name)).relative_to(self.folder)
        raise InputError(f"not saved: {faults[0]}. What arrived is kept as {kept}")

    def can_be_saved(self) -> bool:
        """Whether what has arrived is one sound episode."""
        with suppress(InputError):
            return not self._check(None)
        return False

    def _store(self, target: Path) -> Path:
        # rosbags puts its path in a URI unescaped, so it never sees the user's folder name.
        with TemporaryDirectory() as scratch:
            self._write(bag := Path(scratch, target.name))
            with TemporaryDirectory(prefix=".partial-", dir=self.folder) as aside:
                (copy := Path(aside, target.name)).mkdir()
                for file in bag.iterdir():
                    shutil.copyfile(file, copy / file.name)
                _sync(*copy.iterdir(), copy)
                copy.rename(target)  # Fails if another recorder has taken the name.
        self.discard()
        _sync(target.parent, self.folder)
        return target

    def discard(self) -> None:
        """Forget the unsaved episode, if there is one."""
        self._messages, self._is_open = MessageBuffer(), False

    def delete_last(self) -> Path:
        """Move the newest episode into the hidden .deleted/, and return its path there."""
        if not (episodes := self.episodes):
            raise InputError(f"{self.folder}: has no episode to delete")
        (deleted := self.folder / ".deleted").mkdir(exist_ok=True)
        _nest_loose_bag(deleted)
        kept = episodes[-1].rename(unused_path(deleted, episodes[-1].name))
        _sync(deleted, self.folder)
        return kept

    def _check(self, now_ns: int | None) -> list[str]:
        """Its faults, each with the remedy. Without any, raises unless it is one episode."""
        collector, notes = Collector(self._task, {}, "not saved"), Notes()
        collector.label = self._label
        for message in self._messages:
            if message[1] != SCAN_TYPE and collector.wants(*message[:2]):
                collector.add(message)
        runs = demonstrated_runs(collector, self._task, notes)
        if self._is_open:  # An episode that has ended hears nothing, which is no topic's fault.
            self._quiet = max((now_ns or 0) - collector.latest, 0) / 1e9
        faults = collector.frame_changes + find_outages(runs[-1], self._task, self._quiet)
        if faults := faults or self._scan_outages():
            return [f"{fault}; redo it" for fault in faults]
        try:
            refuse_sideways_driving(runs, self._task, "this episode")
            count = len(cut_episodes(runs, self._task, notes, "this episode"))
        except WrongTask as error:
            return [str(error)]
        reasons = "; ".join(note for note in notes if note.startswith("splits"))
        if count > 1 or (not count and reasons and self._label.correction):
            pieces = count or "pieces"
            raise InputError(f"not saved: it breaks into {pieces} ({reasons}); discard and redo it")
        if not count:
            how = "" if runs[-1].derived else " on command"
            raise InputError(f"not saved: the robot has not moved{how}; drive it, or discard")
        return []

    def _scan_outages(self) -> list[str]:
        heard = [(arrival, kind == SCAN_TYPE) for _, kind, arrival, _ in self._messages]
        scans = [heard[0][0], *(arrival for arrival, is_scan in heard if is_scan), heard[-1][0]]
        gap = max(later - earlier for earlier, later in pairwise(scans)) / 1e9
        is_out = self._label.has_scans and gap > SCAN_OUTAGE
        return [f"the laser was silent for {gap:.1f} s"] * is_out

    def _write(self, path: Path) -> None:
        start = min(arrival for _, _, arrival, _ in self._messages)
        opening = LABEL_TOPIC, LABEL_TYPE, start, encode_label(self._label)
        try:
            # Humble cannot parse the QoS lists of version 9. The storage is sqlite3.
            with Writer(path, version=8) as writer:
                # Jazzy wants a mapping here, and rosbags would write null for an empty one.
                writer.set_custom_data("phaseformer_format", str(self._label.format))
                connections = {}
                for topic, kind, arrival, content in opening, *self._messages:
                    if (topic, kind) not in connections:
                        added = writer.add_connection(topic, kind, typestore=typestore())
                        connections[topic, kind] = added
                    writer.write(connections[topic, kind], arrival, content)
        except sqlite3.Error as error:
            raise OSError(f"not saved: {error} in {path.parent}; free some space") from error


def _nest_loose_bag(deleted: Path) -> None:
    """The first release's .deleted/ was itself the bag. Give that a folder, like the others."""
    if bag := next(deleted.glob("*.db3"), None):
        files = [path for path in deleted.iterdir() if path.is_file()]
        (folder := unused_path(deleted, bag.stem)).mkdir()
        for file in files:
            file.rename(folder / file.name)
        _sync(folder)


def _sync(*paths: Path) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
