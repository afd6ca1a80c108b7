"""The Minimal Iterative Policy (Pan et al. 2025)."""

import math

import torch
from torch import Tensor

from .base import Baseline, Field

LATE = 0.9  # t*, the time of the second pass


class Mip(Baseline):
    """Two regressions on the chunk a: f(0, 0), and f(a + (1 - t*) ε, t*).

    Their errors are divided by t* and by 1 - t*. It acts with f(f(0, 0), t*).
    """

    def build(self) -> None:
        self.field = Field(self.recipe.network, math.prod(self.shape), self.inputs)

    def objective(self, seen: Tensor, actions: Tensor) -> Tensor:
        noisy = actions + (1 - LATE) * torch.randn_like(actions)
        first = self.mean_error(self._guess(seen) / LATE, actions / LATE)
        return first + self.mean_error(self._refine(noisy, seen) / (1 - LATE), actions / (1 - LATE))

    def predict(self, seen: Tensor, generator: torch.Generator) -> Tensor:
        return self._refine(self._guess(seen), seen)

    def _guess(self, seen: Tensor) -> Tensor:
        return self.field(seen.new_zeros(len(seen), *self.shape), seen.new_zeros(len(seen)), seen)

    def _refine(self, chunk: Tensor, seen: Tensor) -> Tensor:
        return self.field(chunk, seen.new_full(seen.shape[:1], LATE), seen)
