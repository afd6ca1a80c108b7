"""A robot that answers commands as its demonstrations say it does, for tasks with no simulator."""

from collections.abc import Sequence

import numpy as np

from ..datasets.demonstrations import Demonstrations
from ..layout import as_observations, make_layout, move_robot
from ..response.fitting import replayed
from ..response.model import Motion, Response, ResponseModel, describe_response, follow, settle
from ..task import Task
from .base import Simulator

SEARCH = 2.0  # s of the recording, ahead of the robot, in which its place is looked for


class FittedRobot(Simulator):
    """Follows the fitted response, in the world of one recorded episode.

    The response knows nothing of contact. So a position stays as far from its target as it did at
    the same place in the recording: a jaw stops on what it grips, and an arm rests on its support.
    Objects too are where they were at that place.

    Args:
        units: Of the robot's values, in the distance by which that place is found.
    """

    def __init__(
        self, task: Task, response: Response, episode: Demonstrations, units: Sequence[float] = ()
    ) -> None:
        super().__init__(task)
        self._episode, self._layout = episode, make_layout(task)
        self._response = describe_response(ResponseModel.zeros(), response, task)
        self._is_target, self._places = task.is_target, task.position_columns
        self._held = np.array(task.moved_columns)[self._is_target]
        self._passive = np.delete(np.arange(task.state_size), task.robot_columns)
        self._units = as_observations(task, np.array(units or [1.0]))[self._places]
        # Targets tell the place where positions cannot, as when a jaw tightens its grip.
        self._track = episode.states.astype(float)
        self._track[:, self._held] = replayed(task, episode, response)[0][:, self._is_target]
        self.reset(0)

    def begin(self, seed: int) -> np.ndarray:
        self._place, self._motion = 0, Motion.zeros()
        settle(
            self._response, self._motion, self._episode.actions[0].astype(float) * self._is_target
        )
        return self._episode.states[0]

    def advance(self, action: np.ndarray, dt: float) -> np.ndarray:
        state, expected = self.state.copy(), self._motion.expected[: len(action)]
        before = expected.copy()
        follow(self._response, self._motion, action, dt)
        move_robot(self._layout, state, expected - before)
        if not (len(self._held) or len(self._passive)):
            return state
        state[self._held] = expected[self._is_target]
        self._find_place(state[self._places])
        shown, track = self._episode.states[self._place], self._track[self._place]
        # What holds a joint back from its target takes up as much of a change in that target.
        held, change = np.abs(track - shown), state - track
        state[self._held] = (shown + change - change.clip(-held, held))[self._held]
        state[self._passive] = shown[self._passive]
        return state

    def _find_place(self, point: np.ndarray) -> None:
        """Move on to the nearest step ahead. Where the recording rests, time passes as it did."""
        ahead = self._track[self._place : self._place + 2 + round(SEARCH * self.task.rate)]
        distances = np.square((ahead[:, self._places] - point) / self._units).sum(axis=1)
        nearest = int(distances.argmin())
        self._place += nearest or int(len(ahead) > 1 and distances[1] <= 1.1 * distances[0] + 1e-12)
