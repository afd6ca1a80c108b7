"""What only a simulator knows, as JSON on `sim/truth`, for the recorder and the window."""

from collections.abc import Mapping

import msgspec
import numpy as np
from rclpy.node import Node
from std_msgs.msg import String

from phaseformer_core.localisation.poses import frame_between
from phaseformer_core.sims.base import Simulator
from phaseformer_core.task import Pose, Task

from .qos import LATCHED

TOPIC = "sim/truth"


class Truth(msgspec.Struct, frozen=True):
    seed: int
    state: list[float]
    sensed: list[float]  # the same, as drifting wheels have it
    people: list[list[float]]  # x, y and radius
    obstacles: list[list[list[float]]]  # polygons, which may differ from one episode to the next
    collided: bool
    action: list[float] = []  # that is being held
    on_goal: bool = False
    outcomes: dict[str, int] = {}  # how many of a policy's episodes have had each

    def odometry_frame(self, task: Task) -> Pose | None:
        """Where the odometry's zero now is in the world, if the wheels drift."""
        if self.state == self.sensed or not task.robot_part.entity.space.angles:
            return None
        return frame_between(
            *(pose[task.columns(task.robot)] for pose in (self.state, self.sensed))
        )


def truth_of(simulator: Simulator, seed: int, outcomes: dict[str, int]) -> Truth:
    arrays = simulator.state, simulator.sensed, simulator.people
    state, sensed, people = (array.tolist() for array in arrays)
    obstacles = [np.round(outline, 3).tolist() for outline in simulator.scene().obstacles]
    collided = bool(simulator.collides(simulator.state)) or simulator.failure == "collision"
    action, on_goal = simulator.action.tolist(), bool(simulator.on_goal)
    return Truth(seed, state, sensed, people, obstacles, collided, action, on_goal, outcomes)


def tally(outcomes: Mapping[str, int]) -> str:
    return f"{outcomes.get('success', 0)} of {sum(outcomes.values())} episodes succeeded"


class TruthListener:
    def __init__(self, node: Node) -> None:
        self.latest: Truth | None = None
        node.create_subscription(String, TOPIC, self._hear, LATCHED)

    def _hear(self, message: String) -> None:
        self.latest = msgspec.json.decode(message.data, type=Truth)
