"""Moves each demonstration to scenes that lie between and around those that were shown.

From a few dozen scenes a network learns each by heart. But at any one moment of the task, the
robot's state is a smooth function of where the objects began. That function is fitted, and each
demonstration is shifted along it, so it keeps its own pace, and its own way round.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from .. import rotations
from ..datasets.demonstrations import Demonstrations
from ..routes.scales import Scales
from ..routes.trajectory import interpolate
from ..routes.warping import align
from ..task import Task
from .contacts import Contacts

FEWEST, MOST = 6, 128  # episodes; with more, there is no need
SCENES, MOST_STEPS = 300, 150_000  # in the result
MOST_KNOTS = 400
ALIKE = 0.25  # lengths, within which the fit must predict the robot at its contacts
SMALL = 0.06  # of the scenes' largest spread; along a smaller one they differ only by noise
BENDS, RIDGES = (0.0, 0.003, 0.03), (0.003, 0.03, 0.3)  # the kernels that are tried
#: Shares of an entity's variance that the fit predicts: it is not shifted, and is shifted in full.
#: A choice between two ways that goes by the scene is three quarters linear, and must not blur.
RAMP = 0.6, 0.88
VELOCITY_RAMP = (
    -0.5,
    0.3,
)  # a velocity is rougher, and goes with the state unless the fit is useless


class Examples(NamedTuple):
    """What a network is trained on."""

    demos: Demonstrations
    sources: np.ndarray  # for each episode, the one that it is a copy of
    phases: np.ndarray  # by row; alike at the same moment of the task, where that was found

    @classmethod
    def plain(cls, demos: Demonstrations) -> "Examples":
        return cls(demos, np.arange(len(demos)), demos.phases)

    @property
    def is_aligned(self) -> bool:
        return len(np.unique(self.sources)) < len(self.sources)

    def of(self, sources: np.ndarray) -> "Examples":
        """Those episodes, with their copies."""
        kept = np.isin(self.sources, sources)
        phases = self.phases[np.repeat(kept, self.demos.lengths)]
        return Examples(self.demos.select(np.flatnonzero(kept)), self.sources[kept], phases)


def transferred(task: Task, demos: Demonstrations, scales: Scales, spread: float) -> Examples:
    """`demos` followed by moved copies.

    `spread` is the σ of a move, in that of the scenes. There are copies only if `is_repeatable`.
    """
    if not (spread and (fitted := _fitted(task, demos, scales))):
        return Examples.plain(demos)
    fit, shares = fitted
    scenes, episodes = fit.scenes, fit.episodes
    copies = max(min(SCENES // len(demos), MOST_STEPS // len(demos.states)) - 1, 1)
    random, sources, pairs = np.random.default_rng(0), np.arange(len(demos)), list(demos)
    for source in np.tile(sources, copies):
        move = spread * scenes.std(axis=0) * random.standard_normal(scenes.shape[1])
        change = shares * fit.change(scenes[source], scenes[source] + move)
        values = episodes[source] + interpolate(change, fit.knots[source])
        actions = values[:, task.state_size :].clip(*task.action_limits)
        pairs.append((values[:, : task.state_size], actions))
    result = Demonstrations.from_episodes(pairs, demos.rate).without_flips(task)
    phases = np.concatenate(fit.knots) / (fit.aligned.shape[1] - 1)
    return Examples(result, np.tile(sources, copies + 1), np.tile(phases, copies + 1))


def is_repeatable(task: Task, demos: Demonstrations, scales: Scales) -> bool:
    """Whether the robot's state at its contacts follows from the scene."""
    return _fitted(task, demos, scales) is not None


def _fitted(task: Task, demos: Demonstrations, scales: Scales) -> "tuple[_Fit, np.ndarray] | None":
    """The fit and its `_shares`, if it predicts the robot at its contacts."""
    if not (task.passive and FEWEST <= len(demos) <= MOST):
        return None
    contacts = Contacts(task, demos, scales)
    weights = _weights(task, scales, contacts)
    scenes = _scenes(task, demos, contacts, weights)
    episodes = [np.hstack([_unwrapped(task, states, demos), actions]) for states, actions in demos]
    fit = _Fit(episodes, scenes, np.append(weights, np.zeros(task.action_size)))
    firsts = contacts.spans[:, 0] if len(contacts.spans) else demos.episode_ends - 1
    knots = np.concatenate(fit.knots)[firsts].astype(int)
    misses = ((fit.aligned - fit.predicted) * fit.weights)[contacts.episodes[firsts], knots]
    misses = misses[:, np.setdiff1d(task.robot_columns, contacts.grip_columns)]
    is_alike = np.median(np.linalg.norm(misses, axis=1)) <= ALIKE
    return (fit, _shares(task, fit, contacts)) if is_alike else None


