"""The decorators that compile this package's kernels, and cache them on disk."""

from collections.abc import Callable
from typing import Any

import numba

from .kernel_cache import KernelCache


def _compiler(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    def decorate(function: Callable[..., Any]) -> Any:
        dispatcher: Any = numba.njit(error_model="numpy", **options)(function)
        dispatcher._cache = KernelCache(function, options)  # where `cache=True` puts Numba's own
        return dispatcher

    return decorate


#: For code that may allocate arrays.
compiled = _compiler()
#: Without Numba's allocator: an allocation fails to compile, and slices cost no reference count.
kernel = _compiler(_nrt=False)
#: A kernel whose sums may be reordered into vector instructions. It must not test for NaN.
vectorised = _compiler(_nrt=False, fastmath=True)
