"""Publishes the phase ρ of each observation that the policy node is about to act on."""

from typing import Any

import numpy as np
from rclpy.publisher import Publisher

from phaseformer_core.errors import InputError
from phaseformer_core.runtime.controller import Controller
from phaseformer_core.settings import Settings

from ..io.discovery import Topic, has_partner
from ..io.phase import ObservationMessage, PhaseMessage, column_names
from ..io.qos import LATCHED
from .process import TickingNode, run


class Parameters(Settings, frozen=True):
    policy: str  # the same as the policy node's


class PhaseEstimatorNode(TickingNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("phase_estimator", **options)
        self._controller = Controller.load(self.read_parameters(Parameters).policy)
        self._columns = column_names(self._controller.task)
        self._episode: str | None = None
        self._resumes, self._scale = 0, 1.0
        self._phase = PhaseMessage()
        self._publisher: Publisher | None = None
        self._topics = Topic(self, "observation"), Topic(self, "phase")
        self.create_subscription(ObservationMessage, "observation", self._estimate, LATCHED)
        self.get_logger().info("ready")

    def tick(self) -> None:
        # Discovery can take seconds longer in one direction. The policy node refuses to start
        # until it finds this publisher, which then proves that each has found the other.
        if not self._publisher and has_partner(*self._topics):
            self._advertise()

    def _advertise(self) -> Publisher:
        self._publisher = self._publisher or self.create_publisher(PhaseMessage, "phase", LATCHED)
        return self._publisher

    def _estimate(self, message: ObservationMessage) -> None:
        if message.name != self._columns:
            raise InputError("the policy node runs another task; give both nodes the same `policy`")
        route, resumes = map(int, message.effort or (0, 0))
        if route > len(self._controller.routes):
            raise InputError("the policy node has other routes; give both nodes the same `policy`")
        if message.header.frame_id != self._episode:
            self._episode, self._resumes = message.header.frame_id, 0
            policy, (speed, turn_rate) = self._controller.policy, message.velocity[:2]
            self._controller = Controller(
                policy, speed, turn_rate, monitors=[lambda *_: self._scale]
            )
            self._controller.reset(route=self._controller.routes[route - 1] if route else None)
        if resumes != self._resumes:
            self._resumes = resumes
            self._controller.stop()
            self._controller.resume()
        self._scale = message.velocity[2] if len(message.velocity) > 2 else 1.0
        step = self._controller.step(np.array(message.position[1:]), message.position[0])
        self._phase.header, self._phase.vector.x = message.header, float(step.phase)
        self._advertise().publish(self._phase)


def main() -> int:
    return run(PhaseEstimatorNode)
