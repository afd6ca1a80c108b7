"""The policy node's report on /diagnostics."""

import time
from collections import deque

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from phaseformer_core.robot.route_state import RouteState

from .laser import Laser

EXPECTED = (
    "idle",
    "running",
    "stopped: goal",
    "stopped: phase",
    "stopped: requested",
    "stopped: paused",
)


class Diagnostics:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._since = time.monotonic()
        self.observations = self._scans = 0
        self.latencies: deque[float] = deque(maxlen=20_000)  # s, from arrival to command

    def publish(self, route: RouteState, problem: str, phase: float, laser: Laser) -> None:
        """Report on the time since the last report."""
        now, latencies = time.monotonic(), sorted(self.latencies)
        state = route.state
        values = {"state": state, "phase": f"{phase:.3f}"}
        if laser.is_expected:
            values["scan_rate_hz"] = f"{(laser.scans - self._scans) / (now - self._since):.1f}"
            values["obstacle"] = "in the way" if route.held else "none"
        elif absence := laser.absence():
            values["obstacle"] = f"not watched for, as {absence}"
        if route.matched is not None:
            values["scan_matched"] = f"{route.matched:.2f}"
        values["observation_rate_hz"] = f"{self.observations / (now - self._since):.1f}"
        if latencies:
            values["latency_median_ms"] = f"{1e3 * latencies[len(latencies) // 2]:.3f}"
            values["latency_max_ms"] = f"{1e3 * latencies[-1]:.3f}"
        self._since, self.observations, self._scans = now, 0, laser.scans
        self.latencies.clear()
        well = state in EXPECTED and not (problem or route.held)
        state += ", but an obstacle is in the way" * route.held
        status = DiagnosticStatus(
            level=DiagnosticStatus.OK if well else DiagnosticStatus.WARN,
            name=self._node.get_fully_qualified_name(),
            message=f"{state}; cannot start: {problem}" if problem else state,
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(report)
