"""Linear programs over a polytope, whose every answer is checked or exact.

HiGHS answers first. The polytope falls into independent components, and one in which the answer
does not pass `Checker` is solved again in fractions. If it is too large for that, a point that
passes a looser check serves, with the weaker bound that its multipliers prove. Failing that too,
the question is refused.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from credalnet._arrays import Bools, Floats, Ints
from credalnet.errors import CredalError, LimitError
from credalnet.polytopes.certificates import Checker
from credalnet.polytopes.exact.rational import PLAYS, RationalSet
from credalnet.polytopes.exact.simplex import ExactProgram
from credalnet.polytopes.lp import FEASIBILITY, LinearProgram, Solution

if TYPE_CHECKING:
    from credalnet.polytopes.polytope import Polytope

_SMALL = 120
"""A component with more entries is solved exactly only if nothing else will do."""


class _Answer(NamedTuple):
    """The solver's answer, and for each component, unless all is well, its verdict and its gap."""

    point: Floats
    duals: Floats
    unsettled: Bools
    gaps: Floats


class _Component(NamedTuple):
    entries: Ints
    constraints: Ints
    program: ExactProgram


class CheckedProgram:
    """Minimises costs over a polytope. An instance belongs to one thread.

    Attributes
    ----------
    conflict : constraints that suffice to empty the polytope, after a solve that found it empty
    gaps : for each entry, by how much the last point may miss the least cost in its component
    """

    def __init__(self, polytope: Polytope) -> None:
        self._stated, self._lifted = polytope, polytope.with_weights()
        self._entries, self._constraints = len(polytope.lower), len(polytope.at_most)
        self._checker = checker = Checker(self._lifted)
        self._solver = LinearProgram(
            checker.matrix,
            checker.at_least,
            checker.at_most,
            checker.lower,
            checker.upper,
            self._lifted.units,
        )
        self._exact: dict[int, _Component] = {}
        self.conflict: Ints = np.empty(0, np.int64)
        self.gaps: Floats = np.zeros(self._entries)

    def prefer_primal(self) -> None:
        """Use the primal simplex method, which is faster where mostly the cost changes."""
        self._solver.prefer_primal()

    def set_bounds(self, lower: Floats, upper: Floats) -> None:
        """Replace the bounds of all the entries by computed ones, as in `Polytope.within`."""
        checker, own = self._checker, slice(self._entries)
        lower, upper = self._stated.outwards(lower, upper)
        if (lower != checker.lower[own]).any() or (upper != checker.upper[own]).any():
            checker.lower[own], checker.upper[own] = lower, upper
            self._solver.set_bounds(checker.lower, checker.upper)
            self._exact.clear()

    def set_row_bounds(self, constraint: int, lower: float, upper: float) -> None:
        """Replace the two sides of one constraint. Infinite sides switch it off."""
        self._checker.at_least[constraint], self._checker.at_most[constraint] = lower, upper
        self._solver.set_row_bounds(constraint, lower, upper)
        if self._exact:
            self._exact.pop(int(self._labels[1][constraint]), None)

    def argmin(self, cost: ArrayLike = 0.0) -> Floats | None:
        """Return a vertex of least cost, or None if the polytope is empty."""
        return None if (solution := self.minimize(cost)) is None else solution.point

    def vertex(self, cost: ArrayLike) -> Floats:
        """Return a vertex of least cost in a polytope that is known not to be empty."""
        return self.optimum(cost).point

    def optimum(self, cost: ArrayLike) -> Solution:
        """Minimise a cost over a polytope that is known not to be empty.

        A set that is empty by less than the checks can see may pass one solve and fail the next.
        All its numbers are then given some play.
        """
        if (solution := self.minimize(cost)) is None:
            self._exact.clear()
            if (solution := self.minimize(cost, trusting=True)) is None:
                raise LimitError("the linear constraints are too near a contradiction to solve")
        return solution

    def inner_point(self) -> Floats | None:
        """Return a checked point well inside, if one is found. It ends the use of this program."""
        if (point := self._solver.inner_point()) is None:
            return None
        answer = self._judge(self._checker.balanced(point), np.zeros(len(point)))
        return None if answer.unsettled.any() else answer.point[: self._entries]

    def minimize(self, cost: ArrayLike, trusting: bool = False) -> Solution | None:
        """Minimise a cost and prove the result, or return None if the polytope is empty.

        The multipliers are those of the constraints of `Polytope.with_weights`.

        Raises
        ------
        LimitError
            If a component is beyond both floating point and exact arithmetic.
        """
        full = np.zeros(len(self._checker.lower))
        full[: self._entries] = cost
        if (answer := self._in_floats(full, trusting)) is None:
            return None
        point, duals, unsettled, gaps = answer
        own, gap, self.gaps = slice(self._entries), 0.0, np.zeros(self._entries)
        if len(unsettled):
            if not self._solve_exactly(np.flatnonzero(unsettled), full, point, duals, trusting):
                return None
            gaps[unsettled] = 0.0
            gap, self.gaps = gaps.sum(), gaps[self._labels[0][own]]
        value = float(full[own] @ point[own])
        return Solution(point[own], value, value - gap, duals[: len(self._lifted.at_most)])

    @cached_property
    def _labels(self) -> tuple[Ints, Ints]:
        """The component of each entry, and that of each constraint of the checker."""
        rows, constraints = self._lifted.components()
        return rows[self._lifted.row_of], np.append(constraints, rows)

    def _in_floats(self, cost: Floats, trusting: bool) -> _Answer | None:
        """Ask the solver and check its answer. Return None if the polytope is shown to be empty."""
        for is_fresh in (False, True):
            try:
                point = self._solver.argmin(cost)
            except CredalError:
                break
            if point is None:
                if not trusting and self._is_refuted(self._solver.ray()):
                    return None
                break
            answer = self._judge(self._checker.balanced(point), cost)
            if not np.count_nonzero(answer.unsettled):
                return answer
            if is_fresh:
                return self._lenient(answer)
            self._solver.refresh()
        count = self._labels[0].max() + 1
        duals = np.zeros(len(self._checker.at_most))
        return _Answer(np.zeros(len(cost)), duals, np.ones(count, bool), np.zeros(count))

    def _judge(self, point: Floats, cost: Floats) -> _Answer:
        duals = self._solver.duals() if cost.any() else np.zeros(len(self._checker.at_most))
        doubtful, constraint_gaps, entry_gaps = self._checker.examine(point, cost, duals)
        if not any(map(np.count_nonzero, (doubtful, constraint_gaps, entry_gaps))):
            return _Answer(point, duals, np.zeros(0, bool), np.zeros(0))
        entry, constraint = self._labels
        gaps = np.bincount(np.append(entry, constraint), np.append(entry_gaps, constraint_gaps))
        unsettled = gaps > FEASIBILITY * np.bincount(entry, np.abs(cost) * point)
        unsettled[constraint[doubtful]] = True
        return _Answer(point, duals, unsettled, gaps.astype(float))

    def _lenient(self, answer: _Answer) -> _Answer:
        """Accept the answer in the large components, if its point passes the looser check."""
        entry, constraint = self._labels
        answer.unsettled[np.bincount(entry) > _SMALL] = False
        answer.unsettled[constraint[~self._checker.is_near(answer.point)]] = True
        return answer

    def _is_refuted(self, ray: Floats) -> bool:
        """Whether the solver's reason for finding no point holds, as it is or in fractions."""
        self.conflict = np.flatnonzero(ray[: self._constraints])
        if self._checker.refutes(ray):
            return True
        rows = self._stated.rows_in(self.conflict)
        return len(rows) > 0 and self._component(rows, self.conflict).program.conflict is not None

    def _solve_exactly(
        self, labels: Iterable[int], cost: Floats, point: Floats, duals: Floats, trusting: bool
    ) -> bool:
        """Write some components' optima into `point` and `duals`. Return False if one is empty."""
        for label in labels:
            if label not in self._exact:
                of_constraint, own = self._labels[1], self._constraints
                of_row = of_constraint[len(self._lifted.at_most) :][: len(self._stated.sizes)]
                self._exact[label] = self._component(
                    np.flatnonzero(of_row == label),
                    np.flatnonzero(of_constraint[:own] == label),
                    trusting,
                )
            entries, constraints, program = self._exact[label]
            if program.conflict is not None:
                self.conflict = np.unique(constraints[program.conflict])
                return False
            solution = program.minimize(cost[entries])
            point[entries] = solution.point.clip(
                self._checker.lower[entries], self._checker.upper[entries]
            )
            duals[constraints] = solution.duals
        return True

    def _component(self, rows: Ints, constraints: Ints, trusting: bool = False) -> _Component:
        """Read a part of the polytope as it stands, with the least play that leaves a point."""
        checker = self._checker
        part, entries = replace(
            self._stated,
            at_least=checker.at_least[: self._constraints],
            at_most=checker.at_most[: self._constraints],
            lower=checker.lower[: self._entries],
            upper=checker.upper[: self._entries],
        ).part(rows, constraints)
        stated = RationalSet.of(part)
        for play in PLAYS:
            program = ExactProgram(stated.loosened(play), len(constraints))
            if program.conflict is not None and trusting:
                program = ExactProgram(stated.loosened(play, everywhere=True), len(constraints))
            if program.conflict is None:
                break
        return _Component(entries, constraints, program)
