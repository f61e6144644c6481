"""Where to cut a measurement, by minimum description length (Fayyad and Irani 1993)."""

from __future__ import annotations

import math

import numpy as np

from credalnet._arrays import Floats, Ints
from credalnet._jit import kernel

_TIE = 1e-13
"""Entropies this close, in bits a row, are equal, so that rounding does not choose the cut."""


def mdl_cuts(values: Floats, labels: Ints, class_count: int) -> Floats:
    """Return the sorted cuts of a column. A value that equals a cut belongs below it.

    Parameters
    ----------
    values : shape (rows,)
        With NaN for a gap.
    labels : shape (rows,)
        Each row's class, below `class_count`.

    Examples
    --------
    >>> mdl_cuts(np.arange(20.0), np.repeat([0, 1], 10), 2).tolist()
    [9.5]
    """
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    values, labels = values[order], labels[order]
    counts = np.arange(len(values) + 1.0)
    bits = counts * np.log2(np.maximum(counts, 1))
    cuts = []
    parts = [(0, len(values))]
    while parts:
        start, stop = parts.pop()
        if size := _split(values[start:stop], labels[start:stop], class_count, bits):
            cuts.append(_between(float(values[start + size - 1]), float(values[start + size])))
            parts += [(start, start + size), (start + size, stop)]
    return np.array(sorted(cuts), float)


def _between(below: float, above: float) -> float:
    # Next to infinity, or between neighbouring floats, the midpoint separates nothing.
    middle = (below + above) / 2
    return middle if below <= middle < above else below


@kernel
def _split(values: Floats, labels: Ints, class_count: int, bits: Floats) -> int:
    """Return how many of the sorted rows lie below the best cut, or 0 if it does not pay.

    ``bits[n]`` is n log2 n.
    """
    rows = len(values)
    whole, left = np.zeros(class_count, np.int64), np.zeros(class_count, np.int64)
    for label in labels:
        whole[label] += 1
    size, least = 0, np.inf
    for at in range(1, rows):
        left[labels[at - 1]] += 1
        if values[at - 1] < values[at]:
            cost = bits[at] + bits[rows - at]
            for label in range(class_count):
                cost -= bits[left[label]] + bits[whole[label] - left[label]]
            if cost < least - _TIE * rows:
                size, least = at, cost
    if size == 0:
        return 0
    present, entropy = _spread(labels, class_count, bits)
    overhead = math.log2(rows - 1) + present * math.log2(3) + math.log2(1 - 2 * 3.0**-present)
    overhead -= present * entropy
    for part in (labels[:size], labels[size:]):
        present_in_part, entropy_of_part = _spread(part, class_count, bits)
        overhead += present_in_part * entropy_of_part
    return size if present > 1 and rows * entropy - least > overhead else 0


@kernel
def _spread(labels: Ints, class_count: int, bits: Floats) -> tuple[int, float]:
    """Return how many classes are present, and their entropy in bits."""
    counts = np.zeros(class_count, np.int64)
    for label in labels:
        counts[label] += 1
    present, total = 0, bits[len(labels)]
    for count in counts:
        present += 1 if count else 0
        total -= bits[count]
    return present, total / len(labels)
