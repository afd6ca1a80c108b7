"""States in which the robot has gone on without its object, and how it tries again."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from ...datasets.demonstrations import Demonstrations
from ...layout import as_observations, robot_differences
from ...objects.contacts import Contacts
from .scenes import Scenes

COUNT, MOST_CONTACTS = 1 << 13, 256
BESIDE = 0.2  # lengths: σ of the robot about its demonstration
MISSED, FUNNELS = 0.2, 1.5  # from the approach that was shown: lengths, and widths of its funnel


class _Misses(NamedTuple):
    approaches: np.ndarray  # the row that the robot goes back to, and at which the objects stayed
    laters: np.ndarray  # the row that it has got to
    errors: np.ndarray  # its tangent from the approach
    actions: np.ndarray  # those of the approach, with the gripper open


class Misses:
    """`funnel` is the tube's σ at each row, in lengths."""

    def __init__(
        self, contacts: Contacts, demos: Demonstrations, phases: np.ndarray, funnel: np.ndarray
    ) -> None:
        self._contacts, self._demos, self._phases, self._funnel = contacts, demos, phases, funnel
        self._is_robot = as_observations(contacts.task, np.ones(len(contacts.scales.units)))
        random = np.random.default_rng(0)
        chosen = random.permutation(len(contacts.spans))[:MOST_CONTACTS]
        found = [self._around(contact, COUNT // len(chosen), random) for contact in chosen]
        self._table = [np.concatenate(values) for values in zip(*found, strict=True)]

    def __len__(self) -> int:
        return len(self._table[0]) if self._table else 0

    def apply(self, scenes: Scenes, count: int, random: np.random.Generator) -> None:
        """Turn the first `count` scenes into misses."""
        chosen = random.integers(len(self), size=count)
        misses, phases = _Misses(*(values[chosen] for values in self._table)), self._phases
        # The robot's motion is that of any other sample, so it does not give the miss away.
        motion = (scenes.windows[:count] - scenes.windows[:count, :1]) * self._is_robot
        scenes.windows[:count] = self._demos.states[misses.approaches, None] + motion
        scenes.actions[:count] = misses.actions[:, None]
        scenes.phases[:count] = phases[misses.approaches]
        scenes.priors[:count] = phases[np.where(chosen % 2, misses.approaches, misses.laters)]
        scenes.errors[:count], scenes.shifts[:count] = misses.errors, 0

    def _around(self, contact: int, count: int, random: np.random.Generator) -> _Misses:
        contacts, states, actions = self._contacts, self._demos.states, self._demos.actions
        (first, end), approach = contacts.spans[contact], contacts.approaches[contact]
        opened, grips = self._opened(approach, first), contacts.grip_columns
        laters = approach + ((end - approach) * random.random(count) ** 1.5).astype(int)
        noise = random.standard_normal((count, states.shape[1]))
        robots = states[laters] + BESIDE * contacts.lengths * noise
        # An empty gripper closes farther than one that holds something.
        shut = states[(first + end) // 2, grips]
        anywhere = shut + random.uniform(-0.3, 1, (count, 1)) * (states[opened, grips] - shut)
        robots[:, grips] = np.where(random.random((count, 1)) < 0.5, robots[:, grips], anywhere)
        misses = (
            np.full(count, approach),
            laters,
            robot_differences(contacts.task, states[[approach] * count], robots),
            np.tile(np.where(contacts.grips, actions[opened], actions[approach]), (count, 1)),
        )
        is_off = self._is_off(robots, opened, first)
        return _Misses(*(values[is_off] for values in misses))

    def _is_off(self, robots: np.ndarray, opened: int, first: int) -> np.ndarray:
        """Within the funnel the robot is still on its way, and must not be sent back."""
        contacts, columns = self._contacts, self._contacts.task.position_columns
        lengths = contacts.lengths.copy()
        lengths[contacts.grip_columns] = 2 * contacts.grip_ranges
        shown = self._demos.states[opened : first + 1, columns] / lengths[columns]
        gaps, nearest = cKDTree(shown).query(robots[:, columns] / lengths[columns])
        return gaps > MISSED + FUNNELS * self._funnel[opened + nearest] * np.sqrt(len(columns))

    def _opened(self, approach: int, first: int) -> int:
        """The last row up to `approach` at which the gripper is as far as it gets from its grip."""
        contacts, actions = self._contacts, self._demos.actions
        rows = np.arange(self._demos.episode_starts[contacts.episodes[first]], approach + 1)
        apart = np.abs(actions[rows] - actions[first])[:, contacts.grips].sum(axis=1)
        return int(rows[apart >= 0.9 * apart.max()][-1])
