"""The lazy naive credal classifier."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from credalnet._arguments import as_count, check_between
from credalnet._arrays import Bools, Codes, Floats, Ints
from credalnet._jit import kernel
from credalnet.classifiers.base import BATCH_ENTRIES, STRENGTHS, CredalClassifier
from credalnet.classifiers.contest import Contest, Decided, Decisions
from credalnet.classifiers.naive.counts import NaiveCounts
from credalnet.classifiers.naive.sets import GlobalContest, NaiveSet
from credalnet.data.cases import MISSING, code_type
from credalnet.data.counts import Labels
from credalnet.data.slots import Slots

Unsigned: TypeAlias = NDArray[np.unsignedinteger]

_USUAL_NEIGHBOURS = 25
_HELD_OUT_ROWS, _LEAST_STRIDE = 100, 5
_STANDARD_ERRORS = 2.5
_SAFE_FACTORS = 8
_BLOCK = 128
"""Training rows are searched in blocks, most of which one vectorised pass shows to be far."""


class _Neighbourhoods(NamedTuple):
    """For each test row, its distance to each training row, and the counts of the nearer ones.

    Those are the rows at a distance below `radii`. `complete` counts those without gaps, and
    `partial` the others that have each feature. It and `matching` have the shape
    (rows, classes, features).
    """

    distances: Unsigned
    radii: Ints
    classes: Floats
    complete: Floats
    matching: Floats
    partial: Floats


@dataclass(eq=False, repr=False)
class LazyCredalClassifier(CredalClassifier):
    """The naive credal classifier on each row's neighbours (Corani and Zaffalon 2009).

    The neighbourhood grows until one class is left or it holds every training row. The distance
    is the number of features that differ or are missing, and rows at the same distance enter
    together. The precise counterpart is naive Bayes on the final neighbourhood. A row costs
    O(training rows x features).

    It also takes `costs` and the other arguments of `CredalClassifier`.

    Parameters
    ----------
    n_neighbors : int, optional
        The least size of the first neighbourhood. By default 25; but if that does clearly worse on
        held-out training rows than all the rows do, then all the rows.
    step : int
        The least number of rows by which it grows.
    s, epsilon : float
        As in `NaiveCredalClassifier`, with the global prior.

    Attributes
    ----------
    n_neighbors_ : int
        The size that is in use. The default is chosen when it is first needed.
    """

    n_neighbors: int | None = None
    step: int = 20
    s: float = 1.0
    epsilon: float = 1.0

    @property
    def n_neighbors_(self) -> int:
        check_is_fitted(self)
        return self._neighbours.first_size

    def _check_parameters(self) -> None:
        if self.n_neighbors is not None:
            as_count(self.n_neighbors, "n_neighbors", 1)
        as_count(self.step, "step", 1)
        check_between(self.s, "s", *STRENGTHS)
        check_between(self.epsilon, "epsilon", 0, 1)

    def _learn(self, codes: Codes, labels: Labels) -> None:
        growth = _Growth(self.n_neighbors, int(self.step), (self.s, self.epsilon))
        self._neighbours = _Neighbours(self._encoding.slots, codes, labels, growth)

    def _entries_of_a_row(self) -> int:
        return self._neighbours.entries_of_a_row

    def _contest(self, codes: Codes) -> Contest:
        return self._neighbours.contest(
            codes, self._neighbours.first_size, (self.s, self.epsilon), self._costs
        )


class _Growth(NamedTuple):
    """The first size of a neighbourhood, if given, its step, and the prior's s and epsilon."""

    first: int | None
    step: int
    prior: tuple[float, float]


