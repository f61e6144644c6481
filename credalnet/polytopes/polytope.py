"""Several distributions, side by side in one vector, under linear constraints."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse

from credalnet._arrays import Floats, Ints, starts
from credalnet.polytopes.intervals import FINE, tighten
from credalnet.polytopes.lp import FEASIBILITY, LinearProgram

_UNIT_ROUNDS = 8
"""The length of the chains of constraints along which an entry is found to be tiny."""


@dataclass(frozen=True, eq=False)
class Polytope:
    """The vectors x with ``at_least <= matrix @ x <= at_most`` and ``lower <= x <= upper``.

    The vector is cut into consecutive rows of the given `sizes`, and each row sums to its entry of
    `totals`: 1 by default, and anything where that is nan. Entries are not negative, and may have
    any scale.
    `hulls` has the vertices of the rows that were given so, by row. The last `hull_constraints`
    constraints say the same, though with fewer digits.
    """

    sizes: Ints
    matrix: sparse.csr_array
    at_least: Floats
    at_most: Floats
    lower: Floats
    upper: Floats
    hulls: Mapping[int, Floats] = field(default_factory=dict)
    hull_constraints: int = 0
    totals: Floats = field(default_factory=lambda: np.empty(0))

    def __post_init__(self) -> None:
        if not len(self.totals):
            object.__setattr__(self, "totals", np.ones(len(self.sizes)))

    @property
    def holds_distributions(self) -> bool:
        return bool((self.totals == 1).all())

    def row_sums(self) -> sparse.csr_array:
        """Return the matrix that sums each row."""
        entries = len(self.lower)
        return sparse.csr_array((np.ones(entries), np.arange(entries), starts(self.sizes)))

    def program(self) -> LinearProgram:
        """Return a new LP over the polytope. Its first constraints are those of `matrix`."""
        fixed = ~np.isnan(self.totals)
        return LinearProgram(
            sparse.vstack([self.matrix, self.row_sums()[fixed]], format="csr"),
            np.concatenate([self.at_least, self.totals[fixed]]),
            np.concatenate([self.at_most, self.totals[fixed]]),
            self.lower,
            self.upper,
            self.units if (self.units != 1).any() else None,
        )

    def is_empty(self) -> bool:
        return self.program().argmin() is None

    def conflicting_rows(self) -> Ints:
        """Of an empty polytope, return constraints of `matrix` that suffice to empty it."""
        program = self.program()
        program.argmin()
        rows = program.conflicting_rows()
        return rows[rows < len(self.at_most)]

    def minimiser(self) -> Callable[[Floats], Floats]:
        """Return a function, for one thread, from a cost to a vertex of least cost.

        It raises a CredalError if the cost has no least value.
        """
        return self.program().vertex

    @cached_property
    def units(self) -> Floats:
        """The most that each entry can be, if a bound or a constraint keeps it tiny, else 1."""
        if not self.holds_distributions:
            sides = np.abs(np.concatenate([self.at_least, self.at_most, self.totals]))
            typical = sides[np.isfinite(sides)].max(initial=0.0) or 1.0
            return np.where(np.isfinite(self.upper) & (self.upper > 0), self.upper, typical)
        most = self.upper.copy()
        own = len(self.at_most) - self.hull_constraints
        sizes = np.abs(np.concatenate([most, self.at_least[:own], self.at_most[:own]]))
        if ((sizes > 0) & (sizes < FINE)).any():
            matrix = sparse.vstack([self.matrix, -self.matrix], format="coo")
            limits = np.concatenate([self.at_most, -self.at_least])
            row, column, weight = matrix.row, matrix.col, matrix.data
            for _ in range(_UNIT_ROUNDS):
                least = np.minimum(weight * most[column], 0)
                room = (limits - np.bincount(row, least, len(limits)))[row]
                caps = (room > 0) & (room < weight * FINE)
                np.minimum.at(most, column[caps], room[caps] / weight[caps])
        return np.where((most > 0) & (most < FINE), most, 1.0)

    def inequalities(self) -> tuple[sparse.csr_array, Floats]:
        """Return the polytope as ``A x <= b``. That rows are distributions is left implied."""
        identity = sparse.eye_array(len(self.lower), format="csr")
        matrix = sparse.vstack([self.matrix, -self.matrix, identity, -identity], format="csr")
        limits = np.concatenate([self.at_most, -self.at_least, self.upper, -self.lower])
        stated = np.concatenate(
            [np.isfinite(self.at_most), np.isfinite(self.at_least), self.upper < 1, self.lower > 0]
        )
        return matrix[stated], limits[stated]

    def tighten_rows(self, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
        """Shrink bounds on the vector to what each row's sum allows."""
        cuts = starts(self.sizes)[1:-1]
        lowers, uppers = zip(
            *map(tighten, np.split(lower, cuts), np.split(upper, cuts)), strict=True
        )
        return np.concatenate(lowers), np.concatenate(uppers)

    def completion(self, positions: Ints, values: Floats) -> Floats:
        """Return a point that has the given coordinates, which some point must have."""
        program = self.program()
        lower, upper = self.lower.copy(), self.upper.copy()
        for slack in (0.0, FEASIBILITY):
            lower[positions], upper[positions] = np.maximum(values - slack, 0), values + slack
            program.set_bounds(lower, upper)
            if (point := program.argmin()) is not None:
                break
        assert point is not None, "the coordinates come from a point of the polytope"
        return point

    def ranges(self, position: Ints) -> tuple[Floats, Floats, Floats]:
        """Return each entry's least and greatest value, and a point that is positive where any is.

        Parameters
        ----------
        position : shape (entries,)
            Each entry's index within its independent block. One LP then serves an entry of
            every block at once.
        """
        program = self.program()
        least, greatest = self.upper.copy(), self.lower.copy()
        total, count = np.zeros(len(position)), 0
        # In a row of two entries, the points that bound the first bound the second.
        position = position.copy()
        pairs = starts(self.sizes)[:-1][self.sizes == 2]
        position[pairs[self.units[pairs + 1] == 1] + 1] = -1
        for index in np.unique(position[position >= 0]):
            chosen = position == index
            for sign, reached, stated in ((1.0, least, self.lower), (-1.0, greatest, self.upper)):
                if count and np.array_equal(reached[chosen], stated[chosen]):
                    continue
                point = program.vertex(sign * chosen / self.units)
                program.prefer_primal()
                np.minimum(least, point, out=least)
                np.maximum(greatest, point, out=greatest)
                total += point
                count += 1
        centre = np.clip(total / count, least, greatest)
        # The solver cannot see an ordinary entry give way to the tiny ones of its row.
        has_tiny = np.logical_or.reduceat(self.units < 1, starts(self.sizes)[:-1])
        unseen = FEASIBILITY * (has_tiny.repeat(self.sizes) & (self.units == 1))
        least, greatest = least - unseen, greatest + unseen
        return np.maximum(least, self.lower), np.minimum(greatest, self.upper), centre
