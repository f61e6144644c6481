"""Linear programs over a box, each scaled to it, and the proof of what the solver finds."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from credalnet._arrays import Floats, Ints
from credalnet._jit import clock, kernel
from credalnet.polytopes.lp import WarmSolver

PAD = 1e-13
"""Every computed bound moves outwards by this share of the sizes of its terms."""

_NARROWEST = 1e-6
"""A range is scaled as if it were at least this share of its upper end."""

_TINY = 1e-200


class Rows(NamedTuple):
    """The constraints ``at_least <= matrix @ x <= at_most``, with a matrix of compressed rows."""

    first: Ints
    column: Ints
    weight: Floats
    at_least: Floats
    at_most: Floats


class CostBound(NamedTuple):
    """Throughout the rows, a cost is at least `bound`, plus `reduced` times each distance from the
    end of the box that its sign favours. An infinite bound shows that the rows cannot hold."""

    bound: float
    reduced: Floats


class BoxProgram:
    """Some rows within a box, in which no variable is negative.

    Attributes
    ----------
    duals : the multipliers of the rows in the last solution
    """

    def __init__(
        self, solver: WarmSolver, rows: Rows, lower: Floats, upper: Floats, basis: Any = None
    ) -> None:
        self._solver, self._rows, self._lower, self._upper = solver, rows, lower, upper
        self._units = np.maximum(upper - lower, _NARROWEST * upper)
        self._units[self._units == 0] = _NARROWEST**2
        scaled, self._row_units = _scaled(rows, lower, self._units)
        solver.load(*scaled, (upper - lower) / self._units, basis)
        self.duals = np.zeros(len(rows.at_most))

    def argmin(self, cost: Floats, deadline: float) -> Floats | None:
        """Return a point of about the least cost, or None if there seems to be none."""
        scaled = cost * self._units
        unit = float(np.abs(scaled).max()) or 1.0
        point, duals = self._solver.solve(scaled / unit, deadline - clock())
        self._is_solved = point is not None
        self.duals = duals * (unit if self._is_solved else 1.0) / self._row_units
        if point is None:
            return None
        return np.minimum(self._lower + self._units * np.maximum(point, 0.0), self._upper)

    def weight_on_nodes(self) -> Floats:
        """Return the sum of the sizes of what the last multipliers subtract from each cost."""
        rows = self._rows
        sizes = np.abs(rows.weight * self.duals.repeat(np.diff(rows.first)))
        return np.bincount(rows.column, sizes, len(self._lower)).astype(float)

    def proof(self, cost: Floats) -> CostBound:
        """Bound a cost by the last multipliers, in a way that trusts nothing of the solver."""
        box = self._rows, self._lower, self._upper
        if self._is_solved:
            return CostBound(*_proved(*box, self.duals, cost))
        is_empty = _proved(*box, self.duals, np.zeros(len(cost)))[0] > 0
        return CostBound(np.inf if is_empty else -np.inf, cost)


@kernel
def _scaled(rows: Rows, lower: Floats, units: Floats) -> tuple[Rows, Floats]:
    """Measure each variable from its lower bound in its unit, and each row in its largest term."""
    weight, row_units = rows.weight.copy(), np.ones(len(rows.at_most))
    at_least, at_most = rows.at_least.copy(), rows.at_most.copy()
    for row in range(len(at_most)):
        largest = shift = size = 0.0
        for at in range(rows.first[row], rows.first[row + 1]):
            term = weight[at] * lower[rows.column[at]]
            shift, size = shift + term, size + abs(term)
            weight[at] *= units[rows.column[at]]
            largest = max(largest, abs(weight[at]))
        row_units[row] = largest = largest if largest > _TINY else 1.0
        for at in range(rows.first[row], rows.first[row + 1]):
            weight[at] /= largest
        at_least[row] = (at_least[row] - shift - 4 * PAD * size) / largest
        at_most[row] = (at_most[row] - shift + 4 * PAD * size) / largest
    return Rows(rows.first, rows.column, weight, at_least, at_most), row_units


@kernel
def _proved(
    rows: Rows, lower: Floats, upper: Floats, duals: Floats, cost: Floats
) -> tuple[float, Floats]:
    """Subtract multiples of the rows from a cost, and bound what is left over the box."""
    reduced, sizes, bound = cost.copy(), np.abs(cost), 0.0
    for row, dual in enumerate(duals):
        side = rows.at_least[row] if dual > 0 else rows.at_most[row]
        if dual != 0 and abs(side) < np.inf:
            bound += dual * side - PAD * abs(dual * side)
            for at in range(rows.first[row], rows.first[row + 1]):
                reduced[rows.column[at]] -= dual * rows.weight[at]
                sizes[rows.column[at]] += abs(dual * rows.weight[at])
    for node in range(len(cost)):
        reduced[node] -= PAD * sizes[node]
        bound += reduced[node] * (lower[node] if reduced[node] > 0 else upper[node])
    return bound, reduced
