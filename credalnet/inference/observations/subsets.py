"""A subset of the compatible networks, with those of them that a search has met."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from credalnet import polytopes
from credalnet._arrays import Floats
from credalnet.inference.bounds.context import Limits
from credalnet.inference.results import Entries, Question, Witness
from credalnet.inference.solver import Options, Solver, solver_for

if TYPE_CHECKING:
    from credalnet.inference.statements.solver import StatementSolver

_BLEND_STEPS = 12
_NARROWEST = 1e-5


class Met(NamedTuple):
    """The entries of a compatible network that bear on a question, and their flat posterior."""

    entries: Floats
    posterior: Floats


class Subset:
    """The networks of a question's snapshot. The first of those `met` is a central one."""

    def __init__(self, question: Question, limits: Limits, known: Sequence[Met] = ()) -> None:
        self._question, self._limits = question, limits
        self._sketcher = solver_for(question, Options(0.0, sketch=True), limits, Solver)
        self._problem, self.is_precise = self._sketcher.engine.problem, self._sketcher.is_precise
        self.met = [self.at(self._sketcher.centre_entries), *filter(self._holds, known)]

    @staticmethod
    def of(question: Question, limits: Limits) -> Subset:
        return (StatedSubset if question.back.statements else Subset)(question, limits)

    def _holds(self, network: Met) -> bool:
        problem, entries = self._problem, network.entries
        is_within = (problem.lower <= entries) & (entries <= problem.upper)
        return bool(is_within[: len(problem.source)].all())

    @property
    def posteriors(self) -> Floats:
        return np.array([each.posterior for each in self.met])

    def at(self, entries: Entries) -> Met:
        """Evaluate a network that a solver found."""
        assert not callable(entries)
        entries = self._problem.centre if entries is None else entries
        return Met(entries, self._sketcher.posterior_at(entries))

    def borrowed(self, witness: Witness) -> Met:
        """Take over a witness of a question with more evidence."""
        return self.at(self._problem.entries_of(witness.flat))

    def witness(self, network: Met) -> Witness:
        return Witness(self._question, network.entries)

    def sketch(self, gamble: Floats) -> Met:
        """Find a network with a low expectation, by a few steps of local search."""
        return self.at(self._sketcher.search([gamble])[0].entries)

    def prove(self, gambles: Sequence[Floats], deadline: float) -> list[tuple[float, Met]]:
        """Try to prove some gambles positive. Return each one's guarantee and worst network."""
        limits = self._limits._replace(deadline=deadline)
        solver = solver_for(self._question, Options(0.0), limits, Solver)
        findings = solver.search(gambles, threshold=0.0)
        return [(found.guaranteed, self.at(found.entries)) for found in findings]

    def blend(self, belief: Floats, gambles: Floats) -> Met:
        """Find a mean of some met networks' tables at which the greatest expectation is low.

        The constraints are linear, so every such mean is compatible. The search starts from the
        weights of `belief`, and uses the networks that have some.
        """
        from scipy.optimize import minimize

        corners, weights = self._weighted(belief)
        least, most = corners.min(axis=0), corners.max(axis=0)

        def mean(point: Floats) -> Met:
            shares = np.fmax(point[:-1], 1e-15)
            return self.at((shares / shares.sum() @ corners).clip(least, most))

        def room(point: Floats) -> Floats:
            """The last coordinate is a ceiling on the expectations."""
            return point[-1] - gambles @ mean(point).posterior

        last = np.eye(len(weights) + 1)[-1]
        total = {"type": "eq", "fun": lambda point: point[:-1].sum() - 1, "jac": lambda _: 1 - last}
        found = minimize(
            last.__matmul__,
            np.append(weights, -room(np.append(weights, 0.0)).min()),
            method="SLSQP",
            jac=lambda _: last,
            bounds=[(0, 1)] * len(weights) + [(None, None)],
            constraints=[{"type": "ineq", "fun": room}, total],
            options={"maxiter": _BLEND_STEPS, "ftol": 1e-9},
        )
        return mean(found.x)

    def halves(self, belief: Floats) -> list[Subset]:
        """Halve the interval about which the networks in a mixture disagree most, if there is one.

        Rows that are more than intervals stay whole.
        """
        corners, weights = self._weighted(belief)
        source, sets = self._problem.source, self._question.snapshot
        spread = (weights @ np.abs(corners - weights @ corners))[: len(source)]
        is_whole = np.zeros(len(sets.centre), bool)
        for row in (*sets.vertices, *sets.block_of):
            is_whole[sets.row_entries(row)] = True
        spread[is_whole[source]] = 0
        if spread.max() < _NARROWEST:
            return []
        entry = source[spread.argmax()]
        (((row,), _),) = sets.rows_with_totals(sets.rows_holding(np.array([entry])))
        halves = []
        for moved in (0, 1):
            lower, upper, centre = sets.lower.copy(), sets.upper.copy(), sets.centre.copy()
            (lower, upper)[moved][entry] = (lower[entry] + upper[entry]) / 2
            lower[row], upper[row] = polytopes.tighten(lower[row], upper[row])
            centre[row] = polytopes.interval_centre(lower[row], upper[row])
            half = replace(sets, lower=lower, upper=upper, centre=centre)
            halves.append(Subset(self._question._replace(snapshot=half), self._limits, self.met))
        return halves

    def _weighted(self, belief: Floats) -> tuple[Floats, Floats]:
        used = np.flatnonzero(belief)
        return np.array([self.met[at].entries for at in used]), belief[used]


class StatedSubset(Subset):
    """The networks that satisfy statements on events. A met one holds all its entries."""

    def at(self, entries: Entries) -> Met:
        flat = entries() if callable(entries) else entries
        assert flat is not None
        return Met(flat, self._sketcher.posterior_at(flat.copy))

    def borrowed(self, witness: Witness) -> Met:
        return self.at(witness.flat)

    def witness(self, network: Met) -> Witness:
        return Witness(self._question, network.entries.copy)

    def blend(self, belief: Floats, gambles: Floats) -> Met:
        """A mean may break the statements, so it is moved to where they hold."""
        solver = cast("StatementSolver", self._sketcher)
        return self.at(solver.nearby(super().blend(belief, gambles).entries))

    def halves(self, belief: Floats) -> list[Subset]:
        return []
