"""A robot that answers commands as its demonstrations say it does, for tasks with no simulator."""

import numpy as np
from numpy.typing import ArrayLike

from ..datasets.demonstrations import Demonstrations
from ..response.fitting import replayed
from ..response.model import MOTION, Response, follow, move, response_record, settle
from ..task import Task
from .base import Published

SEARCH = 2.0  # s of the recording, ahead of the robot, in which its place is looked for


class FittedRobot:
    """Follows the fitted response, in the world of one recorded episode.

    The response knows nothing of contact. So a position stays as far from its target as it did at
    the same place in the recording: a jaw stops on what it grips, and an arm rests on its support.
    Objects too are where they were at that place.

    Args:
        units: Of the robot's values, in the distance by which that place is found.
    """

    published: Published | None = None
    episode_score: float | None = None
    failure = ""
    on_goal = False

    def __init__(
        self, task: Task, response: Response, episode: Demonstrations, units: ArrayLike = 1.0
    ) -> None:
        self.task, self._episode, self._units = task, episode, np.asarray(units)
        self._response, self._robot = response_record(response, task), task.columns(task.robot)
        self._is_position = task.action.kind == "position"
        # Targets tell the place where positions cannot, as when a jaw tightens its grip.
        self._track = episode.states[:, self._robot]
        if self._is_position:
            self._track = replayed(task, episode, response)[0]
        self.reset(0)

    def reset(self, seed: int) -> np.ndarray:
        self._state, self._place = self._episode.states[0].astype(float), 0
        self._command = self._episode.actions[0].astype(float) * self._is_position
        self._motion = np.zeros(1, MOTION)[0]
        settle(self._response, self._motion, self._command)
        return self.state

    def step(self, action: ArrayLike | None, dt: float | None = None) -> np.ndarray:
        if action is not None:
            self._command = np.array(action, float)
        expected = self._motion["expected"][: self.task.action_size]
        before, robot = expected.copy(), self._state[self._robot].copy()
        follow(self._response, self._motion, self._command, dt or 1 / self.task.rate)
        if not self._is_position:
            move(self._response, robot, expected - before)
        self._find_place(expected if self._is_position else robot)
        self._state[:] = self._episode.states[self._place]
        if self._is_position:
            shown, track = self._state[self._robot], self._track[self._place]
            # What holds a joint back from its target takes up as much of a change in that target.
            held = np.abs(track - shown)
            robot = shown + (expected - track) - (expected - track).clip(-held, held)
        self._state[self._robot] = robot
        return self.state

    @property
    def state(self) -> np.ndarray:
        return self._state.copy()

    def _find_place(self, point: np.ndarray) -> None:
        """Move on to the nearest step ahead. Where the recording rests, time passes as it did."""
        ahead = self._track[self._place : self._place + 2 + round(SEARCH * self.task.rate)]
        distances = np.square((ahead - point) / self._units).sum(axis=1)
        nearest = int(distances.argmin())
        self._place += nearest or int(len(ahead) > 1 and distances[1] <= 1.1 * distances[0] + 1e-12)
