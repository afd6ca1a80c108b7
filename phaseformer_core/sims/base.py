"""What the episode loop and the simulator nodes need of a simulator."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from msgspec.structs import asdict, replace

from ..errors import InputError
from ..settings import convert
from ..task import Disturbances, Navigation, Task


class Published(NamedTuple):
    """How a benchmark's authors end an episode."""

    steps: int
    ends_on_success: bool


class Simulator(Protocol):
    task: Task
    published: Published | None
    failure: str  # "" or "collision"; it holds until the next reset
    episode_score: float | None  # the best so far, from 0 to 1, where the benchmark has one

    @property
    def state(self) -> np.ndarray:
        """A copy of the true state, laid out as an observation."""

    @property
    def on_goal(self) -> bool:
        """Whether the benchmark's goal is met now."""

    def reset(self, seed: int) -> np.ndarray:
        """Begin an episode that depends on `seed` alone, and return its first observation."""

    def step(self, action: Any, dt: float | None = None) -> np.ndarray | None:
        """Hold `action` (None: the last one) for `dt` seconds, by default 1 / rate.

        Returns the observation, or None if that message was lost.
        """


def make_simulator(task: Task) -> Simulator:
    """The simulator that the task names."""
    if task.simulator is None:
        raise InputError(
            f"task {task.name} has no `simulator`; run its policy on the robot, "
            "or add one to the task file and train again"
        )
    if isinstance(task.simulator, Navigation):
        from .navigation.simulator import NavigationSimulator

        return NavigationSimulator(task)
    from .pusht.simulator import PushTSimulator

    return PushTSimulator(task)


def disturbed(task: Task, **changes: float) -> Task:
    """The task with these of its simulator's `disturbances` changed."""
    if not isinstance(room := task.simulator, Navigation):
        raise InputError(
            f"task {task.name} has no navigation simulator to disturb; "
            f"leave out {', '.join(changes)}"
        )
    disturbances = convert(asdict(room.disturbances) | changes, Disturbances, "disturbances")
    return replace(task, simulator=replace(room, disturbances=disturbances))
