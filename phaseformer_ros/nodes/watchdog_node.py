"""Gives a timeout to a robot that is commanded by velocity and has none. It imports no Numba."""

import math
import signal
import time
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from phaseformer_core.errors import InputError
from phaseformer_core.robot.presets import command_topic
from phaseformer_core.robot.supervisor import STOPS
from phaseformer_core.settings import Settings
from phaseformer_core.task import Task, load_task

from ..io.commands import Commands
from .process import SUSPENDING, TICK, Every, TickingNode, run


class Parameters(Settings, frozen=True):
    task: str = "wheeled"
    task_json: str = ""  # in place of `task`: a launch has the task from a policy, and no file
    timeout: Annotated[float, Meta(ge=0.1, le=60)] = 0.3
    outlive_parent: bool = True  # on the robot, a dropped ssh session must not end it


class WatchdogNode(TickingNode):
    """Listens beside the base, and sends a few zeros when a moving base is left without orders."""

    def __init__(self, **options: Any) -> None:
        super().__init__("watchdog", **options)
        given = self.read_parameters(Parameters)
        self._timeout, self.outlives_parent = given.timeout, given.outlive_parent
        hangup = (signal.SIGHUP,) if given.outlive_parent else ()
        self.ignored_signals = (*SUSPENDING, signal.SIGQUIT, *hangup)
        task = self._task = _read_task(given)
        self._commands, self._stop = Commands(self, task, self._hear), (0.0,) * task.action_size
        self._moving: dict[str, bool] = {}  # by joint, since a message may name only some
        self._deadline, self._stops_left = math.inf, 0
        self._search_due = Every(0.1)

    def tick(self) -> None:
        if time.monotonic() > self._deadline:
            self._deadline, self._stops_left = math.inf, STOPS
            self._moving.clear()
            self.get_logger().warning("commands have ceased; stopping the robot")
        if self._stops_left:
            self._stops_left -= 1
            self._commands.send(self._stop)
        elif self._search_due():
            known = self._commands.type
            self._commands.discover()
            if self._commands.type != known:
                topic = self.resolve_topic_name(command_topic(self._task))
                self.get_logger().info(f"watching {topic}")

    def close(self, reason: str) -> None:
        # A launch ends its watchdog the moment that the policy node dies.
        for _ in range(STOPS if self._deadline < math.inf else self._stops_left):
            self._commands.send(self._stop)
            time.sleep(TICK)
        self._commands.flush()

    def _hear(self, message: Any) -> None:
        if joints := self._task.entities[self._task.robot].joints:
            speeds = zip(message.name, message.velocity, strict=False)
            if not (heard := {name: speed != 0 for name, speed in speeds if name in joints}):
                return  # for another part of the robot
            self._moving |= heard
            moving = any(self._moving.values())
        else:
            twist = getattr(message, "twist", message)
            moving = twist != type(twist)()
        self._deadline = time.monotonic() + self._timeout if moving else math.inf
        if moving:
            self._stops_left = 0


def _read_task(given: Parameters) -> Task:
    try:
        text = given.task_json
        task = msgspec.json.decode(text, type=Task) if text else None
        task = task or load_task(given.task, with_simulator=False)
    except msgspec.DecodeError as error:
        raise InputError(f"parameters of watchdog: `task_json`: {error}; give `task`") from None
    if task.action.kind == "position":
        raise InputError(f"task {task.name} commands positions, which hold; it needs no watchdog")
    return task


def main() -> int:
    return run(WatchdogNode)
