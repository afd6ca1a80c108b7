"""Trace a torch network to the runtime's flat list of generic operations.

On the way, what is constant is computed, what is unused is dropped, and linear maps in a row
become one where that is smaller. One-token self-attention so ends up as a single matrix.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, fx, nn

from ..runtime.inference.operations import NORM_EPSILON
from ..runtime.inference.program import Kind, Operation, Program, View
from .backbones import for_each_row
from .layers import attend, exact_linear

#: Smaller matrices stay float32: they cost little, and the first and last matter most.
SMALLEST_NARROWED = 16_384


@dataclass(eq=False)
class _Node:
    kind: Kind | None  # None for an input
    size: int
    inputs: list["_Value"] = field(default_factory=list)
    tensors: list[Tensor] = field(default_factory=list)
    heads: int = 1


@dataclass(frozen=True)
class _Value:
    node: _Node
    start: int
    size: int


_Operand = _Value | Tensor | float  # traced, or constant


def lower(
    network: nn.Module, features: int, name: str, int8: bool = False
) -> tuple[Program, dict[str, np.ndarray]]:
    """The program of `network(features, phase)`, and its tensors, whose names begin with `name`."""
    inputs = [_Node(None, features), _Node(None, 1)]
    with torch.no_grad():
        tracer = _Tracer(fx.symbolic_trace(network.eval()))
        output = _value(tracer.run(*(_whole(node) for node in inputs)))
    numbers = {node: number for number, node in enumerate(inputs)}
    operations: list[Operation] = []
    tensors: dict[str, np.ndarray] = {}

    def view(value: _Value) -> View:
        node = value.node
        if node.kind and node not in numbers:
            views = tuple(view(source) for source in node.inputs)
            arrays = [tensor.detach().float().cpu().numpy() for tensor in node.tensors]
            if int8 and node.kind == "linear" and _is_large(arrays[0]):
                arrays = _narrow(*arrays)
            named = {f"{name}.{len(operations)}.{k}": array for k, array in enumerate(arrays)}
            tensors.update(named)
            operations.append(Operation(node.kind, views, tuple(named), node.heads))
            numbers[node] = len(numbers)
        return View(numbers[node], value.start, value.size)

    result = view(output)
    return Program(tuple(operations), result), tensors


def _is_large(weight: np.ndarray) -> bool:
    return weight.size >= SMALLEST_NARROWED and min(weight.shape) >= 64


def _narrow(weight: np.ndarray, bias: np.ndarray) -> list[np.ndarray]:
    scale = np.maximum(np.abs(weight).max(axis=1), 1e-20) / np.float32(127)
    return [np.rint(weight / scale[:, None]).astype(np.int8), bias, scale]


def _whole(node: _Node) -> _Value:
    return _Value(node, 0, node.size)


def _value(item: _Operand, size: int = 1) -> _Value:
    """A traced value as it is; a tensor, or a number repeated `size` times, as a constant."""
    if isinstance(item, _Value):
        return item
    constant = item.flatten() if isinstance(item, Tensor) else torch.full((size,), float(item))
    return _whole(_Node("constant", len(constant), tensors=[constant]))


def _affine(value: _Value) -> tuple[_Value, Tensor, Tensor] | None:
    """(x, W, b) if the value is W x + b."""
    if value.node.kind != "linear":
        return None
    rows = slice(value.start, value.start + value.size)
    return value.node.inputs[0], value.node.tensors[0][rows], value.node.tensors[1][rows]


def _linear(x: _Value, weight: Tensor, bias: Tensor | None = None) -> _Value:
    bias = torch.zeros(len(weight)) if bias is None else bias
    if inner := _affine(x):
        source, first, offset = inner
        if len(weight) * source.size <= weight.numel():
            return _linear(source, weight @ first, weight @ offset + bias)
    return _whole(_Node("linear", len(weight), [x], [weight, bias]))


def _binary(kind: Kind, a: _Operand, b: _Operand) -> _Value:
    a, b = (a, b) if isinstance(a, _Value) else (_value(b), a)
    if not isinstance(b, _Value) and (inner := _affine(a)):
        source, weight, bias = inner
        constant = _value(b, a.size).node.tensors[0]
        if kind == "add":
            return _linear(source, weight, bias + constant)
        return _linear(source, weight * constant[:, None], bias * constant)
    return _whole(_Node(kind, a.size, [a, _value(b, a.size)]))


def _join(parts: list[_Operand], dimension: int) -> _Value:
    values = [_value(part) for part in parts]
    joined = _Node("join", sum(value.size for value in values), values)
    return values[0] if len(values) == 1 else _whole(joined)


def _columns(x: _Value, index: tuple[slice, slice]) -> _Value:
    start, stop, _ = index[1].indices(x.size)
    return _Value(x.node, x.start + start, stop - start)


def _attend(query: _Operand, keys: _Operand, values: _Operand, heads: int) -> _Operand:
    inputs = [_value(item) for item in (query, keys, values)]
    if inputs[1].size == inputs[0].size:  # a softmax over one key is 1
        return values
    return _whole(_Node("attention", inputs[0].size, inputs, heads=heads))


def _unary(kind: Kind, x: _Value) -> _Value:
    return _whole(_Node(kind, x.size, [x]))


_FUNCTIONS: dict[object, Callable[..., _Operand]] = {
    operator.add: lambda a, b: _binary("add", a, b),
    operator.sub: lambda a, number: _binary("add", a, -number),
    operator.mul: lambda a, b: _binary("mul", a, b),
    operator.getitem: _columns,
    torch.cat: _join,
    torch.sin: lambda x: _unary("sin", x),
    exact_linear: _linear,
    attend: _attend,
    for_each_row: lambda constant, like: constant,
}


def _is_traced(arguments: object) -> bool:
    if isinstance(arguments, list | tuple):
        return any(_is_traced(argument) for argument in arguments)
    return isinstance(arguments, _Value)


class _Tracer(fx.Interpreter):
    """Runs what is constant in torch, and records the rest."""

    def call_function(self, target: Any, args: Any, kwargs: Any) -> Any:
        return (_FUNCTIONS[target] if _is_traced(args) else target)(*args, **kwargs)

    def call_module(self, target: Any, args: Any, kwargs: Any) -> Any:
        module, (x,) = self.fetch_attr(target), args
        if not _is_traced(x):
            return module(x)
        match module:
            case nn.Linear():
                return _linear(x, module.weight, module.bias)
            case nn.LayerNorm(elementwise_affine=False) if module.eps == NORM_EPSILON:
                return _unary("norm", x)
            case nn.GELU(approximate="none"):
                return _unary("gelu", x)
            case nn.SiLU():
                return _unary("silu", x)
            case nn.Dropout():
                return x
        raise NotImplementedError(f"the runtime has no operation for {module}")
