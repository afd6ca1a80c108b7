"""Finds objects that are handled alike after a part of a turn, as a cube is after a quarter.

A demonstrator takes the nearest face, so the wrist's angle is a sawtooth of the object's yaw. A few
dozen demonstrations cannot teach that. Seen from the face that was taken, it is a straight line.
"""

import math
from dataclasses import replace

import numpy as np

from ..compiling import kernel
from ..datasets.demonstrations import Demonstrations
from ..geometry import wrap
from ..layout import Layout, align_states, make_layout
from ..runtime.policy_file import Symmetry
from ..task import Task
from .contacts import Contacts

FOLDS = 1, 2, 3, 4, 6
FEWEST = 10  # episodes
CENTRES = 12  # that are tried, in each part of a turn
OVERLAP = 0.75  # of a part of a turn, on either side of its centre, within which a face is taken
CLEARER = 0.15  # of the error with fewer folds, that a symmetry must get below


def find_symmetries(
    task: Task, demos: Demonstrations, contacts: Contacts, units: np.ndarray
) -> tuple[Demonstrations, dict[str, Symmetry]]:
    """The demonstrations with each symmetric object seen from the face that was taken."""
    found, firsts = {}, demos.states[demos.episode_starts].astype(float)
    for name in filter(lambda name: _may_fold(task, name), task.passive):
        entity, columns, rows = task.entities[name], task.columns(name), contacts.first_moves(name)
        episodes = contacts.episodes[rows]
        if len(episodes) < FEWEST:
            continue
        yaws = np.array([entity.space.frame_of(state, (0, 0))[2] for state in firsts[:, columns]])
        robot = demos.states[rows][:, task.robot_columns] / units
        places = firsts[episodes][:, contacts.places[name]][:, :2]
        folds, centre, taken = _best_fit(yaws[episodes], places, robot)
        if folds > 1:
            turned = centre + wrap(folds * (yaws - centre)) / folds
            turned[episodes] = centre + taken
            for state, angle in zip(firsts[:, columns], turned - yaws, strict=True):
                entity.space.spin(state, angle)
            usual = firsts[episodes[0], columns].copy()
            entity.space.spin(usual, (taken.max() + taken.min()) / 2 - taken[0])
            found[name] = Symmetry(folds, tuple(usual.tolist()))
    if not found:
        return demos, found
    states, layout = np.array(demos.states, float, order="C"), make_layout(task)
    for name, symmetry in found.items():
        layout.entities[list(task.entities).index(name)].folds = symmetry.folds
    for first, start, end in zip(firsts, demos.episode_starts, demos.episode_ends, strict=True):
        _follow(layout, states[start:end], first)
    return replace(demos, states=states).without_flips(task), found


def _may_fold(task: Task, name: str) -> bool:
    """Not if the task itself tells its orientations apart."""
    named = [task.frame]
    if task.goal and task.goal.radius:
        size = task.goals_in(np.zeros(task.state_size)).shape[1]
        named += [task.goal.entity, task.goal.target] * (size == task.entities[name].size)
    return task.entities[name].space.is_oriented and name not in named


def _best_fit(
    yaws: np.ndarray, places: np.ndarray, robot: np.ndarray
) -> tuple[int, float, np.ndarray]:
    """The folds, the yaw in the middle of those that were taken, and each episode's from that."""
    least, best = math.inf, (1, 0.0, yaws)
    for folds in FOLDS:
        centres = np.arange(CENTRES) * math.tau / folds / CENTRES
        fits = [(*_fit(yaws - centre, folds, places, robot), centre) for centre in centres]
        error, taken, centre = min(fits, key=lambda fit: fit[0])
        if error < CLEARER * least:
            best = folds, float(centre), taken
        least = min(least, error)
    return best


def _fit(
    yaws: np.ndarray, folds: int, places: np.ndarray, robot: np.ndarray
) -> tuple[float, np.ndarray]:
    """The error of the robot's state at contact as a plane over place and yaw, and those yaws."""
    part = math.tau / folds
    taken = wrap(folds * yaws) / folds
    faces = taken + part * np.array([[0], [-1], [1]])
    known, trusted = np.column_stack([places, np.ones(len(yaws))]), np.abs(taken) < 0.4 * part
    for _ in range(3):
        weights = np.linalg.lstsq(np.column_stack([taken, known])[trusted], robot[trusted])[0]
        errors = np.square(faces[..., None] * weights[0] + known @ weights[1:] - robot).sum(axis=2)
        errors[np.abs(faces) > OVERLAP * part] = np.inf
        taken, trusted[:] = np.choose(errors.argmin(axis=0), faces), True
    return float(errors.min(axis=0).mean()), taken


@kernel
def _follow(layout: Layout, states: np.ndarray, first: np.ndarray) -> None:
    for row in range(len(states)):
        align_states(layout, states[row], states[row - 1] if row else first)