class _Neighbours:
    """Some training rows, and the naive classifier on those of them that are near a row."""

    def __init__(self, slots: Slots, codes: Codes, labels: Labels, growth: _Growth) -> None:
        self._slots, self._labels, self._growth = slots, labels, growth
        # Small types let the processor compare many rows at once.
        self._cases = codes.astype(code_type(int(slots.sizes.max(initial=1))))
        self._weights = labels.cases()
        self._total = math.ceil(self._weights.sum())
        self.entries_of_a_row = len(codes) // 8 + 8 * (codes.shape[1] + 1) * labels.class_count

    @cached_property
    def first_size(self) -> int:
        """The least size of the first neighbourhood."""
        usual = int(self._growth.first or _USUAL_NEIGHBOURS)
        return self._total if self._growth.first is None and self._mislead() else usual

    @cached_property
    def _columns(self) -> Codes:
        return np.ascontiguousarray(self._cases.T)

    @cached_property
    def _has_gaps(self) -> Bools:
        return self._columns.min(axis=0, initial=0) == MISSING

    @cached_property
    def _all_counts(self) -> NaiveCounts:
        return NaiveCounts.of(self._slots, self._cases.astype(np.int32), self._labels)

    def _mislead(self) -> bool:
        """Tell whether held-out rows go clearly worse with neighbourhoods than with all the rows.

        Neighbours are chosen for being like the row, which flatters a class whose rows are spread
        widely. With many weak features, as in DNA, that class then wins nearly everywhere.
        """
        held_out = np.zeros(len(self._cases), bool)
        held_out[:: max(_LEAST_STRIDE, len(held_out) // _HELD_OUT_ROWS)] = True
        rest = _Neighbours(
            self._slots, self._cases[~held_out], self._labels.take(~held_out), self._growth
        )
        if rest._total <= _USUAL_NEIGHBOURS:
            return False
        rows, truth = self._cases[held_out], self._labels.positions[held_out]
        parts = np.array_split(
            rows, min(len(rows), 1 + len(rows) * self.entries_of_a_row // BATCH_ENTRIES)
        )

        def are_right(first: int) -> Bools:
            contests = (rest.contest(part, first, self._growth.prior) for part in parts)
            return np.concatenate([contest.under(None).best() for contest in contests]) == truth

        near, whole = are_right(_USUAL_NEIGHBOURS), are_right(self._total)
        losses, gains = (whole & ~near).sum(), (near & ~whole).sum()
        return bool(losses - gains > _STANDARD_ERRORS * np.sqrt(losses + gains))

    def contest(
        self, codes: Codes, first: int, prior: tuple[float, float], costs: Floats | None = None
    ) -> Contest:
        """Compare the classes in neighbourhoods that grow from at least the `first` cases."""
        if first >= self._total:
            return NaiveSet(self._all_counts, *prior).contest(self._slots.of(codes))
        (row_count, feature_count), class_count = codes.shape, self._labels.class_count
        # A gap differs from everything, other gaps included.
        states = np.where(codes == MISSING, MISSING - 1, codes).astype(self._cases.dtype)
        near = _Neighbourhoods(
            np.zeros((row_count, len(self._cases)), np.min_scalar_type(feature_count + 1)),
            np.zeros(row_count, np.int64),
            np.zeros((row_count, class_count)),
            np.zeros((row_count, class_count)),
            np.zeros((row_count, class_count, feature_count)),
            np.zeros((row_count, class_count, feature_count)),
        )
        _measure(states, self._columns, near.distances)
        rows, wanted = np.arange(row_count), first
        sets = np.empty((row_count, class_count if costs is None else costs.shape[1]), bool)
        while len(rows):
            _widen(
                near,
                rows,
                wanted,
                states,
                self._cases,
                self._labels.positions,
                self._weights,
                self._has_gaps,
            )
            classes = _Near(*self._within(near, rows, codes, prior))
            can_grow = near.radii[rows] <= feature_count
            found = (classes if costs is None else Decisions(classes, costs, can_grow)).maximal()
            sets[rows] = found
            rows, wanted = rows[(found.sum(axis=1) > 1) & can_grow], self._growth.step
        return _Grown(*self._within(near, np.arange(row_count), codes, prior), sets)

    def _within(
        self, near: _Neighbourhoods, rows: Ints, codes: Codes, prior: tuple[float, float]
    ) -> tuple[NaiveSet, Codes]:
        """Return the naive models of tables that have a slot for each row and feature."""
        class_count = self._labels.class_count
        observed = near.complete[rows, None].repeat(codes.shape[1], axis=1)
        if self._has_gaps.any():
            observed += near.partial[rows].mT
        counts = NaiveCounts.ignoring_gaps(
            near.classes[rows],
            near.matching[rows].mT.reshape(-1, class_count),
            observed.reshape(-1, class_count),
            np.tile(self._slots.sizes, len(rows)),
            (codes[rows] == MISSING).ravel(),
        )
        slots = np.arange(len(counts.sizes), dtype=np.int32).reshape(len(rows), codes.shape[1])
        return NaiveSet(counts, *prior), slots


class _Near(GlobalContest):
    """Each slot serves a single row, so logarithms are taken of products and not of the tables."""

    def _log_likelihoods(self) -> tuple[Floats, Floats]:
        shape, is_gap = (*self._slots.shape, self.shape[1]), self._models.counts.is_gap[self._slots]
        least, most = (table.reshape(shape) for table in self._models.intervals())
        return _log_products(least, is_gap), _log_products(most, is_gap)


class _Grown(_Near):
    """The final neighbourhoods, whose decisions were found as they grew."""

    def __init__(self, models: NaiveSet, slots: Codes, sets: Bools) -> None:
        super().__init__(models, slots)
        self._sets = sets

    def under(self, costs: Floats | None) -> Contest:
        return Decided(super().under(costs), self._sets)


@kernel
def _log_products(factors: Floats, is_gap: Bools) -> Floats:
    """Multiply over the features of an array with the axes (rows, features, classes)."""
    row_count, feature_count, class_count = factors.shape
    logs, products = np.zeros((row_count, class_count)), np.ones(class_count)
    for row in range(row_count):
        for feature in range(feature_count):
            for label in range(0 if is_gap[row, feature] else class_count):
                products[label] *= factors[row, feature, label]
            if feature % _SAFE_FACTORS == _SAFE_FACTORS - 1 or feature == feature_count - 1:
                for label in range(class_count):
                    logs[row, label] += np.log(products[label]) if products[label] else -np.inf
                    products[label] = 1
    return logs


@kernel
def _measure(states: Codes, columns: Codes, distances: Unsigned) -> None:
    """Count the features in which each row differs from each training row."""
    for row in range(len(states)):
        line = distances[row]
        for feature in range(len(columns)):
            state, column = states[row, feature], columns[feature]
            for case in range(len(column)):
                line[case] += column[case] != state


@kernel
def _widen(
    near: _Neighbourhoods,
    rows: Ints,
    wanted: int,
    states: Codes,
    cases: Codes,
    labels: Ints,
    weights: Floats,
    has_gaps: Bools,
) -> None:
    """Add the next `wanted` cases, and those tied with the last, to the rows' counts."""
    distances, radii, classes, complete, matching, partial = near
    feature_count = states.shape[1]
    ring = np.empty(len(cases) + 1, np.uint32)
    for row in rows:
        added = 0.0
        while added < wanted and radii[row] <= feature_count:
            for case in ring[: _find(distances[row], radii[row], ring)]:
                label, weight = np.uint64(labels[case]), weights[case]
                added += weight
                classes[row, label] += weight
                for feature in range(feature_count):
                    matching[row, label, feature] += weight * (
                        cases[case, feature] == states[row, feature]
                    )
                if has_gaps[case]:
                    for feature in range(feature_count):
                        partial[row, label, feature] += weight * (cases[case, feature] != MISSING)
                else:
                    complete[row, label] += weight
            radii[row] += 1


@kernel
def _find(distances: Unsigned, radius: int, found: Unsigned) -> int:
    """List the training rows at one distance in `found`, and return how many there are."""
    wanted, count = distances.dtype.type(radius), np.uint64(0)
    for start in range(0, len(distances), _BLOCK):
        # Unsigned indices spare numba its test for negative ones.
        first, stop = np.uint64(start), np.uint64(min(start + _BLOCK, len(distances)))
        reached = np.uint8(0)
        for case in range(first, stop):
            reached = np.uint8(reached + (distances[case] == wanted))
        for case in range(first, stop if reached else first):
            found[count] = case
            count += np.uint64(distances[case] == wanted)
    return int(count)
