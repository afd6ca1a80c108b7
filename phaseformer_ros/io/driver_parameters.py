"""Asks the nodes that obey a topic for some of their parameters, without waiting."""

import math
import time
from collections.abc import Sequence
from functools import partial
from typing import cast

from rcl_interfaces.srv import GetParameters
from rclpy.client import Client
from rclpy.node import Node
from rclpy.parameter import parameter_value_to_python
from rclpy.task import Future
from rclpy.topic_endpoint_info import TopicEndpointInfo

from phaseformer_core.robot.controllers import Parameters, Value

from .discovery import SLOW_DISCOVERY, full_name, gid_text

RETRY = 0.5  # s at first; an answer that is sent before discovery has finished is lost


class DriverParameters:
    """Each endpoint's node is asked once, so a controller that is configured anew is asked anew."""

    def __init__(self, node: Node, names: Sequence[str]) -> None:
        self._node, self._names = node, names
        self._inquiries: dict[str, _Inquiry] = {}  # by the endpoint's GID

    def of(self, ends: Sequence[TopicEndpointInfo]) -> Parameters | None:
        """Those of `names` that the nodes of `ends` have, or None until all have answered.

        Call it now and then. A node that offers no parameter service has none.
        """
        present = {gid_text(end.endpoint_gid): full_name(end) for end in ends}
        for gid in self._inquiries.keys() - present.keys():
            self._inquiries.pop(gid).close()
        for gid in present.keys() - self._inquiries.keys():
            self._inquiries[gid] = _Inquiry(self._node, self._names)
        settled = [self._inquiries[gid].pursue(name) for gid, name in present.items()]
        if not all(settled):
            return None
        answers = (pair for each in self._inquiries.values() for pair in each.answers.items())
        return {name: value for name, value in answers if value is not None}


class _Inquiry:
    def __init__(self, node: Node, names: Sequence[str]) -> None:
        self._node, self._names = node, names
        self.answers: dict[str, Value | None] = {}
        self._client: Client | None = None
        self._began, self._due, self._wait = time.monotonic(), -math.inf, RETRY

    def pursue(self, driver: str) -> bool:
        """Whether there is nothing left to wait for. `driver` is the node's name, once known."""
        if not (open_names := [name for name in self._names if name not in self.answers]):
            return True
        if driver and not self._client:
            self._client = self._node.create_client(GetParameters, f"{driver}/get_parameters")
        if not (self._client and self._client.service_is_ready()):
            return time.monotonic() > self._began + SLOW_DISCOVERY
        if time.monotonic() > self._due:
            self._due, self._wait = time.monotonic() + self._wait, 2 * self._wait
            for name in open_names:  # rclcpp answers nothing if it lacks any one of several
                answer = self._client.call_async(GetParameters.Request(names=[name]))
                answer.add_done_callback(partial(self._hear, name))
        return False

    def close(self) -> None:
        if self._client:
            self._node.destroy_client(self._client)

    def _hear(self, name: str, answer: Future) -> None:
        if response := answer.result():
            value = next(map(parameter_value_to_python, response.values), None)
            self.answers[name] = cast(Value | None, value)
