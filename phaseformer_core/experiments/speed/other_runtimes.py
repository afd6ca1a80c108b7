"""A policy's networks alone, in the runtimes that the control step is measured against."""

import io
import logging
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor, nn

from ...errors import InputError
from ...features import feature_sizes
from ...learning.regression import Regression
from ...recipe import Recipe
from ...runtime.policy_file import Policy
from ...settings import convert


class _Networks(nn.Module):
    """The policy and its estimator as one graph, so that another runtime pays for one call."""

    def __init__(self, model: Regression) -> None:
        super().__init__()
        self.parts = nn.ModuleList(part for part in (model.network, model.estimator) if part)

    def forward(self, features: Tensor, phase: Tensor) -> list[Tensor]:
        return [part(features, phase) for part in self.parts]


def randomise(model: nn.Module) -> None:
    """Every weight, so that no layer that begins at zero hides or is optimised away."""
    for weights in model.parameters():
        nn.init.normal_(weights, std=weights.shape[-1] ** -0.5)


def other_runtime_calls(
    policy: Policy, compile_too: bool
) -> tuple[dict[str, Callable[[], Any]], int]:
    """One-thread forward passes by runtime, and the number of parameters.

    The networks have the policy's shapes and random weights: the file holds only lowered ones.
    """
    description = policy.description
    if description.network is None:
        raise InputError(f"{policy.source}: runs through torch, so there is nothing to compare")
    torch.set_num_threads(1)
    recipe, task = convert(description.recipe, Recipe, policy.source), description.task
    tokens, features = feature_sizes(task, description.inputs, len(description.ways))
    networks = _Networks(Regression(recipe, tokens, features, task.action_size))
    randomise(networks.eval().requires_grad_(False))
    inputs = torch.randn(1, features), torch.rand(1, 1)
    calls = {"torch": lambda: networks(*inputs), **_onnx_calls(networks, inputs)}
    if compile_too:
        torch.compiler.reset()
        compiled = torch.compile(networks, dynamic=False)
        compiled(*inputs)
        calls["torch.compile"] = lambda: compiled(*inputs)
    return calls, sum(weights.numel() for weights in networks.parameters())


def _onnx_calls(networks: nn.Module, inputs: tuple[Tensor, Tensor]) -> dict[str, Callable[[], Any]]:
    graph: Any = io.BytesIO()
    arrays = {"features": inputs[0].numpy(), "phase": inputs[1].numpy()}
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(networks, inputs, graph, input_names=list(arrays), dynamo=False)
        wide, narrow = Path(folder, "float32.onnx"), Path(folder, "int8.onnx")
        wide.write_bytes(graph.getvalue())
        logging.disable(logging.WARNING)
        quantize_dynamic(wide, narrow)
        logging.disable(logging.NOTSET)
        return {"onnxruntime": _bound(wide, arrays), "onnxruntime int8": _bound(narrow, arrays)}


def _bound(path: Path, arrays: dict[str, np.ndarray]) -> Callable[[], Any]:
    """ONNX Runtime at its fastest: inputs and outputs bound once, and no copies."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    feed = {item.name: arrays[item.name] for item in session.get_inputs()}
    binding, wrap = session.io_binding(), onnxruntime.OrtValue.ortvalue_from_numpy
    values = [wrap(array) for array in session.run(None, feed)]
    for name, array in feed.items():
        binding.bind_cpu_input(name, array)
    for item, value in zip(session.get_outputs(), values, strict=True):
        binding.bind_ortvalue_output(item.name, value)

    def call(buffers: object = (feed, values)) -> None:  # the default keeps them alive
        session.run_with_iobinding(binding)

    return call
