"""Publishes the policy node's `~/route_state`."""

import math
import time

import msgspec
from rclpy.node import Node
from std_msgs.msg import String

from phaseformer_core.robot.route_state import RouteState

from .qos import LATCHED

HEARTBEAT = 1.0  # s; from these a recorder on another computer learns the skew of the clocks
MATCHES = 0.2  # s between words that tell of nothing but the scans' match


class RouteStatePublisher:
    """Sends each change, and a wait once a second."""

    def __init__(self, node: Node) -> None:
        self._clock = node.get_clock()
        self._publisher = node.create_publisher(String, "~/route_state", LATCHED)
        self._latest, self._sent, self._since = RouteState(""), -math.inf, 0

    def publish(self, state: RouteState) -> None:
        """`since` and `stamp` are filled in here."""
        rounded = msgspec.structs.replace(
            state, wait=math.ceil(state.wait), correction=None, matched=None
        )
        period = MATCHES if state.correction else HEARTBEAT
        if rounded == self._latest and time.monotonic() < self._sent + period:
            return
        stamp = self._clock.now().nanoseconds
        if state.leg != self._latest.leg:
            self._since = stamp
        self._latest, self._sent = rounded, time.monotonic()
        stamped = msgspec.structs.replace(state, since=self._since, stamp=stamp)
        self._publisher.publish(String(data=msgspec.json.encode(stamped).decode()))
