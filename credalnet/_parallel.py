"""One function over many items, through joblib."""

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import TypeAlias, TypeVar

from credalnet.errors import CredalError

Item = TypeVar("Item")
Result = TypeVar("Result")

Progress: TypeAlias = Callable[[float, float], None]
"""Called now and then with the work done and the work in all."""


def worker_count(n_jobs: int | None) -> int:
    """Return how many items `run_batch` would work on at a time."""
    from joblib import effective_n_jobs

    return effective_n_jobs(_checked(n_jobs))


def run_batch(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> list[Result]:
    """Apply a function to each item, in order.

    Threads are preferred, since the kernels release the GIL. ``joblib.parallel_config`` chooses
    processes or another backend, such as a Dask cluster.
    """
    from joblib import Parallel, delayed, parallel_config
    from joblib.parallel import get_active_backend

    with parallel_config() as chosen:
        prefer = "processes" if chosen["prefer"] == "processes" else "threads"
    is_lazy = get_active_backend(prefer)[0].supports_return_generator
    parallel = Parallel(
        _checked(n_jobs), prefer=prefer, return_as="generator" if is_lazy else "list"
    )
    results = []
    for result in parallel(delayed(function)(item) for item in items):
        results.append(result)
        if progress:
            progress(len(results), len(items))
    return results


def _checked(n_jobs: int | None) -> int | None:
    if n_jobs is not None and not (isinstance(n_jobs, Integral) and n_jobs != 0):
        raise CredalError(f"`n_jobs` must be positive, or -1 for all cores, not {n_jobs!r}")
    return n_jobs
