"""Integer programs. This is the only module that talks to PuLP, whether version 3 or 4."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

import pulp

from credalnet.errors import CredalError

Column: TypeAlias = Any
"""A variable of PuLP."""

Terms: TypeAlias = Iterable[tuple[Column, float]]
"""Columns, each once, with their coefficients."""

_HIGHS_OPTIONS = {"gapRel": 0.0, "gapAbs": 1e-10, "mip_feasibility_tolerance": 1e-9}
_linear = getattr(pulp.LpAffineExpression, "from_list", pulp.LpAffineExpression)


class SolverClaim(NamedTuple):
    """Whether the columns hold a solution, and whether it is said to be best, or none to exist."""

    found: bool
    proved: bool


class IntegerProgram:
    """A PuLP problem in the making. After a solve, `status` is the solver's word for how it ended.

    >>> program = IntegerProgram("example")
    >>> x, y = program.binary("x"), program.continuous("y", 0, 0.75)
    >>> program.require([(x, 1), (y, 1)], "<=", 1.5)
    >>> program.optimise([(x, 2), (y, 1)], maximise=True)
    >>> program.solve(), y.value()
    (SolverClaim(found=True, proved=True), 0.5)
    """

    def __init__(self, name: str) -> None:
        self.problem = pulp.LpProblem(name)
        self.status = "not solved"
        self._column = getattr(self.problem, "add_variable", pulp.LpVariable)

    def binary(self, name: str) -> Column:
        return self._column(name, cat=pulp.LpBinary)

    def continuous(self, name: str, lower: float = 0.0, upper: float | None = None) -> Column:
        return self._column(name, lower, upper)

    def require(self, terms: Terms, sense: str, side: float) -> None:
        """Add a constraint, whose sense is ``<=``, ``==`` or ``>=``."""
        total = _linear(list(terms))
        self.problem.addConstraint(
            total == side if sense == "==" else total <= side if sense == "<=" else total >= side
        )

    def optimise(self, terms: Terms, *, maximise: bool) -> None:
        """Set the objective."""
        self.problem.sense = pulp.LpMaximize if maximise else pulp.LpMinimize
        self.problem.setObjective(_linear(list(terms)))

    def solve(self, solver: Any = None, time_limit: float = math.inf) -> SolverClaim:
        """Solve with HiGHS, or with a PuLP solver whose own tolerances then say what is proved."""
        if solver is None:
            solver = pulp.HiGHS(msg=False, **_HIGHS_OPTIONS)
        elif not isinstance(solver, pulp.LpSolver):
            raise CredalError(f"expected a PuLP solver such as pulp.HiGHS(), not {solver!r}")
        elif not solver.available():
            raise CredalError(f"the solver {solver.name} is not installed")
        if time_limit < (solver.timeLimit or math.inf):
            solver = copy.copy(solver)
            solver.timeLimit = max(time_limit, 1e-3)
        try:
            result = self.problem.solve(solver)
        except pulp.PulpSolverError as error:
            raise CredalError(f"the solver {solver.name} failed: {error}") from error
        highs = getattr(self.problem, "solverModel", None)
        is_pulp_4 = hasattr(result, "has_solution")
        if highs is not None and hasattr(highs, "modelStatusToString"):
            # PuLP 3 has one status for all of HiGHS's errors and for a time-out.
            self.status = highs.modelStatusToString(highs.getModelStatus()).lower()
        else:
            self.status = (result.status.name if is_pulp_4 else pulp.LpStatus[result]).lower()
        if is_pulp_4:
            return SolverClaim(result.has_solution, result.status.name in ("Optimal", "Infeasible"))
        # PuLP 3 calls the status optimal even after a time-out; only `sol_status` tells.
        optimal = self.problem.sol_status == pulp.LpSolutionOptimal
        found = optimal or self.problem.sol_status == pulp.LpSolutionIntegerFeasible
        return SolverClaim(found, optimal or result == pulp.LpStatusInfeasible)
