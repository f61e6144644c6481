"""Rows of numbers, side by side in one vector, under linear constraints."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from credalnet._arrays import Bools, Floats, Ints, runs, starts
from credalnet.polytopes.exact.rational import PLAYS
from credalnet.polytopes.hulls import constraints_of
from credalnet.polytopes.intervals import FINE, ROUNDING
from credalnet.polytopes.programs import CheckedProgram

_UNIT_ROUNDS = 1_000
"""The length of the chains of constraints along which an entry is found to be tiny."""

_LEAST_UNIT = 1e-290


@dataclass(frozen=True, eq=False)
class Polytope:
    """The vectors x with ``at_least <= matrix @ x <= at_most`` and ``lower <= x <= upper``.

    The vector is cut into consecutive rows of the given `sizes`, and each row sums to its entry of
    `totals`: 1 by default, and anything where that is nan. A row with an entry in `hulls` is also
    a mixture of those vertices. Entries are not negative, and may have any scale.

    Give the numbers as they were stated, since scaling or tightening them would round them.
    """

    sizes: Ints
    matrix: sparse.csr_array
    at_least: Floats
    at_most: Floats
    lower: Floats
    upper: Floats
    hulls: Mapping[int, Floats] = field(default_factory=dict)
    totals: Floats = field(default_factory=lambda: np.empty(0))

    def __post_init__(self) -> None:
        if not len(self.totals):
            object.__setattr__(self, "totals", np.ones(len(self.sizes)))

    # Questions

    def program(self) -> CheckedProgram:
        """Return a new linear program over the polytope, for one thread."""
        return CheckedProgram(self)

    def completion(self, positions: Ints, values: Floats) -> Floats:
        """Return a point that has the given coordinates, which some point has up to rounding."""
        program, lower, upper = self.program(), self.lower.copy(), self.upper.copy()
        for play in (0.0, *PLAYS):
            lower[positions], upper[positions] = values * (1 - play), values * (1 + play)
            program.set_bounds(lower, upper)
            if (point := program.argmin()) is not None:
                return point
        return program.vertex(0.0)

    @cached_property
    def units(self) -> Floats:
        """The size of each entry: 1 for an ordinary probability, and else about the most it can be.

        They scale a linear program. Only its speed rests on them, since its answers are checked.
        """
        is_probability = (self.totals == 1).repeat(self.sizes)
        most = self._implied_upper_bounds()
        if is_probability.all() and not _has_tiny(most, self.lower):
            return np.ones(len(most))
        sides = np.abs(np.concatenate([self.at_least, self.at_most, self.totals]))
        typical = np.where(is_probability, 1.0, sides[np.isfinite(sides)].max(initial=0.0) or 1.0)
        is_known = (most > 0) & (most < np.where(is_probability, FINE, np.inf))
        units = np.where(is_known, np.maximum(most, _LEAST_UNIT), typical)
        # A range over many orders of magnitude must be seen at both its ends.
        is_long = (self.lower > 0) & (self.lower < FINE * units)
        return np.where(
            is_long, np.sqrt(units) * np.sqrt(np.maximum(self.lower, 1e-12 * units)), units
        )

    def _implied_upper_bounds(self) -> Floats:
        """Lower each entry's bound to what some constraint leaves it, until little changes."""
        matrix, count = self.matrix, len(self.at_most)
        row = np.arange(count).repeat(matrix.indptr[1:] - matrix.indptr[:-1])
        row, column = np.concatenate([row, row + count]), np.concatenate([matrix.indices] * 2)
        weight = np.concatenate([matrix.data, -matrix.data])
        limits = np.concatenate([self.at_most, -self.at_least])
        stated = np.isfinite(limits[row]) & (weight != 0)
        row, column, weight = row[stated], column[stated], weight[stated]
        most, raises = np.fmin(self.upper, self.totals.repeat(self.sizes)), weight > 0
        for _ in range(min(len(most), _UNIT_ROUNDS)):
            least = weight * np.where(raises, self.lower[column], most[column])
            room = (limits - np.bincount(row, least, len(limits)))[row] + np.where(raises, least, 0)
            caps = raises & (room > 0) & (room < 0.9 * weight * most[column])
            if not caps.any():
                break
            np.minimum.at(most, column[caps], room[caps] / weight[caps])
        return most

    # Bounds

    def tighten_rows(self, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
        """Shrink bounds on the vector to what each row's sum allows, where rounding is harmless."""
        first, total = starts(self.sizes)[:-1], self.totals.repeat(self.sizes)
        upper = np.fmin(upper, total)
        with np.errstate(invalid="ignore"):
            least = total - (np.add.reduceat(upper, first).repeat(self.sizes) - upper)
        most = total - (np.add.reduceat(lower, first).repeat(self.sizes) - lower)
        # A difference of large numbers says too little about a tiny one.
        least = np.where(least > FINE * total, least.clip(lower, upper), lower)
        most = np.where(most > FINE * total, most, most + ROUNDING * total)
        return least, np.where(np.isnan(most), upper, most.clip(least, upper))

    def outwards(self, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
        """Undo the rounding of computed bounds, which could cut far into a tiny, linked entry."""
        if _has_tiny(lower, upper):
            lower, upper = lower * (1 - PLAYS[0]), upper * (1 + PLAYS[0])
        return np.maximum(lower, self.lower), np.minimum(upper, self.upper)

    def within(self, lower: Floats, upper: Floats) -> Polytope:
        """Return the part of the polytope within computed bounds."""
        lower, upper = self.outwards(lower, upper)
        return replace(self, lower=lower, upper=upper)

    # Parts and other forms

    def row_sums(self) -> sparse.csr_array:
        """Return the matrix that sums each row."""
        entries = len(self.lower)
        return sparse.csr_array((np.ones(entries), np.arange(entries), starts(self.sizes)))

    def rows_in(self, constraints: Ints) -> Ints:
        """Return the rows that some constraints mention."""
        return np.unique(self.row_of[self.matrix[constraints].indices])

    @cached_property
    def row_of(self) -> Ints:
        """The row of each entry."""
        return np.arange(len(self.sizes)).repeat(self.sizes)

    def components(self, linking: Bools | None = None) -> tuple[Ints, Ints]:
        """Number the groups of rows that all constraints link, or some.

        Return the group of each row, and that of each constraint's first row.
        """
        from scipy.sparse.csgraph import connected_components

        rows, terms = self.row_of[self.matrix.indices], np.diff(self.matrix.indptr)
        anchors = np.zeros(len(terms), np.int64)
        anchors[terms > 0] = rows[self.matrix.indptr[:-1][terms > 0]]
        used = slice(None) if linking is None else linking.repeat(terms)
        ends = anchors.repeat(terms)[used], rows[used]
        graph = sparse.csr_array((np.ones(len(ends[0])), ends), shape=(len(self.sizes),) * 2)
        labels = connected_components(graph, directed=False)[1]
        return labels, labels[anchors]

    def part(self, rows: Ints, constraints: Ints) -> tuple[Polytope, Ints]:
        """Return some rows under some constraints that mention no others, and their entries."""
        entries = runs(starts(self.sizes)[rows], self.sizes[rows])
        return Polytope(
            self.sizes[rows],
            self.matrix[constraints][:, entries],
            self.at_least[constraints],
            self.at_most[constraints],
            self.lower[entries],
            self.upper[entries],
            {at: self.hulls[row] for at, row in enumerate(rows.tolist()) if row in self.hulls},
            self.totals[rows],
        ), entries

    def with_weights(self) -> Polytope:
        """Replace each hull by a further row, of weights whose mixture its own row must equal."""
        if not self.hulls:
            return self
        sizes = np.array([len(vertices) for vertices in self.hulls.values()])
        mixtures = sparse.block_diag([sparse.csr_array(v.T) for v in self.hulls.values()])
        zeros = np.zeros(mixtures.shape[0])
        return Polytope(
            np.append(self.sizes, sizes),
            sparse.block_array([[self.matrix, None], [-self._hull_entries, mixtures]]).tocsr(),
            np.append(self.at_least, zeros),
            np.append(self.at_most, zeros),
            np.append(self.lower, np.zeros(sizes.sum())),
            np.append(self.upper, np.ones(sizes.sum())),
            totals=np.append(self.totals, np.ones(len(sizes))),
        )

    def hull_penalty(self, duals: Floats, entries: Bools) -> tuple[Floats, float]:
        """Price the hulls on some entries, at the multipliers of the constraints of `with_weights`.

        Return the slopes and the constant of a linear function that is not positive in the hulls.
        """
        slopes, constant, first = np.zeros(len(self.lower)), 0.0, starts(self.sizes)
        at = len(self.at_most)
        for row, vertices in self.hulls.items():
            prices, at = duals[at : at + self.sizes[row]], at + self.sizes[row]
            if entries[first[row]]:
                slopes[first[row] : first[row + 1]] = prices
                constant -= (vertices @ prices + ROUNDING * vertices @ np.abs(prices)).max()
        return slopes, constant

    def with_facets(self) -> Polytope:
        """Replace each hull by further constraints, which rounding makes a little wider."""
        if not self.hulls:
            return self
        normals, at_least, at_most = zip(*map(constraints_of, self.hulls.values()), strict=True)
        facets = sparse.block_diag(list(map(sparse.csr_array, normals))) @ self._hull_entries
        return replace(
            self,
            matrix=sparse.vstack([self.matrix, facets], format="csr"),
            at_least=np.concatenate([self.at_least, *at_least]),
            at_most=np.concatenate([self.at_most, *at_most]),
            hulls={},
        )

    @property
    def _hull_entries(self) -> sparse.csr_array:
        """The matrix that picks the entries of the rows with a hull."""
        rows = list(self.hulls)
        entries = runs(starts(self.sizes)[rows], self.sizes[rows])
        return sparse.eye_array(len(self.lower), format="csr")[entries]

    def inequalities(self) -> tuple[sparse.csr_array, Floats]:
        """Return the polytope as ``A x <= b``. That rows are distributions is left implied."""
        flat, identity = self.with_facets(), sparse.eye_array(len(self.lower), format="csr")
        matrix = sparse.vstack([flat.matrix, -flat.matrix, identity, -identity], format="csr")
        limits = np.concatenate([flat.at_most, -flat.at_least, self.upper, -self.lower])
        stated = np.concatenate(
            [np.isfinite(flat.at_most), np.isfinite(flat.at_least), self.upper < 1, self.lower > 0]
        )
        return matrix[stated], limits[stated]


def _has_tiny(*bounds: Floats) -> bool:
    ends = np.concatenate(bounds)
    return bool(ends.min(where=ends > 0, initial=np.inf) < FINE * ends.max(initial=1.0))
