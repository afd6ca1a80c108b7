"""A network as a flat list of operations: its stored form, and its checked layout in memory.

A file holds no memory offset. They are all computed here, from sizes that are checked here.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, NamedTuple

import numpy as np
from msgspec import Meta

from ...settings import Settings
from .operations import INSTRUCTION, KINDS
from .simd import LANES, TILE

MAX_VALUE = 32_768
MAX_OPERATIONS = 2048
MAX_MEMORY = 1 << 28  # values

Index = Annotated[int, Meta(ge=0, le=MAX_VALUE)]
Size = Annotated[int, Meta(ge=1, le=MAX_VALUE)]
Kind = Literal[
    "constant", "linear", "norm", "silu", "gelu", "sin", "add", "mul", "join", "attention"
]


class View(Settings, frozen=True, array_like=True):
    """Part of a value. Value 0 is the features, 1 the phase, and k + 2 operation k's result."""

    value: Index
    start: Index
    size: Size


class Operation(Settings, frozen=True, omit_defaults=True):
    kind: Kind
    inputs: Annotated[tuple[View, ...], Meta(max_length=64)] = ()
    tensors: tuple[str, ...] = ()  # a constant; or a linear's weight, bias and int8 row scales
    heads: Size = 1


class Program(Settings, frozen=True):
    operations: Annotated[tuple[Operation, ...], Meta(max_length=MAX_OPERATIONS)]
    output: View


class Assembly(NamedTuple):
    """Programs ready for `kernels.run`. The features are at the start of `memory`."""

    instructions: list[np.ndarray]
    outputs: list[int]
    phase: int
    memory: np.ndarray
    codes: np.ndarray
    words: np.ndarray


def assemble(
    programs: Sequence[Program], tensors: Mapping[str, np.ndarray], features: int
) -> Assembly:
    """Lay programs out over the same inputs. ValueError if any size does not fit."""
    memory, codes = _Arena(np.float32), _Arena(np.int8)
    inputs = [(memory.add(np.zeros(size)), size) for size in (features, 1)]
    instructions, outputs = [], []
    for program in programs:
        assembler = _Assembler(tensors, memory, codes, list(inputs))
        for operation in program.operations:
            assembler.add(operation)
        instructions.append(np.array(assembler.instructions, INSTRUCTION))
        outputs.append(assembler.offset(program.output))
    words = np.zeros(MAX_VALUE + 2, np.int16)
    return Assembly(instructions, outputs, inputs[1][0], memory.join(), codes.join(), words)


def _require(condition: bool, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def _padded(values: np.ndarray, multiple: int = LANES) -> np.ndarray:
    """With zeros after the last row."""
    padding = np.zeros((-len(values) % multiple, *values.shape[1:]), values.dtype)
    return np.concatenate([values, padding])


def _tiles(weight: np.ndarray) -> np.ndarray:
    """A matrix in the order that `tile_product` reads: tiles of rows, column after column."""
    group = 2 if weight.dtype == np.int8 else 1
    weight = _padded(_padded(weight.T, group).T)
    whole, groups = len(weight) // TILE * TILE, weight.shape[1] // group
    parts = (weight[:whole], TILE), (weight[whole:], LANES)
    tiles = (part.reshape(-1, rows, groups, group).swapaxes(1, 2) for part, rows in parts)
    return np.concatenate([tile.ravel() for tile in tiles])


class _Arena:
    """Arrays laid end to end, each on a cache line of its own."""

    def __init__(self, dtype: type) -> None:
        self._dtype: np.dtype = np.dtype(dtype)
        self._parts: list[np.ndarray] = [np.zeros(0, dtype)]
        self._size = 0

    def add(self, values: np.ndarray) -> int:
        offset = self._size
        self._parts.append(_padded(values.astype(self._dtype), 64 // self._dtype.itemsize))
        self._size += len(self._parts[-1])
        _require(self._size <= MAX_MEMORY, f"the networks hold over {MAX_MEMORY:,} values")
        return offset

    def join(self) -> np.ndarray:
        room = np.zeros(self._size + 64, self._dtype)
        start = -room.ctypes.data % 64 // room.itemsize
        return np.concatenate(self._parts, out=room[start : start + self._size])


class _Assembler:
    def __init__(
        self,
        tensors: Mapping[str, np.ndarray],
        memory: _Arena,
        codes: _Arena,
        values: list[tuple[int, int]],
    ) -> None:
        self._tensors, self._memory, self._codes, self._values = tensors, memory, codes, values
        self.instructions: list[tuple[int, ...]] = []

    def offset(self, view: View) -> int:
        _require(view.value < len(self._values), "an operation reads a later one")
        offset, size = self._values[view.value]
        _require(view.start + view.size <= size, "an operation reads past its input")
        return offset + view.start

    def add(self, operation: Operation) -> None:
        kind, sizes = operation.kind, [view.size for view in operation.inputs]
        offsets = [self.offset(view) for view in operation.inputs]
        _require(set(operation.tensors) <= set(self._tensors), "a tensor is missing")
        tensors = [self._tensors[name] for name in operation.tensors]
        arity = {"constant": 0, "add": 2, "mul": 2, "attention": 3, "join": max(len(sizes), 1)}
        _require(len(sizes) == arity.get(kind, 1), f"{kind} has the wrong number of inputs")
        if kind == "constant":
            _require([tensor.ndim for tensor in tensors] == [1], "a constant is not a vector")
            self._values.append((self._memory.add(tensors[0]), len(tensors[0])))
        elif kind == "linear":
            self._linear(offsets[0], sizes[0], tensors)
        elif kind == "join":
            out = self._result(sum(sizes))
            for index, offset in enumerate(offsets):
                self._emit("copy", out + sum(sizes[:index]), sizes[index], offset)
        elif kind == "attention":
            size, count = sizes[0], sizes[1] // sizes[0]
            fits = sizes[1:] == [count * size] * 2 and size % operation.heads == 0
            _require(fits, "attention's inputs do not match")
            self._emit(kind, self._result(size), size, *offsets, count, operation.heads)
        else:
            _require(len(set(sizes)) == 1, f"{kind} has inputs of different sizes")
            self._emit(kind, self._result(sizes[0]), sizes[0], *offsets)

    def _linear(self, source: int, size: int, tensors: list[np.ndarray]) -> None:
        _require(bool(tensors) and tensors[0].shape[1:] == (size,), "a matrix does not fit")
        weight, *vectors = tensors
        narrow = weight.dtype == np.int8
        shapes = [vector.shape for vector in vectors]
        _require(shapes == [weight.shape[:1]] * (1 + narrow), "a bias does not fit")
        out = self._result(len(weight))
        matrix = (self._codes if narrow else self._memory).add(_tiles(weight))
        bias = self._memory.add(np.concatenate([_padded(vector) for vector in vectors]))
        rows = len(_padded(vectors[0]))
        self._emit("linear_int8" if narrow else "linear", out, rows, source, matrix, bias, size)

    def _result(self, size: int) -> int:
        _require(0 < size <= MAX_VALUE, f"a layer is empty or wider than {MAX_VALUE:,}")
        self._values.append((self._memory.add(np.zeros(size)), size))
        return self._values[-1][0]

    def _emit(self, kind: str, *fields: int) -> None:
        self.instructions.append((KINDS.index(kind), *fields, *[0] * (7 - len(fields))))
