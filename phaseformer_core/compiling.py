"""Decorators that compile this package's kernels with Numba, and dispatch between kernels.

Numba is imported only by `compiled`, `kernel` and `vectorised`. So a module that uses only
`inline` and `dispatch`, and a program that only reads task files, start without it.
"""

import sys
from collections.abc import Callable, Sequence
from typing import Concatenate, ParamSpec, TypeVar, cast

P = ParamSpec("P")
R = TypeVar("R")

_ALWAYS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_unregistered: list[Callable[..., object]] = []


def compiled(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a function that may allocate arrays, on its first call, and cache it on disk."""
    return _compile(function, {})


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """As `compiled`, with no allocator: an allocation fails to compile, and slices cost nothing."""
    return _compile(function, {"_nrt": False})


def vectorised(function: Callable[P, R]) -> Callable[P, R]:
    """A `kernel` whose sums may be reordered into vector instructions. It must not test for NaN."""
    return _compile(function, {"_nrt": False, "fastmath": True})


def inline(function: Callable[P, R]) -> Callable[P, R]:
    """Leave a function as plain Python, and compile it into each kernel that calls it."""
    _unregistered.append(function)
    if "numba" in sys.modules:
        _register()
    return function


def dispatch(functions: Sequence[Callable[P, R]]) -> Callable[Concatenate[int, P], R]:
    """An `inline` function f with f(k, *arguments) = functions[k](*arguments).

    It compiles to a chain of branches, so one kernel serves every kind in a table.
    """
    kinds: dict[Callable[P, R], int] = {}  # a bit for each kind that shares a function
    for kind, function in enumerate(functions):
        kinds[function] = kinds.get(function, 0) | 1 << kind
    *others, (last, _) = kinds.items()
    rest: Callable[..., R] = inline(last)
    chain = inline(lambda kind, *arguments: rest(*arguments))
    for function, bits in reversed(others):
        chain = _branch(bits, inline(function), chain)
    return cast(Callable[Concatenate[int, P], R], chain)


def _branch(bits: int, first: Callable[..., R], rest: Callable[..., R]) -> Callable[..., R]:
    def branch(kind, *arguments):  # type: ignore[no-untyped-def]
        return first(*arguments) if bits >> kind & 1 else rest(kind, *arguments)

    return inline(branch)


def _register() -> None:
    from numba.extending import register_jitable

    options = {"_nrt": False, "fastmath": False, "forceinline": True, **_ALWAYS}
    while _unregistered:
        register_jitable(**options)(_unregistered.pop())


def _compile(function: Callable[P, R], options: dict[str, bool]) -> Callable[P, R]:
    import numba

    from .kernel_cache import KernelCache

    _register()
    dispatcher = numba.njit(**options, **_ALWAYS)(function)  # type: ignore[call-overload]
    dispatcher._cache = KernelCache(function, options)  # where `cache=True` puts Numba's own
    return cast(Callable[P, R], dispatcher)
