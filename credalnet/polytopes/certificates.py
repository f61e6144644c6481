"""Checks, in floating point, of what a solver says about a polytope.

Each is relative to the size of the terms in question, so it means the same at every scale. A check
that fails proves nothing, and the question then goes to exact arithmetic.
"""

from __future__ import annotations

import math
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from credalnet._arrays import Bools, Floats, Ints, starts
from credalnet.polytopes.exact.rational import LAST_BITS, PLAYS
from credalnet.polytopes.intervals import FINE
from credalnet.polytopes.lp import FEASIBILITY

if TYPE_CHECKING:
    from credalnet.polytopes.polytope import Polytope

NOISE = 1e-13
"""A sum that is below this share of its terms counts as 0."""

_VISIBLE = 1e-7
"""A term below this share of its constraint could hide in the noise of the others."""

_LARGE = 1e-3
"""An entry over this share of its row may be stored with an error that matters to tiny ones."""

_DENSE = 10_000
"""Up to this size, a dense product takes less time than calling a sparse one."""


class Checker:
    """Holds a polytope without hulls as one matrix: its constraints, and then its rows' sums.

    The attributes `lower`, `upper`, `at_least` and `at_most` may be changed in place.
    """

    def __init__(self, polytope: Polytope) -> None:
        self._sizes, self._totals = polytope.sizes, polytope.totals
        self._first, self._own = starts(polytope.sizes)[:-1], len(polytope.at_most)
        self._entry_totals = polytope.totals.repeat(polytope.sizes)
        own, entries = polytope.matrix, len(polytope.lower)
        lengths = np.concatenate([own.indptr[1:] - own.indptr[:-1], polytope.sizes])
        first, weights = starts(lengths), np.concatenate([own.data, np.ones(entries)])
        self._row = np.arange(len(lengths)).repeat(lengths)
        self._column = np.concatenate([own.indices, np.arange(entries)])
        self._magnitudes = np.abs(weights)
        self.matrix = sparse.csr_array((weights, self._column, first), (len(lengths), entries))
        self._both = _above_magnitudes(self.matrix)
        self._least_weight = _least_share(self._magnitudes, first[:-1][lengths > 0])
        is_free = np.isnan(polytope.totals)
        self.at_least = np.append(polytope.at_least, np.where(is_free, -np.inf, polytope.totals))
        self.at_most = np.append(polytope.at_most, np.where(is_free, np.inf, polytope.totals))
        self.lower, self.upper = polytope.lower.copy(), polytope.upper.copy()

    @cached_property
    def _columns(self) -> tuple[Any, Any]:
        count = len(self.at_most)
        return self._both[:count].T, self._both[count:].T

    def _over_rows(self, reduction: np.ufunc, values: Floats) -> Floats:
        """Reduce each row, and give the result to each of its entries."""
        return reduction.reduceat(values, self._first).repeat(self._sizes)

    def balanced(self, point: Floats) -> Floats:
        """Let an entry that holds most of its row give way to those that the solver cannot see."""
        if not np.count_nonzero((point > 0) & (point <= FINE * point.max())):
            return point
        is_major = point > (1 - _LARGE) * self._entry_totals
        rest = self._entry_totals - self._over_rows(np.add, np.where(is_major, 0.0, point))
        return np.where(is_major, rest.clip(self.lower, self.upper), point)

    def is_near(self, point: Floats) -> Bools:
        """Mark the constraints that a point misses by no more than `FEASIBILITY` of their terms."""
        values, terms = (self._both @ point).reshape(2, -1)
        return np.maximum(values - self.at_most, self.at_least - values) <= FEASIBILITY * terms

    def examine(self, point: Floats, cost: Floats, duals: Floats) -> tuple[Bools, Floats, Floats]:
        """Check a point, and how far its cost is from the least.

        For any multipliers y, ``cost @ x = y @ (matrix @ x) + (cost - y @ matrix) @ x``. Each
        product on the right is least at a side of its constraint or at a bound of its entry. So no
        point is cheaper than this one by more than the sum of what its products exceed those by.
        That is weak duality, and it holds whatever the solver's tolerances.

        Returns
        -------
        doubtful : which constraints the point is not shown to satisfy
        constraint_gaps, entry_gaps : the terms of that sum
        """
        values, terms = (self._both @ point).reshape(2, -1)
        above, below = values - self.at_least, self.at_most - values
        doubtful = self._doubtful(point, -np.minimum(above, below), terms)
        if not cost.any():
            return doubtful, np.zeros(len(terms)), np.zeros(len(point))
        slack = np.where(duals > 0, above, below)
        duals[slack == np.inf] = 0.0
        slack[(slack <= NOISE * terms) | (duals == 0)] = 0.0
        reduced, weights = self._reduced(cost, duals)
        room = np.where(reduced > 0, point - self.lower, self.upper - point)
        room[(slope := np.abs(reduced)) <= NOISE * weights] = 0.0
        return doubtful, np.abs(duals) * slack, slope * room

    def _reduced(self, cost: Floats | float, duals: Floats) -> tuple[Floats, Floats]:
        """Return ``cost - duals @ matrix``, and the size of its terms."""
        columns, magnitudes = self._columns
        return cost - columns @ duals, np.abs(cost) + magnitudes @ np.abs(duals)

    def _doubtful(self, point: Floats, excess: Floats, terms: Floats) -> Bools:
        doubtful = excess > LAST_BITS * terms
        if doubtful.any():
            # An entry near its row's total is as small as the rest of the row: 1 is not 1 - 1e-15.
            sizes = np.fmin(point, np.abs(self._entry_totals - point))
            doubtful = excess > LAST_BITS * terms + NOISE * (self._both @ sizes)[len(terms) :]
        positive = np.where(point > 0, point, np.inf)
        if positive.min() * self._least_weight < _VISIBLE * point.max():
            doubtful |= (excess > -FEASIBILITY * terms) & self._hides_a_term(point, positive, terms)
        return doubtful

    def _hides_a_term(self, point: Floats, positive: Floats, terms: Floats) -> Bools:
        """Mark the constraints whose rounding may outweigh a tiny term, or one that is implied."""
        is_large = point > _LARGE * self._entry_totals
        grain = np.where(is_large, self._over_rows(np.minimum, positive), positive)
        finest = np.full(len(terms), np.inf)
        with np.errstate(invalid="ignore"):
            np.fmin.at(finest, self._row, self._magnitudes * grain[self._column])
        hides = finest < _VISIBLE * terms
        # A row's sum hides nothing if a large entry of it is free to make up the difference.
        with np.errstate(invalid="ignore"):
            rest = self._entry_totals + self.upper - self._over_rows(np.add, self.upper)
            can_fall = (point > self.lower * (1 + FEASIBILITY)) | (self.lower <= rest + self._bit)
        rest = self._entry_totals + self.lower - self._over_rows(np.add, self.lower)
        can_rise = (point < self.upper * (1 - FEASIBILITY)) | (self.upper >= rest - self._bit)
        hides[self._own :] &= ~np.logical_or.reduceat(is_large & can_fall & can_rise, self._first)
        return hides

    @property
    def _bit(self) -> Floats:
        return 2 * LAST_BITS * self._entry_totals

    def refutes(self, ray: Floats) -> bool:
        """Whether some multipliers prove the polytope empty, even with the most play in it.

        This is `examine` for a cost of 0: if the least values of the products have a positive
        sum, then no point makes it 0 (Farkas' lemma).
        """
        margin = 2 * PLAYS[-1]
        sides = np.where(ray > 0, self.at_least, self.at_most)
        ray, sides = ray * np.isfinite(sides), np.where(np.isfinite(sides), sides, 0.0)
        reduced, weights = self._reduced(0.0, ray)
        reduced -= margin * weights
        products = np.append(ray * sides, reduced * np.where(reduced < 0, self.upper, self.lower))
        return bool(products.sum() > margin * np.abs(products).sum())


def dense_if_small(matrix: sparse.csr_array) -> Any:
    """Return a matrix in the form whose products take the least time."""
    return matrix if math.prod(matrix.shape) > _DENSE else matrix.toarray()


def _above_magnitudes(matrix: sparse.csr_array) -> Floats | sparse.csr_array:
    """Stack a matrix on its magnitudes, so that one product gives values and their terms' sizes."""
    if sparse.issparse(dense := dense_if_small(matrix)):
        return sparse.vstack([matrix, abs(matrix)], format="csr")
    return np.concatenate([dense, np.abs(dense)])


def _least_share(magnitudes: Floats, first: Ints) -> float:
    """Return the least ratio of two positive weights of one constraint, given where each begins."""
    least = np.minimum.reduceat(np.where(magnitudes > 0, magnitudes, np.inf), first)
    with np.errstate(divide="ignore"):
        return float((least / np.maximum.reduceat(magnitudes, first)).min(initial=1.0))
