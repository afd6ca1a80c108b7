"""The one control step that evaluation, the Python API and the nodes all call."""

import math
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numba
import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from . import commands as limits
from . import control_step as stepping
from . import distances as _guards
from .policy_file import Policy
from .preparation import build_machine, distance_space
from .state import ASKED, REASONS

_OBSERVATION = numba.types.Array(numba.float64, 1, "A", readonly=True)
_FLOAT = np.dtype(float)
MAX_DT = 1e6


class Step(NamedTuple):
    action: np.ndarray
    phase: float
    done: bool
    reason: str  # why it is done; empty until then


class Controller:
    """Runs a policy, and owns all that an episode remembers.

    Args:
        max_speed, max_turn_rate: The robot's limits, in m/s and rad/s. A faster action is slowed
            whole, and phase and the time limit with it, so the path stays the same.
        until: Done on reaching the task's `goal` (or, if it has none, when phase ends), when
            `phase` ends, or only when `time` runs out. The time limit always holds.
        guards: Also stop on a start or a path far from the demonstrations, on a pose jump, and
            when commanded motion does not happen.
    """

    def __init__(
        self,
        policy: Policy,
        max_speed: float | None = None,
        max_turn_rate: float | None = None,
        until: Literal["goal", "phase", "time"] = "goal",
        guards: bool = True,
    ) -> None:
        self.policy, self.task = policy, policy.description.task
        try:
            self._machine = build_machine(policy)
        except ValueError as error:
            raise InputError(f"{policy.source}: damaged ({error}); train it again") from None
        self.paths = policy.tensors["paths"]
        self.start_limit = policy.description.envelope.start
        self._shape, self._size = (self.task.state_size,), self.task.action_size
        self._period, self._reasons = 1 / self.task.rate, list(REASONS)
        self._configure(max_speed, max_turn_rate, until, guards)
        self._external: Any = None
        self._step = self._compile()
        self.reset()

    @classmethod
    def load(cls, policy: str | Path, **options: Any) -> "Controller":
        """From a shipped policy's name, or a path."""
        return cls(Policy.load(policy), **options)

    def reset(self, seed: int = 0) -> None:
        """Begin a new episode. Only a method that samples has a use for `seed`."""
        self._machine.episode.view(np.uint8).fill(0)
        if self._external:
            self._external.reset(seed)

    def step(
        self, observation: ArrayLike, dt: float | None = None, phase: float | None = None
    ) -> Step:
        """The action for an observation. Once it is done, that is always the stop.

        Call it at any rate, with `dt` the seconds since the last call (by default one period of
        the task). `phase` replaces the policy's own clock. Bad input raises and changes nothing.
        """
        try:
            values = np.asarray(observation, _FLOAT)
        except (TypeError, ValueError):
            raise self._refusal(observation) from None
        if values.shape != self._shape:
            raise self._refusal(observation)
        if dt is None:
            dt = self._period
        elif not 0 <= dt <= MAX_DT:
            raise InputError(f"dt is {dt}; give the seconds since the last observation")
        if phase is None:
            phase = -1.0
        elif not 0 <= phase <= 1:
            raise InputError(f"phase is {phase}; it must be from 0 to 1")
        action = np.empty(self._size)
        phase, reason = self._step(self._machine, values, dt, phase, action)
        if reason < 0:
            raise self._refusal(observation)
        return tuple.__new__(Step, (action, phase, reason > 0, self._reasons[reason]))

    def stop(self, reason: str = "asked") -> Step | None:
        """End the episode now. None if a position is to be held, but none has been seen."""
        settings, episode = self._machine.settings[0], self._machine.episode[0]
        if not episode["reason"]:
            episode["reason"], self._reasons[ASKED] = ASKED, reason
            limits.halt(settings, episode)
        if self.task.action.kind == "position" and not episode["seen"]:
            return None
        action = episode["action"][: self._size].copy()
        return Step(action, float(episode["phase"]), True, self._reasons[episode["reason"]])

    def start_distance(self, observation: ArrayLike) -> float:
        """How far the robot is from the nearest demonstrated start, heading included."""
        state = np.asarray(observation, float)[self.task.columns(self.task.robot)]
        point = _guards.embedded(state, *distance_space(self.policy.description))
        return _guards.nearest_start(self._machine.starts, point, self._machine.episode[0])[1]

    def _configure(
        self, max_speed: float | None, max_turn_rate: float | None, until: str, guards: bool
    ) -> None:
        settings = self._machine.settings[0]
        for name, limit in ("max_speed", max_speed), ("max_turn_rate", max_turn_rate):
            if limit is not None and not limit > 0:
                raise InputError(f"{name} is {limit}; it must be above 0")
            settings[name] = limit or math.inf
        if self.task.entities[self.task.robot].kind != "vector":
            settings["max_speed"] /= self.task.unit
        if until not in ("goal", "phase", "time"):
            raise InputError(f"until is {until!r}; choose goal, phase or time")
        settings["guards"] = guards
        settings["ends_with_phase"] = until == "phase" or (until == "goal" and not self.task.goal)
        if until != "goal":
            settings["goal_tolerance"] = 0

    def _compile(self) -> Callable[..., tuple[float, int]]:
        """Load every kernel now, so that nothing compiles while the robot moves."""
        self.start_distance(np.zeros(self._shape))
        self.stop()
        if self.policy.description.network is None:
            try:
                serving = import_module("phaseformer_core.experiments.baselines.engine")
                self._external = serving.TorchNetwork(self.policy)
            except ModuleNotFoundError as error:
                raise InputError(
                    f"{self.policy.source}: a baseline needs {error.name}; install .[all] with pip"
                ) from None
            self._step_through_torch(
                self._machine, np.zeros(self._shape), 0, 0, np.empty(self._size)
            )
            return self._step_through_torch
        # The bare entry point skips Numba's dispatch on types, which `step` has settled.
        seconds, action = numba.float64, numba.float64[::1]
        machine = numba.typeof(self._machine)
        return stepping.step.compile((machine, _OBSERVATION, seconds, seconds, action))

    def _step_through_torch(
        self, machine: Any, observation: np.ndarray, dt: float, phase: float, action: np.ndarray
    ) -> tuple[float, int]:
        work = stepping.prepare(machine, observation.copy(), float(dt), float(phase))
        if work == stepping.PLAN:
            settings, memory = machine.settings[0], machine.memory
            output = self._external(
                memory[: machine.scaling.shape[1]], memory[settings["phase_at"]]
            )
            memory[settings["output_at"] :][: len(output)] = output
        return stepping.finish(machine, work, action)

    def _refusal(self, observation: object) -> InputError:
        names, given = ", ".join(self.task.entities), " ".join(repr(observation).split())
        return InputError(
            f"an observation of {self.task.name} is {self._shape[0]} finite numbers ({names}), "
            f"not {given[:120]}"
        )
