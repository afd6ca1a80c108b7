"""The gym-pusht benchmark itself, as a Simulator: the reference for reported figures."""

import os
from typing import Any

import numpy as np

from ..errors import InputError
from ..task import Task
from .base import Published
from .pusht.simulator import PUBLISHED


class GymPushT:
    published: Published | None = PUBLISHED
    failure = ""

    def __init__(self, task: Task) -> None:
        if (task.simulator or {}).get("kind") != "pusht":
            raise InputError(f"task {task.name} is not Push-T, so gym-pusht cannot simulate it")
        os.environ["PYGAME_HIDE_SUPPORT_PROMPT"] = "1"  # it would print among the results
        try:
            from gym_pusht.envs import PushTEnv

            self.environment = PushTEnv(obs_type="state")
            self.reset(0)
        except (ImportError, AttributeError) as error:
            raise InputError(
                f"gym-pusht does not run ({error}); pip install gym-pusht 'pymunk<7'"
            ) from None
        self.task = task

    def reset(self, seed: int) -> np.ndarray:
        observation, _ = self.environment.reset(seed=int(seed))
        self._target = observation[:2]
        self.episode_score: float | None = 0.0
        self.on_goal = False
        return observation

    def step(self, action: Any, dt: float | None = None) -> np.ndarray:
        if dt is not None and abs(dt * self.environment.control_hz - 1) > 1e-6:
            raise InputError(f"gym-pusht only steps by 0.1 s, not by {dt:g} s")
        if action is not None:
            self._target = np.array(action, dtype=float)
        observation, reward, success, _, info = self.environment.step(self._target)
        self.episode_score = max(self.episode_score or 0.0, float(reward))
        self.on_goal, self.coverage = bool(success), info["coverage"]
        return observation

    @property
    def state(self) -> np.ndarray:
        return self.environment.get_obs()
