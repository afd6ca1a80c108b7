"""Demonstrations to batches, augmented afresh each time and through the robot's own features."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..actions.base import Steering
from ..compiling import compiled
from ..datasets.demonstrations import Demonstrations
from ..features import (
    Features,
    describe_features,
    feature_sizes,
    frame_at,
    sees_goal,
    shift_targets,
    write_features,
)
from ..layout import as_observations, correct_action, displace_robot, rotate_action
from ..recipe import Recipe
from ..routes.scales import Scales
from ..task import Task
from .augmentation import mirror_actions, mirror_states
from .score import action_scores

BANDWIDTH = 0.1  # lengths, where the recipe gives none
#: On a track, each sample's tube is scaled by up to the first, and down to the second times less.
#: The network must hold the robot to millimetres, and bring it back from where it is resumed.
TRACK_TUBE, TUBE_RANGE = 6.0, 60.0


class Batch(NamedTuple):
    """Scaled as the networks see it. (u - û) · s is the same in these units as in the task's."""

    features: Tensor  # (batch, features)
    phase: Tensor  # (batch, 1)
    seen_phase: Tensor  # with the recipe's noise
    actions: Tensor  # (batch, chunk, action size)
    score: Tensor  # (batch, action size)


class _Table(NamedTuple):
    """One row for each step."""

    states: np.ndarray
    actions: np.ndarray
    scores: np.ndarray
    aims: np.ndarray  # see `write_features`
    routes: np.ndarray
    phases: np.ndarray
    steps_before: np.ndarray
    steps_after: np.ndarray


class Sampler:
    """Draws from the `episodes` given. `routes` numbers the route of each demonstration."""

    def __init__(
        self,
        task: Task,
        demos: Demonstrations,
        routes: np.ndarray,
        recipe: Recipe,
        scales: Scales,
        episodes: np.ndarray,
    ) -> None:
        self._task, self._recipe, inputs = task, recipe, (task, recipe.inputs, routes.max() + 1)
        self._described = describe_features(Features.zeros(), *inputs, scales.response.gain)
        self.tokens, self.features = feature_sizes(*inputs)
        self._table = _tabulate(task, demos.select(episodes), routes[episodes], recipe, scales)
        augmentation = recipe.augmentation
        spread = as_observations(task, scales.length * scales.units)
        spread[task.turn_columns] = scales.length / scales.radius
        self._tube = augmentation.tube * spread[task.robot_columns]
        self._steering = Steering(augmentation.gain * scales.frequency, scales.speed, 1 / task.rate)
        self._rows = np.arange(len(self._table.states))
        if recipe.inputs.track:
            self._rows = _by_rarity(self._table.actions[:, ~task.is_target])
        self.scaling = self._measure_scaling()

    def draw(self, size: int, random: np.random.Generator) -> Batch:
        features, phase, actions, score = self._draw_unscaled(size, random)
        scaling, noise = self.scaling, self._recipe.phase.noise * random.standard_normal(size)
        arrays = (
            (features - scaling["input_mean"]) * scaling["input_gain"],
            phase[:, None],
            np.clip(phase + noise, 0, 1)[:, None],
            (actions - scaling["action_mean"]) / scaling["action_unit"],
            score * scaling["action_unit"],
        )
        return Batch(*(torch.from_numpy(np.asarray(array, np.float32)) for array in arrays))

    def _draw_unscaled(self, size: int, random: np.random.Generator) -> tuple[np.ndarray, ...]:
        table, recipe, augmentation = self._table, self._recipe, self._recipe.augmentation
        rows = self._rows[random.integers(len(self._rows), size=size)]
        ages = np.minimum(np.arange(recipe.inputs.history + 1), table.steps_before[rows, None])
        windows = table.states[rows[:, None] - ages]
        aims = table.aims[rows]
        if augmentation.hindsight and not recipe.inputs.track:
            later = random.integers(*augmentation.horizon, size=size, endpoint=True)
            chosen = random.random(size) < augmentation.hindsight
            aims[chosen] = table.states[(rows + np.minimum(later, table.steps_after[rows]))[chosen]]
        noise = random.standard_normal((size, len(self._tube)), np.float32)
        if recipe.inputs.track:
            noise *= TRACK_TUBE * TUBE_RANGE ** -random.random((size, 1))
        errors = as_observations(self._task, self._tube * noise)
        features = np.empty((size, self.features), np.float32)
        actions = np.empty((size, recipe.actions.chunk, table.actions.shape[1]), np.float32)
        score = table.scores[rows]
        settings = self._described, recipe.actions.achieved, self._steering
        _fill(*settings, table, rows, windows, aims, errors, features, actions, score)
        return features, table.phases[rows], actions, score

    def _measure_scaling(self) -> dict[str, np.ndarray]:
        features, _, chunks, _ = self._draw_unscaled(16_384, np.random.default_rng(0))
        features, actions = features.astype(float), chunks.reshape(-1, chunks.shape[2])
        mean, spread = features.mean(axis=0), features.std(axis=0)
        if self._recipe.inputs.scaling == "range":
            spread = np.ptp(features, axis=0) / 2
            mean = features.min(axis=0) + spread
        # An input that never varied says nothing, and must not be amplified when it does.
        varies = spread > 1e-6 * np.maximum(1, np.abs(mean))
        centre = actions.mean(axis=0, dtype=float)
        reach = actions.std(axis=0, dtype=float)
        if self._recipe.actions.scaling == "range":
            reach = np.ptp(actions, axis=0) / 2
            centre = actions.min(axis=0) + reach
        unit = self._recipe.actions.unit or np.maximum(reach, 1e-9)
        scaling = {
            "input_mean": mean,
            "input_gain": varies / np.where(varies, spread, 1),
            "action_mean": centre,
            "action_unit": np.broadcast_to(unit, centre.shape),
        }
        return {name: values.astype(np.float32) for name, values in scaling.items()}


