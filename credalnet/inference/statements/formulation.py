"""A finished circuit, with the ways between its nodes and a network's entries."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from credalnet import polytopes
from credalnet._arrays import Floats, Ints
from credalnet._jit import clock
from credalnet.inference.bounds.context import Limits
from credalnet.inference.statements.arithmetic import ONE, RAREST, Value, too_rare
from credalnet.inference.statements.branching import CircuitSearch, settle
from credalnet.inference.statements.circuit import evaluate
from credalnet.inference.statements.descent import Objective, descend
from credalnet.inference.statements.quantities import Quantities
from credalnet.inference.statements.relaxation import CircuitRelaxation
from credalnet.model import Snapshot

_LEAST_SECONDS = 0.5
"""Without one network there is no answer at all, so this much is granted past any time limit."""

_NEARLY_ZERO, _MARGIN = 1e-9, 1e-3


class Formulation:
    """The circuit that a builder holds, ready for searches. It belongs to one thread.

    Parameters
    ----------
    whole : the denominator of every objective
    wanted : the other values that objectives will use
    needed : nodes that must be positive, besides `whole`
    known : a formulation of the builder that this one extends, whose narrowed ranges carry over
    is_multilinear : whether the objectives' sums are linear in each row of a table
    """

    def __init__(
        self,
        builder: Quantities,
        whole: Value = ONE,
        wanted: Iterable[Value] = (),
        needed: Sequence[int] = (),
        known: Formulation | None = None,
        is_multilinear: bool = False,
    ) -> None:
        self._builder, entries = builder, [each for row in builder.rows.values() for each in row]
        conditions = [each for each in (*builder.wholes, *builder.guards.values()) if each.factor]
        nodes = [each.node for each in (whole, *wanted, *entries, *conditions)]
        circuit, root, self._number = builder.circuit([*nodes, *needed])
        # The centre allows every condition that any network does.
        central = evaluate(circuit, self.point(builder.snapshot, builder.snapshot.centre))
        if any(factor * central[self._number[node]] < RAREST for factor, node in conditions):
            raise too_rare()
        self._unit, self._needed = whole.factor, self._nodes([whole.node, *needed])
        root.assumed[self._needed] = True
        if known:
            at, old = self._nodes(known._number), known.relaxation.root
            root.lower[at] = np.maximum(root.lower[at], old.lower)
            root.upper[at] = np.minimum(root.upper[at], old.upper)
        self._entries = self._nodes(each.node for each in entries)
        extreme = self._nodes(builder.unbound_leaves() if is_multilinear else ())
        self.relaxation: CircuitRelaxation = CircuitRelaxation(
            circuit, root, self._entries, self._needed, extreme
        )
        self.relaxation.is_empty |= not whole.factor
        self._factors = np.array([each.factor for each in entries])

    def forked(self) -> Formulation:
        """Return a copy for another thread."""
        other = copy.copy(self)
        other.relaxation = self.relaxation.forked()
        return other

    def _nodes(self, nodes: Iterable[int]) -> Ints:
        return np.array([self._number[node] for node in nodes], np.int64)

    def objective(self, terms: Iterable[Value]) -> Objective:
        """Return a sum of values over the whole."""
        weights = np.zeros((2, len(self._number)))
        for factor, node in terms:
            weights[:, self._number[node]] += factor, abs(factor)
        return Objective(weights[0], weights[1], self._needed.item(0), self._unit, self._needed)

    def search_for_any(self) -> CircuitSearch:
        """Return a search that is over once it has any network that meets the demands."""
        return CircuitSearch(self.relaxation, self.objective(()), 0.0, 1.0)

    def any_network(self, start: Floats, limits: Limits) -> CircuitSearch:
        """Run such a search, from some values of the first leaves and the centre of the others."""
        search, sets = self.search_for_any(), self._builder.snapshot
        if not search.is_over:
            limits = limits._replace(deadline=max(limits.deadline, clock() + _LEAST_SECONDS))
            point = self.point(sets, sets.centre)
            point[: len(start)] = start
            search.descend_from(point, limits.deadline)
            settle([search], limits)
        return search

    def network_without_zeros(self, limits: Limits) -> Floats | None:
        """Look for a network in which no entry is 0, unless the ranges leave it little else."""
        sets, (lower, upper, _) = self._builder.snapshot, self.relaxation.root
        circuit, is_free = self.relaxation.circuit, upper - lower > _NEARLY_ZERO
        margin = _MARGIN * (upper - lower) * is_free
        ranges = np.array([lower + margin, upper - margin])[:, circuit.leaves]
        objective = self.objective(())._replace(needed=self._entries[is_free[self._entries]])
        point = self.point(sets, sets.centre).clip(*ranges)
        deadline = max(limits.deadline, clock() + _LEAST_SECONDS)
        met = descend(self.relaxation.solver, circuit, ranges, objective, point, 0.0, deadline)
        return next(met, None)

    # From a network and back

    def point(self, snapshot: Snapshot, flat: Floats) -> Floats:
        """Return the values of the leaves in a network."""
        origins = self._builder.origins
        return np.array([flat[snapshot.entries(e[0])][e[1]] if e else 0.0 for e in origins], float)

    def weight_at(self, snapshot: Snapshot, flat: Floats) -> float:
        """Return the least of the nodes that must be positive, times the whole's factor."""
        values = evaluate(self.relaxation.circuit, self.point(snapshot, flat))
        return float(self._unit * values[self._needed].min())

    def flat(self, snapshot: Snapshot, values: Floats, rest: Floats | None = None) -> Floats:
        """Complete a value for each node to a network, by the `rest` or else by the centre."""
        flat = (snapshot.centre if rest is None else rest).copy()
        spans = map(snapshot.row_entries, self._builder.rows)
        positions = [at for span in spans for at in range(span.start, span.stop)]
        flat[positions] = (self._factors * values[self._entries]).clip(0, 1)
        return flat

    def narrowed(self, snapshot: Snapshot) -> Snapshot:
        """Return sets in which each row of plain intervals keeps to the narrowed ranges."""
        root = self.relaxation.root
        least, most = self.flat(snapshot, root.lower), self.flat(snapshot, root.upper)
        sets = np.array([snapshot.lower, snapshot.upper, snapshot.centre])
        for row in self._builder.rows.keys() - snapshot.block_of.keys() - snapshot.vertices.keys():
            span = snapshot.row_entries(row)
            lower = np.maximum(least[span] * (1 - polytopes.NARROW), snapshot.lower[span])
            upper = np.minimum(most[span] * (1 + polytopes.NARROW), snapshot.upper[span])
            if (upper - lower < 0.99 * (sets[1, span] - sets[0, span])).any():
                lower, upper = polytopes.tighten(lower, upper)
                sets[:, span] = lower, upper, polytopes.interval_centre(lower, upper)
        sets.flags.writeable = False
        return replace(snapshot, lower=sets[0], upper=sets[1], centre=sets[2])

    def pinned(self, snapshot: Snapshot, values: Floats) -> Snapshot:
        """Return sets in which the circuit's rows are single points."""
        rests, rows = (snapshot.lower, snapshot.upper, snapshot.centre), self._builder.rows
        sets = np.array([self.flat(snapshot, values, rest) for rest in rests])
        sets.flags.writeable = False
        return replace(
            snapshot,
            lower=sets[0],
            upper=sets[1],
            centre=sets[2],
            vertices={row: points for row, points in snapshot.vertices.items() if row not in rows},
            blocks=tuple(block for block in snapshot.blocks if block.rows[0] not in rows),
        )
