"""Finding best assignments of one graph under changing weights, with the solver that suits it."""

from __future__ import annotations

import pickle
import time
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from importlib.util import find_spec
from typing import Any, TypeAlias

import numpy as np

from credalnet._arguments import check_choice
from credalnet._arrays import Bools, Floats, Ints
from credalnet._jit import clock
from credalnet._parallel import Progress
from credalnet.errors import CredalError, LimitError, list_names
from credalnet.inference.budget import Budget
from credalnet.inference.map.elimination import MAX_CELLS, MAX_KEPT_CELLS, MAX_MESSAGE, Elimination
from credalnet.inference.map.graph import Attempt, FactorGraph
from credalnet.inference.map.peeling import Peeling
from credalnet.inference.map.programs import SolverInput, by_integer_program, by_toulbar2
from credalnet.inference.map.pruning import surviving_states
from credalnet.inference.map.walk import walk
from credalnet.inference.map.worker import call_apart

ModeSolver: TypeAlias = Any
"""One of `SOLVERS`, or a solver of PuLP."""

SOLVERS = ("auto", "elimination", "highs", "toulbar2")

_WALK_SECONDS = 5.0
_TOULBAR2_SECONDS = 5.0
"""How long toulbar2 may try before HiGHS, which is better on some models, takes over."""

_WORTH_PEELING = 0.25

_GRACE = 0.25
"""How long after its time a solver may still hand in its best assignment."""

_elimination_of = lru_cache(maxsize=8)(Elimination)


def check_solver(solver: ModeSolver) -> None:
    """Refuse a solver that is unknown or not installed."""
    if isinstance(solver, str):
        check_choice(solver, "solver", SOLVERS)
    elif not hasattr(solver, "actualSolve"):
        raise CredalError(f"expected a PuLP solver or one of {list_names(SOLVERS)}, not {solver!r}")
    if solver == "toulbar2" and not find_spec("pytoulbar2"):
        raise CredalError("toulbar2 is not installed; install credalnet's extra 'toulbar2'")


class ModeSearch:
    """Solves one graph again and again. No scope may hold a variable that has one state.

    Attributes
    ----------
    solves : how many best assignments were asked for
    """

    def __init__(self, graph: FactorGraph, solver: ModeSolver = "auto") -> None:
        check_solver(solver)
        self.graph, self.solves, self._solver = graph, 0, solver
        self._peels_well = True

    @property
    def elimination(self) -> Elimination:
        return _elimination_of(self.graph)

    def best(
        self,
        weights: Floats,
        deadline: float,
        other_than: Ints | None = None,
        floor: float = -np.inf,
    ) -> Attempt:
        """Find the assignment of highest score, apart from `other_than`.

        One that is forbidden or scores below `floor` counts as none. `deadline` is a reading of
        `clock`.
        """
        self.solves += 1
        is_hard = self._solver == "auto" and not self.elimination.is_trivial
        if is_hard and other_than is None and (peeling := self._peeling(weights)):
            rest = peeling.rest()
            found, proved = ModeSearch(rest.graph).best(
                peeling.weights[rest.entries], deadline, None, floor
            )
            assignment = None if found is None else peeling.completed(rest.lift(found))
        elif is_hard:
            assignment, proved = self._prune_and_solve(weights, deadline, other_than, floor)
        else:
            assignment, proved = self._solve(weights, deadline, other_than)
        if assignment is None or (
            other_than is not None and np.array_equal(assignment, other_than)
        ):
            return Attempt(None, proved)
        score = self.graph.score(weights, assignment)
        return Attempt(assignment if score > -np.inf and score >= floor else None, proved)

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
        if (
            self._solver in ("auto", "elimination")
            and self.elimination.cells(deadline) <= MAX_KEPT_CELLS
        ):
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

    def _peeling(self, weights: Floats) -> Peeling | None:
        """Peel the graph, for as long as that takes away a good part of it."""
        if not self._peels_well:
            return None
        peeling = Peeling(self.graph, weights)
        self._peels_well = len(peeling.peeled) > _WORTH_PEELING * (self.graph.sizes > 1).sum()
        return peeling if self._peels_well else None

    def _prune_and_solve(
        self, weights: Floats, deadline: float, other_than: Ints | None, floor: float
    ) -> Attempt:
        allowed = surviving_states(self.graph, weights, floor, other_than, deadline)
        if allowed is None:
            return Attempt(None, True)
        if allowed.all():
            return self._solve(weights, deadline, other_than)
        rest = self.graph.restricted(allowed)
        assignment, proved = ModeSearch(rest.graph)._solve(
            weights[rest.entries],
            deadline,
            None if other_than is None else rest.project(other_than),
        )
        return Attempt(None if assignment is None else rest.lift(assignment), proved)

    def _solve(self, weights: Floats, deadline: float, other_than: Ints | None) -> Attempt:
        graph, solver = self.graph, self._solver
        if np.isinf(np.maximum.reduceat(weights, graph.entry_start[:-1])).any():
            return Attempt(None, True)
        if (graph.sizes == 1).all():
            return Attempt(np.zeros(len(graph.sizes), np.int64), True)
        if solver in ("auto", "elimination") and self.elimination.cells(deadline) <= MAX_CELLS:
            assignment = self.elimination.best(weights, other_than, deadline)
            if assignment is None and solver == "auto":
                return walk(graph, weights, other_than, deadline)
            return Attempt(assignment, assignment is not None)
        if solver == "elimination":
            if clock() > deadline:
                return Attempt(None, False)
            raise LimitError(
                f"elimination would need a table of over {MAX_MESSAGE:,} entries, or over "
                f"{MAX_CELLS:,} in all; use another solver"
            )
        found = []
        for assignment, proved in self._attempts(weights, deadline, other_than):
            if proved:
                return Attempt(assignment, True)
            found += [] if assignment is None else [assignment]
        return Attempt(max(found, key=partial(graph.score, weights), default=None), False)

    def _attempts(
        self, weights: Floats, deadline: float, other_than: Ints | None
    ) -> Iterator[Attempt]:
        """Try in turn the methods for a graph that is too wide to eliminate."""
        solver, budget = self._solver, Budget.until(deadline)
        run = partial(self._run_solver, weights, other_than)
        if solver == "toulbar2":
            yield run(budget.left, by_toulbar2)
            return
        if solver == "auto":
            yield walk(
                self.graph, weights, other_than, clock() + min(budget.left / 4, _WALK_SECONDS)
            )
            if budget.left > 2 and find_spec("pytoulbar2"):
                yield run(min(_TOULBAR2_SECONDS, budget.left / 2), by_toulbar2)
        yield run(budget.left, by_integer_program, None if isinstance(solver, str) else solver)

    def _run_solver(
        self,
        weights: Floats,
        other_than: Ints | None,
        seconds: float,
        solve: Callable[..., tuple[Ints | None, bool]],
        *options: Any,
    ) -> Attempt:
        if not seconds:
            return Attempt(None, False)
        graph = self.graph
        tables = SolverInput(
            graph.sizes.tolist(),
            graph.scopes,
            graph.tables(weights),
            other_than,
            time.time() + seconds,
        )
        try:
            return Attempt(*call_apart(solve, (tables, *options), seconds + _GRACE))
        except TimeoutError:
            return Attempt(None, False)
        except pickle.PickleError:
            # The user's solver holds something of this process, such as a callback or a licence.
            return Attempt(*solve(tables, *options))
