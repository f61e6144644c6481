"""Finding best assignments of one graph under changing weights, with the solver that suits it."""

from __future__ import annotations

from functools import lru_cache
from importlib.util import find_spec
from typing import Any, TypeAlias

import numpy as np

from credalnet._arrays import Bools, Floats, Ints
from credalnet._jit import clock
from credalnet._parallel import Progress
from credalnet.errors import CredalError, LimitError, suggest
from credalnet.inference.map.elimination import (
    MAX_CELLS,
    MAX_KEPT_CELLS,
    MAX_MESSAGE,
    Elimination,
)
from credalnet.inference.map.graph import FactorGraph, Found
from credalnet.inference.map.programs import by_integer_program, by_toulbar2
from credalnet.inference.map.pruning import surviving_states

Solver: TypeAlias = Any
"""One of `SOLVERS`, or a solver of PuLP."""

SOLVERS = ("auto", "elimination", "highs", "toulbar2")

_TOULBAR2_SECONDS = 5.0
"""How long toulbar2 may try before HiGHS, which is better on some models, takes over."""

_elimination_of = lru_cache(maxsize=8)(Elimination)


class ModeSearch:
    """Solves one graph again and again. No scope may hold a variable that has one state.

    Attributes
    ----------
    solves : how many best assignments were asked for
    """

    def __init__(self, graph: FactorGraph, solver: Solver = "auto") -> None:
        if isinstance(solver, str) and solver not in SOLVERS:
            raise CredalError(f"there is no solver {solver!r}; {suggest(solver, SOLVERS)}")
        if solver == "toulbar2" and not find_spec("pytoulbar2"):
            raise CredalError("toulbar2 is not installed; install credalnet's extra 'toulbar2'")
        self.graph, self.solves, self._solver = graph, 0, solver

    @property
    def elimination(self) -> Elimination:
        return _elimination_of(self.graph)

    def best(
        self,
        weights: Floats,
        deadline: float,
        other_than: Ints | None = None,
        floor: float = -np.inf,
    ) -> Found:
        """Find the assignment of highest score, apart from `other_than`.

        One that is forbidden or scores below `floor` counts as none. `deadline` is a reading of
        `clock`.
        """
        self.solves += 1
        if self._solver == "auto" and not self.elimination.is_trivial:
            assignment, proved = self._prune_and_solve(weights, deadline, other_than, floor)
        else:
            assignment, proved = self._solve(weights, deadline, other_than)
        if assignment is None or (
            other_than is not None and np.array_equal(assignment, other_than)
        ):
            return Found(None, proved)
        score = self.graph.score(weights, assignment)
        return Found(assignment if score > -np.inf and score >= floor else None, proved)

    def regrets(
        self, weights: Floats, best: Ints, deadline: float, progress: Progress | None = None
    ) -> tuple[Floats, Bools]:
        """Return the least score that is lost by changing each variable from a best assignment.

        Returns
        -------
        regrets : shape (variables,)
        proved : shape (variables,)
            Where time ran out, the regret is only an upper bound.
        """
        graph = self.graph
        first, own = graph.state_start[:-1], graph.state_start[:-1] + best
        if self._solver in ("auto", "elimination") and self.elimination.cells <= MAX_KEPT_CELLS:
            scores = self.elimination.best_scores(weights, deadline)
            if scores is not None:
                peaks = np.where(graph.sizes > 1, scores[own], 0.0)
                scores[own] = -np.inf
                return peaks - np.maximum.reduceat(scores, first), np.ones(len(best), bool)
        states, entries, anchors = graph.single_changes(best)
        losses = np.zeros(graph.state_start[-1])
        np.add.at(losses, states, weights[anchors] - weights[entries])
        losses[own] = np.inf
        regrets = np.minimum.reduceat(losses, first)
        proved, peak = (graph.sizes == 1) | (regrets <= 0), graph.score(weights, best)
        for variable in np.flatnonzero(~proved).tolist():
            if clock() > deadline:
                break
            changed = graph.forbidding(weights, variable, best[variable])
            rival, proved[variable] = self.best(changed, deadline, floor=peak - regrets[variable])
            if rival is not None:
                loss = peak - graph.score(weights, rival)
                np.minimum(regrets, loss, out=regrets, where=rival != best)
            if progress:
                progress(variable + 1, len(best))
        return regrets, proved

    def _prune_and_solve(
        self, weights: Floats, deadline: float, other_than: Ints | None, floor: float
    ) -> Found:
        allowed = surviving_states(self.graph, weights, floor, other_than, deadline)
        if allowed is None:
            return Found(None, True)
        if allowed.all():
            return self._solve(weights, deadline, other_than)
        rest = self.graph.restricted(allowed)
        assignment, proved = ModeSearch(rest.graph)._solve(
            weights[rest.entries],
            deadline,
            None if other_than is None else rest.project(other_than),
        )
        return Found(None if assignment is None else rest.lift(assignment), proved)

    def _solve(self, weights: Floats, deadline: float, other_than: Ints | None) -> Found:
        graph, solver = self.graph, self._solver
        if np.isinf(np.maximum.reduceat(weights, graph.entry_start[:-1])).any():
            return Found(None, True)
        if (graph.sizes == 1).all():
            return Found(np.zeros(len(graph.sizes), np.int64), True)
        if solver in ("auto", "elimination") and self.elimination.cells <= MAX_CELLS:
            assignment = self.elimination.best(weights, other_than, deadline)
            return Found(assignment, assignment is not None)
        if solver == "elimination":
            raise LimitError(
                f"elimination would need a table of over {MAX_MESSAGE:,} entries, or over "
                f"{MAX_CELLS:,} in all; use another solver"
            )
        if solver == "toulbar2":
            return by_toulbar2(graph, weights, other_than, deadline)
        first = Found(None, False)
        now = clock()
        if solver == "auto" and deadline - now > 2 and find_spec("pytoulbar2"):
            seconds = min(_TOULBAR2_SECONDS, (deadline - now) // 2)
            first = by_toulbar2(graph, weights, other_than, now + seconds)
            if first.proved:
                return first
        own = None if isinstance(solver, str) else solver
        second = by_integer_program(graph, weights, other_than, deadline, own)
        if second.proved or first.assignment is None:
            return second
        tried = [found for found in (first.assignment, second.assignment) if found is not None]
        return Found(max(tried, key=lambda found: graph.score(weights, found)), False)
