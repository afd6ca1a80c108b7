"""A simulated wheeled base: takes `cmd_vel`, gives `odom`."""

from typing import Any

import numpy as np

from phaseformer_core.sims.base import disturbed
from phaseformer_core.sims.navigation.settings import Disturbances
from phaseformer_core.task import load_task

from .process import run
from .sim_node import SimNode, SimParameters, check_simulator


class Parameters(SimParameters, frozen=True):
    """A disturbance that is not given is the task's."""

    task: str = "nav_dual_path"
    delay: float | None = None
    noise: float | None = None
    acceleration: float | None = None
    loss: float | None = None


class NavSimNode(SimNode):
    simulator: Any

    def __init__(self, **options: Any) -> None:
        super().__init__("sim", **options)
        given = self.read_parameters(Parameters)
        task = load_task(given.task)
        check_simulator(task, "navigation", "nav_sim_node")
        names = Disturbances.__struct_fields__
        changes = {name: value for name in names if (value := getattr(given, name)) is not None}
        self.simulate(disturbed(task, **changes), given)

    def publish(self, observation: np.ndarray, stamp: int) -> None:
        twist = self.outputs[self.task.robot][1].twist.twist
        twist.linear.x, twist.angular.z = self.simulator.velocity.tolist()
        super().publish(observation, stamp)


def main() -> int:
    return run(NavSimNode)
