"""The generic operations that any network is lowered to, and the loop that runs a list of them."""

import math

import numpy as np
from numpy import float32

from ...compiling import vectorised
from .simd import LANES, TILE, tile_product

KINDS = ("linear", "linear_int8", "norm", "silu", "gelu", "sin", "add", "mul", "copy", "attention")
LINEAR, LINEAR_INT8, NORM, SILU, GELU, SIN, ADD, MUL, COPY, ATTENTION = range(len(KINDS))

#: `out`, `a`, `b` and `c` are offsets into one float32 memory, except that the `b` of an int8
#: matrix is one into the bytes. `n` is an input's length, and `size` the output's.
INSTRUCTION = np.dtype([(name, "i8") for name in ("kind", "out", "size", "a", "b", "c", "n", "m")])
NORM_EPSILON = 1e-5


@vectorised
def _product(weights: np.ndarray, x: np.ndarray, out: np.ndarray) -> None:
    whole = len(out) // TILE * TILE
    for row in range(0, whole, TILE):
        tile_product(weights[row * len(x) :], x, out[row:], TILE)
    for row in range(whole, len(out), LANES):
        tile_product(weights[row * len(x) :], x, out[row:], LANES)


@vectorised
def _linear(weights: np.ndarray, bias: np.ndarray, x: np.ndarray, out: np.ndarray) -> None:
    _product(weights, x, out)
    for i in range(len(out)):
        out[i] += bias[i]


@vectorised
def _linear_int8(
    weights: np.ndarray, bias: np.ndarray, x: np.ndarray, words: np.ndarray, out: np.ndarray
) -> None:
    """`bias` is followed by each row's scale. x is rounded as finely as int32 sums allow."""
    # Positive floats order as their bits do, and an integer maximum vectorises everywhere.
    bits, largest = x.view(np.int32), np.int32(1 << 26)
    for i in range(len(x)):
        largest = max(largest, np.int32(bits[i] & 0x7FFFFFFF))
    step = np.int32(largest).view(float32) / float32(min(32_000, (1 << 24) // (len(x) + 2) - 1))
    for i in range(len(x)):
        words[i] = np.int16(np.int32(np.rint(x[i] / step)))
    _product(weights, words[: len(x) + len(x) % 2], out)
    scale = bias[len(out) :]
    for i in range(len(out)):
        out[i] = out[i] * (step * scale[i]) + bias[i]


@vectorised
def _norm(x: np.ndarray, out: np.ndarray) -> None:
    mean = variance = float32(0)
    for i in range(len(out)):
        mean += x[i]
    mean /= float32(len(out))
    for i in range(len(out)):
        variance += (x[i] - mean) * (x[i] - mean)
    scale = float32(1) / np.sqrt(variance / float32(len(out)) + float32(NORM_EPSILON))
    for i in range(len(out)):
        out[i] = (x[i] - mean) * scale


@vectorised
def _decay(x: float32) -> float32:
    """exp(-x) for x ≥ 0, as a series in x / 64 squared six times. Unlike libm's, it vectorises."""
    t = min(x, float32(30)) * float32(-1 / 64)
    y = float32(1 / 24) + t * (float32(1 / 120) + t * float32(1 / 720))
    y = float32(1) + t * (float32(1) + t * (float32(1 / 2) + t * (float32(1 / 6) + t * y)))
    for _ in range(6):
        y *= y
    return y


@vectorised
def _silu(x: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        decay = _decay(abs(x[i]))
        out[i] = max(x[i], float32(0)) - abs(x[i]) * decay / (float32(1) + decay)


@vectorised
def _gelu(x: np.ndarray, out: np.ndarray) -> None:
    """x Φ(x), with the normal tail from Abramowitz and Stegun 7.1.26."""
    for i in range(len(out)):
        size = abs(x[i])
        t = float32(1) / (float32(1) + float32(0.3275911 / math.sqrt(2)) * size)
        p = float32(1.421413741) + t * (float32(-1.453152027) + t * float32(1.061405429))
        p = t * (float32(0.254829592) + t * (float32(-0.284496736) + t * p))
        tail = float32(0.5) * p * _decay(float32(0.5) * size * size)
        out[i] = max(x[i], float32(0)) - size * tail


@vectorised
def _attention(
    query: np.ndarray, keys: np.ndarray, values: np.ndarray, count: int, heads: int, out: np.ndarray
) -> None:
    """One query over `count` keys and values laid end to end, with a running softmax."""
    size = len(out) // heads
    for first in range(0, len(out), size):
        q, mixed = query[first:], out[first : first + size]
        mixed[:] = 0
        peak, total = float32(-1e30), float32(0)
        for token in range(count):
            key, value = keys[token * len(out) + first :], values[token * len(out) + first :]
            logit = float32(0)
            for i in range(size):
                logit += q[i] * key[i]
            logit /= np.sqrt(float32(size))
            top = max(peak, logit)
            kept, weight = total * _decay(top - peak), _decay(top - logit)
            peak, total = top, kept + weight
            for i in range(size):
                mixed[i] += (value[i] - mixed[i]) * (weight / total)


@vectorised
def run(program: np.ndarray, memory: np.ndarray, codes: np.ndarray, words: np.ndarray) -> None:
    """Carry out instructions. No bound is checked here: `program.assemble` has checked them."""
    for op in program:
        out, a, b = memory[op.out : op.out + op.size], memory[op.a :], memory[op.b :]
        if op.kind == LINEAR:
            _linear(b, memory[op.c :], a[: op.n], out)
        elif op.kind == LINEAR_INT8:
            _linear_int8(codes[op.b :], memory[op.c :], a[: op.n], words, out)
        elif op.kind == NORM:
            _norm(a, out)
        elif op.kind == SILU:
            _silu(a, out)
        elif op.kind == GELU:
            _gelu(a, out)
        elif op.kind == SIN:
            for i in range(len(out)):
                out[i] = np.sin(a[i])
        elif op.kind == ADD:
            for i in range(len(out)):
                out[i] = a[i] + b[i]
        elif op.kind == MUL:
            for i in range(len(out)):
                out[i] = a[i] * b[i]
        elif op.kind == COPY:
            for i in range(len(out)):
                out[i] = a[i]
        else:
            _attention(a, b, memory[op.c :], op.n, op.m, out)
