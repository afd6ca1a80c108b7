"""The inner loops of a matrix-vector product, in LLVM's portable vector types.

Numba's own vectoriser will not keep a tile of sums in registers across a loop, which is most of
the speed. LLVM splits these vectors to fit AVX-512, AVX2, SSE or NEON.
"""

from collections.abc import Callable

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.extending import intrinsic

LANES = 16
TILE = 4 * LANES

_FLOAT, _I8, _I16, _I32 = ir.FloatType(), ir.IntType(8), ir.IntType(16), ir.IntType(32)
_FAST = ("fast",)


def _vector_at(
    builder: ir.IRBuilder, base: ir.Value, index: ir.Value, element: ir.Type, count: int
) -> ir.Value:
    return builder.bitcast(builder.gep(base, [index]), ir.VectorType(element, count).as_pointer())


def _pick(builder: ir.IRBuilder, vector: ir.Value, lanes: list[int]) -> ir.Value:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_I32, len(lanes))(lanes))


def _float_terms(
    builder: ir.IRBuilder,
    weights: ir.Value,
    at: ir.Value,
    x: ir.Value,
    column: ir.Value,
    width: int,
) -> ir.Value:
    """One column of weights times one input."""
    w = builder.load(_vector_at(builder, weights, at, _FLOAT, width), align=4)
    value = builder.load(_vector_at(builder, x, column, _FLOAT, 1), align=4)
    return builder.fmul(w, _pick(builder, value, [0] * width), flags=_FAST)


def _integer_terms(
    builder: ir.IRBuilder,
    weights: ir.Value,
    at: ir.Value,
    x: ir.Value,
    column: ir.Value,
    width: int,
) -> ir.Value:
    """Two interleaved int8 columns times two int16 inputs: x86 does this in one instruction."""
    wide = ir.VectorType(_I32, 2 * width)
    w = builder.load(_vector_at(builder, weights, at, _I8, 2 * width), align=1)
    pair = builder.load(_vector_at(builder, x, column, _I32, 1), align=2)
    pairs = builder.bitcast(_pick(builder, pair, [0] * width), ir.VectorType(_I16, 2 * width))
    products = builder.mul(builder.sext(w, wide), builder.sext(pairs, wide))
    even, odd = (_pick(builder, products, list(range(k, 2 * width, 2))) for k in (0, 1))
    return builder.add(even, odd)


def _tile_product(
    typing: object, weights: types.Array, x: types.Array, out: types.Array, rows: types.Type
) -> tuple[Signature, Callable[..., None]] | None:
    """out[:rows] = W x, for a tile W packed by `program`, and a constant number of rows."""
    if not isinstance(rows, types.IntegerLiteral):
        return None
    is_float = weights.dtype == types.float32
    terms, stride = (_float_terms, 1) if is_float else (_integer_terms, 2)
    sums, floats = ir.VectorType(_FLOAT if is_float else _I32, LANES), ir.VectorType(_FLOAT, LANES)

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: list[ir.Value]
    ) -> None:
        w, source, target = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[:3], values, strict=False)
        )
        index = source.nitems.type
        firsts = range(0, rows.literal_value, LANES)
        totals = {first: cgutils.alloca_once_value(builder, sums(None)) for first in firsts}
        with cgutils.for_range_slice(builder, index(0), source.nitems, index(stride)) as (k, _):
            column = builder.mul(k, index(rows.literal_value))
            for first, total in totals.items():
                at = builder.add(column, index(first * stride))
                pair = builder.load(total), terms(builder, w.data, at, source.data, k, LANES)
                builder.store(
                    builder.fadd(*pair, flags=("contract",)) if is_float else builder.add(*pair),
                    total,
                )
        for first, total in totals.items():
            result = builder.load(total)
            result = result if is_float else builder.sitofp(result, floats)
            builder.store(result, _vector_at(builder, target.data, index(first), _FLOAT, LANES), 4)

    return types.void(weights, x, out, rows), generate


tile_product: Callable[..., None] = intrinsic(prefer_literal=True)(_tile_product)
