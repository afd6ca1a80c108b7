"""The policy node's report on /diagnostics."""

import time
from collections import deque

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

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
        self.observations = 0
        self.latencies: deque[float] = deque(maxlen=20_000)  # s, from arrival to command

    def publish(self, state: str, problem: str, phase: float) -> None:
        """Report on the time since the last report."""
        now, latencies = time.monotonic(), sorted(self.latencies)
        values = {"state": state, "phase": f"{phase:.3f}"}
        values["observation_rate_hz"] = f"{self.observations / (now - self._since):.1f}"
        if latencies:
            values["latency_median_ms"] = f"{1e3 * latencies[len(latencies) // 2]:.3f}"
            values["latency_max_ms"] = f"{1e3 * latencies[-1]:.3f}"
        self._since, self.observations = now, 0
        self.latencies.clear()
        well = state in EXPECTED and not problem
        status = DiagnosticStatus(
            level=DiagnosticStatus.OK if well else DiagnosticStatus.WARN,
            name=self._node.get_fully_qualified_name(),
            message=f"{state}; cannot start: {problem}" if problem else state,
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(report)
