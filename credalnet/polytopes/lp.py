"""Linear programs in floating point. This is the only module that talks to HiGHS.

Its answers hold only to the solver's tolerances. Where a guarantee rests on one, use
`Polytope.program`, which checks them.
"""

from __future__ import annotations

import weakref
from collections import deque
from typing import Any, NamedTuple

import highspy
import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from credalnet._arrays import Floats, Ints
from credalnet.errors import CredalError

FEASIBILITY = 1e-9
"""A point satisfies a constraint if it misses it by no more than this share of its terms."""

_OPTIONS: dict[str, bool | float | str] = {
    "output_flag": False,
    "solver": "simplex",
    # Presolve would discard the basis that makes a second solve fast, and the infeasibility ray.
    "presolve": "off",
    "primal_feasibility_tolerance": FEASIBILITY / 10,
    "dual_feasibility_tolerance": FEASIBILITY / 10,
    "small_matrix_value": 1e-12,
}
_DUAL_SIMPLEX, _PRIMAL_SIMPLEX = 1, 4
_WARM_OPTIONS = {
    "simplex_strategy": 0,  # Primal if only the cost has changed, and else dual.
    "simplex_scale_strategy": 0,
    "simplex_dual_edge_weight_strategy": 1,  # Devex, whose weights cost nothing to set up.
}
_BY_ROWS, _MINIMISE = 2, 1
_NOISE = 1e-12
_SMALL = 5_000
_INNER_STEPS = 100
_Status = highspy.HighsModelStatus
_spare_solvers: deque[highspy.Highs] = deque(maxlen=4)


class Solution(NamedTuple):
    """An optimal point, its cost, a proved lower bound on that, and the multipliers."""

    point: Floats
    value: float
    bound: float
    duals: Floats


class LinearProgram:
    """The region ``row_lower <= matrix @ x <= row_upper``, ``lower <= x <= upper``.

    The solver keeps its model and basis, so minimising many costs over one region is cheap.
    An instance belongs to one thread. Bounds may be infinite, and scalars are broadcast.
    Its tolerances are absolute, so give the `units`, or sizes, of variables that may be tiny.

    >>> LinearProgram([[1.0, 1.0]], 1.0, 1.0, lower=0.2, upper=1.0).argmin([1.0, 0.0]).tolist()
    [0.2, 0.8]
    """

    def __init__(
        self,
        matrix: ArrayLike | sparse.sparray,
        row_lower: ArrayLike,
        row_upper: ArrayLike,
        lower: ArrayLike = 0.0,
        upper: ArrayLike = np.inf,
        units: Floats | None = None,
    ) -> None:
        (rows, columns), first, column, weights = _compressed(matrix)
        self._columns = np.arange(columns, dtype=np.int32)
        self._lower, self._upper = np.full(columns, lower, float), np.full(columns, upper, float)
        self._units = np.ones(columns) if units is None else units
        self._cost_unit = 1.0
        weights, row = weights * self._units[column], np.arange(rows).repeat(np.diff(first))
        self._row_units = np.zeros(rows)
        np.maximum.at(self._row_units, row, np.abs(weights))
        self._row_units[self._row_units == 0] = 1.0
        self._highs = _blank_solver()
        if len(weights) < _SMALL:
            weakref.finalize(self, _spare_solvers.append, self._highs).atexit = False
        for option, value in _OPTIONS.items():
            self._highs.setOptionValue(option, value)
        if (self._units != 1).any():
            self._highs.setOptionValue("simplex_scale_strategy", 0)  # It would undo the units.
        self._highs.addVars(columns, self._lower / self._units, self._upper / self._units)
        self._highs.addRows(
            rows,
            np.full(rows, row_lower) / self._row_units,
            np.full(rows, row_upper) / self._row_units,
            len(weights),
            first.astype(np.int32),
            column.astype(np.int32),
            weights / self._row_units[row],
        )

    def prefer_primal(self) -> None:
        """Use the primal simplex method, which is faster where mostly the cost changes."""
        self._highs.setOptionValue("simplex_strategy", _PRIMAL_SIMPLEX)

    def set_bounds(self, lower: Floats, upper: Floats) -> None:
        """Replace the bounds of all the variables."""
        self._lower[:], self._upper[:] = lower, upper
        self._highs.changeColsBounds(
            len(self._columns), self._columns, lower / self._units, upper / self._units
        )

    def set_row_bounds(self, row: int, lower: float, upper: float) -> None:
        """Replace the two sides of one constraint. Infinite sides switch it off."""
        self._highs.changeRowBounds(row, lower / self._row_units[row], upper / self._row_units[row])

    def argmin(self, cost: ArrayLike = 0.0) -> Floats | None:
        """Return a vertex of least cost, or None if the region seems empty."""
        cost = np.asarray(cost, float) * self._units
        self._cost_unit = float(np.abs(cost).max(initial=0.0)) or 1.0
        self._highs.changeColsCost(len(self._columns), self._columns, cost / self._cost_unit)
        self._highs.run()
        for method in (_DUAL_SIMPLEX, _PRIMAL_SIMPLEX):
            if self._highs.getModelStatus() not in (_Status.kOptimal, _Status.kInfeasible):
                # A stale basis is the usual cause of numerical trouble.
                self._highs.clearSolver()
                self._highs.setOptionValue("simplex_strategy", method)
                self._highs.run()
        status = self._highs.getModelStatus()
        if status == _Status.kInfeasible:
            return None
        if status != _Status.kOptimal:
            reason = self._highs.modelStatusToString(status).lower()
            raise CredalError(f"the linear constraints have no usable optimum ({reason})")
        self._solution = self._highs.getSolution()
        point = self._units * _denoised(self._solution.col_value)
        return np.minimum(np.maximum(point, self._lower), self._upper)

    def inner_point(self) -> Floats | None:
        """Return where an interior-point method stops at no cost. Call it first, and last."""
        self._highs.setOptionValue("solver", "ipm")
        self._highs.setOptionValue("run_crossover", "off")
        self._highs.setOptionValue("ipm_iteration_limit", _INNER_STEPS)
        self._highs.run()
        if self._highs.getModelStatus() != _Status.kOptimal:
            return None
        point = self._units * np.array(self._highs.getSolution().col_value)
        return point.clip(self._lower, self._upper)

    def refresh(self) -> None:
        """Make the next solve factorise its basis anew, shedding the error of many updates."""
        self._highs.setBasis(self._highs.getBasis())

    def vertex(self, cost: ArrayLike) -> Floats:
        """Return a vertex of least cost in a region that is known not to be empty."""
        if (point := self.argmin(cost)) is None:
            raise CredalError("the linear constraints are too near a contradiction to solve")
        return point

    def duals(self) -> Floats:
        """After a solve that found a vertex, return the constraints' multipliers."""
        return self._cost_unit * _denoised(self._solution.row_dual) / self._row_units

    def ray(self) -> Floats:
        """After a solve that found none, return multipliers that should prove the region empty."""
        _, found, ray = self._highs.getDualRay()  # type: ignore[attr-defined]
        return (_denoised(ray) if found else 0.0) / self._row_units


