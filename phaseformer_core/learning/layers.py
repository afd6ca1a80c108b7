"""Building blocks. Every tensor is (batch, width): a token is a tensor of its own."""

import torch
import torch.fx
from torch import Tensor, nn
from torch.nn import functional

HEADS = 4


@torch.fx.wrap
def attend(query: Tensor, keys: Tensor, values: Tensor, heads: int) -> Tensor:
    """Attention of one query over keys and values that are laid end to end."""
    width = query.shape[1]
    split = (keys.shape[1] // width, heads, width // heads)
    logits = (query.unflatten(1, (1, *split[1:])) * keys.unflatten(1, split)).sum(3, keepdim=True)
    weights = (logits * split[2] ** -0.5).softmax(1)
    return (weights * values.unflatten(1, split)).sum(1).flatten(1)


@torch.fx.wrap
def exact_linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """Never in bfloat16, which cannot hold an angle of 100 rad."""
    with torch.autocast(x.device.type, enabled=False):
        return functional.linear(x, weight, bias)


def zero_linear(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def _dropping(share: float) -> list[nn.Module]:
    """No layer for no dropout: in eager torch even an idle one costs microseconds."""
    return [nn.Dropout(share)] if share else []


def perceptron(inputs: int, width: int, depth: int, outputs: int, dropout: float = 0) -> nn.Module:
    layers: list[nn.Module] = []
    for size in [inputs] + [width] * (depth - 1):
        layers += [nn.Linear(size, width), nn.SiLU(), *_dropping(dropout)]
    return nn.Sequential(*layers, nn.Linear(width, outputs))


def feed_forward(width: int, ratio: int, dropout: float) -> nn.Module:
    inner = ratio * width
    return nn.Sequential(
        nn.Linear(width, inner), nn.GELU(), *_dropping(dropout), nn.Linear(inner, width)
    )


class Attention(nn.Module):
    """Of x over `tokens`, or over itself if there are none."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key, self.value = (nn.Linear(width, width, bias=False) for _ in range(3))
        self.out = nn.Linear(width, width)

    def forward(self, x: Tensor, *tokens: Tensor) -> Tensor:
        keys = torch.cat([self.key(token) for token in tokens or [x]], 1)
        values = torch.cat([self.value(token) for token in tokens or [x]], 1)
        return self.out(attend(self.query(x), keys, values, HEADS))


class AdaNorm(nn.Module):
    """norm(x) (1 + scale(c)) + shift(c), which begins as the plain norm."""

    def __init__(self, width: int, condition: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width, elementwise_affine=False)
        self.scale, self.shift = zero_linear(condition, width), zero_linear(condition, width)

    def forward(self, x: Tensor, condition: Tensor) -> Tensor:
        return self.norm(x) * (self.scale(condition) + 1) + self.shift(condition)


class Gated(nn.Module):
    """x + gate(c) f(AdaNorm(x, c)), which begins as the identity."""

    def __init__(self, inner: nn.Module, width: int, condition: int) -> None:
        super().__init__()
        self.inner, self.norm = inner, AdaNorm(width, condition)
        self.gate = zero_linear(condition, width)

    def forward(self, x: Tensor, condition: Tensor, *context: Tensor) -> Tensor:
        return x + self.gate(condition) * self.inner(self.norm(x, condition), *context)


class PhaseEmbedding(nn.Module):
    """sin and cos of ρ at 64 frequencies from 0 to 100, then a two-layer MLP."""

    frequencies: Tensor
    offsets: Tensor

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.register_buffer("frequencies", torch.linspace(0, 100, 64).repeat(2)[:, None], False)
        self.register_buffer("offsets", torch.arange(128) // 64 * torch.pi / 2, False)
        self.layers = nn.Sequential(perceptron(128, 128, 1, outputs), nn.SiLU())

    def forward(self, phase: Tensor) -> Tensor:
        return self.layers(torch.sin(exact_linear(phase, self.frequencies, self.offsets)))