def _by_rarity(velocities: np.ndarray) -> np.ndarray:
    """Rows to draw from, in which a metre of docking is not lost in a kilometre of cruising."""
    bins = (4 * velocities / (np.abs(velocities).max(axis=0) + 1e-12)).round()
    keys = bins @ np.sqrt(np.arange(2, 2 + bins.shape[1]))
    _, kinds, counts = np.unique(keys, return_inverse=True, return_counts=True)
    weights = counts[kinds] ** -0.5
    return np.random.default_rng(0).choice(len(keys), 1 << 16, p=weights / weights.sum())


def _tabulate(
    task: Task, demos: Demonstrations, routes: np.ndarray, recipe: Recipe, scales: Scales
) -> _Table:
    states, actions = (np.array(a, float, order="C") for a in (demos.states, demos.actions))
    rows, lengths = np.arange(len(states)), np.repeat(demos.lengths, demos.lengths)
    before = rows - np.repeat(demos.episode_starts, demos.lengths)
    after = lengths - 1 - before
    if recipe.actions.achieved:
        robot, source = states[:, task.moved_columns], rows - (after == 0)
        actions[:] = (lengths - 1)[:, None] * (robot[source + 1] - robot[source])
    scores = np.zeros_like(actions)
    if recipe.score.weight:
        bandwidth = recipe.score.bandwidth or BANDWIDTH * scales.length
        weights = as_observations(task, 1 / scales.units)
        for first in task.quaternion_columns:
            weights[first : first + 4] /= 2  # for a radian, in place of a quaternion's value
        scores = action_scores(task, demos, weights, bandwidth, recipe.score.references)
        scores *= scales.response.gain * ~task.is_grip
    goals, has_goal = states[rows + after], sees_goal(task, recipe.inputs)
    if task.goal and has_goal and not recipe.augmentation.end_goals:
        goals[:, task.columns(task.goal.entity)] = task.goal.states[0]
    table = _Table(
        states,
        actions,
        scores,
        np.hstack([states, actions]) if recipe.inputs.track else goals,
        np.repeat(routes, demos.lengths),
        demos.phases,
        before,
        after,
    )
    # A mirror image heads for the mirrored goal, which an object's policy must be told of.
    is_sound = (has_goal or not task.has_objects) and not (routes.any() or recipe.inputs.track)
    if not (recipe.augmentation.mirror and task.mirror and is_sound):
        return table
    image = table._replace(
        states=mirror_states(task, states),
        actions=mirror_actions(task, actions, not recipe.actions.achieved),
        scores=mirror_actions(task, scores, False),
        aims=mirror_states(task, goals),
    )
    return _Table(*(np.concatenate(pair) for pair in zip(table, image, strict=True)))


@compiled
def _fill(
    described: Features,
    achieved: bool,
    steering: Steering,
    table: _Table,
    rows: np.ndarray,
    windows: np.ndarray,
    aims: np.ndarray,
    errors: np.ndarray,
    features: np.ndarray,
    actions: np.ndarray,
    score: np.ndarray,
) -> None:
    """Features and targets for displaced windows: the inverse of `action_chunks.add_plan`."""
    action, layout = np.empty(actions.shape[2]), described.layout
    for sample, row in enumerate(rows):
        window, error = windows[sample], errors[sample]
        for state in window:
            displace_robot(layout, state, error)
        start = table.states[row - table.steps_before[row]]
        write_features(described, window, start, aims[sample], table.routes[row], features[sample])
        angle = -frame_at(described, window[0])[2]
        cos, sin = math.cos(angle), math.sin(angle)
        rotate_action(layout, score[sample], cos, sin)
        for step in range(actions.shape[1]):
            shown = table.actions[row + min(step, table.steps_after[row])]
            for index in range(len(action)):
                action[index] = shown[index]
            correct_action(layout, action, error, described.gain, steering)
            if not achieved:
                shift_targets(described, window[0], action, -1.0)
            rotate_action(layout, action, cos, sin)
            for index in range(len(action)):
                actions[sample, step, index] = action[index] - described.track * shown[index]
