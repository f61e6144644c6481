"""Counts of all the columns of a table at once, within groups of its cases.

Such a table of counts has a line, or *slot*, for each state of each column, and before those one
for a gap in that column. A case is then one slot in each column.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from credalnet._arrays import Codes, Floats, Ints, starts
from credalnet._jit import kernel


@dataclass(frozen=True, eq=False)
class Slots:
    """The slots of columns that have `sizes` states."""

    sizes: Ints

    @cached_property
    def gaps(self) -> Ints:
        """The slot of each column's gap."""
        return starts(self.sizes + 1)[:-1]

    @cached_property
    def columns(self) -> Ints:
        """The column of each slot."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes + 1)

    def states(self, column: int) -> slice:
        """Return the slots of a column's states."""
        first = self.gaps[column] + 1
        return slice(first, first + self.sizes[column])

    def of(self, codes: Codes) -> Codes:
        """Turn rows of states, with -1 for a gap, into rows of slots."""
        return codes + (self.gaps + 1).astype(np.int32)

    def count(
        self,
        codes: Codes,
        groups: Ints,
        group_count: int,
        weights: Floats | None = None,
        first: int = 0,
    ) -> Floats:
        """Count the cases of each group that have each slot.

        Parameters
        ----------
        codes : shape (cases, columns)
        groups, weights : shape (cases,)
            A case whose group is negative is left out.
        first
            The column of `codes` at which these slots begin.

        Returns
        -------
        shape (slots, group_count)

        Examples
        --------
        >>> codes = np.array([[0], [1], [1], [-1]], np.int32)
        >>> Slots(np.array([2])).count(codes, np.array([0, 0, 1, 1]), 2).tolist()
        [[0.0, 1.0], [1.0, 0.0], [1.0, 1.0]]
        """
        counts = np.zeros((len(self.columns), group_count))
        weights = np.ones(len(codes)) if weights is None else weights
        _add_cases(codes, first, self.gaps + 1, groups, weights, counts)
        return counts


@dataclass(frozen=True, eq=False)
class CaseSets:
    """The cases that have each slot, as a row of bits. They count 64 unweighted cases at a time."""

    bits: NDArray[np.uint64]
    column_starts: Ints

    @classmethod
    def of(cls, codes: Codes, sizes: Ints) -> CaseSets:
        columns = zip(codes.T, sizes, strict=True)
        bits = [_cases_with(column, np.arange(-1, size)) for column, size in columns]
        return cls(np.concatenate(bits), starts(sizes + 1))

    def count(self, columns: slice, groups: Ints, group_count: int) -> Floats:
        """Do what `Slots.count` does, for some of the columns."""
        bits = self.bits[self.column_starts[columns.start] : self.column_starts[columns.stop]]
        counts = np.empty((len(bits), group_count))
        for group, members in enumerate(_cases_with(groups, np.arange(group_count))):
            counts[:, group] = np.bitwise_count(bits & members).sum(axis=1, dtype=np.uint32)
        return counts


def _cases_with(column: Codes | Ints, values: Ints) -> NDArray[np.uint64]:
    """Return for each value a row of bits, which are set for the cases that have it."""
    marks = np.zeros((len(values), -(-len(column) // 64) * 64), bool)
    np.equal(column, values[:, None], out=marks[:, : len(column)])
    return np.packbits(marks, axis=1).view(np.uint64)


def joint_groups(states: Codes, labels: Ints, class_count: int) -> Ints:
    """Number the pairs (state, class), with a negative number where either is missing."""
    return np.where(labels < 0, -1, states.astype(np.int64) * class_count + labels)


@kernel
def _add_cases(
    codes: Codes, first: int, offsets: Ints, groups: Ints, weights: Floats, counts: Floats
) -> None:
    """Count the columns from `first` on. `offsets` has the slot of the first state of each."""
    for case in range(len(codes)):
        if groups[case] >= 0:
            # Unsigned indices spare numba its test for negative ones.
            group, weight, states = np.uint64(groups[case]), weights[case], codes[case, first:]
            for at in range(len(offsets)):
                counts[np.uint64(offsets[at] + states[at]), group] += weight
