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
from ..layout import as_observations, correct_action, displace_entities, rotate_action
from ..objects.transfer import Examples
from ..recipe import Recipe
from ..routes.scales import Scales
from ..task import Task
from .augmentation import mirror_actions, mirror_states
from .score import action_scores
from .variations import Variations
from .variations.pauses import plans_past_pauses, rows_in_motion
from .variations.scenes import Scenes

BANDWIDTH = 0.1  # lengths, where the recipe gives none
#: On a track, each sample's tube is scaled by up to the first, and down to the second times less.
#: The network must hold the robot to millimetres, and bring it back from where it is resumed.
TRACK_TUBE, TUBE_RANGE = 6.0, 60.0
WIDER = 2.0  # times the noise in ρ, that the filter learns to undo
LARGEST_SCORE = 0.3  # its mean size, in the units of the loss
LOST = 0.03  # of the samples, in which the filter's last ρ is anywhere
SHAKEN, SHAKEN_TURN = 2.0, 0.3  # in `Objects.near`, and in rad


class Batch(NamedTuple):
    """Scaled as the networks see it. (u - û) · s is the same in these units as in the task's."""

    features: Tensor  # (batch, features)
    phase: Tensor  # (batch, 1)
    seen_phase: Tensor  # with the recipe's noise
    prior: Tensor  # what the filter is to correct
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
    """Draws from `examples`. `routes` numbers the route of each of their sources."""

    def __init__(
        self,
        task: Task,
        routes: np.ndarray,
        recipe: Recipe,
        scales: Scales,
        near: float,
        examples: Examples,
    ) -> None:
        self._task, self._recipe, inputs = task, recipe, (task, recipe.inputs, routes.max() + 1)
        self._described = describe_features(Features.zeros(), *inputs, scales.response.gain, near)
        self.tokens, self.features = feature_sizes(*inputs)
        augmentation = recipe.augmentation
        self._table = _tabulate(task, examples, routes[examples.sources], recipe, scales)
        self._noise, self._hindsight = recipe.phase.noise, augmentation.hindsight
        self._limits = np.where(task.is_target, [[-np.inf], [np.inf]], task.action_limits)
        self._tube = augmentation.tube * scales.tangent_lengths(task)[task.robot_columns]
        self._steering = Steering(augmentation.gain * scales.frequency, scales.speed, 1 / task.rate)
        self._rows, self._variations = np.arange(len(self._table.states)), None
        if recipe.inputs.track:
            self._rows, self._hindsight = _by_rarity(self._table.actions[:, ~task.is_target]), 0
        # A `frame` already makes all scenes alike. Only episodes that are alike too need more.
        if task.passive and augmentation.varies_scenes and (examples.is_aligned or not task.frame):
            self._variations = self._vary(examples.is_aligned, scales)
        self.scaling = self._measure_scaling()
        if self._variations and not recipe.score.bandwidth:
            # A score is 1 / length, so on a small task, or a fast one, it would drown the loss.
            size = np.linalg.norm(self._table.scores * self.scaling["action_unit"], axis=1).mean()
            self._table.scores[:] /= max(size / LARGEST_SCORE, 1)

    def _vary(self, is_aligned: bool, scales: Scales) -> Variations:
        task, table, recipe = self._task, self._table, self._recipe
        ends = np.flatnonzero(table.steps_after == 0) + 1
        shown = Demonstrations(table.states.copy(), table.actions, ends, task.rate)
        variations = Variations(task, shown, table.phases, is_aligned, scales, recipe.augmentation)
        table.states[:], contacts = variations.states, variations.contacts
        self._rows = rows_in_motion(contacts)
        self._plans = plans_past_pauses(contacts, recipe.actions.chunk)
        if contacts.grips.any():  # what is carried gets to its goal
            self._hindsight = 0
        return variations

    def draw(self, size: int, random: np.random.Generator) -> Batch:
        features, phase, prior, actions, score = self._draw_unscaled(size, random)
        scaling, noise = self.scaling, self._noise * random.standard_normal(size)
        if self._recipe.phase.clock == "filter":
            prior = np.clip(prior + WIDER * self._noise * random.standard_normal(size), 0, 1)
            prior = np.where(random.random(size) < LOST, random.random(size), prior)
        arrays = (
            (features - scaling["input_mean"]) * scaling["input_gain"],
            phase[:, None],
            np.clip(phase + noise, 0, 1)[:, None],
            prior[:, None],
            (actions - scaling["action_mean"]) / scaling["action_unit"],
            score * scaling["action_unit"],
        )
        return Batch(*(torch.from_numpy(np.asarray(array, np.float32)) for array in arrays))

    def _draw_unscaled(
        self, size: int, random: np.random.Generator, shaken: np.ndarray | float = 0.0
    ) -> tuple[np.ndarray, ...]:
        """`shaken` is the σ by which every value is displaced, besides."""
        table, recipe, augmentation = self._table, self._recipe, self._recipe.augmentation
        rows = self._rows[random.integers(len(self._rows), size=size)]
        ages = np.minimum(np.arange(recipe.inputs.history + 1), table.steps_before[rows, None])
        windows = table.states[rows[:, None] - ages]
        aims = table.aims[rows]
        if self._hindsight:
            later = random.integers(*augmentation.horizon, size=size, endpoint=True)
            chosen = random.random(size) < self._hindsight
            aims[chosen] = table.states[(rows + np.minimum(later, table.steps_after[rows]))[chosen]]
        noise = random.standard_normal((size, len(self._tube)), np.float32)
        if recipe.inputs.track:
            noise *= TRACK_TUBE * TUBE_RANGE ** -random.random((size, 1))
        errors = as_observations(self._task, self._tube * noise)
        ahead = np.minimum(np.arange(recipe.actions.chunk), table.steps_after[rows, None])
        plans = self._plans[rows] if self._variations else rows[:, None] + ahead
        shown, phases = table.actions.take(plans, axis=0), table.phases[rows]
        scenes = Scenes.of(windows, shown, phases, errors)
        if self._variations:
            self._variations.apply(scenes, rows, random)
        if np.any(shaken):
            scenes.shifts[:] += shaken * random.standard_normal(errors.shape)
        features = np.empty((size, self.features), np.float32)
        actions, score = np.empty(shown.shape, np.float32), table.scores[rows]
        settings = self._described, recipe.actions.achieved, self._steering, self._limits
        _fill(*settings, table, rows, scenes, aims, features, actions, score)
        return features, phases, scenes.priors, actions, score

    def _shaking(self) -> np.ndarray:
        """Puts all places on one scale, and all turns. An axis that hardly varies says little."""
        task, shaken = self._task, np.zeros(self._task.state_size)
        shaken[task.turn_columns] = SHAKEN_TURN
        for name in filter(lambda name: task.entities[name].coordinates, task.entities):
            shaken[task.place_columns(name)] = SHAKEN * self._described.near
        return shaken

    def _measure_scaling(self) -> dict[str, np.ndarray]:
        random = np.random.default_rng(0)
        features, *_, chunks, _ = self._draw_unscaled(16_384, random)
        if self._described.pair_count or self._task.quaternion_columns:
            features = self._draw_unscaled(16_384, random, self._shaking())[0]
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
    task: Task, examples: Examples, routes: np.ndarray, recipe: Recipe, scales: Scales
) -> _Table:
    demos = examples.demos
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
        examples.phases,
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
    limits: np.ndarray,
    table: _Table,
    rows: np.ndarray,
    scenes: Scenes,
    aims: np.ndarray,
    features: np.ndarray,
    actions: np.ndarray,
    score: np.ndarray,
) -> None:
    """Features and targets for displaced windows: the inverse of `action_chunks.add_plan`."""
    action, layout = np.empty(actions.shape[2]), described.layout
    change = np.empty(layout.state_size)
    for sample, row in enumerate(rows):
        window, error, shift = scenes.windows[sample], scenes.errors[sample], scenes.shifts[sample]
        for age, state in enumerate(window):
            for index in range(len(change)):
                change[index] = error[index] + shift[index] + scenes.drifts[sample, age, index]
            displace_entities(layout, state, change)
        start = table.states[row - table.steps_before[row]]
        write_features(described, window, start, aims[sample], table.routes[row], features[sample])
        angle = -frame_at(described, window[0])[2]
        cos, sin = math.cos(angle), math.sin(angle)
        rotate_action(layout, score[sample], cos, sin)
        for step in range(actions.shape[1]):
            shown = scenes.actions[sample, step]
            for index in range(len(action)):
                action[index] = shown[index]
            correct_action(layout, action, error, described.gain, steering)
            # Beside an object, a command that is at its limit is the usual one.
            for index in range(len(action) if described.pair_count else 0):
                action[index] = min(max(action[index], limits[0, index]), limits[1, index])
            if not achieved:
                shift_targets(described, window[0], action, -1.0)
            rotate_action(layout, action, cos, sin)
            for index in range(len(action)):
                actions[sample, step, index] = action[index] - described.track * shown[index]
