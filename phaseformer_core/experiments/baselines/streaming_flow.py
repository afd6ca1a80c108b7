"""Streaming Flow Policy (Jiang et al. 2025)."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from ...task import Task
from .base import Baseline, Field

SPREAD = 0.4  # σ₀
REACH = 0.25  # the network's unit: a chunk spans a small part of the actions' range
CONTRACTION = 15 / 16  # k times one step: k = 15 for a chunk of 16, and Euler is stable for any


class StreamingFlow(Baseline):
    """A chunk is a path ξ(t), t in [0, 1], from the action that would keep the robot still.

    That is its present position, or zero for a velocity. The network learns the velocity
    v(a, t) = ξ'(t) - k (a - ξ(t)) at a ~ N(ξ(t), σ₀ exp(-kt)). Each Euler step is one action.
    """

    from_seen: Tensor
    offset: Tensor

    def build(self) -> None:
        self.field = Field(self.recipe.network, self.shape[1], self.inputs)
        self.gain, actions = CONTRACTION * self.shape[0], self.recipe.actions
        # What the controller will never play is neither learned nor integrated.
        self.played = actions.chunk if actions.blend or actions.patience else actions.execute

    def set_units(self, task: Task, scaling: Mapping[str, np.ndarray]) -> None:
        """The still action is seen @ from_seen + offset."""
        matrix, still = np.zeros((self.inputs, self.shape[1])), np.zeros(self.shape[1])
        is_place = not (self.recipe.inputs.relative or self.recipe.actions.achieved)
        for part in task.parts:
            if part.kind.is_target and is_place:
                first = sum(self.tokens[: list(task.entities).index(part.name)])
                rows = slice(first, first + part.entity.size)
                matrix[rows, part.columns] = np.linalg.pinv(np.diag(scaling["input_gain"][rows]))
                still[part.columns] = scaling["input_mean"][rows]
        for name, values in ("from_seen", matrix), ("offset", still - scaling["action_mean"]):
            self.register_buffer(name, torch.tensor(values / scaling["action_unit"]).float(), False)

    def start(self, seen: Tensor) -> Tensor:
        # Not a matrix product, which training would round to bfloat16.
        return (seen[:, :, None] * self.from_seen).sum(1) + self.offset

    def velocity(self, action: Tensor, time: Tensor, seen: Tensor) -> Tensor:
        """The wide tube at the start is undone by a fixed pull, so the network learns the rest."""
        moved = action - self.start(seen)
        pull = (-self.gain * time[:, None]).exp() * moved
        return self.gain * (REACH * self.field(moved / REACH, time, seen).float() - pull)

    def objective(self, seen: Tensor, actions: Tensor) -> Tensor:
        path = torch.cat([self.start(seen)[:, None], actions], 1)
        # Only the times at which an Euler step begins are ever asked for.
        step = torch.randint(self.played, seen.shape[:1], device=seen.device)
        rows, time = torch.arange(len(seen), device=seen.device), step / self.shape[0]
        here, slope = path[rows, step], self.shape[0] * path.diff(dim=1)[rows, step]
        error = SPREAD * (-self.gain * time[:, None]).exp() * torch.randn_like(here)
        predicted, wanted = self.velocity(here + error, time, seen), slope - self.gain * error
        return self.mean_error(predicted[:, None], wanted[:, None])

    def flow(self, action: Tensor, seen: Tensor) -> Tensor:
        """The chunk that begins from `action`. Its unplayed end repeats the last step."""
        path = []
        for step in range(self.played):
            time = seen.new_full(seen.shape[:1], step / self.shape[0])
            action = action + self.velocity(action, time, seen) / self.shape[0]
            path.append(action)
        return torch.stack(path + path[-1:] * (self.shape[0] - self.played), 1)

    def predict(self, seen: Tensor, generator: torch.Generator) -> Tensor:
        return self.flow(self.start(seen), seen)
