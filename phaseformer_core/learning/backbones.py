"""The networks. Each maps (features, ρ) to its output, and is written only here."""

import math
from collections.abc import Sequence

import torch
import torch.fx
from torch import Tensor, nn

from ..recipe import Network
from .layers import AdaNorm, Attention, Gated, PhaseEmbedding, feed_forward, perceptron, zero_linear


@torch.fx.wrap
def for_each_row(constant: Tensor, like: Tensor) -> Tensor:
    return constant.expand(like.shape[0], -1)


class Backbone(nn.Module):
    """`tokens` is the number of features of each entity; any after those are not seen."""

    def __init__(self, tokens: Sequence[int], phased: bool, octaves: int = 0) -> None:
        super().__init__()
        self.tokens, self.phased = list(tokens), phased
        self.inputs, self.waves = sum(tokens) + phased * (1 + 2 * octaves), None
        if phased and octaves:
            self.waves = nn.Linear(1, 2 * octaves).requires_grad_(False)
            self.waves.weight.copy_(math.tau * 2 ** (torch.arange(2 * octaves)[:, None] // 2))
            self.waves.bias.copy_(torch.arange(2 * octaves) % 2 * math.pi / 2)

    def flat(self, features: Tensor, phase: Tensor) -> Tensor:
        """The features, then 2ρ - 1, and its sine and cosine at 1, 2, 4... turns."""
        seen = features[:, : sum(self.tokens)]
        waves = [torch.sin(self.waves(phase))] if self.waves else []
        return torch.cat([seen, phase * 2 - 1, *waves], 1) if self.phased else seen


class Mlp(Backbone):
    def __init__(
        self, network: Network, tokens: Sequence[int], outputs: int, phased: bool, octaves: int = 0
    ) -> None:
        super().__init__(tokens, phased, octaves)
        self.layers = perceptron(
            self.inputs, network.width, network.depth, outputs, network.dropout
        )

    def forward(self, features: Tensor, phase: Tensor) -> Tensor:
        return self.layers(self.flat(features, phase))


class Residual(Backbone):
    """Pre-norm residual blocks of width → 2 width → width."""

    def __init__(
        self, network: Network, tokens: Sequence[int], outputs: int, phased: bool, octaves: int = 0
    ) -> None:
        super().__init__(tokens, phased, octaves)
        self.embed = nn.Linear(self.inputs, network.width)
        self.norm = nn.LayerNorm(network.width, elementwise_affine=False)
        self.blocks = nn.ModuleList(
            feed_forward(network.width, 2, network.dropout) for _ in range(network.depth)
        )
        self.head = zero_linear(network.width, outputs)

    def forward(self, features: Tensor, phase: Tensor) -> Tensor:
        x = self.embed(self.flat(features, phase))
        for block in self.blocks:
            x = x + block(self.norm(x))
        return self.head(self.norm(x))


class Phaseformer(Backbone):
    """A learned query reads one token per entity, through blocks that ρ modulates."""

    def __init__(
        self, network: Network, tokens: Sequence[int], outputs: int, phased: bool, octaves: int = 0
    ) -> None:
        super().__init__(tokens, phased, octaves)
        width = network.width
        self.embed = nn.ModuleList(perceptron(size, width, 1, width) for size in tokens)
        self.condition = PhaseEmbedding(width)
        self.query = nn.Parameter(torch.randn(1, width))
        self.register_buffer("no_phase", torch.zeros(1, 1), False)
        self.own, self.cross, self.feed = (nn.ModuleList() for _ in range(3))
        for _ in range(network.depth):
            self.own.append(Gated(Attention(width), width, width))
            self.cross.append(Gated(Attention(width), width, width))
            self.feed.append(Gated(feed_forward(width, 4, network.dropout), width, width))
        self.norm, self.head = AdaNorm(width, width), zero_linear(width, outputs)

    def forward(self, features: Tensor, phase: Tensor) -> Tensor:
        condition = self.condition(phase if self.phased else self.no_phase)
        tokens, first = [], 0
        for embed, size in zip(self.embed, self.tokens, strict=True):
            tokens.append(embed(features[:, first : first + size]))
            first += size
        x = for_each_row(self.query, features)
        for own, cross, feed in zip(self.own, self.cross, self.feed, strict=True):
            x = feed(cross(own(x, condition), condition, *tokens), condition)
        return self.head(self.norm(x, condition))


BACKBONES = {"mlp": Mlp, "residual": Residual, "phaseformer": Phaseformer}
