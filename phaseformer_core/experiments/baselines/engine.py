"""The `torch` engine: runs a baseline's weights inside the controller."""

import numpy as np
import torch

from ...errors import InputError
from ...features import feature_sizes
from ...learning.methods import installed_method
from ...recipe import Recipe
from ...runtime.policy_file import Policy
from ...settings import convert
from .base import PREFIX, Baseline


class TorchNetwork:
    """(features, ρ) to a flat chunk, scaled as in training. Playing it is the controller's job."""

    def __init__(self, policy: Policy) -> None:
        self.model, self._generator = _restore(policy), torch.Generator()
        self._features = len(policy.tensors["input_mean"])
        self.to("cpu")

    def to(self, device: str) -> "TorchNetwork":
        """Move to "cpu" or "cuda". A call ends with a copy to the host, so its time is whole."""
        if device.startswith("cuda") and not torch.cuda.is_available():
            raise InputError("torch finds no CUDA device; use the CPU")
        self._device = device
        self.model.to(device)
        self(np.zeros(self._features), 0.0)  # the first call is slow, and must not be a robot's
        self.reset()
        return self

    def reset(self, seed: int = 0) -> None:
        self._generator.manual_seed(int(seed) % 2**64)

    @torch.inference_mode()
    def __call__(self, features: np.ndarray, phase: float) -> np.ndarray:
        row = torch.from_numpy(np.append(features, phase).astype(np.float32)[None]).to(self._device)
        chunk = self.model.predict(self.model.see(row[:, :-1], row[:, -1:]), self._generator)
        return chunk.flatten().cpu().numpy()


def _restore(policy: Policy) -> Baseline:
    description, task = policy.description, policy.description.task
    recipe = convert(description.recipe, Recipe, policy.source)
    kind = None if recipe.method.name == "regression" else installed_method(recipe.method.name)
    played = description.inputs, description.actions
    if not kind or not issubclass(kind, Baseline) or (recipe.inputs, recipe.actions) != played:
        raise InputError(f"{policy.source}: damaged (it does not fit its recipe); train it again")
    sizes = feature_sizes(task, recipe.inputs, len(description.ways))
    with torch.device("meta"):  # no memory is taken on the recipe's word alone
        model = kind(recipe, *sizes, task.action_size)
    weights = {
        name.removeprefix(PREFIX): torch.tensor(values)
        for name, values in policy.tensors.items()
        if name.startswith(PREFIX)
    }
    if _forms(weights) != _forms(model.state_dict()):
        raise InputError(
            f"{policy.source}: damaged (its weights do not fit its recipe); train it again"
        )
    model.load_state_dict(weights, assign=True)
    model.set_units(task, policy.tensors)
    return model.eval()


def _forms(weights: dict[str, torch.Tensor]) -> dict[str, tuple[torch.Size, torch.dtype]]:
    return {name: (values.shape, values.dtype) for name, values in weights.items()}
