"""A policy's networks alone, in eager torch on a chosen device, for timing."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from ...features import feature_sizes
from ...learning.regression import Regression
from ...recipe import Recipe
from ...runtime.policy_file import Policy
from ...settings import convert
from ..baselines.engine import TorchNetwork


def has_cuda() -> bool:
    return torch.cuda.is_available()


def decision_call(policy: Policy, device: str) -> Callable[[], Any]:
    """One decision, with the copies to the device and back that a robot would wait for.

    A lowered policy gets networks of its shapes with new weights: its file holds no others.
    """
    description, task = policy.description, policy.description.task
    tokens, features = feature_sizes(task, description.inputs, len(description.ways))
    if description.network is None:
        baseline = TorchNetwork(policy).to(device)
        return lambda: baseline(np.zeros(features), 0.0)
    recipe = convert(description.recipe, Recipe, policy.source)
    model = Regression(recipe, tokens, features, task.action_size).to(device).eval()

    @torch.inference_mode()
    def call() -> np.ndarray:
        row = torch.zeros(1, features + 1).to(device)
        seen, phase = row[:, :-1], row[:, -1:]
        phase = model.estimator(seen, phase) if model.estimator else phase
        return model.network(seen, phase).cpu().numpy()

    return call
