"""The window's requests to the recorder and the policy node."""

import math
import time
from collections import deque

from rcl_interfaces.srv import SetParameters
from rclpy.client import Client
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.task import Future
from std_srvs.srv import Trigger

MOVING = ("policy/start", "policy/resume")
PAUSE = "policy/pause"


class Requests:
    """Calls services in order, or a quick "save, start" could be served the other way round.

    A pause never waits its turn. Nor does what would move the robot: that is sent at once or not
    at all. A call counts as lost after `patience` seconds. Call `send_next` often.
    """

    def __init__(self, node: Node, triggers: set[str], patience: float) -> None:
        self._clients: dict[str, Client] = {n: node.create_client(Trigger, n) for n in triggers}
        for name in "policy/set_parameters", "recorder/set_parameters":
            self._clients[name] = node.create_client(SetParameters, name)
        self._queue: deque[tuple[str, Trigger.Request | SetParameters.Request]] = deque()
        self._call: Future | None = None
        self._called, self._patience = -math.inf, patience
        self.refusal = ""  # of the latest request

    @property
    def busy(self) -> bool:
        return bool(self._queue) or self._waiting

    def trigger(self, service: str) -> None:
        self.refusal = ""
        if service == PAUSE:
            self._send(service, Trigger.Request())
        elif service in MOVING and self.busy:
            self.refusal = "the last request has not been answered yet; press again"
        else:
            self._queue.append((service, Trigger.Request()))
            self.send_next()

    def set_route(self, node: str, route: str) -> None:
        self.refusal, parameter = "", Parameter("route", value=route).to_parameter_msg()
        self._queue.append(
            (f"{node}/set_parameters", SetParameters.Request(parameters=[parameter]))
        )

    def send_next(self) -> None:
        if self._queue and not self._waiting:
            self._send(*self._queue.popleft())

    @property
    def _waiting(self) -> bool:
        is_open = self._call is not None and not self._call.done()
        return is_open and time.monotonic() < self._called + self._patience

    def _send(self, service: str, request: Trigger.Request | SetParameters.Request) -> None:
        if not self._clients[service].service_is_ready():
            self.refusal = f"no {service.partition('/')[0]} is running"
            return
        self._call, self._called = self._clients[service].call_async(request), time.monotonic()
        self._call.add_done_callback(self._hear)

    def _hear(self, call: Future) -> None:
        answer = call.result()
        if isinstance(answer, SetParameters.Response):
            self.refusal = answer.results[0].reason or self.refusal
        elif answer and not answer.success:
            self.refusal = answer.message
