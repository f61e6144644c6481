"""Counts by class, and sums over the tables that are made from them.

Tables have a line for each of the `Slots` of the features, and a column for each class.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from credalnet._arrays import Bools, Codes, Floats, Ints
from credalnet._jit import kernel
from credalnet.classifiers.contest import Doubts
from credalnet.data.counts import Labels
from credalnet.data.slots import Slots


@dataclass(frozen=True, eq=False)
class NaiveCounts:
    """What a naive model needs to know of the training rows.

    Attributes
    ----------
    classes : shape (classes,), or (rows, classes) if each test row has its own training rows
    matching, observed : shape (slots, classes)
        The rows that have the slot's state, and those in which its feature is not missing.
    undecided : shape (slots, classes)
        The rows in which the feature is missing for a reason that cannot be ignored.
    sizes : shape (slots,)
        The number of states of the slot's feature.
    is_gap : shape (slots,)
    options : shape (slots, 2)
        The range of the slots that a slot may stand for: itself if it is a state, and for a gap
        none, or all its feature's states if it cannot be ignored.
    """

    classes: Floats
    matching: Floats
    observed: Floats
    undecided: Floats
    sizes: Ints
    is_gap: Bools
    options: Ints

    @classmethod
    def ignoring_gaps(
        cls, classes: Floats, matching: Floats, observed: Floats, sizes: Ints, is_gap: Bools
    ) -> NaiveCounts:
        """Make counts in which every gap is missing at random."""
        slots = np.arange(len(sizes))
        options = np.column_stack([slots, slots + ~is_gap])
        return cls(classes, matching, observed, np.zeros(matching.shape), sizes, is_gap, options)

    @classmethod
    def of(cls, layout: Slots, codes: Codes, labels: Labels) -> NaiveCounts:
        """Count coded rows."""
        classes, matching = labels.totals(), layout.count(codes, *labels)
        matching[layout.gaps] = 0
        observed = np.add.reduceat(matching, layout.gaps)[layout.columns]
        is_gap = np.zeros(len(matching), bool)
        is_gap[layout.gaps] = True
        return cls.ignoring_gaps(classes, matching, observed, layout.sizes[layout.columns], is_gap)

    def conservative(self, layout: Slots, in_training: Bools, in_test: Bools) -> NaiveCounts:
        """Let the gaps of the marked features hide any state."""
        undecided = np.maximum(self.classes - self.observed, 0) * in_training[layout.columns, None]
        options, gaps = self.options.copy(), layout.gaps[in_test]
        options[gaps] = np.column_stack([gaps + 1, gaps + 1 + layout.sizes[in_test]])
        return replace(self, undecided=undecided, options=options)

    def pooled(self) -> NaiveCounts:
        """Merge the classes into one."""
        tables = self.classes, self.matching, self.observed
        classes, matching, observed = (table.sum(axis=-1, keepdims=True) for table in tables)
        return NaiveCounts.ignoring_gaps(classes, matching, observed, self.sizes, self.is_gap)

    def smoothed(self, strength: float) -> Floats:
        """Return P(state | class) under a uniform prior of that strength, and 1 for a gap."""
        table = (self.matching + strength / self.sizes[:, None]) / (self.observed + strength)
        table[self.is_gap] = 1
        return table

    def over_options(self, extreme: np.ufunc, logs: Floats) -> Floats:
        """Give each gap in a table of logarithms the extreme of its options, or else zero."""
        logs[self.is_gap] = 0
        for slot in np.flatnonzero(self.is_open):
            logs[slot] = extreme.reduce(logs[slice(*self.options[slot])])
        return logs

    def doubts(self, slots: Codes, lower: Floats, precise: Floats, upper: Floats) -> Doubts:
        """Look up some rows in tables of log probabilities, and in the counts."""
        tables = (precise - lower, upper - precise, self.matching, self.observed)
        return Doubts(*(table[slots] for table in tables))

    @cached_property
    def is_open(self) -> Bools:
        """Which slots are gaps that may hide any state."""
        return self.is_gap & (self.options[:, 1] > self.options[:, 0])


@kernel
def sum_slots(table: Floats, slots: Codes) -> Floats:
    """Add up the lines of a table that each row picks, giving shape (rows, classes)."""
    sums = np.zeros((len(slots), table.shape[1]))
    for row in range(len(slots)):
        for feature in range(slots.shape[1]):
            slot = np.uint64(slots[row, feature])  # Unsigned, so that the loop is vectorised.
            for column in range(table.shape[1]):
                sums[row, column] += table[slot, column]
    return sums


@kernel
def sum_least_differences(
    own: Floats, other: Floats, options: Ints, slots: Codes, pairs: tuple[Ints, Ints, Ints]
) -> Floats:
    """Add up, over the features, the least of ``own[class] - other[rival]`` among their options.

    A joint probability is a product over the features, and each feature's option is chosen on its
    own. So the least log ratio is the sum of the features' least log ratios.
    """
    rows, classes, rivals = pairs
    sums = np.zeros(len(rows))
    for pair in range(len(rows)):
        for feature in range(slots.shape[1]):
            slot = slots[rows[pair], feature]
            if options[slot, 0] < options[slot, 1]:
                least = np.inf
                for option in range(options[slot, 0], options[slot, 1]):
                    least = min(least, own[option, classes[pair]] - other[option, rivals[pair]])
                sums[pair] += least
    return sums
