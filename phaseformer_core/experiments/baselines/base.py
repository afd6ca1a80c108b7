"""What the baselines have in common."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ...learning.layers import feed_forward, zero_linear
from ...learning.methods import Export, Model
from ...learning.sampling import Batch
from ...recipe import Network, Recipe

PREFIX = "torch."  # of a baseline's tensors in a policy file


class Baseline(Model):
    """Learns p(chunk | seen). `seen` is (batch, inputs); a chunk is (batch, steps, action size)."""

    narrowest_hidden = 16  # for Muon: the small sizes are narrower than any regression

    def __init__(
        self, recipe: Recipe, tokens: Sequence[int], features: int, action_size: int
    ) -> None:
        super().__init__(recipe, tokens, features, action_size)
        self.shape = recipe.actions.chunk, action_size
        self.tokens = [*tokens, 1] if recipe.phase.enabled else list(tokens)
        self.inputs = sum(self.tokens)
        self.build()

    def build(self) -> None:
        """Make the layers."""
        raise NotImplementedError

    def objective(self, seen: Tensor, actions: Tensor) -> Tensor:
        raise NotImplementedError

    def predict(self, seen: Tensor, generator: torch.Generator) -> Tensor:
        """A chunk for each row. All that is random comes from `generator`, which is on the CPU."""
        raise NotImplementedError

    def export(self) -> Export:
        """The weights as they are, for the `torch` engine. Nothing is lowered."""
        return Export("torch", {PREFIX + k: v.numpy() for k, v in self.state_dict().items()})

    def see(self, features: Tensor, phase: Tensor) -> Tensor:
        """The entities' features, then 2ρ - 1 if the recipe has phase."""
        if not self.recipe.phase.enabled:
            return features[:, : self.inputs]
        return torch.cat([features[:, : self.inputs - 1], phase * 2 - 1], 1)

    def loss(self, batch: Batch) -> Tensor:
        return self.objective(self.see(batch.features, batch.seen_phase), batch.actions)

    def mean_error(self, predicted: Tensor, wanted: Tensor) -> Tensor:
        """Under the recipe's loss, with the k-th step of a chunk weighing decay^k."""
        error = predicted.float() - wanted
        size = error.abs() if self.recipe.training.loss == "l1" else error.square()
        weights = self.recipe.actions.decay ** torch.arange(size.shape[1], device=size.device)
        return (size * (weights / weights.mean())[:, None]).mean()


def waves(times: Tensor, size: int, slowest: float) -> Tensor:
    """(n,) to (n, size): sines, then cosines, at frequencies falling from 1 to `slowest`."""
    frequencies = torch.logspace(0, math.log10(slowest), size // 2, device=times.device)
    angles = times[:, None] * frequencies
    return torch.cat([angles.sin(), angles.cos()], 1)


class Field(nn.Module):
    """f(x, t | seen), shaped as x, for t in [0, 1]: pre-norm residual blocks that widen 4 times."""

    WAVES = 8

    def __init__(self, network: Network, size: int, inputs: int) -> None:
        super().__init__()
        self.embed = nn.Linear(size + self.WAVES + inputs, network.width)
        self.norm = nn.LayerNorm(network.width, elementwise_affine=False)
        self.blocks = nn.ModuleList(
            feed_forward(network.width, 4, network.dropout) for _ in range(network.depth)
        )
        self.head = zero_linear(network.width, size)

    def forward(self, x: Tensor, time: Tensor, seen: Tensor) -> Tensor:
        hidden = self.embed(torch.cat([x.flatten(1), waves(16 * time, self.WAVES, 0.1), seen], 1))
        for block in self.blocks:
            hidden = hidden + block(self.norm(hidden))
        return self.head(self.norm(hidden)).view_as(x)