class WarmSolver:
    """Solves one well-scaled program after another, each from the basis of a like one.

    An instance belongs to one thread. Its answers are hints, which the caller must check.
    """

    def __init__(self) -> None:
        self._highs = highspy.Highs()
        for option, value in (_OPTIONS | _WARM_OPTIONS).items():
            self._highs.setOptionValue(option, value)

    def load(
        self,
        first: Ints,
        column: Ints,
        weight: Floats,
        at_least: Floats,
        at_most: Floats,
        upper: Floats,
        basis: highspy.HighsBasis | None,
    ) -> None:
        """Take a matrix in compressed rows, on variables that lie between 0 and `upper`."""
        zeros, self._rows = np.zeros(len(upper)), len(at_most)
        self._columns = np.arange(len(upper), dtype=np.int32)
        shape = len(upper), self._rows, len(weight), _BY_ROWS, _MINIMISE, 0.0
        matrix = first.astype(np.int32), column.astype(np.int32), weight
        bounds = zeros, upper, at_least, at_most
        self._highs.passModel(*shape, zeros, *bounds, *matrix, zeros.astype(np.int32))
        if basis is not None:
            self._highs.setBasis(basis)

    def solve(self, cost: Floats, seconds: float) -> tuple[Floats | None, Floats]:
        """Return a vertex of least cost and the rows' multipliers, or None and any ray."""
        highs = self._highs
        highs.changeColsCost(len(cost), self._columns, cost)
        highs.setOptionValue("time_limit", highs.getRunTime() + max(seconds, 1e-2))
        highs.run()
        if (status := highs.getModelStatus()) == _Status.kOptimal:
            solution = highs.getSolution()
            return np.array(solution.col_value), np.array(solution.row_dual)
        if status == _Status.kInfeasible and (found := highs.getDualRay())[1]:  # type: ignore
            return None, found[2]
        return None, np.zeros(self._rows)

    @property
    def ran_out_of_time(self) -> bool:
        """Whether the last solve was cut short. Another one goes on from there."""
        return bool(self._highs.getModelStatus() == _Status.kTimeLimit)

    def basis(self) -> highspy.HighsBasis | None:
        """Return the basis of the last solution."""
        basis = self._highs.getBasis()
        return basis if basis.valid else None


def _compressed(matrix: Any) -> tuple[tuple[int, ...], Ints, Ints, Floats]:
    """Return a matrix's shape, where each row's terms begin, and their columns and weights."""
    if sparse.issparse(matrix):
        given = matrix.tocsr()
        return given.shape, given.indptr, given.indices, given.data
    # scipy takes longer to convert a small matrix than the solver takes to solve it.
    full = np.asarray(matrix, float)
    row, column = full.nonzero()
    return full.shape, row.searchsorted(np.arange(len(full) + 1)), column, full[row, column]


def _blank_solver() -> highspy.Highs:
    """Clear a solver that is no longer used, since making one takes as long as a small solve."""
    try:
        solver = _spare_solvers.pop()
    except IndexError:
        return highspy.Highs()
    solver.clear()
    return solver


def _denoised(values: list[float]) -> Floats:
    array = np.fromiter(values, float, len(values))
    array[np.abs(array) < _NOISE] = 0.0
    return array
