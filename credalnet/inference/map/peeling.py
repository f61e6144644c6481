"""Maximising away the variables that hang on the rest of a graph by a single factor.

That is exact, and makes no table larger. Often the maximum no longer depends on some other variable
of the factor, as when a gate can always take the state that its inputs ask for. That variable is
then freed from the factor and may be next, so that the unobserved part of a circuit goes entirely.
"""

from __future__ import annotations

import numpy as np

from credalnet._arrays import Floats, Ints
from credalnet.inference.map.graph import FactorGraph, Restriction


class Peeling:
    """The variables that can be peeled off a graph under some weights.

    Attributes
    ----------
    peeled : each variable in turn, with the factor by which it hung
    weights : flat
        They ignore the peeled variables, and give the others the score of their best completion.
    """

    def __init__(self, graph: FactorGraph, weights: Floats) -> None:
        self._graph, self._original, self.weights = graph, weights, weights.copy()
        self.peeled: list[tuple[int, int]] = []
        holders = np.bincount(graph.slot_variable, minlength=len(graph.sizes))
        # Where only one factor holds a variable, the sum of their numbers is that factor's.
        sums = np.bincount(graph.slot_variable, graph.slot_factor, len(graph.sizes))
        pending = np.flatnonzero(holders == 1).tolist()
        holders, sums = holders.tolist(), sums.tolist()
        tables: dict[int, Floats] = {}
        while pending:
            if holders[variable := pending.pop()] != 1:
                continue
            scope = graph.scopes[factor := int(sums[variable])]
            table = tables[factor] if factor in tables else self._table(weights, factor)
            table, holders[variable] = table.max(scope.index(variable), keepdims=True), 0
            self.peeled.append((variable, factor))
            for axis, other in enumerate(scope):
                first = table[(slice(None),) * axis + (slice(1),)]
                if table.shape[axis] > 1 and (table == first).all():
                    table = first
                    holders[other] -= 1
                    sums[other] -= factor
                    pending.append(other)
            tables[factor] = table
        for factor, table in tables.items():
            self._table(self.weights, factor)[...] = table

    def _table(self, weights: Floats, factor: int) -> Floats:
        graph = self._graph
        entries = weights[graph.entry_start[factor] : graph.entry_start[factor + 1]]
        return entries.reshape(graph.sizes[graph.scopes[factor]])

    def rest(self) -> Restriction:
        """Return the graph in which each peeled variable has only its first state."""
        is_peeled = np.zeros(len(self._graph.sizes), bool)
        is_peeled[[variable for variable, _ in self.peeled]] = True
        allowed = ~is_peeled.repeat(self._graph.sizes)
        allowed[self._graph.state_start[:-1]] = True
        return self._graph.restricted(allowed)

    def completed(self, assignment: Ints) -> Ints:
        """Give the peeled variables their best states, the last one first."""
        states: list[int | slice] = assignment.tolist()
        for variable, _ in self.peeled:
            states[variable] = slice(None)
        for variable, factor in reversed(self.peeled):
            scope = self._graph.scopes[factor]
            table = self._table(self._original, factor)[*(states[each] for each in scope)]
            free = [each for each in scope if isinstance(states[each], slice)]
            best = np.unravel_index(table.argmax(), table.shape)
            states[variable] = int(best[free.index(variable)])
        return np.array(states)
