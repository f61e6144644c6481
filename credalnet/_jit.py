"""How the project compiles functions with numba, and a clock that skips that time."""

import logging
import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

import numpy as np

Function = TypeVar("Function", bound=Callable[..., object])

# Constants for one kernel to pass to another. For a literal, numba compiles the callee once more.
TRUE, FALSE = cast(bool, np.True_), cast(bool, np.False_)
ZERO, NONE = cast(int, np.int64(0)), cast(int, np.int64(-1))


def kernel(function: Function) -> Function:
    """Compile on first call, cache on disk, and release the GIL while running."""
    return _cached(function)


def lean_kernel(function: Function) -> Function:
    """Compile a kernel that allocates nothing, and so need not count references to its arrays."""
    return _cached(function, _nrt=False)


def inner_kernel(function: Function) -> Function:
    """Compile a lean kernel that only other kernels call. Sparing it a wrapper compiles faster."""
    return cast(Function, _compiled(function, _nrt=False, no_cpython_wrapper=True))


def nested_kernel(function: Function) -> Function:
    """Compile a kernel that allocates, and that only other kernels call."""
    return cast(Function, _compiled(function, no_cpython_wrapper=True))


def fused_kernel(function: Function) -> Function:
    """Compile an inner kernel into its callers, which pays if it is short and takes many arrays."""
    options = {"_nrt": False, "no_cpython_wrapper": True, "forceinline": True}
    return cast(Function, _compiled(function, **options))


def inlined(function: Function) -> Function:
    """Copy a function into the kernels that call it. Only so can a lean kernel be given a view."""
    return cast(Function, _numba().njit(inline="always")(function))


def _compiled(function: Function, **options: Any) -> Any:
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    return _numba().njit(**options)(function)


def _cached(function: Function, **options: Any) -> Function:
    from credalnet._kernel_cache import KernelCache

    compiled = _compiled(function, **options)
    # With no writable folder, not even the user's cache, each process compiles anew.
    with suppress(RuntimeError):
        compiled._cache = KernelCache(function)
    return cast(Function, compiled)


@cache
def _numba() -> Any:
    """Import numba with the first kernel, so that code which needs only the clock starts sooner."""
    import numba
    from numba.core import event

    for kind, listener in (("numba:compiler_lock", _pauses), ("numba:compile", _Notice())):
        event.Listener.register(type(listener))
        event.register(kind, listener)
    return numba


class _Notice:
    """Says once that compilation has begun."""

    given = False

    def notify(self, event: Any) -> None:
        module = event.data["dispatcher"].py_func.__module__ or ""
        if module.startswith("credalnet.") and not self.given:
            self.given = True
            logging.getLogger("credalnet").warning(
                "credalnet: compiling for this machine; it takes some seconds, and is kept"
            )


class _Pauses:
    """Adds up the time for which any thread compiles a kernel or loads one from the disk."""

    def __init__(self) -> None:
        self._lock, self._depth = threading.Lock(), 0
        self.state = (0.0, math.inf)  # The seconds so far, and when the pause under way began.

    def notify(self, event: Any) -> None:
        with self._lock:
            self._depth += 1 if event.is_start else -1
            if event.is_start and self._depth == 1:
                self.state = (self.state[0], time.perf_counter())
            elif self._depth == 0:
                self.state = (self.state[0] + time.perf_counter() - self.state[1], math.inf)


_pauses = _Pauses()


def seconds_compiling() -> float:
    """Return for how long the kernel that some thread is now compiling has taken, or else 0."""
    return max(time.perf_counter() - _pauses.state[1], 0.0)


def clock() -> float:
    """Return seconds that stand still while kernels compile, so that a first call loses no time."""
    skipped, since = _pauses.state
    return min(time.perf_counter(), since) - skipped
