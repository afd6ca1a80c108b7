"""What the simulators on MuJoCo share. Loading their tasks needs no MuJoCo."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from .base import Simulator

if TYPE_CHECKING:
    from .mujoco_world import World

STARTS, SENSORS, PERSON = range(3)  # an episode's streams of random numbers
TO_MUJOCO, FROM_MUJOCO = [0, 1, 2, 6, 3, 4, 5], [0, 1, 2, 4, 5, 6, 3]  # its poses have qw first


def build_world(path: Path, numbers: Mapping[str, ArrayLike]) -> "World":
    return _import_world()(path, numbers)


def _import_world() -> type["World"]:
    try:
        from .mujoco_world import World
    except ImportError as error:
        raise InputError(f"this simulator needs MuJoCo ({error}); pip install mujoco") from None
    return World


class MujocoSimulator(Simulator):
    """A world with a tracker, whose errors are in demonstrations too, and a scripted expert."""

    world: "World"

    @classmethod
    def require_installed(cls) -> None:
        _import_world()

    @abstractmethod
    def lay_out(self, random: np.random.Generator) -> None:
        """Build `world` for a new episode."""

    @abstractmethod
    def drive(self, action: np.ndarray, dt: float) -> None:
        """Give the servos their targets for the next `dt` seconds."""

    @abstractmethod
    def measure(self) -> np.ndarray:
        """The true state of `world`."""

    @abstractmethod
    def track(self, state: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """One reading of that state by the sensors."""

    @abstractmethod
    def script(self, random: np.random.Generator) -> Iterator[np.ndarray]:
        """The expert's actions, one for each period, to the end of a demonstration."""

    def begin(self, seed: int) -> np.ndarray:
        starts, self._sensors, person = (
            np.random.default_rng([seed, stream]) for stream in (STARTS, SENSORS, PERSON)
        )
        self.lay_out(starts)
        self._script, self._scripted = self.script(person), 0
        self._has_script_ended = False
        return self._read()

    def advance(self, action: np.ndarray, dt: float) -> np.ndarray:
        self.drive(action.clip(*self._limits), dt)
        self.world.run(dt)
        return self._read()

    @cached_property
    def _limits(self) -> tuple[np.ndarray, ...]:
        return tuple(self.task.action_limits)

    @property
    def sensed(self) -> np.ndarray:
        return self._reading.copy()

    def expert(self) -> np.ndarray:
        """The script's action for the present time; after its end, the task's stop."""
        while self._scripted <= self.world.data.time * self.task.rate + 0.5:
            action = next(self._script, None)
            self._scripted, self._has_script_ended = self._scripted + 1, action is None
            self._shown = self.action * self.task.is_target if action is None else action
        return self._shown

    @property
    def expert_is_done(self) -> bool:
        return self._has_script_ended

    def _read(self) -> np.ndarray:
        state = self.measure()
        self._reading = self.track(state, self._sensors)
        return state
