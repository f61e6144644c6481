"""How often each entry of a table was seen, and how often it may have been, given the gaps."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from credalnet._arrays import Bools, Codes, Floats, Ints

_LARGEST_TALLY = 2**22


class Labels(NamedTuple):
    """Each row's place among the classes, and how many cases it stands for, if not one."""

    positions: Ints
    class_count: int
    weights: Floats | None = None

    def totals(self) -> Floats:
        """Count the cases of each class."""
        return np.bincount(self.positions, self.weights, self.class_count).astype(float)

    def take(self, rows: slice | Ints | Bools) -> Labels:
        """Select some rows."""
        weights = None if self.weights is None else self.weights[rows]
        return Labels(self.positions[rows], self.class_count, weights)

    def cases(self) -> Floats:
        """Return each row's number of cases."""
        return np.ones(len(self.positions)) if self.weights is None else self.weights


class EntryCounts(NamedTuple):
    """For each entry, the cases of its row that have its state (hits) or another (misses).

    The arrays have shape (rows, states). Some completion of the gaps gives an entry its fewest
    hits and most misses together, and some other gives it the opposite.
    """

    fewest_hits: Floats
    most_misses: Floats
    most_hits: Floats
    fewest_misses: Floats

    @classmethod
    def complete(cls, hits: Floats) -> EntryCounts:
        misses = _others(hits)
        return cls(hits, misses, hits, misses)


def count_family(
    columns: Sequence[Codes], shape: Sequence[int], weights: Floats | None
) -> EntryCounts:
    """Count the cases of a variable's parents and itself, whose table has the given shape."""
    states = shape[-1]
    certain, possible = np.zeros(shape), np.zeros((*shape[:-1], 1 + states))
    _add_cases(list(columns), list(shape), weights, certain, possible)
    certain, possible = certain.reshape(-1, states), possible.reshape(-1, 1 + states)
    unanswered, answered = possible[:, :1], possible[:, 1:]
    return EntryCounts(
        certain, _others(answered) + unanswered, answered + unanswered, _others(certain)
    )


def count_complete(
    columns: Sequence[Codes], shape: Sequence[int], weights: Floats | None
) -> Floats:
    """Count the cases that have all the columns, in a table with an axis for each."""
    padded = [size + 1 for size in shape]
    return _tally(list(columns), list(shape), padded, weights)[(slice(1, None),) * len(shape)]


def _add_cases(
    columns: list[Codes],
    shape: list[int],
    weights: Floats | None,
    certain: Floats | None,
    possible: Floats,
) -> None:
    """Add the complete cases to `certain`, and all cases to each row that they may belong to.

    The last axis of `possible` begins with a place for cases in which the child is missing.
    """
    gappy = [axis for axis, column in enumerate(columns[:-1]) if column.min(initial=0) < 0]
    padded = [size + (axis in gappy) for axis, size in enumerate(shape[:-1])] + [shape[-1] + 1]
    if gappy and math.prod(padded) > _LARGEST_TALLY:
        # A place for gaps on every axis would outgrow the table, so split the cases on one.
        axis = gappy[0]
        seen = columns[axis] >= 0
        _add_cases([c[seen] for c in columns], shape, _part(weights, seen), certain, possible)
        others = [c[~seen] for c in columns[:axis] + columns[axis + 1 :]]
        shared = np.zeros(possible.shape[:axis] + possible.shape[axis + 1 :])
        _add_cases(others, shape[:axis] + shape[axis + 1 :], _part(weights, ~seen), None, shared)
        possible += np.expand_dims(shared, axis)
        return
    tally = _tally(columns, shape, padded, weights)
    if certain is not None:
        certain += tally[tuple(slice(-size, None) for size in shape)]
    for axis in gappy:
        gap, states = np.split(tally, [1], axis)
        tally = states + gap
    possible += tally


def _tally(
    columns: list[Codes], shape: list[int], padded: list[int], weights: Floats | None
) -> Floats:
    """Count the cases in a table whose padded axes begin with a place for gaps."""
    cells = math.prod(padded)
    index = np.zeros(len(columns[0]), np.min_scalar_type(-cells - 1))
    for column, size, width in zip(columns, shape, padded, strict=True):
        index *= width
        index += column
        if width > size:
            index += 1
    tally = _histogram(index, cells) if weights is None else np.bincount(index, weights, cells)
    return tally.reshape(padded).astype(float, copy=False)


def _histogram(index: Codes, cells: int) -> Ints:
    """Do what `numpy.bincount` does, faster: a small table's cases are counted two at a time."""
    half = len(index) // 2
    if cells**2 > min(half // 8, np.iinfo(np.int16).max):
        return np.bincount(index, minlength=cells)
    pairs = index[:half].astype(np.int16) * cells + index[half : 2 * half]
    both = _histogram(pairs, cells**2).reshape(cells, cells)
    return both.sum(axis=0) + both.sum(axis=1) + np.bincount(index[2 * half :], minlength=cells)


def _others(counts: Floats) -> Floats:
    return counts.sum(axis=-1, keepdims=True) - counts


def _part(weights: Floats | None, chosen: Bools) -> Floats | None:
    return None if weights is None else weights[chosen]
