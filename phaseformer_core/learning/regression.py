"""Phaseformer's objective: regression on actions, with the score penalty, and a phase estimator."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from ..recipe import Network, Recipe
from ..runtime.policy_file import COMPILED
from .backbones import BACKBONES, Mlp
from .lowering import lower
from .methods import Export, Model
from .sampling import Batch

SHORTEST_WAVE = 10  # times the noise in ρ


class Regression(Model):
    """loss = mean error(û, u) + λ mean |(u - û) · s| + mean (ρ̂ - ρ)²"""

    weights: Tensor

    def __init__(
        self, recipe: Recipe, tokens: Sequence[int], features: int, action_size: int
    ) -> None:
        super().__init__(recipe, tokens, features, action_size)
        self._features, chunk, phase = features, recipe.actions.chunk, recipe.phase
        backbone = BACKBONES[recipe.network.backbone]
        # In a long task, passes that look alike are only a little of ρ apart.
        is_filter = phase.clock == "filter"
        octaves = max(int(1 - math.log2(SHORTEST_WAVE * phase.noise)), 0) if is_filter else 0
        self.network = backbone(recipe.network, tokens, chunk * action_size, phase.enabled, octaves)
        self.estimator = None
        if phase.is_learnt:
            size = Network(width=phase.estimator.width, depth=phase.estimator.depth)
            seen = [features] if phase.estimator.start else tokens
            self.estimator = Mlp(size, seen, 1, is_filter, octaves)
        weights = recipe.actions.decay ** torch.arange(chunk, dtype=torch.float32)
        self.register_buffer("weights", (weights / weights.mean())[:, None], False)

    def loss(self, batch: Batch) -> Tensor:
        predicted = self.network(batch.features, batch.seen_phase).float()
        error = predicted.view_as(batch.actions) - batch.actions
        size = error.abs() if self.recipe.training.loss == "l1" else error.square()
        loss = (size * self.weights).mean()
        if weight := self.recipe.score.weight:
            loss = loss + weight * (error[:, 0] * batch.score).sum(1).abs().mean()
        if not self.estimator:
            return loss
        output = self.estimator(batch.features, batch.prior)
        if self.estimator.phased:
            return (
                loss
                + (output - (batch.phase - batch.prior) / self.recipe.phase.noise).abs().mean() / 4
            )
        return loss + (output - batch.phase).square().mean()

    def export(self) -> Export:
        int8 = self.recipe.network.precision == "int8"
        network, tensors = lower(self.network, self._features, "network", int8)
        if not self.estimator:
            return Export(COMPILED, tensors, network)
        estimator, more = lower(self.estimator, self._features, "estimator", int8)
        return Export(COMPILED, tensors | more, network, estimator)
