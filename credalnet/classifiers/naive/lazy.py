"""The lazy naive credal classifier."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from credalnet._arguments import as_count
from credalnet._arrays import Floats, Ints
from credalnet._jit import kernel
from credalnet.classifiers.base import CredalClassifier
from credalnet.classifiers.contest import Contest, best_among
from credalnet.classifiers.naive.counts import NaiveCounts
from credalnet.classifiers.naive.sets import NaiveSet
from credalnet.classifiers.parameters import check_between, check_strength
from credalnet.data.cases import MISSING, Codes
from credalnet.data.encoding import Discretize
from credalnet.data.slots import Slots

_USUAL_NEIGHBOURS = 25
_HELD_OUT_ROWS, _LEAST_STRIDE = 100, 5
_STANDARD_ERRORS = 2.5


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
    n_neighbors : int, optional
        The least size of the first neighbourhood. By default 25; but if that does clearly worse on
        held-out training rows than all the rows do, then all the rows.
    step : int
        The least number of rows by which it grows.
    s, epsilon : float
        As in `NaiveCredalClassifier`, with the global prior.
    discretize, letter_case, keep_empty_classes
        How the data are taken; see `CredalClassifier`.

    Attributes
    ----------
    n_neighbors_ : int
        The size that is in use.
    """

    def __init__(
        self,
        n_neighbors: int | None = None,
        step: int = 20,
        s: float = 1.0,
        epsilon: float = 1.0,
        *,
        discretize: Discretize = "auto",
        letter_case: str | None = None,
        keep_empty_classes: bool = False,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.step = step
        self.s = s
        self.epsilon = epsilon
        self.discretize = discretize
        self.letter_case = letter_case
        self.keep_empty_classes = keep_empty_classes

    def _check_parameters(self) -> None:
        if self.n_neighbors is not None:
            as_count(self.n_neighbors, "n_neighbors", 1)
        as_count(self.step, "step", 1)
        check_strength(self.s)
        check_between("epsilon", self.epsilon, 0, 1)

    def _learn(self, codes: Codes, labels: Ints) -> None:
        self._neighbours = _Neighbours(self, codes, labels)
        self.n_neighbors_ = int(self.n_neighbors or _USUAL_NEIGHBOURS)
        if self.n_neighbors is None and self._neighbourhoods_mislead(codes, labels):
            self.n_neighbors_ = len(labels)

    def _neighbourhoods_mislead(self, codes: Codes, labels: Ints) -> bool:
        """Tell whether held-out rows go clearly worse with neighbourhoods than with all the rows.

        Neighbours are chosen for being like the row, which flatters a class whose rows are spread
        widely. With many weak features, as in DNA, that class then wins nearly everywhere.
        """
        held_out = np.zeros(len(labels), bool)
        held_out[:: max(_LEAST_STRIDE, len(labels) // _HELD_OUT_ROWS)] = True
        if len(labels) - held_out.sum() <= _USUAL_NEIGHBOURS:
            return False
        rest = _Neighbours(self, codes[~held_out], labels[~held_out])
        rows, truth = codes[held_out], labels[held_out]
        near, whole = (
            np.concatenate([rest.best(rows[part], first) for part in self._batches(len(rows))])
            == truth
            for first in (_USUAL_NEIGHBOURS, len(labels))
        )
        losses, gains = (whole & ~near).sum(), (near & ~whole).sum()
        return bool(losses - gains > _STANDARD_ERRORS * np.sqrt(losses + gains))

    def _entries_of_a_row(self) -> int:
        features = len(self._encoding.features)
        return len(self._neighbours.labels) // 4 + (features + 1) * len(self._modelled)

    def _contest(self, codes: Codes) -> Contest:
        return self._neighbours.contest(codes, self.n_neighbors_)


class _Neighbours:
    """Some training rows, and the naive classifier on those of them that are near a row."""

    def __init__(self, classifier: LazyCredalClassifier, codes: Codes, labels: Ints) -> None:
        self._cases, self._columns, self.labels = codes, np.ascontiguousarray(codes.T), labels
        self._slots, self._class_count = (
            Slots(classifier._encoding.sizes),
            len(classifier._modelled),
        )
        self._step, self._prior = int(classifier.step), (classifier.s, classifier.epsilon)

    def best(self, codes: Codes, first: int) -> Ints:
        """Return the class that `predict` would."""
        contest = self.contest(codes, first)
        return best_among(contest.scores, contest.maximal())

    def contest(self, codes: Codes, first: int) -> Contest:
        """Compare the classes in neighbourhoods that grow from at least the `first` rows."""
        if first >= len(self.labels):
            counts = NaiveCounts.of(self._slots, self._cases, self.labels, self._class_count)
            return NaiveSet(counts, *self._prior).contest(self._slots.of(codes))
        (row_count, feature_count), class_count = codes.shape, self._class_count
        near = _Neighbourhoods(
            *_rank(codes, self._columns),
            np.zeros(row_count, np.int64),
            np.zeros((row_count, class_count)),
            np.zeros((row_count, class_count, feature_count)),
            np.zeros((row_count, class_count, feature_count)),
        )
        rows, wanted = np.arange(row_count), first
        while len(rows):
            _widen(near, rows, wanted, codes, self._cases, self.labels)
            is_undecided = self._contest_within(near, rows, codes).maximal().sum(axis=1) > 1
            can_grow = near.sizes[rows] < len(self.labels)
            rows, wanted = rows[is_undecided & can_grow], self._step
        return self._contest_within(near, np.arange(row_count), codes)

    def _contest_within(self, near: _Neighbourhoods, rows: Ints, codes: Codes) -> Contest:
        """Run the naive classifier on tables that have a slot for each row and feature."""
        classes, class_count = near.classes[rows], self._class_count
        counts = NaiveCounts.ignoring_gaps(
            classes,
            near.matching[rows].mT.reshape(-1, class_count),
            (classes[:, None] - near.missing[rows].mT).reshape(-1, class_count),
            np.tile(self._slots.sizes, len(rows)),
            (codes[rows] == MISSING).ravel(),
        )
        slots = np.arange(len(counts.sizes), dtype=np.int32).reshape(len(rows), codes.shape[1])
        return NaiveSet(counts, *self._prior).contest(slots)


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
