"""Scenes that the demonstrations did not show, but whose right actions follow from theirs."""

import numpy as np

from ...datasets.demonstrations import Demonstrations
from ...layout import robot_differences
from ...objects.contacts import Contacts
from ...objects.tracker_noise import denoised
from ...recipe import Augmentation
from ...routes.scales import Scales
from ...task import Task
from .hands import Hands
from .misses import Misses
from .scenes import Scenes

NARROW, WIDEST = 0.2, 1.5  # lengths before a contact at which the funnel opens, and stops opening
JITTER, TURN_JITTER = 0.0025, 0.02  # σ of an object: of its extent, and in rad


class Variations:
    """Rows are those of `demos`, and `phases` has the ρ of each.

    Attributes:
        states: Those of `demos` without their tracker's noise, which `apply` draws anew.
    """

    def __init__(
        self,
        task: Task,
        demos: Demonstrations,
        phases: np.ndarray,
        is_aligned: bool,
        scales: Scales,
        settings: Augmentation,
    ) -> None:
        self.contacts = contacts = Contacts(task, demos, scales)
        demos, self._noise = denoised(task, demos)
        self.states, self._settings = demos.states, settings
        self._funnel = settings.funnel * (contacts.to_go - NARROW).clip(0, WIDEST)
        self._headings, self._jitter = _headings(contacts), _jitter(contacts)
        self._false_step = settings.false_motion * _usual_steps(task, demos)
        self._hands, self._misses = Hands(contacts, phases, settings.shift), None
        # Otherwise the network cannot tell a miss from a scene that it was not shown.
        if settings.misses and contacts.grips.any() and (is_aligned or self._hands.pairs):
            self._misses = Misses(contacts, demos, phases, self._funnel)

    def apply(self, scenes: Scenes, rows: np.ndarray, random: np.random.Generator) -> None:
        """Change `scenes` in place. They were drawn at `rows`."""
        errors, shifts, windows = scenes.errors, scenes.shifts, scenes.windows
        noise = random.standard_normal((2 + windows.shape[1], *errors.shape), np.float32)
        # An error along the way would be corrected backwards as often as forwards, and hold it up.
        heading = self._headings[rows]
        aside = noise[0] - heading * (noise[0] * heading).sum(axis=1, keepdims=True)
        errors += aside * self._funnel[rows, None] * self.contacts.lengths
        shifts += noise[1] * self._jitter
        # Each step has its own as well, or the acceleration would be there to copy.
        scenes.drifts[:, 1:] = (noise[2] + noise[3:]).cumsum(0).swapaxes(0, 1) * self._false_step
        self._hands.apply(scenes, rows, random)
        if self._misses:
            self._misses.apply(scenes, round(self._settings.misses * len(rows)), random)
        if self._noise.any():
            windows += self._noise * random.standard_normal(windows.shape, np.float32)


def _headings(contacts: Contacts) -> np.ndarray:
    """By row, the unit tangent along which the robot moves, in lengths."""
    demos, along, lengths = contacts.demos, contacts.along, contacts.lengths
    later = np.minimum(np.searchsorted(along, along + NARROW), contacts.lasts)
    steps = robot_differences(contacts.task, demos.states, demos.states[later])
    steps = steps * (lengths > 0) / (lengths + 1e-30)
    return steps / (np.linalg.norm(steps, axis=1, keepdims=True) + 1e-30)


def _jitter(contacts: Contacts) -> np.ndarray:
    """By column, so that no object's last digits tell one demonstration from another."""
    jitter, states = np.zeros(contacts.task.state_size), contacts.demos.states
    for name, place in contacts.places.items():
        jitter[contacts.task.columns(name)] = TURN_JITTER
        jitter[place] = JITTER * np.linalg.norm(np.ptp(states[:, place], axis=0))
    return jitter


def _usual_steps(task: Task, demos: Demonstrations) -> np.ndarray:
    """The root mean square of each value's step, alike along the axes of a place or a turn."""
    steps = np.delete(np.diff(demos.states, axis=0), demos.episode_ends[:-1] - 1, 0)
    squares = np.square(steps).mean(axis=0)
    for name in filter(lambda name: task.entities[name].coordinates, task.entities):
        squares[task.place_columns(name)] = squares[task.place_columns(name)].mean()
    for first in task.quaternion_columns:
        squares[first : first + 4] = 4 * squares[first : first + 4].sum() / 3
    return np.sqrt(squares)
