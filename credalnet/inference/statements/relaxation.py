"""The linear relaxation of a circuit in a box: four planes stand for each product."""

from __future__ import annotations

import copy
from typing import Any, NamedTuple

import numpy as np

from credalnet._arrays import Floats, Ints, starts
from credalnet._jit import clock, inner_kernel, kernel
from credalnet.inference.budget import heed_interruption
from credalnet.inference.milp.boxed import PAD, BoxProgram, Rows
from credalnet.inference.statements.circuit import Circuit, NodeBox
from credalnet.inference.statements.narrowing import applies, least_sum, narrow
from credalnet.polytopes.lp import WarmSolver

_AT_END = 1e-3
"""A bound is not probed if a known solution comes within this share of the range."""


class Families(NamedTuple):
    """The products that share a factor, for each entry that is a factor of several.

    Attributes
    ----------
    factor : shape (families,)
    first : shape (families + 1,)
        Where each family's members begin.
    triple, other : shape (members,)
        The number of each member's triple, and its other factor.
    """

    factor: Ints
    first: Ints
    triple: Ints
    other: Ints

    @classmethod
    def of(cls, circuit: Circuit, entries: Ints) -> Families:
        factors, others = circuit.triples[:, 1:].ravel(), circuit.triples[:, :0:-1].ravel()
        counts = np.bincount(factors, minlength=len(circuit.kind))
        shared = np.unique(entries[counts[entries] > 1])
        members = np.flatnonzero(np.isin(factors, shared))
        members = members[np.argsort(factors[members], kind="stable")]
        return cls(shared, starts(counts[shared]), members // 2, others[members])


class CircuitRelaxation:
    """A circuit, and the means to bound sums of its nodes. It belongs to one thread.

    Parameters
    ----------
    root : a box that holds every compatible network. It is narrowed in place.
    entries : the nodes that are entries of tables
    watched : nodes whose bounds matter, besides the operands of products
    extreme : leaves of which one end will do for any objective

    Attributes
    ----------
    is_empty : whether the root is proved to hold no network
    """

    def __init__(
        self, circuit: Circuit, root: NodeBox, entries: Ints, watched: Ints, extreme: Ints
    ) -> None:
        self.circuit, self.root, self.solver = circuit, root, WarmSolver()
        self.entries, self._families = entries, Families.of(circuit, entries)
        self.is_close = np.zeros(len(circuit.kind), bool)
        self.is_close[circuit.triples[:, 1:]] = self.is_close[watched] = True
        self.ends = np.full((len(circuit.kind), 2), np.nan)
        self.ends[extreme] = np.column_stack([root.lower, root.upper])[extreme]
        self.is_empty = not self.narrow(root)

    def forked(self) -> CircuitRelaxation:
        """Return a copy for another thread."""
        other = copy.copy(self)
        other.root, other.solver = self.root.copy(), WarmSolver()
        return other

    def narrow(self, box: NodeBox) -> bool:
        """Narrow a box in place, and return False if it is empty."""
        return narrow(self.circuit, box, self.is_close, self.ends)

    def program(self, box: NodeBox, basis: Any = None, prices: Floats | None = None) -> BoxProgram:
        """Return the relaxation in a box, made tight for about the given `prices` of products."""
        prices = np.zeros(len(self.circuit.triples)) if prices is None else prices
        rows = _relaxed(self.circuit, box, self._families, prices)
        return BoxProgram(self.solver, rows, box.lower.copy(), box.upper.copy(), basis)

    def prices(self, duals: Floats, old: Floats | None) -> Floats:
        """Return each product's weight in the sum of the planes, for a program's multipliers."""
        count, families = len(self.circuit.triples), self._families
        planes, pooled = np.split(duals[len(self.circuit.rows.at_most) :], [4 * count])
        prices = planes.reshape(-1, 4).sum(axis=1)
        if old is not None:
            shares = pooled.reshape(-1, 2).sum(axis=1).repeat(np.diff(families.first))
            prices += old * np.bincount(families.triple, shares, count)
        return prices

    def probe(self, box: NodeBox, deadline: float, cutoff: Floats | None = None) -> bool:
        """Narrow the nodes that matter by a program for each end. Return False if none is left.

        With a `cutoff`, keep only the part of the box in which that sum is at most 0.
        """
        rows = _relaxed(self.circuit, box, self._families, np.zeros(len(self.circuit.triples)))
        if cutoff is not None:
            at = np.flatnonzero(cutoff)
            rows = Rows(
                *map(np.append, rows, (rows.first[-1] + len(at), at, cutoff[at], -np.inf, 0))
            )
        program = BoxProgram(self.solver, rows, box.lower.copy(), box.upper.copy())
        nodes, cost = np.flatnonzero(self.is_close), np.zeros(len(box.lower))
        margin = _AT_END * (box.upper - box.lower)
        ends = {1.0: box.lower, -1.0: box.upper}
        is_open = {1.0: margin > 0, -1.0: margin > 0}
        for node, sign in ((node, sign) for sign in ends for node in nodes.tolist()):
            if not is_open[sign][node] or clock() >= deadline:
                continue
            heed_interruption()
            cost[node] = sign
            point = program.argmin(cost, deadline)
            if (bound := program.proof(cost).bound) == np.inf:
                return False
            cost[node], ends[sign][node] = 0.0, sign * max(sign * ends[sign][node], bound)
            if point is not None:
                for side, end in ends.items():
                    is_open[side] &= side * (point - end) > margin
        return self.narrow(box)


@kernel
def _relaxed(circuit: Circuit, box: NodeBox, families: Families, prices: Floats) -> Rows:
    """Return the circuit's rows, then four planes for each product, then two for each family."""
    own, triples = circuit.rows, circuit.triples
    count, terms = len(own.at_most), len(own.column)
    first_pooled = count + 4 * len(triples)
    total = first_pooled + 2 * len(families.factor)
    size = terms + 12 * len(triples) + 6 * len(families.triple)
    rows = Rows(
        np.empty(total + 1, np.int64),
        np.empty(size, np.int64),
        np.empty(size),
        np.full(total, -np.inf),
        np.full(total, np.inf),
    )
    for at in range(terms):
        rows.column[at], rows.weight[at] = own.column[at], own.weight[at]
    for row in range(count + 1):
        rows.first[row] = own.first[row]
        if row < count and applies(circuit, box, row):
            rows.at_least[row], rows.at_most[row] = own.at_least[row], own.at_most[row]
    for plane in range(4 * len(triples)):
        _add_plane(rows, count + plane, triples[plane // 4], plane % 4, box)
    scratch = np.zeros(len(box.lower))
    for plane in range(2 * len(families.factor)):
        _add_pooled(rows, first_pooled + plane, circuit, box, families, plane, prices, scratch)
    size = rows.first[total]
    return Rows(rows.first, rows.column[:size], rows.weight[:size], rows.at_least, rows.at_most)


@inner_kernel
def _add_plane(rows: Rows, row: int, triple: Ints, corner: int, box: NodeBox) -> None:
    """Say that the product of the distances of x and y from a corner has a known sign."""
    z, x, y, at = triple[0], triple[1], triple[2], rows.first[row]
    x_end = box.upper[x] if corner & 1 else box.lower[x]
    y_end = box.upper[y] if corner & 2 else box.lower[y]
    rows.column[at], rows.column[at + 1], rows.column[at + 2] = z, x, y
    rows.weight[at], rows.weight[at + 1], rows.weight[at + 2] = 1.0, -y_end, -x_end
    (rows.at_least if corner in (0, 3) else rows.at_most)[row] = -x_end * y_end
    rows.first[row + 1] = at + 3


@inner_kernel
def _add_pooled(
    rows: Rows,
    row: int,
    circuit: Circuit,
    box: NodeBox,
    families: Families,
    plane: int,
    prices: Floats,
    weights: Floats,
) -> None:
    """Bound a family's priced sum from below as one product, x times h = the sum of price * y.

    Prices of opposite signs on like nodes make the range of h far narrower than its terms' ranges.
    """
    family, sign = plane // 2, -1.0 if plane % 2 else 1.0
    x, last, size = families.factor[family], 0, 0.0
    members = range(families.first[family], families.first[family + 1])
    for member in members:
        price, y = prices[families.triple[member]], families.other[member]
        weights[y] += sign * price
        last, size = max(last, y), size + abs(price) * box.upper[y]
    x_end = box.upper[x] if plane % 2 else box.lower[x]
    h_end = sign * least_sum(circuit, box, weights, last)
    weights[x] = -h_end
    for member in members:
        price = prices[families.triple[member]]
        weights[circuit.triples[families.triple[member], 0]] += price
        weights[families.other[member]] -= x_end * price
    at = rows.first[row]
    for member in members:
        for node in (x, families.other[member], circuit.triples[families.triple[member], 0]):
            if weights[node] != 0:
                rows.column[at], rows.weight[at], weights[node] = node, weights[node], 0.0
                at += 1
    rows.first[row + 1] = at
    if size > 0:
        rows.at_least[row] = -x_end * h_end - PAD * size * box.upper[x]
