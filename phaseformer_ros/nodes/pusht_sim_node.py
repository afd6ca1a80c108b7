"""The simulated Push-T table: takes `pusher_target`, gives `pusher_pose` and `block_pose`."""

from typing import Any

from phaseformer_core.task import load_task

from .process import run
from .sim_node import SimNode, SimParameters, check_simulator


class Parameters(SimParameters, frozen=True):
    task: str = "pusht"


class PushTSimNode(SimNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("sim", **options)
        given = self.read_parameters(Parameters)
        task = load_task(given.task)
        check_simulator(task, "pusht", "pusht_sim_node")
        self.simulate(task, given)


def main() -> int:
    return run(PushTSimNode)
