"""Gives a timeout to a base that has none. It imports neither Numba nor a policy."""

import math
import time
from typing import Annotated, Any

from msgspec import Meta

from phaseformer_core.robot.supervisor import STOPS
from phaseformer_core.settings import Settings
from phaseformer_core.task import load_task

from .commands import Commands
from .process import TICK, Every, TickingNode, run


class Parameters(Settings, frozen=True):
    timeout: Annotated[float, Meta(ge=0.1, le=60)] = 0.3
    outlive_parent: bool = True  # on the robot, a dropped ssh session must not end it


class WatchdogNode(TickingNode):
    """Listens beside the base, and sends a few zeros when a moving base is left without orders."""

    def __init__(self, **options: Any) -> None:
        super().__init__("watchdog", **options)
        given = self.read_parameters(Parameters)
        self._timeout, self.outlives_parent = given.timeout, given.outlive_parent
        self._commands = Commands(self, load_task("wheeled"), self._hear)
        self._deadline, self._stops_left = math.inf, 0
        self._search_due = Every(0.1)

    def tick(self) -> None:
        if time.monotonic() > self._deadline:
            self._deadline, self._stops_left = math.inf, STOPS
            self.get_logger().warning("commands have ceased; stopping the base")
        if self._stops_left:
            self._stops_left -= 1
            self._commands.send((0.0, 0.0))
        elif self._search_due():
            known = self._commands.type
            self._commands.discover()
            if self._commands.type != known:
                self.get_logger().info(f"watching {self.resolve_topic_name('cmd_vel')}")

    def close(self, reason: str) -> None:
        # A launch ends its watchdog the moment that the policy node dies.
        for _ in range(STOPS if self._deadline < math.inf else self._stops_left):
            self._commands.send((0.0, 0.0))
            time.sleep(TICK)
        self._commands.flush()

    def _hear(self, message: Any) -> None:
        twist = getattr(message, "twist", message)
        moving = twist != type(twist)()
        self._deadline = time.monotonic() + self._timeout if moving else math.inf
        if moving:
            self._stops_left = 0


def main() -> int:
    return run(WatchdogNode)


if __name__ == "__main__":  # a robot can run it from a checkout, with nothing built
    raise SystemExit(main())
