"""The policy node as a simulator sees it."""

import math
import time
from collections import deque
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from std_msgs.msg import String
from std_srvs.srv import Trigger

from phaseformer_core.messages import read_action

from ..io.qos import DISCOVERY, STATES
from .process import Every, Process

if TYPE_CHECKING:
    from .sim_node import SimNode

RETRY = 0.5  # s between attempts to start
LOST_CALL = 5.0  # s; an answer is lost if it is sent before discovery has finished both ways


class RemoteStep(NamedTuple):
    action: np.ndarray
    done: bool
    reason: str
    phase: float = math.nan  # it stays with the policy node


class RemotePolicy:
    """Has a Controller's `reset`, `step` and `stop`, for a policy node in lockstep.

    That node answers each observation with one command and one state. Stamps are simulated time.
    """

    def __init__(self, node: "SimNode") -> None:
        self._node = node
        self.state = ""  # the latest
        self._states: deque[str] = deque(maxlen=STATES.depth)
        self._actions: deque[Any] = deque(maxlen=STATES.depth)
        self._clients: dict[str, Any] = {
            n: node.create_client(Trigger, f"policy/{n}") for n in ("start", "stop")
        }
        node.create_subscription(String, "policy/state", self._receive_state, STATES)
        self._stamp, self._due = 0, 0.0

    def connect(self, process: Process, paced: bool = False) -> None:
        self._process, self._paced = process, paced

    def receive(self, command: Any) -> None:
        self._actions.append(read_action(command, self._node.task))

    def call(self, service: str) -> Any:
        """The service's answer, or None if none came."""
        client, deadline = self._clients[service], time.monotonic() + LOST_CALL
        answer = client.call_async(Trigger.Request())
        self._process.spin_until(lambda: answer.done() or time.monotonic() > deadline)
        client.remove_pending_request(answer)
        return answer.result() if answer.done() else None

    def start(self) -> None:
        """Wait until the policy node is there and has agreed to start."""
        process, node, due = self._process, self._node, Every(0.05)

        def ready() -> bool:
            serving = all(client.service_is_ready() for client in self._clients.values())
            return bool(self.state) and serving and node.heard_by("policy")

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

    def reset(self, seed: int) -> None:
        self.start()
        while self._states.popleft() != "running":
            pass
        self._actions.clear()
        self._due = time.monotonic()

    def step(self, observation: np.ndarray, dt: float | None = None) -> RemoteStep:
        dt = dt or 1 / self._node.task.rate
        self._stamp += round(dt * 1e9)
        if self._paced:
            self._due += dt
            self._process.spin_for(self._due - time.monotonic())
        self._node.publish(observation, self._stamp)
        return self._answer()

    def stop(self, reason: str) -> RemoteStep | None:
        if self.state != "running":
            return None
        while not self.call("stop"):
            pass
        return self._answer()._replace(reason=reason)

    def _answer(self) -> RemoteStep:
        self._process.spin_until(lambda: self._states and self._actions)
        reason = self._states.popleft().partition(": ")[2]
        return RemoteStep(np.array(self._actions.popleft()), bool(reason), reason)

    def _receive_state(self, message: Any) -> None:
        self.state = message.data
        self._states.append(message.data)
