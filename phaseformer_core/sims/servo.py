"""A point or a set of joints that follows its commands, for tasks with no simulator."""

from typing import Any

import numpy as np

from ..demos.demonstrations import Demonstrations
from ..task import Task
from .simulator import Published


class Follower:
    """Integrates a velocity, or closes a share α of the gap to a position target each step.

    α is fitted to the demonstrations, x′ − x = α (u − x), because a policy learns to aim as far
    ahead as the real servo lags. Episodes begin where it was last placed.
    """

    published: Published | None = None
    episode_score: float | None = None
    failure = ""
    on_goal = False

    def __init__(self, task: Task, demos: Demonstrations) -> None:
        self.task = task
        rows = np.delete(np.arange(len(demos.states)), demos.episode_ends - 1)
        states = demos.states[rows]
        gaps, moves = demos.actions[rows] - states, demos.states[rows + 1] - states
        share = (gaps * moves).sum(axis=0) / np.maximum(np.square(gaps).sum(axis=0), 1e-18)
        self._lag = 1 - share.clip(0, 1)
        self.place(demos.states[0])

    def place(self, state: Any) -> np.ndarray:
        self._start = self._state = np.array(state, float)
        self._command = self._state * (self.task.action.kind == "position")
        return self.state

    def reset(self, seed: int) -> np.ndarray:
        return self.place(self._start)

    def step(self, action: Any, dt: float | None = None) -> np.ndarray:
        dt = 1 / self.task.rate if dt is None else dt
        self._command = command = self._command if action is None else np.array(action, float)
        if self.task.action.kind == "position":
            self._state = command + (self._state - command) * self._lag ** (dt * self.task.rate)
        else:
            self._state = self._state + command * dt
        return self.state

    @property
    def state(self) -> np.ndarray:
        return self._state.copy()
