"""The linear relaxation of a circuit in a box: four planes stand for each product."""

from __future__ import annotations

from typing import Any

import numpy as np

from credalnet._arrays import Floats, Ints
from credalnet._jit import clock, kernel
from credalnet.inference.budget import heed_interruption
from credalnet.inference.statements.circuit import Box, Circuit, Rows
from credalnet.inference.statements.narrowing import applies, narrow
from credalnet.inference.statements.programs import BoxProgram
from credalnet.polytopes.lp import WarmSolver

_AT_END = 1e-3
"""A bound is not probed if a known solution comes within this share of the range."""


class Relaxation:
    """A circuit, and the means to bound sums of its nodes. It belongs to one thread.

    Parameters
    ----------
    root : a box that holds every compatible network. It is narrowed in place.
    watched : nodes whose bounds matter, besides the operands of products
    extreme : leaves of which one end will do for any objective

    Attributes
    ----------
    is_empty : whether the root is proved to hold no network
    """

    def __init__(self, circuit: Circuit, root: Box, watched: Ints, extreme: Ints) -> None:
        self.circuit, self.root, self.solver = circuit, root, WarmSolver()
        self.is_close = np.zeros(len(circuit.kind), bool)
        self.is_close[circuit.triples[:, 1:]] = self.is_close[watched] = True
        self.ends = np.full((len(circuit.kind), 2), np.nan)
        self.ends[extreme] = np.column_stack([root.lower, root.upper])[extreme]
        self.is_empty = not self.narrow(root)

    def narrow(self, box: Box) -> bool:
        """Narrow a box in place, and return False if it is empty."""
        return narrow(self.circuit, box, self.is_close, self.ends)

    def program(self, box: Box, basis: Any = None, cutoff: Floats | None = None) -> BoxProgram:
        """Return the relaxation in a box, or in its part where the sum `cutoff` is at most 0."""
        rows = _planes(self.circuit, box, np.empty(0) if cutoff is None else cutoff)
        return BoxProgram(self.solver, rows, box.lower.copy(), box.upper.copy(), basis)

    def probe(self, box: Box, nodes: Ints, deadline: float, cutoff: Floats | None = None) -> bool:
        """Narrow some nodes by a linear program for each end. Return False if the box is empty."""
        program, cost = self.program(box, None, cutoff), np.zeros(len(box.lower))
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
def _planes(circuit: Circuit, box: Box, cutoff: Floats) -> Rows:
    """Return the circuit's rows, then four for each product, and last any cutoff.

    A plane says that the distances of x and y from a corner of their box have a known sign.
    """
    own, triples = circuit.rows, circuit.triples
    count, terms, cut = len(own.at_most), len(own.column), np.flatnonzero(cutoff)
    rows, size = count + 4 * len(triples) + (len(cut) > 0), terms + 12 * len(triples) + len(cut)
    first, column, weight = np.full(rows + 1, size), np.empty(size, np.int64), np.empty(size)
    at_least, at_most = np.full(rows, -np.inf), np.full(rows, np.inf)
    for at in range(terms):
        column[at], weight[at] = own.column[at], own.weight[at]
    for row in range(count):
        first[row] = own.first[row]
        if applies(circuit, box, row):
            at_least[row], at_most[row] = own.at_least[row], own.at_most[row]
    for plane in range(4 * len(triples)):
        z, x, y = triples[plane // 4, 0], triples[plane // 4, 1], triples[plane // 4, 2]
        x_end = box.upper[x] if plane & 1 else box.lower[x]
        y_end = box.upper[y] if plane & 2 else box.lower[y]
        first[count + plane] = at = terms + 3 * plane
        column[at], column[at + 1], column[at + 2] = z, x, y
        weight[at], weight[at + 1], weight[at + 2] = 1.0, -y_end, -x_end
        (at_least if plane % 4 in (0, 3) else at_most)[count + plane] = -x_end * y_end
    if len(cut):
        first[rows - 1], at_most[rows - 1] = size - len(cut), 0.0
        for at, node in enumerate(cut):
            column[size - len(cut) + at], weight[size - len(cut) + at] = node, cutoff[node]
    return Rows(first, column, weight, at_least, at_most)
