"""A simulator's client of the policy node: starts its episodes, and steps it in lockstep."""

import math
import time
from collections import deque

import numpy as np
from rclpy.client import Client
from rclpy.node import Node
from std_msgs.msg import String
from std_srvs.srv import Trigger

from phaseformer_core.runtime.controller import Step
from phaseformer_core.task import Part, Task

from ..io.discovery import DISCOVERY
from ..io.qos import STATES
from ..io.simulated_robot import StatePublishers
from .process import LOST_CALL, Every, Process

RETRY = 0.5  # s between attempts to start


class PolicyClient:
    """Has a Controller's `reset`, `step` and `stop`, for a policy node in lockstep.

    That node answers each observation with one state, and one command for each part of the action,
    which the owner must pass to `receive`. Stamps are simulated time. Call `connect` first.
    """

    def __init__(self, node: Node, task: Task, sensors: StatePublishers) -> None:
        self._task, self._sensors = task, sensors
        self.state = ""  # the latest
        self._states: deque[str] = deque(maxlen=STATES.depth)
        self._commands: dict[str, deque[tuple[float, ...]]] = {
            part.name: deque(maxlen=STATES.depth) for part in task.parts
        }
        self._clients: dict[str, Client] = {
            n: node.create_client(Trigger, f"policy/{n}") for n in ("start", "stop")
        }
        node.create_subscription(String, "policy/state", self._receive_state, STATES)
        self._stamp, self._due = 0, 0.0

    def connect(self, process: Process, paced: bool = False) -> None:
        """Spin `process` while waiting for answers. If `paced`, `step` keeps to real time."""
        self._process, self._paced = process, paced

    def receive(self, part: Part, values: tuple[float, ...]) -> None:
        self._commands[part.name].append(values)

    def call(self, service: str) -> Trigger.Response | None:
        """The service's answer, or None if none came."""
        client, deadline = self._clients[service], time.monotonic() + LOST_CALL
        answer = client.call_async(Trigger.Request())
        self._process.spin_until(lambda: answer.done() or time.monotonic() > deadline)
        client.remove_pending_request(answer)
        return answer.result() if answer.done() else None

    def start(self) -> None:
        """Wait until the policy node is there and has agreed to start."""
        process, due = self._process, Every(0.05)

        def ready() -> bool:
            serving = all(client.service_is_ready() for client in self._clients.values())
            return bool(self.state) and serving and self._sensors.heard_by("policy")

        if not ready():
            process.spin_until(lambda: due() and ready())
            process.spin_for(DISCOVERY)  # it would only refuse
        self._states.clear()
        while "running" not in self._states:
            answer = self.call("start")
            if answer and answer.success:
                process.spin_until(lambda: "running" in self._states)
            else:
                process.spin_for(RETRY)

    def reset(self, seed: int = 0, route: str | None = None) -> None:
        """The seed and the route are the policy node's own parameters."""
        self.start()
        while self._states.popleft() != "running":
            pass
        for commands in self._commands.values():
            commands.clear()
        self._due = time.monotonic()

    def step(self, observation: np.ndarray, dt: float | None = None, scan: object = None) -> Step:
        """The phase is NaN: it stays with the node. The sensors publish the simulator's scan."""
        dt = dt or 1 / self._task.rate
        self._stamp += round(dt * 1e9)
        if self._paced:
            self._due += dt
            self._process.spin_for(self._due - time.monotonic())
        self._sensors.publish(observation, self._stamp)
        return self._answer()

    def stop(self, reason: str = "asked") -> Step | None:
        if self.state != "running":
            return None
        while not self.call("stop"):
            pass
        return self._answer()._replace(reason=reason)

    def _answer(self) -> Step:
        self._process.spin_until(lambda: self._states and all(self._commands.values()))
        reason = self._states.popleft().partition(": ")[2]
        action = np.concatenate([commands.popleft() for commands in self._commands.values()])
        return Step(action, math.nan, bool(reason), reason)

    def _receive_state(self, message: String) -> None:
        self.state = message.data
        self._states.append(message.data)
