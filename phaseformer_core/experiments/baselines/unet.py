"""A U-Net along the steps of a chunk. Tensors inside are (batch, channels, steps)."""

import torch
from torch import Tensor, nn

from .base import waves

KERNEL, GROUPS = 5, 8


def _convolution(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv1d(inputs, outputs, KERNEL, padding=KERNEL // 2),
        nn.GroupNorm(GROUPS, outputs),
        nn.SiLU(),
    )


class Block(nn.Module):
    """Two convolutions, between which the condition scales and shifts each channel (FiLM)."""

    def __init__(self, inputs: int, outputs: int, condition: int) -> None:
        super().__init__()
        self.first, self.second = _convolution(inputs, outputs), _convolution(outputs, outputs)
        self.film = nn.Linear(condition, 2 * outputs)
        self.bypass = nn.Conv1d(inputs, outputs, 1) if inputs != outputs else nn.Identity()

    def forward(self, x: Tensor, condition: Tensor) -> Tensor:
        scale, shift = self.film(condition)[:, :, None].chunk(2, 1)
        return self.second(torch.addcmul(shift, self.first(x), scale + 1)) + self.bypass(x)


class Stage(nn.ModuleList):
    def __init__(self, inputs: int, outputs: int, condition: int, blocks: int) -> None:
        sizes = [inputs] + [outputs] * (blocks - 1)
        super().__init__(Block(size, outputs, condition) for size in sizes)

    def forward(self, x: Tensor, condition: Tensor) -> Tensor:
        for block in self:
            x = block(x, condition)
        return x


class UNet(nn.Module):
    """Each of `depth` levels has half the steps and twice the channels of the one above.

    As published, the top level has no skip connection. Unlike there, the observation shares the
    noise level's MLP: a small U-Net learns slowly from a condition that is linear in it.
    """

    def __init__(self, size: int, inputs: int, width: int, depth: int, blocks: int) -> None:
        super().__init__()
        widths, condition = [width << k for k in range(depth)], max(width, 64)
        self.width = width
        self.condition = nn.Sequential(
            nn.Linear(width + inputs, 4 * condition),
            nn.SiLU(),
            nn.Linear(4 * condition, condition),
            nn.SiLU(),
        )
        self.top = Stage(size, width, condition, blocks)
        upper = widths[:-1]
        self.halve = nn.ModuleList(nn.Conv1d(w, w, 3, 2, 1) for w in upper)
        self.down = nn.ModuleList(Stage(w, 2 * w, condition, blocks) for w in upper)
        self.bottom = Stage(widths[-1], widths[-1], condition, blocks)
        self.up = nn.ModuleList(Stage(4 * w, w, condition, blocks) for w in upper[::-1])
        self.restore = nn.ModuleList(nn.ConvTranspose1d(w, w, 4, 2, 1) for w in upper[::-1])
        self.head = nn.Sequential(_convolution(width, width), nn.Conv1d(width, size, 1))

    def forward(self, chunk: Tensor, level: Tensor, seen: Tensor) -> Tensor:
        """`chunk` is (batch, steps, size), and `level` (batch,) counts how noisy it is."""
        condition = self.condition(torch.cat([waves(level, self.width, 1e-4), seen], 1))
        x, skips = self.top(chunk.mT, condition), []
        for halve, stage in zip(self.halve, self.down, strict=True):
            x = stage(halve(x), condition)
            skips.append(x)
        x = self.bottom(x, condition)
        for stage, restore in zip(self.up, self.restore, strict=True):
            skip = skips.pop()
            # Halving rounds an odd number of steps up.
            x = restore(stage(torch.cat([x[:, :, : skip.shape[2]], skip], 1), condition))
        return self.head(x[:, :, : chunk.shape[1]]).mT
