"""The least and greatest value of every entry of a polytope, in few linear programs.

One solve pushes many entries at once. Its multipliers tie the rows into pieces, and those of one
piece prove its part of the cost least whatever the other pieces do. So an entry that is pushed
alone in its piece has reached its own extreme. The others wait for another solve.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from credalnet._arrays import Bools, Floats, Ints, starts
from credalnet.polytopes.intervals import ROUNDING

if TYPE_CHECKING:
    from credalnet.polytopes.polytope import Polytope

_LARGE = 300
"""In a component with fewer entries, those that are pushed together would seldom be alone."""

_FIRST_SPACING = 24
"""The distance between entries that are pushed together, at first. It grows if they interfere."""


def ranges_of(polytope: Polytope) -> tuple[Floats, Floats, Floats]:
    """Return each entry's least and greatest value, and a point that is positive where any is.

    A range is wider than the truth only in a component too large for exact arithmetic.
    """
    search, units = _ExtremeSearch(polytope), polytope.units
    # In a row of two entries, the points that bound the smaller bound the larger.
    pairs = starts(polytope.sizes)[:-1][(polytope.sizes == 2) & ~np.isnan(polytope.totals)]
    larger = pairs + (units[pairs] <= units[pairs + 1])
    smaller = 2 * pairs + 1 - larger
    is_asked = np.ones(len(units), bool)
    is_asked[larger] = False
    below, above = search.push(0, is_asked), search.push(1, is_asked)
    below[larger], above[larger] = above[smaller], below[smaller]
    least = np.maximum(search.reached[0] - below, polytope.lower)
    greatest = np.minimum(search.reached[1] + above, polytope.upper)
    return least, greatest, np.clip(search.total / search.count, least, greatest)


class _ExtremeSearch:
    """Solves for extremes, and keeps the box and the sum of all the points that it has met."""

    def __init__(self, polytope: Polytope) -> None:
        self._polytope, self._program = polytope, polytope.program()
        self._outer = polytope.tighten_rows(polytope.lower, polytope.upper)
        self._row = np.arange(len(polytope.sizes)).repeat(polytope.sizes)
        self._component = polytope.components()[0][self._row]
        self._is_large = np.bincount(self._component)[self._component] > _LARGE
        self.reached = polytope.upper.copy(), polytope.lower.copy()
        self.total, self.count = np.zeros(len(self._row)), 0

    def push(self, side: int, is_asked: Bools) -> Floats:
        """Reach some entries' lower ends or upper ends, and return how far each may lie beyond."""
        sign, units, outer = (1.0, -1.0)[side], self._polytope.units, self._outer[side]
        is_open, beyond, spacing = is_asked.copy(), np.zeros(len(units)), _FIRST_SPACING
        while True:
            if self.count:
                is_open &= sign * (self.reached[side] - outer) > ROUNDING * outer
            if not len(waiting := np.flatnonzero(is_open)):
                return beyond
            stretch = (
                self._component[waiting] * len(units)
                + (waiting // spacing) * self._is_large[waiting]
            )
            chosen = waiting[np.unique(stretch, return_index=True)[1]]
            cost = np.zeros(len(units))
            cost[chosen] = sign / units[chosen]
            point, _, _, duals = self._program.optimum(cost)
            self._meet(point)
            gaps, is_proved = self._program.gaps[chosen], _are_alone(self._component[chosen])
            if not is_proved.all():
                pieces = self._polytope.components(duals[: len(self._polytope.at_most)] != 0)[0]
                is_proved |= _are_alone(pieces[self._row[chosen]]) & (gaps == 0)
                spacing *= 2 if is_proved.mean() < 0.5 else 1
            beyond[chosen] = gaps * units[chosen] * is_proved
            is_open[chosen[is_proved]] = False

    def _meet(self, point: Floats) -> None:
        np.minimum(self.reached[0], point, out=self.reached[0])
        np.maximum(self.reached[1], point, out=self.reached[1])
        self.total += point
        self.count += 1
        if self.count == 1:
            self._program.prefer_primal()


def _are_alone(labels: Ints) -> Bools:
    return np.bincount(labels)[labels] == 1
