"""The interface of a method: what a recipe trains, and what a policy file keeps of it."""

from collections.abc import Mapping, Sequence
from importlib.metadata import entry_points
from typing import NamedTuple

import numpy as np
from torch import Tensor, nn

from ..errors import InputError
from ..recipe import Recipe
from ..runtime.inference.program import Program
from ..task import Task
from .sampling import Batch

GROUP = "phaseformer.methods"  # of entry points, each a subclass of Model


class Export(NamedTuple):
    """What a policy file keeps of a trained model."""

    engine: str  # what runs it
    tensors: dict[str, np.ndarray]
    network: Program | None = None
    estimator: Program | None = None


class Model(nn.Module):
    """The networks of a method, and its loss.

    Args:
        tokens: How many features each entity has.
        features: How many there are in all, with the passive entities' start.
    """

    narrowest_hidden = 48  # the least rows and columns of a matrix that Muon takes

    def __init__(
        self, recipe: Recipe, tokens: Sequence[int], features: int, action_size: int
    ) -> None:
        super().__init__()
        self.recipe = recipe

    def set_units(self, task: Task, scaling: Mapping[str, np.ndarray]) -> None:
        """Called before training, for a method that must relate what it sees to what it sends."""

    def loss(self, batch: Batch) -> Tensor:
        raise NotImplementedError

    def export(self) -> Export:
        raise NotImplementedError


def installed_method(name: str) -> type[Model]:
    """A method that a package offers as an entry point, as this one does its baselines."""
    for entry in entry_points(group=GROUP, name=name):
        return entry.load()
    raise InputError(f"no method `{name}` is installed; install phaseformer_ros again with pip")
