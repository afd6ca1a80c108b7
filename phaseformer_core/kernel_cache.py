"""Compiled kernels on disk. A file that cannot be read or written only costs a compilation.

Numba's own cache notices edits only to a function's own file, runs damaged machine code, and
raises when the disk is full.
"""

import ast
import hashlib
import pickle
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import sigutils
from numba.core.base import BaseContext
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from .files import cache_folders, replacing

_CHECKSUM_BYTES = hashlib.sha256().digest_size
_IMPORT = re.compile(rb"^ *(import [\w.]+(?: as \w+)?$|from [\w.]+ import (?:\([^)]*\)|.*))", re.M)


class KernelCache(NullCache):
    """One file for each signature of a function, named after all that decides its machine code."""

    def __init__(self, function: Callable[..., object], options: Mapping[str, bool]) -> None:
        self._function, self._options = function, options
        # Now, not at the first call: by then the files may differ from what was imported.
        self._sources = _digest_of_sources(function.__module__)

    def load_overload(self, sig: object, target_context: BaseContext) -> CompileResult | None:
        target_context.refresh()
        for path in self._paths(sig, target_context):
            with suppress(OSError):
                content = path.read_bytes()
                checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
                if hashlib.sha256(code).digest() == checksum:
                    return CompileResult._rebuild(target_context, *pickle.loads(code))
        return None

    def save_overload(self, sig: object, cres: Any) -> None:
        if cres.library.has_dynamic_globals or self._function.__closure__:
            return  # it holds addresses or values of this process
        code = dumps(cres._reduce())
        for path in self._paths(sig, cres.target_context):
            with suppress(OSError):
                with replacing(path) as partial:
                    partial.write_bytes(hashlib.sha256(code).digest() + code)
                return

    def _paths(self, signature: object, context: Any) -> Iterator[Path]:
        function, (arguments, result) = self._function, sigutils.normalize_signature(signature)
        source = function.__module__, function.__code__.co_firstlineno, self._sources
        tools = sys.version, numba.__version__, np.__version__, context.codegen().magic_tuple()
        key = source, tools, self._options, [_layout(kind) for kind in (*arguments, result)]
        name = f"{function.__name__}-{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}"
        return (folder / "kernels" / name for folder in cache_folders())


def _layout(kind: object) -> object:
    """A type's name and its tuples' field names, which a kernel's module need not import."""
    parts = getattr(kind, "types", ())
    fields = getattr(kind, "fields", ()) if parts else ()
    return str(kind), fields, [_layout(part) for part in parts]


@cache
def _digest_of_sources(module: str) -> str:
    """Of a module and all that it imports from its own package, however indirectly."""
    top = module.partition(".")[0]
    root = Path(sys.modules[top].__file__ or "").parent
    root = root.parent if hasattr(sys.modules[top], "__path__") else root
    digests, waiting = {}, {module}
    while waiting:
        name = waiting.pop()
        digests[name], imported = _read_module(root, name)
        waiting |= {other for other in imported if other.partition(".")[0] == top} - set(digests)
    return hashlib.sha256(repr(sorted(digests.items())).encode()).hexdigest()


@cache
def _read_module(root: Path, name: str) -> tuple[str, frozenset[str]]:
    """The digest of a module's source, and the names that it imports; empty if it is no module."""
    stem = root.joinpath(*name.split("."))
    files = {stem / "__init__.py": name, stem.with_suffix(".py"): name.rpartition(".")[0]}
    for path, package in files.items():
        if path.is_file():
            source = path.read_bytes()
            return hashlib.sha256(source).hexdigest(), frozenset(_imports(source, package))
    return "", frozenset()


def _imports(source: bytes, package: str) -> Iterator[str]:
    # Parsing whole modules would add a quarter of a second to every start.
    for node in ast.parse(b"\n".join(_IMPORT.findall(source))).body:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            yield from (origin, *(f"{origin}.{alias.name}" for alias in node.names))
