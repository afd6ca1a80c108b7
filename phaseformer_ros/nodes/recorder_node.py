"""Records a task's topics, one bag for each episode. It never commands the robot."""

import math
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from rclpy.client import Client
from rclpy.task import Future
from std_msgs.msg import String
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from phaseformer_core.datasets.loading import load_demonstrations
from phaseformer_core.datasets.rosbag.recording import Recording
from phaseformer_core.errors import InputError
from phaseformer_core.messages import Reading
from phaseformer_core.settings import Settings
from phaseformer_core.sims.base import make_simulator
from phaseformer_core.task import load_task

from ..io.observations import FRESH, Observations
from ..io.qos import LATCHED, STATES
from ..io.raw_messages import RawMessages
from ..io.recorder_status import Status, path_markers
from .process import LOST_CALL, Every, TickingNode, run

MOST_SHOWN = 50  # of the newest episodes
COLLIDED = "the robot has hit an obstacle; discard this episode"


class Parameters(Settings, frozen=True):
    task: str = "wheeled"
    output: str = "demos"
    sim: bool = False  # call sim/reset before each episode
    teleop_topics: tuple[str, ...] = ()


class RecorderNode(TickingNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("recorder", **options)
        given = self.read_parameters(Parameters)
        task = self._task = load_task(given.task)
        try:
            self.recording = Recording(given.output, task)
        except OSError as error:
            raise InputError(f"{given.output}: {error.strerror}; choose another output") from None
        self._observations = Observations(self, task, self._observe)
        self._frame_changes = 0  # before this episode
        self._raw = RawMessages(self, task, given.teleop_topics, self._keep)
        self._heard: set[str] = set()  # the topics of this episode
        self._world = make_simulator(task) if given.sim and task.simulator else None
        self._simulator: Client | None = None
        if given.sim:
            self._simulator = self.create_client(Trigger, "sim/reset")
        self._reset: Future | None = None  # the call that an episode waits for
        self._latest: Sequence[float] = ()
        self._observed = self._asked = -math.inf
        self._status = Status("idle", 0, "", False, "starting up")
        self._states = self.create_publisher(String, "~/state", STATES)
        self._markers = self.create_publisher(MarkerArray, "~/demonstrations", LATCHED)
        self._paths: dict[Path, np.ndarray | None] = {}
        self._search_due = Every(0.2)
        self._touches([0.0] * task.state_size)  # compiles now, not during an episode
        self._show_episodes()
        for name in "start", "save", "discard", "delete_last", "set_origin":
            self.offer(f"~/{name}", partial(self._serve, getattr(self, f"_{name}")))
        folder, count = self.recording.folder, len(self.recording)
        self.get_logger().info(f"ready to record {task.name} into {folder} ({count} saved)")

    def tick(self) -> None:
        if self._reset and (self._reset.done() or time.monotonic() > self._asked + LOST_CALL):
            self._after_reset(self._reset)
        if self._search_due():
            self._announce(problem=self._problem())

    def close(self, reason: str) -> None:
        if self.recording.has_unsaved:
            self.get_logger().warning("the episode that was not saved is discarded")

    def _observe(self, observation: Reading) -> None:
        self._latest, self._observed = observation.values, time.monotonic()

    def _keep(self, topic: str, kind: str, arrival: int, content: bytes) -> None:
        self._heard.add(topic)
        self.recording.add(topic, kind, arrival, content)

    def _problem(self) -> str:
        """Look for the robot, and say what would spoil an episode."""
        under_way = self.recording.has_unsaved
        self._raw.discover()  # lets go of a type that has gone, so that the others can switch
        problems = ["" if under_way else self._observations.discover(), self._raw.discover()]
        if time.monotonic() - self._observed > FRESH:
            problems.append("no observation is arriving; `phaseformer doctor` says why")
        if self._simulator and not self._simulator.service_is_ready():
            problems.append("the simulator is not running")
        if under_way and self._touches(self._latest):
            problems.append(COLLIDED)
        problems.append(self._frame_problem())
        return next(filter(None, problems), "")

    def _frame_problem(self) -> str:
        frames = self._observations.frames
        if self.recording.is_recording and frames.changes != self._frame_changes:
            return f"{frames.change}, and redo this episode"
        return ""

    def _touches(self, state: Sequence[float]) -> bool:
        """A simulated base stays where it collides."""
        return bool(self._world and self._world.collides(state))

    def _start(self) -> str:
        self._require_idle()
        if problem := self._problem():
            raise InputError(problem)
        self.recording.require_same_zero(self._observations.origin.marked)
        if self._simulator:
            self._reset = self._simulator.call_async(Trigger.Request())
            self._asked = time.monotonic()
        else:
            self._begin()
        return f"recording episode {len(self.recording) + 1}"

    def _after_reset(self, reset: Future) -> None:
        self._reset = None
        if reset.done():
            self._raw.skip_until(self.get_clock().now().nanoseconds)
            self._begin()
            self._announce()
        else:
            assert self._simulator
            self._simulator.remove_pending_request(reset)
            self._announce(answer="the simulator drew no new start; start again", refused=True)

    def _begin(self) -> None:
        self.recording.start(self._observations.origin.transform)
        self._heard.clear()
        self._frame_changes = self._observations.frames.changes

    def _save(self) -> str:
        if self.recording.has_unsaved and self._touches(self._latest):
            raise InputError(f"not saved: {COLLIDED}")
        silent = [part.topic for part in self._task.parts if part.topic not in self._heard]
        if self.recording.has_unsaved and silent:
            topic = self.resolve_topic_name(silent[0])
            raise InputError(f"not saved: no command has come on {topic}; drive, or discard")
        path = self.recording.save(self.get_clock().now().nanoseconds)
        self._show_episodes()
        return f"saved {path.name}"

    def _discard(self) -> str:
        if not (self._reset or self.recording.has_unsaved):
            raise InputError("no episode is being recorded")
        self._reset = None
        self.recording.discard()
        return "discarded"

    def _delete_last(self) -> str:
        self._require_idle()
        path = self.recording.delete_last()
        self._show_episodes()
        return f"deleted; it is kept as {path.relative_to(self.recording.folder)}"

    def _set_origin(self) -> str:
        self._require_idle()
        if self._simulator:
            raise InputError("the simulator's poses need no origin")
        return self._observations.set_origin()

    def _require_idle(self) -> None:
        if self._reset or self.recording.has_unsaved:
            raise InputError("an episode is under way; save or discard it first")

    def _serve(self, action: Callable[[], str]) -> str:
        """The answer also goes out on ~/state, so the viewer shows it whoever asked."""
        try:
            answer = action()
        except (InputError, OSError) as error:
            self._announce(answer=str(error), refused=True)
            raise
        self._announce(answer=answer, refused=False)
        self.get_logger().info(answer)
        return answer

    def _announce(self, **changes: Any) -> None:
        recording = self.recording
        state = "recording" if recording.is_recording else "unsaved"
        if not recording.has_unsaved:
            state = "starting" if self._reset else "idle"
        status = msgspec.structs.replace(self._status, state=state, episodes=self._saved, **changes)
        if status != self._status:
            self._status = status
            self._states.publish(String(data=msgspec.json.encode(status).decode()))

    def _show_episodes(self) -> None:
        task, episodes = self._task, self.recording.episodes
        self._saved = len(episodes)
        if task.robot_part.entity.space.is_spatial:
            known = self._paths
            self._paths = {
                bag: known[bag] if bag in known else self._path(bag)
                for bag in episodes[-MOST_SHOWN:]
            }
            paths = [path for path in self._paths.values() if path is not None]
            self._markers.publish(path_markers(paths, task.unit))

    def _path(self, bag: Path) -> np.ndarray | None:
        """The robot's positions in a saved episode, or None if it cannot be read."""
        task = self._task
        try:
            states = load_demonstrations(bag, task).over_phase(task)[0]
        except (InputError, OSError) as error:
            self.get_logger().warning(f"{bag.name} is not shown: {error}")
            return None
        return states[:, task.columns(task.robot)][:, :2]


def main() -> int:
    return run(RecorderNode)
