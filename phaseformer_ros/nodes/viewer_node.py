"""A window to watch a robot in, drive it from, and run the recorder with."""

import math
import time
from collections import deque
from typing import Any

import msgspec
import numpy as np
import pygame
from rclpy.client import Client
from rclpy.task import Future
from std_msgs.msg import String
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from phaseformer_core.errors import InputError
from phaseformer_core.localisation.origin import anchor_of, robot_states
from phaseformer_core.messages import Reading
from phaseformer_core.robot.supervisor import TIMEOUT
from phaseformer_core.runtime.policy_file import Policy
from phaseformer_core.settings import Positive, Settings
from phaseformer_core.task import load_task

from ..io.commands import CommandPublisher
from ..io.discovery import CommandTopic
from ..io.observations import Observations
from ..io.phase import PhaseMessage
from ..io.qos import LATCHED, NEWEST, STATES
from ..io.recorder_status import Status, marked_paths
from ..viewer.controls import KEYS, Controls
from ..viewer.window import Panel, Window
from .process import LOST_CALL, TICK, Every, Process, TickingNode, run

RECORDER_KEYS = "Space start    Enter save    Backspace discard    Delete delete last"


class Parameters(Settings, frozen=True):
    task: str = ""
    policy: str = ""  # in place of `task`; its demonstrations are drawn
    drive: bool = True
    max_speed: Positive = 0.5  # m/s, in the top gear
    max_turn_rate: Positive = 1.5  # rad/s


class ViewerNode(TickingNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("viewer", **options)
        given = self.read_parameters(Parameters)
        if given.policy and given.task:
            raise InputError("parameters of viewer: give `task` or `policy`, not both")
        policy = Policy.load(given.policy) if given.policy else None
        task = policy.description.task if policy else load_task(given.task or "wheeled")
        part = self._part = task.robot_part  # the one that the window drives
        is_planar = part.entity.space.is_spatial
        self._task, self._window = task, Window(task)
        if policy and is_planar:
            self._window.show_paths([robot_states(task, t.states)[:, :2] for t in policy.tracks])
        self._controls = Controls(task, given.max_speed, given.max_turn_rate, self._window.locate)
        self._commands = None
        if given.drive and is_planar:
            self._commands = CommandPublisher(CommandTopic(self, task, [part]), task.unit)
        anchor = anchor_of(policy) if policy else None
        self._observations = Observations(self, task, self._observe, anchor=anchor)
        self._recorder: dict[str, Client] = {
            name: self.create_client(Trigger, f"recorder/{name}")
            for name in set(KEYS.values()) - {"quit"}
        }
        self._requests: deque[str] = deque()
        self._call: Future | None = None
        self._called = -math.inf
        self._robot: np.ndarray | None = None
        self._status: Status | None = None
        self._phase: float | None = None
        self._policy_state = self._problem = ""
        self._observed, self._ticked, self._closed = -math.inf, time.monotonic(), False
        self._search_due, self._drawn = Every(0.25), -math.inf
        self.create_subscription(String, "recorder/state", self._hear_recorder, STATES)
        self.create_subscription(MarkerArray, "recorder/demonstrations", self._hear_paths, LATCHED)
        self.create_subscription(String, "policy/state", self._hear_policy, STATES)
        self.create_subscription(PhaseMessage, "phase", self._hear_phase, NEWEST)
        self.get_logger().info(f"showing {task.name}")

    def work(self, process: Process) -> None:
        process.spin_until(lambda: self._closed)

    def tick(self) -> None:
        requests = [self._controls.handle(event) for event in self._window.events()]
        self._drive()  # first: the stop must not wait for a save
        self._requests.extend(filter(None, requests))
        self._ask()
        if self._search_due():
            self._search()
        if time.monotonic() - self._drawn > TICK:  # from its end: a slow display must leave time
            self._window.draw(self._panel())
            self._drawn = time.monotonic()

    def halt(self) -> None:
        self._controls.release()

    def close(self, reason: str) -> None:
        self._controls.release()
        while self._drive():
            time.sleep(TICK)
        if self._commands:
            self._commands.flush()
        pygame.quit()

    def _drive(self) -> bool:
        """Whether anything was sent."""
        now = time.monotonic()
        dt, self._ticked = min(now - self._ticked, 4 * TICK), now
        robot = self._robot if now - self._observed < TIMEOUT else None
        if not self._commands or (action := self._controls.command(robot, dt)) is None:
            return False
        self._commands.send(self._part, action)
        return True

    def _ask(self) -> None:
        """One request at a time, or a quick "save, start" could be served the other way round."""
        waiting = self._call and not self._call.done()
        if not self._requests or (waiting and time.monotonic() < self._called + LOST_CALL):
            return
        if (request := self._requests.popleft()) == "quit":
            self._closed = True
        elif self._recorder[request].service_is_ready():
            self._call = self._recorder[request].call_async(Trigger.Request())
            self._called = time.monotonic()

    def _search(self) -> None:
        self._problem = self._observations.discover()
        if self._commands:
            self._problem = self._commands.discover(self._observations) or self._problem
        if self._status and not self.count_publishers("recorder/state"):
            self._problem, self._status = "", None

    def _observe(self, observation: Reading) -> None:
        if math.isfinite(sum(observation.values)):
            state, self._observed = np.array(observation.values), time.monotonic()
            self._robot = state[self._part.state_columns]
            self._window.show_state(state)

    def _hear_recorder(self, message: String) -> None:
        before, self._status = self._status, msgspec.json.decode(message.data, type=Status)
        if before and before.state != self._status.state:
            self._window.clear_trail()

    def _hear_paths(self, message: MarkerArray) -> None:
        self._window.show_paths(marked_paths(message, self._task.unit))

    def _hear_policy(self, message: String) -> None:
        if message.data == "running" != self._policy_state:
            self._window.clear_trail()
        self._policy_state = message.data

    def _hear_phase(self, message: PhaseMessage) -> None:
        self._phase = message.vector.x if 0 <= message.vector.x <= 1 else None

    def _panel(self) -> Panel:
        status, problem, keys = self._status, self._problem, [self._driving_keys()]
        if not status:
            headline = f"Policy {self._policy_state}" if self._policy_state else self._task.name
            return Panel(headline, False, self._phase, problem, True, keys)
        keys.append(RECORDER_KEYS + "    O mark the origin" * self._part.entity.space.is_oriented)
        headline = f"{status.state.capitalize()}    {status.episodes} saved"
        notes = [status.answer * status.refused, problem or status.problem]
        warning = notes[0] if notes[1] in notes[0] else ". ".join(filter(None, notes))
        recording = status.state == "recording"
        return Panel(headline, recording, self._phase, warning or status.answer, warning > "", keys)

    def _driving_keys(self) -> str:
        if not self._commands:
            return "Esc quit"
        how = "Drag the mouse to move" if self._part.kind.is_target else "Arrows drive"
        speed = self._controls.speed * self._task.unit
        return f"{how}    1-5 speed ({speed:.2g} m/s)    Esc quit"


def main() -> int:
    return run(ViewerNode)
