"""Array types and index helpers that every layer uses."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Codes = NDArray[np.signedinteger[Any]]
"""Positions of states, with -1 for a gap."""


def starts(sizes: Ints | list[int]) -> Ints:
    """Return where each of some consecutive runs begins, and last where they end.

    >>> starts([2, 3]).tolist()
    [0, 2, 5]
    """
    result = np.zeros(len(sizes) + 1, np.int64)
    np.add.accumulate(sizes, out=result[1:], dtype=np.int64)
    return result


def runs(first: Ints, sizes: Ints) -> Ints:
    """Concatenate ``range(first[i], first[i] + sizes[i])`` over all i.

    >>> runs(np.array([5, 0]), np.array([2, 3])).tolist()
    [5, 6, 0, 1, 2]
    """
    offsets = starts(sizes)
    return np.repeat(first - offsets[:-1], sizes) + np.arange(offsets[-1])


def log(values: Floats | Ints | float) -> Floats:
    """Take logarithms where zero is expected."""
    with np.errstate(divide="ignore"):
        return np.log(values)
