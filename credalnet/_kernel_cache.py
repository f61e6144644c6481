"""A disk cache of compiled kernels that never outlives their source.

numba copies into a kernel the kernels that it calls and the constants that it reads, yet checks
only the kernel's own file before it reuses the result. This cache checks them all.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import is_jitted

_CONSTANTS = (int, float, str, tuple, np.generic, np.ndarray, np.dtype)


class KernelCache(FunctionCache):
    """numba's cache, which is void once anything that went into the kernel has changed."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Only now are all the callees defined. numba compares the version before it unpickles the
        # index, which may name classes that have since moved.
        ingredients = repr(list(_ingredients(self._py_func, set())))
        self._cache_file._version = (numba.__version__, _digest(ingredients.encode()))
        # numba would first import and register all that it can compile, which takes a third of a
        # short command. Compiled code needs only the runtime, as long as it hashes no text.
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        # numba takes two named tuples for the same if only the order of their fields differs.
        return super()._index_key(sig, codegen), tuple(_field_names(sig))


def _ingredients(function: Any, seen: set[Any]) -> Iterator[object]:
    """Yield the source files and the constants of a kernel and of all that it calls."""
    seen.add(function)
    yield _digest_of_file(function.__code__.co_filename)
    names = list(_names_in(function.__code__))
    values: list[Any] = [function.__globals__.get(name) for name in names]
    for value in values:
        if isinstance(value, ModuleType) and value.__name__.startswith("credalnet"):
            reached = (getattr(value, name, None) for name in names)
            values += [each for each in reached if not isinstance(each, ModuleType)]
        elif is_jitted(value) and value.py_func not in seen:
            yield from _ingredients(value.py_func, seen)
        elif isinstance(value, _CONSTANTS):
            yield value.tolist() if isinstance(value, np.ndarray) else value
        elif hasattr(value, "_fields"):
            yield value._fields


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _field_names(types: Any) -> Iterator[str]:
    for each in types:
        if isinstance(each, numba.types.BaseTuple):
            yield from getattr(each, "fields", ())
            yield from _field_names(each)


@cache
def _digest_of_file(path: str) -> str:
    # The decorators' options shape every kernel, so their file counts as part of each source.
    return _digest(Path(path).read_bytes() + Path(__file__).with_name("_jit.py").read_bytes())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
