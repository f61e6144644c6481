"""The least and greatest value of every entry of a polytope, in few linear programs.

One solve pushes many entries at once. Its multipliers tie the rows into pieces, and those of one
piece prove its part of the cost least whatever the other pieces do. So an entry that is pushed
alone in its piece has reached its own extreme. So has one that meets a bound from `ShrinkingBox`.
The others wait for another solve.
"""

from __future__ import annotations

from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from credalnet._arrays import Bools, Floats, Ints, starts
from credalnet.polytopes.certificates import NOISE
from credalnet.polytopes.intervals import ROUNDING
from credalnet.polytopes.lp import FEASIBILITY
from credalnet.polytopes.propagation import ShrinkingBox
from credalnet.polytopes.spacing import Spacing, are_alone

if TYPE_CHECKING:
    from credalnet.polytopes.polytope import Polytope


def ranges_of(polytope: Polytope, groups: Ints | None = None) -> tuple[Floats, Floats, Floats]:
    """Return each entry's least and greatest value, and a point that is positive where any is.

    A range is wider than the truth by more than `FEASIBILITY` of its ends only in a component too
    large for exact arithmetic. `groups` numbers the component of each row, if that is known.
    """
    groups = polytope.components()[0] if groups is None else groups
    search, units = _ExtremeSearch(polytope, groups), polytope.units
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

    def __init__(self, polytope: Polytope, groups: Ints) -> None:
        self._polytope, self._program = polytope, polytope.program()
        self._outer = polytope.tighten_rows(polytope.lower, polytope.upper)
        self._row = polytope.row_of
        self._component = groups[self._row]
        self.reached = polytope.upper.copy(), polytope.lower.copy()
        self.total, self.count = np.zeros(len(self._row)), 0
        self._box = None
        if Spacing(self._component).is_large.any():
            self._box, cuts = ShrinkingBox(polytope), starts(polytope.sizes)
            # Where influences order the rows, one point is extreme for a state in all of them.
            for states, sign in product((cuts[:-1], cuts[1:] - 1), (1.0, -1.0)):
                self._solve(states, sign)

    def push(self, side: int, is_asked: Bools) -> Floats:
        """Reach some entries' lower ends or upper ends, and return how far each may lie beyond."""
        sign, units, outer = (1.0, -1.0)[side], self._polytope.units, self._outer[side]
        is_open, beyond = is_asked.copy(), np.zeros(len(units))
        spacing, reached = Spacing(self._component), self.reached[side]
        while True:
            if self.count:
                is_open &= sign * (reached - outer) > ROUNDING * outer
            if self._box:
                room = sign * reached + self._box.most.reshape(2, -1)[side]
                is_met = is_open & (np.abs(room) <= FEASIBILITY * reached)
                beyond[is_met], is_open[is_met] = (
                    np.where(room > NOISE * reached, room, 0)[is_met],
                    False,
                )
            if not len(waiting := np.flatnonzero(is_open)):
                return beyond
            at, is_crowded = spacing.choose(waiting)
            chosen = waiting[at]
            duals = self._solve(chosen, sign)
            gaps, is_proved = self._program.gaps[chosen], ~is_crowded
            if is_crowded.any():
                is_proved |= are_alone(self._component[chosen])
                pieces = self._polytope.components(duals[: len(self._polytope.at_most)] != 0)[0]
                is_proved |= are_alone(pieces[self._row[chosen]]) & (gaps == 0)
                spacing.learn(chosen[is_crowded], is_proved[is_crowded])
            beyond[chosen] = gaps * units[chosen] * is_proved
            is_open[proved := chosen[is_proved]] = False
            if self._box:
                self._box.tighten(side * len(units) + proved, (beyond - sign * reached)[proved])

    def _solve(self, entries: Ints, sign: float) -> Floats:
        """Push some entries together, keep the point, and return the multipliers."""
        cost = np.zeros(len(self._row))
        cost[entries] = sign / self._polytope.units[entries]
        point, _, _, duals = self._program.optimum(cost)
        np.minimum(self.reached[0], point, out=self.reached[0])
        np.maximum(self.reached[1], point, out=self.reached[1])
        self.total += point
        self.count += 1
        if self.count == 1:
            self._program.prefer_primal()
        return duals