class _Fit:
    """Kernel ridge regression of aligned episodes on their scenes, at each knot.

    Attributes:
        aligned: (episodes, knots, values).
        predicted: The same, each from the other episodes alone.
        knots: For each episode, the fractional knot of each step.
    """

    def __init__(self, episodes: list[np.ndarray], scenes: np.ndarray, weights: np.ndarray) -> None:
        self.episodes, self.scenes, self.weights = episodes, scenes, weights
        count = min(int(np.mean([len(values) for values in episodes])), MOST_KNOTS)
        steps = [np.linspace(0, len(values) - 1, count) for values in episodes]
        for rounds_left in reversed(range(4)):
            self.aligned = np.array(
                [interpolate(*pair) for pair in zip(episodes, steps, strict=True)]
            )
            self._regress()
            if rounds_left:
                steps = [self._steps(*pair) for pair in zip(episodes, self.predicted, strict=True)]
        self.knots = [
            np.interp(np.arange(len(values)), at + 1e-9 * np.arange(count), np.arange(count))
            for values, at in zip(episodes, steps, strict=True)
        ]
        self._smooth = gaussian_filter1d(self.aligned, count / 200 + 0.5, axis=1, mode="nearest")

    def change(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """From one scene's predicted episode to another's, (knots, values)."""
        before, after = self._kernel(np.array([start, end]), self._bend) @ self._inverse
        return np.tensordot(after - before, self._smooth - self._smooth.mean(axis=0), 1)

    def _kernel(self, scenes: np.ndarray, bend: float) -> np.ndarray:
        products = scenes @ self.scenes.T
        return 100 + products + bend * products**2

    def _regress(self) -> None:
        """Takes the kernel whose error on each episode, when that is left out, is least."""
        centred, least = self.aligned - self.aligned.mean(axis=0), np.inf
        for bend, ridge in product(BENDS, RIDGES):
            inverse = np.linalg.inv(self._kernel(self.scenes, bend) + ridge * np.eye(len(centred)))
            misses = np.tensordot(inverse / np.diag(inverse)[:, None], centred, 1)
            if (error := np.abs(misses * self.weights).sum()) < least:
                least, self._bend, self._inverse = error, bend, inverse
                self.predicted = self.aligned - misses

    def _steps(self, values: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """An episode's step at each knot. Time counts too, so that a pause is stretched evenly."""
        a, b = (
            np.column_stack(
                [(each * self.weights)[:, self.weights > 0], np.linspace(0, 1, len(each))]
            )
            for each in (predicted, values)
        )
        steps = gaussian_filter1d(np.mean(align(a, b), axis=0), 1.0, mode="nearest")
        steps[[0, -1]] = 0, len(values) - 1
        return steps


def _weights(task: Task, scales: Scales, contacts: Contacts) -> np.ndarray:
    """By column of an observation, so that each entity's whole motion counts about alike."""
    weights = np.zeros(task.state_size)
    weights[task.robot_columns] = 1 / scales.units / scales.length
    for name, place in contacts.places.items():
        weights[task.columns(name)] = 2 if task.entities[name].space.quaternion else 1
        weights[place] = 4 / (contacts.extent + 1e-12)
    weights[contacts.grip_columns] = 2 / contacts.grip_ranges
    return weights


def _unwrapped(task: Task, states: np.ndarray, demos: Demonstrations) -> np.ndarray:
    """With angles that go on from those of the very first step."""
    states, angles = states.astype(float), task.angle_columns
    states[:, angles] = np.unwrap(np.vstack([demos.states[:1], states])[:, angles], axis=0)[1:]
    return states


def _scenes(
    task: Task, demos: Demonstrations, contacts: Contacts, weights: np.ndarray
) -> np.ndarray:
    """Where each episode's objects lie before any is moved, along their principal axes."""
    passive, rows = np.delete(np.arange(task.state_size), task.robot_columns), []
    for first, (states, _) in zip(demos.episode_starts, demos, strict=True):
        still = np.argmax(np.append(contacts.touching[first : first + len(states)], True))
        rows.append(np.median(_unwrapped(task, states[: still + 1], demos), axis=0))
    mean = np.mean(rows, axis=0)
    centred = rows - mean
    for first in task.quaternion_columns:  # which vary in only three directions
        own, q = centred[:, first : first + 4], np.array(rotations.unit(mean[first:]))
        own -= np.outer(own @ q, q)
    centred = (centred * weights)[:, passive]
    along, sizes, _ = np.linalg.svd(centred, full_matrices=False)
    kept = sizes > max(SMALL * sizes[0], 0.02 * np.sqrt(len(demos)))
    return (along * sizes)[:, kept] * np.sqrt(len(demos)) / (sizes[0] + 1e-12)


def _shares(task: Task, fit: _Fit, contacts: Contacts) -> np.ndarray:
    """How much of the fitted change is applied, (knots, values). A grip is never changed."""
    size, weights = task.state_size, fit.weights.copy()
    weights[size:] = 1
    squares = [
        np.square((fit.aligned - other) * weights).sum(axis=0)
        for other in (fit.predicted, fit.aligned.mean(axis=0))
    ]
    shares, moved = np.zeros(squares[0].shape), np.array(task.moved_columns)
    groups = [np.arange(size)[task.columns(name)] for name in task.entities]
    for columns in groups + [[size + index] for index in np.flatnonzero(~task.is_target)]:
        columns = np.setdiff1d(columns, contacts.grip_columns)
        missed, whole = (values[:, columns].sum(axis=1) for values in squares)
        ramp = VELOCITY_RAMP if (columns >= size).any() else RAMP
        share = np.interp(1 - missed / (whole + 1e-12), ramp, [0, 1])
        shares[:, columns] = gaussian_filter1d(share, len(share) / 100, mode="nearest")[:, None]
    shares[:, size:] = np.where(task.is_target, shares[:, moved], shares[:, size:])
    return shares
