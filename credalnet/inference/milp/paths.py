"""A query as a layered graph, in which each path is an assignment that agrees with the evidence.

The variables are taken parents first. A node of a layer is a joint state of those taken so far that
still have a child to come, together with whether the event holds so far.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from credalnet import polytopes
from credalnet._arrays import Floats, Ints
from credalnet.errors import LimitError, ModelError, list_names
from credalnet.inference.plan.pruning import Observed, relevant_tables
from credalnet.model import Snapshot

MAX_COLUMNS = 500_000
MAX_VERTICES = 2_000


class VertexSet(NamedTuple):
    """A row or a block, as its vertices and where the snapshot holds their coordinates."""

    entries: Ints
    vertices: Floats


class Fork(NamedTuple):
    """How a node passes on its probability.

    Attributes
    ----------
    choice : the number of the choice that holds the node's row
    shares : shape (vertices, successors)
    successors : positions in the next layer
    """

    choice: int
    shares: Floats
    successors: list[int]


class Paths:
    """The layers of a query.

    Attributes
    ----------
    choices : list of VertexSet
    layers : a list of forks for each variable. The first has a single node.
    holds : for each node after the last layer, whether the event holds
    """

    def __init__(self, snapshot: Snapshot, event: Observed, observed: Observed) -> None:
        self._snapshot, self._observed = snapshot, observed
        self._names = frozenset(kept := relevant_tables(snapshot, list(event), observed)[0])
        self._numbers: dict[object, int] = {}
        self._columns = 0
        self.choices: list[VertexSet] = []
        self.layers: list[list[Fork]] = []
        # The evidence may cut arcs, so a parent can be missing from the tables that are kept.
        self._fixed = {name: states[0] for name, states in observed.items() if len(states) == 1}
        order = self._narrow_order(kept)
        last_use = {parent: name for name in order for parent in self._free_parents(name)}
        frontier: list[str] = []
        nodes: dict[tuple[int, ...], int] = {(True,): 0}
        for name in order:
            later = [n for n in (*frontier, name) if last_use.get(n, name) != name]
            nodes = self._add_layer(name, frontier, later, nodes, event.get(name))
            frontier = later
        self.holds = [bool(holds) for (holds,) in nodes]

    def _free_parents(self, name: str) -> list[str]:
        return [p for p in self._snapshot.variables[name].parent_names if p not in self._fixed]

    def _narrow_order(self, names: Sequence[str]) -> list[str]:
        """Take each variable as late as its children allow, unless it narrows the frontier."""
        import networkx as nx

        # The arcs point to the parents, and the search starts from the last child.
        graph = nx.DiGraph({name: self._free_parents(name) for name in reversed(names)})
        waiting = dict(graph.in_degree)
        order: dict[str, None] = {}
        for due in nx.dfs_postorder_nodes(graph):
            pending = [due]
            while pending:
                if (name := pending.pop()) in order:
                    continue
                order[name] = None
                for parent in graph.successors(name):
                    waiting[parent] -= 1
                pending += [
                    child
                    for child in graph.predecessors(name)
                    if all(parent in order for parent in graph.successors(child))
                    and (
                        not waiting[child] or any(waiting[p] == 1 for p in graph.successors(child))
                    )
                ]
        return list(order)

    def _add_layer(
        self,
        name: str,
        frontier: Sequence[str],
        later: Sequence[str],
        nodes: dict[tuple[int, ...], int],
        wanted: Sequence[int] | None,
    ) -> dict[tuple[int, ...], int]:
        variable = self._snapshot.variables[name]
        states = list(self._observed.get(name, range(len(variable.states))))
        following: dict[tuple[int, ...], int] = {}
        rows: dict[int, tuple[int, Floats, list[int]]] = {}
        fixed = {p: self._fixed[p] for p in variable.parent_names if p in self._fixed}
        forks = []
        for holds, *context in nodes:
            known, row = fixed | dict(zip(frontier, context, strict=True)), 0
            for parent in variable.parents:
                row = row * len(parent.states) + known[parent.name]
            if row not in rows:
                rows[row] = self._shares(name, row, states)
            choice, shares, possible = rows[row]
            successors = []
            for state in possible:
                known[name], still = state, holds and (wanted is None or state in wanted)
                node = (still, *(known[other] for other in later))
                successors.append(following.setdefault(node, len(following)))
            forks.append(Fork(choice, shares, successors))
            self._columns += len(shares)
            if self._columns > MAX_COLUMNS:
                raise LimitError(
                    f"the integer program would pass {MAX_COLUMNS:,} columns; "
                    "the network is too wide for it"
                )
        self.layers.append(forks)
        return following

    def _shares(self, name: str, row: int, states: list[int]) -> tuple[int, Floats, list[int]]:
        """Return a row's choice, its vertices at the states that can occur, and those states."""
        block = self._snapshot.block_of.get((name, row))
        key = block or (name, row)
        if key not in self._numbers:
            self._numbers[key] = len(self.choices)
            self.choices.append(self._choice(name, row, states))
        entries, vertices = self.choices[self._numbers[key]]
        first = int((entries == self._snapshot.row_entries((name, row)).start).argmax())
        possible = [state for state in states if vertices[:, first + state].any()]
        return self._numbers[key], vertices[:, first + np.array(possible, np.int64)], possible

    def _choice(self, name: str, row: int, states: list[int]) -> VertexSet:
        snapshot = self._snapshot
        if block := snapshot.block_of.get((name, row)):
            if len(linked := self._names.intersection(table for table, _ in block.rows)) > 1:
                raise ModelError(
                    f"constraints link the tables of {list_names(sorted(linked))}, so the bound "
                    "may lie at no vertex and is no integer program"
                )
            entries, vertices = block.entries, polytopes.vertices_of(block.polytope, MAX_VERTICES)
        else:
            entries = np.r_[snapshot.row_entries((name, row))]
            vertices = snapshot.row_vertices((name, row), MAX_VERTICES)
            if vertices is not None and len(states) == 1:
                column = vertices[:, states[0]]
                vertices = vertices[np.unique([column.argmin(), column.argmax()])]
        if vertices is None:
            raise LimitError(
                f"the set of {snapshot.variables[name].row_label(row)} has over "
                f"{MAX_VERTICES:,} vertices, too many for an integer program"
            )
        return VertexSet(entries, vertices)

    def greatest_masses(self) -> list[Floats]:
        """Bound the probability of reaching each node from above, layer by layer."""
        masses = [np.ones(1)]
        widths = [*map(len, self.layers[1:]), len(self.holds)]
        for forks, width in zip(self.layers, widths, strict=True):
            reached = np.zeros(width)
            for mass, fork in zip(masses[-1], forks, strict=True):
                np.add.at(reached, fork.successors, mass * fork.shares.max(axis=0))
            masses.append(np.minimum(reached, 1.0))
        return masses

    def least_evidence(self) -> float:
        """Bound P(evidence) from below, over the choices of vertices that make it positive."""
        least, least_positive = np.ones((2, len(self.holds)))
        for forks in reversed(self.layers):
            earlier = np.empty((2, len(forks)))
            for node, (_, shares, successors) in enumerate(forks):
                sure = shares @ least[successors]
                one_path = np.full(shares.shape, math.inf)
                np.multiply(shares, least_positive[successors], out=one_path, where=shares > 0)
                positive = np.maximum(sure, one_path.min(axis=1, initial=math.inf))
                earlier[:, node] = sure.min(), positive.min()
            least, least_positive = earlier
        return float(least_positive[0])
