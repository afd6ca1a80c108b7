"""The decorators that compile this package's kernels, and cache them on disk."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

from .files import cache_folder


def _cache() -> str:
    """A folder named after the source of every kernel.

    Numba notices edits only to a function's own file, and would run stale copies of its callees.
    """
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    digest = hashlib.sha256(b"".join(text for text in sources if b"compiling import" in text))
    return str(cache_folder() / "kernels" / digest.hexdigest()[:16])


_CACHE = _cache()


def _compiler(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    def decorate(function: Callable[..., Any]) -> Any:
        config: Any = numba.config
        usual, config.CACHE_DIR = config.CACHE_DIR, _CACHE
        try:
            return numba.njit(cache=True, error_model="numpy", **options)(function)
        finally:
            config.CACHE_DIR = usual

    return decorate


#: For code that may allocate arrays.
compiled = _compiler()
#: Without Numba's allocator: an allocation fails to compile, and slices cost no reference count.
kernel = _compiler(_nrt=False)
#: A kernel whose sums may be reordered into vector instructions. It must not test for NaN.
vectorised = _compiler(_nrt=False, fastmath=True)
