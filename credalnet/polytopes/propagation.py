"""Bounds on the entries of a polytope that follow from one constraint at a time."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from credalnet._arrays import Floats, Ints, runs
from credalnet.polytopes.exact.rational import LAST_BITS
from credalnet.polytopes.intervals import ROUNDING

if TYPE_CHECKING:
    from credalnet.polytopes.polytope import Polytope

_GAIN = 1e-12
"""A bound that would move by less than this share stays, so that a cycle comes to rest."""

_SWEEPS = 500
"""All the work is limited to this many visits to each term, since a cycle may converge slowly."""

_ROUND = 500
"""The overhead of a round, as a number of terms."""


class ShrinkingBox:
    """A box around a polytope, which shrinks as its bounds are carried along the constraints.

    Attributes
    ----------
    most : the bounds on -x and then on x, so that every bound is an upper one
    """

    def __init__(self, polytope: Polytope) -> None:
        stated = sparse.vstack([polytope.matrix, polytope.row_sums()], format="csr")
        sides = [polytope.at_most, polytope.totals, -polytope.at_least, -polytope.totals]
        limits, entries = np.concatenate(sides), len(polytope.lower)
        matrix = sparse.vstack([stated, -stated], format="csr")[np.isfinite(limits)]
        matrix.eliminate_zeros()
        self._limits, self._first = limits[np.isfinite(limits)], matrix.indptr
        self._weights, self._lengths = np.abs(matrix.data), np.diff(matrix.indptr)
        # A term is least at one bound of its entry, and what the others leave it is the other.
        self._reads = matrix.indices + entries * (matrix.data < 0)
        self._writes = matrix.indices + entries * (matrix.data > 0)
        shape = len(self._limits), 2 * entries
        self._readers = sparse.csr_array((self._weights, self._reads, self._first), shape).tocsc()
        self._reader_counts, self._work = np.diff(self._readers.indptr), _SWEEPS * matrix.nnz
        self.most = np.concatenate([-polytope.lower, polytope.upper])
        self._spread(np.arange(2 * entries))

    def tighten(self, positions: Ints, bounds: Floats) -> None:
        """Take in bounds for `most` that linear programs have proved."""
        bounds = bounds + ROUNDING * np.abs(bounds)
        is_better = bounds < self.most[positions]
        self.most[positions[is_better]] = bounds[is_better]
        self._spread(positions[is_better])

    @np.errstate(invalid="ignore", over="ignore")  # Unbounded terms prove nothing.
    def _spread(self, changed: Ints) -> None:
        """Draw the consequences of some bounds in `most`.

        If ``sum(t) <= limit`` and each term is at least m, then ``t[j] <= limit - sum(m) + m[j]``.
        The right side is raised by more than the rounding of its numbers and of their sum.
        """
        readers = self._readers
        while len(changed) and self._work > 0:
            reading = runs(readers.indptr[changed], self._reader_counts[changed])
            active = np.unique(readers.indices[reading])
            limits, lengths = self._limits[active], self._lengths[active]
            terms = runs(self._first[active], lengths)
            owner, weights = np.arange(len(active)).repeat(lengths), self._weights[terms]
            least, writes = -weights * self.most[self._reads[terms]], self._writes[terms]
            sizes = np.abs(limits) + np.bincount(owner, np.abs(least))
            room = limits - np.bincount(owner, least) + (lengths + 2) * LAST_BITS * sizes
            bounds = (room[owner] + least) / weights
            is_better = bounds + _GAIN * np.abs(bounds) < self.most[writes]
            np.minimum.at(self.most, writes[is_better], bounds[is_better])
            changed = np.unique(writes[is_better])
            self._work -= len(terms) + _ROUND
