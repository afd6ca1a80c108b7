"""The exchange between the policy node and the phase estimator.

The policy node sends each observation on `observation`, as the Controller is to see it, and the
estimator answers on `phase` with the same header. `frame_id` names the episode, so the two begin
together, and the stamp is the observation's own, raised where needed to make it unique.
"""

import math
import uuid
from collections.abc import Callable, Sequence
from typing import TypeAlias

from geometry_msgs.msg import Vector3Stamped
from rclpy.node import Node
from sensor_msgs.msg import JointState

from phaseformer_core.messages import read_header, write_header
from phaseformer_core.task import Task

from .discovery import Topic, has_partner
from .qos import LATCHED

#: `position` is dt, then the observation. `velocity` is the speed limits, and then the
#: share of its speed that obstacles leave the robot; these set ρ's pace.
#: `effort` is the chosen route's number from 1, or else 0, and how often the episode has resumed.
ObservationMessage: TypeAlias = JointState
PhaseMessage: TypeAlias = Vector3Stamped  # `vector.x` is ρ


def column_names(task: Task) -> list[str]:
    return ["dt", *task.state_names]


class PhaseClient:
    """Calls `act(observation, dt, phase)` with the phase of that very observation.

    One question is open at a time. If the estimator is slower than the sensor, the newest
    observation waits and older ones give it their dt, so no backlog forms. `sense` is as a
    Supervisor's. Where it gives None, the observation is acted on at once, with no phase.
    """

    def __init__(
        self,
        node: Node,
        task: Task,
        routes: Sequence[str],
        limits: Sequence[float | None],
        sense: Callable[[Sequence[float], float], tuple[list[float], float] | None],
        act: Callable[[Sequence[float], float, float | None], None],
    ) -> None:
        self._topics, self._act = (Topic(node, "phase"), Topic(node, "observation")), act
        self._routes, self._sense = ["", *routes], sense
        self._question = ObservationMessage(name=column_names(task))
        self._question.velocity = [limit or math.inf for limit in limits] + [1.0]
        self._publisher = node.create_publisher(ObservationMessage, "observation", LATCHED)
        node.create_subscription(PhaseMessage, "phase", self._answer, LATCHED)
        self.reset()

    def reset(self, route: str = "") -> None:
        """Begin an episode."""
        self._episode, self._stamp = uuid.uuid4().hex, -1
        self._question.effort = [float(self._routes.index(route)), 0.0]
        self._forget()

    def resume(self) -> None:
        """Have the estimator find its place again, as the policy node's Controller does."""
        self._question.effort[1] += 1
        self._forget()

    def _forget(self) -> None:
        self._open: tuple[Sequence[float], float] | None = None
        self._waiting: tuple[Sequence[float], float, int, float] | None = None
        self.open_since = math.inf  # the arrival of the observation that awaits its phase

    def problem(self) -> str:
        if has_partner(*self._topics):
            return ""
        return "no phase estimator; start phase_estimator_node, or set phase_source to internal"

    def ask(self, observation: Sequence[float], dt: float, stamp: int, now: float) -> None:
        if self._open:
            self._waiting = observation, dt + (self._waiting[1] if self._waiting else 0), stamp, now
            return
        if not (sensed := self._sense(observation, dt)):
            self._act(observation, dt, None)
            return
        placed, self._question.velocity[2] = sensed
        self._open, self.open_since = (observation, dt), now
        self._stamp = max(stamp, self._stamp + 1)
        write_header(self._question, self._stamp, self._episode)
        self._question.position = [dt, *placed]
        self._publisher.publish(self._question)

    def _answer(self, message: PhaseMessage) -> None:
        if not self._open or read_header(message) != (self._stamp, self._episode):
            return
        self._act(*self._open, message.vector.x)
        waiting, self._waiting, self._open, self.open_since = self._waiting, None, None, math.inf
        if waiting:
            self.ask(*waiting)
