"""Where to cut a measurement, by minimum description length (Fayyad and Irani 1993)."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from credalnet._arrays import Floats, Ints
from credalnet._jit import inner_kernel, kernel

_TIE = 1e-13
"""Entropies this close, in bits a row, are equal, so that rounding does not choose the cut."""


def mdl_cuts(
    values: Floats, labels: Ints, class_count: int, weights: Floats | None = None
) -> Floats:
    """Return the sorted cuts of a column. A value that equals a cut belongs below it.

    Parameters
    ----------
    values : shape (rows,)
        With NaN for a gap.
    labels : shape (rows,)
        Each row's class, below `class_count`.
    weights : shape (rows,), optional
        How many cases each row stands for.

    Examples
    --------
    >>> mdl_cuts(np.arange(20.0), np.repeat([0, 1], 10), 2).tolist()
    [9.5]
    """
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    values, labels = values[order], labels[order]
    cases: NDArray[Any]
    if weights is None:
        counts = np.arange(len(values) + 1.0)
        cases, bits = np.ones(len(values), np.int64), counts * np.log2(np.maximum(counts, 1))
    else:
        cases, bits = weights[order], None
    cuts = []
    parts = [(0, len(values))]
    while parts:
        start, stop = parts.pop()
        part = slice(start, stop)
        if size := _split(values[part], labels[part], cases[part], class_count, bits):
            cuts.append(between(float(values[start + size - 1]), float(values[start + size])))
            parts += [(start, start + size), (start + size, stop)]
    return np.array(sorted(cuts), float)


def between(below: float, above: float) -> float:
    """Return a cut that separates two values."""
    # Next to infinity, or between neighbouring floats, the midpoint separates nothing.
    middle = (below + above) / 2
    return middle if below <= middle < above else below


@kernel
def _split(
    values: Floats, labels: Ints, weights: NDArray[Any], class_count: int, bits: Floats | None
) -> int:
    """Return how many of the sorted rows lie below the best cut, or 0 if it does not pay."""
    whole, left = _tally(labels, weights, class_count), np.zeros(class_count, weights.dtype)
    cases, below = whole.sum(), left.sum()
    size, least = 0, np.inf
    for at in range(1, len(values)):
        left[labels[at - 1]] += weights[at - 1]
        below += weights[at - 1]
        if values[at - 1] < values[at]:
            cost = _bits(below, bits) + _bits(cases - below, bits)
            for label in range(class_count):
                cost -= _bits(left[label], bits) + _bits(whole[label] - left[label], bits)
            if cost < least - _TIE * cases:
                size, least = at, cost
    present = np.count_nonzero(whole)
    if size == 0 or present == 1:
        return 0
    overhead = math.log2(max(cases - 1, 1))
    overhead += present * math.log2(3) + math.log2(1 - 2 * 3.0**-present)
    left = _tally(labels[:size], weights, class_count)
    for counts, sign in ((whole, -1), (left, 1), (whole - left, 1)):
        overhead += sign * np.count_nonzero(counts) * _entropy(counts, bits)
    return size if cases * _entropy(whole, bits) - least > overhead else 0


@kernel
def _tally(labels: Ints, weights: NDArray[Any], class_count: int) -> NDArray[Any]:
    counts = np.zeros(class_count, weights.dtype)
    for at, label in enumerate(labels):
        counts[label] += weights[at]
    return counts


@kernel
def _entropy(counts: NDArray[Any], bits: Floats | None) -> float:
    total = _bits(counts.sum(), bits)
    for count in counts:
        total -= _bits(count, bits)
    return total / counts.sum()


@inner_kernel
def _bits(count: Any, table: Floats | None) -> float:
    """Return n log2 n. For rows without weights there is a table of that."""
    if table is None:
        return count * math.log2(count) if count > 0 else 0.0
    return table[np.uint64(count)]
