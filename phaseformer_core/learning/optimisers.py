"""AdamW, and Muon for the hidden matrices."""

from collections import defaultdict

import torch
from torch import Tensor, nn

from ..recipe import Training


class Muon(torch.optim.Optimizer):
    """Momentum, with each matrix's update made nearly orthogonal (Jordan et al. 2024).

    torch's own works in bfloat16 whatever the processor, and one matrix at a time; these are
    small, so all of one shape go together (`benchmarks/muon.py` compares the two). Updates are
    scaled to AdamW's size, to share its rate.
    """

    def __init__(self, matrices: list[Tensor], settings: Training, dtype: torch.dtype) -> None:
        shapes = defaultdict(list)
        for matrix in matrices:
            shapes[_wide(matrix).shape].append(matrix)
        groups = [{"params": alike} for alike in shapes.values()]
        super().__init__(groups, {"lr": settings.learning_rate})
        self._decay, self._dtype = settings.weight_decay, dtype

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            gradients = torch.stack([_wide(matrix.grad) for matrix in group["params"]])
            state = self.state[group["params"][0]]
            momentum = state.setdefault("momentum", torch.zeros_like(gradients))
            momentum.lerp_(gradients, 0.05)
            updates = _orthogonalise(gradients.lerp_(momentum, 0.95), self._dtype)
            size = 0.2 * updates.shape[2] ** 0.5
            for matrix, update in zip(group["params"], updates, strict=True):
                _wide(matrix).mul_(1 - group["lr"] * self._decay)
                _wide(matrix).add_(update, alpha=-group["lr"] * size)


def _wide(matrix: Tensor) -> Tensor:
    matrix = matrix.flatten(1)  # a convolution is a matrix on its window
    return matrix.T if matrix.shape[0] > matrix.shape[1] else matrix


def _orthogonalise(x: Tensor, dtype: torch.dtype) -> Tensor:
    """Newton-Schulz steps that take every singular value of each matrix to about 1."""
    x = (x / (x.norm(dim=(1, 2), keepdim=True) + 1e-12)).to(dtype)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(
            x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445
        )
    return x.float()


def make_optimisers(
    model: nn.Module, settings: Training, dtype: torch.dtype
) -> list[torch.optim.Optimizer]:
    hidden: list[Tensor] = []
    rest: list[Tensor] = []
    narrowest = getattr(model, "narrowest_hidden", 48)
    for weights in model.parameters():
        is_hidden = weights.ndim > 1 and len(_wide(weights)) >= narrowest
        (hidden if is_hidden and settings.optimiser == "muon" else rest).append(weights)
    adam = torch.optim.AdamW(
        rest, settings.learning_rate, weight_decay=settings.weight_decay, fused=True
    )
    return [adam, Muon(hidden, settings, dtype)] if hidden else [adam]
