"""The lazy naive credal classifier."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from credalnet._arguments import as_count
from credalnet._arrays import Floats, Ints
from credalnet._jit import kernel
from credalnet.classifiers.base import CredalClassifier
from credalnet.classifiers.contest import Contest
from credalnet.classifiers.naive.counts import Counts
from credalnet.classifiers.naive.sets import NaiveSet
from credalnet.classifiers.parameters import check_between, check_strength
from credalnet.data.cases import MISSING, Codes
from credalnet.data.encoding import Discretize


class _Neighbourhoods(NamedTuple):
    """For each test row, its ranking of the training rows, and the counts of the first `sizes`.

    `matching` and `missing` have the shape (rows, classes, features).
    """

    nearest: Codes
    ends: Ints
    sizes: Ints
    classes: Floats
    matching: Floats
    missing: Floats


class LazyCredalClassifier(CredalClassifier):
    """The naive credal classifier on each row's neighbours (Corani and Zaffalon 2009).

    The neighbourhood grows until one class is left or it holds every training row. The distance
    is the number of features that differ or are missing, and rows at the same distance enter
    together. The precise counterpart is naive Bayes on the final neighbourhood. A row costs
    O(training rows x features).

    Parameters
    ----------
    n_neighbors : int
        The least size of the first neighbourhood.
    step : int
        The least number of rows by which it grows.
    s, epsilon : float
        As in `NaiveCredalClassifier`, with the global prior.
    discretize : "auto", bool or mapping from column to bool
        Which columns are measurements; see `CredalClassifier`.
    """

    def __init__(
        self,
        n_neighbors: int = 25,
        step: int = 20,
        s: float = 1.0,
        epsilon: float = 1.0,
        *,
        discretize: Discretize = "auto",
    ) -> None:
        self.n_neighbors = n_neighbors
        self.step = step
        self.s = s
        self.epsilon = epsilon
        self.discretize = discretize

    def _check_parameters(self) -> None:
        as_count(self.n_neighbors, "n_neighbors", 1)
        as_count(self.step, "step", 1)
        check_strength(self.s)
        check_between("epsilon", self.epsilon, 0, 1)

    def _learn(self, codes: Codes, labels: Ints) -> None:
        self._cases, self._columns, self._labels = codes, np.ascontiguousarray(codes.T), labels

    def _entries_of_a_row(self) -> int:
        return len(self._labels) // 4 + (len(self._columns) + 1) * len(self.classes_)

    def _contest(self, codes: Codes) -> Contest:
        (row_count, feature_count), class_count = codes.shape, len(self.classes_)
        near = _Neighbourhoods(
            *_rank(codes, self._columns),
            np.zeros(row_count, np.int64),
            np.zeros((row_count, class_count)),
            np.zeros((row_count, class_count, feature_count)),
            np.zeros((row_count, class_count, feature_count)),
        )
        rows, wanted = np.arange(row_count), int(self.n_neighbors)
        while len(rows):
            _widen(near, rows, wanted, codes, self._cases, self._labels)
            is_undecided = self._contest_within(near, rows, codes).maximal().sum(axis=1) > 1
            can_grow = near.sizes[rows] < len(self._labels)
            rows, wanted = rows[is_undecided & can_grow], int(self.step)
        return self._contest_within(near, np.arange(row_count), codes)

    def _contest_within(self, near: _Neighbourhoods, rows: Ints, codes: Codes) -> Contest:
        """Run the naive classifier on tables that have a slot for each row and feature."""
        classes, class_count = near.classes[rows], len(self.classes_)
        counts = Counts.ignoring_gaps(
            classes,
            near.matching[rows].mT.reshape(-1, class_count),
            (classes[:, None] - near.missing[rows].mT).reshape(-1, class_count),
            np.tile(self._encoding.sizes, len(rows)),
            (codes[rows] == MISSING).ravel(),
        )
        slots = np.arange(len(counts.sizes), dtype=np.int32).reshape(len(rows), codes.shape[1])
        return NaiveSet(counts, self.s, self.epsilon).contest(slots)


@kernel
def _rank(codes: Codes, columns: Codes) -> tuple[Codes, Ints]:
    """Return each row's training rows, nearest first, and how many lie within each distance."""
    feature_count, case_count = columns.shape
    nearest = np.empty((len(codes), case_count), np.int32)
    ends = np.zeros((len(codes), feature_count + 1), np.int64)
    for row in range(len(codes)):
        distances = np.zeros(case_count, np.uint32)
        for feature in range(feature_count):
            # A gap differs from everything, other gaps included.
            state = np.int32(codes[row, feature] if codes[row, feature] != MISSING else MISSING - 1)
            for case in range(case_count):
                distances[case] += np.uint32(columns[feature, case] != state)
        # A counting sort. Each distance's cursor moves from its start to its end.
        cursors = ends[row]
        for case in range(case_count):
            cursors[distances[case]] += 1
        start = 0
        for distance in range(feature_count + 1):
            start, cursors[distance] = start + cursors[distance], start
        for case in range(case_count):
            nearest[row, cursors[distances[case]]] = case
            cursors[distances[case]] += 1
    return nearest, ends


@kernel
def _widen(
    near: _Neighbourhoods, rows: Ints, wanted: int, codes: Codes, cases: Codes, labels: Ints
) -> None:
    """Add the next `wanted` training rows, and those tied with the last, to the rows' counts."""
    nearest, ends, sizes, classes, matching, missing = near
    for row in rows:
        distance = 0
        while ends[row, distance] < min(sizes[row] + wanted, len(labels)):
            distance += 1
        for case in nearest[row, sizes[row] : ends[row, distance]]:
            label = labels[case]
            classes[row, label] += 1
            for feature in range(codes.shape[1]):
                is_gap = cases[case, feature] == MISSING
                missing[row, label, feature] += is_gap
                matching[row, label, feature] += (
                    cases[case, feature] == codes[row, feature]
                ) & ~is_gap
        sizes[row] = ends[row, distance]
