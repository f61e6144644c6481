"""Probabilities as sums and products of table entries, and the rows that bound them.

Every *node* of a circuit is a number that is never negative. The *leaves* can be chosen, and the
others follow from earlier nodes. Node 0 is 1.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from credalnet._arrays import Bools, Floats, Ints
from credalnet._jit import inner_kernel, kernel
from credalnet.inference.milp.boxed import Rows

LEAF, SUM, PRODUCT, QUOTIENT = range(4)

TOLERANCE = 1e-10
"""A witness misses no row by more than this share of the sum of the sizes of the row's terms."""

_CANCELLED = 5e-16


class Circuit(NamedTuple):
    """The nodes, each after those that it follows from.

    Attributes
    ----------
    kind : shape (nodes,)
    operands : shape (nodes, 2)
        The factors of a product, or the numerator and the denominator of a quotient.
    definition : shape (nodes,)
        The row that begins with -1 times the node, and so gives it as a sum; else -1. The product
        of a row's last entry with some node has one too, since it is what the others leave.
    rows : first the demands, and then definitions and identities, which hold of themselves
    guards : shape (demands, conditions)
        The nodes that must be positive for a demand to apply, padded with node 0.
    triples : shape (relations, 3)
        Nodes z, x and y with z = x y, for each product or quotient that the rows do not settle.
    leaves : shape (leaves,)
    """

    kind: Ints
    operands: Ints
    definition: Ints
    rows: Rows
    guards: Ints
    triples: Ints
    leaves: Ints


class NodeBox(NamedTuple):
    """Bounds on each node, and the nodes that are `assumed` to be positive, however small."""

    lower: Floats
    upper: Floats
    assumed: Bools

    def copy(self) -> NodeBox:
        return NodeBox(self.lower.copy(), self.upper.copy(), self.assumed.copy())


@inner_kernel
def row_value(rows: Rows, row: int, values: Floats, skipped: int) -> tuple[float, float]:
    """Return the sum of a row's terms after the first `skipped`, and the sum of their sizes."""
    total = size = 0.0
    for at in range(rows.first[row] + skipped, rows.first[row + 1]):
        term = rows.weight[at] * values[rows.column[at]]
        total += term
        size += abs(term)
    return total, size


@kernel
def evaluate(circuit: Circuit, point: Floats) -> Floats:
    """Return the value of each node, given those of the leaves."""
    values = np.ones(len(circuit.kind))
    for at, leaf in enumerate(circuit.leaves):
        values[leaf] = point[at]
    for node in range(1, len(values)):
        a, b = values[circuit.operands[node, 0]], values[circuit.operands[node, 1]]
        if circuit.kind[node] == SUM:
            total, size = row_value(circuit.rows, circuit.definition[node], values, 1)
            values[node] = total if total > _CANCELLED * size else 0.0
        elif circuit.kind[node] == PRODUCT:
            values[node] = a * b
        elif circuit.kind[node] == QUOTIENT:
            values[node] = a / b if b > 0 else 0.0
    return values


@inner_kernel
def ruled_out(circuit: Circuit, demand: int, values: Floats) -> int:
    """Return a guard of a demand that is 0, or else -1."""
    for at in range(circuit.guards.shape[1]):
        if values[circuit.guards[demand, at]] <= 0:
            return circuit.guards[demand, at]
    return -1


@kernel
def misses(circuit: Circuit, values: Floats) -> Floats:
    """Return by how much each demand is missed, as a share of the size of its terms."""
    rows, shares = circuit.rows, np.zeros(len(circuit.guards))
    for demand in range(len(shares)):
        total, size = row_value(rows, demand, values, 0)
        miss = max(rows.at_least[demand] - total, total - rows.at_most[demand])
        if miss > 0 and ruled_out(circuit, demand, values) < 0:
            shares[demand] = miss / (size + miss)
    return shares


@kernel
def pull_back(circuit: Circuit, values: Floats, slopes: Floats) -> None:
    """Turn the weights of a sum of nodes into its slopes. Those at the leaves are its gradient."""
    rows = circuit.rows
    for node in range(len(values) - 1, 0, -1):
        slope = slopes[node]
        if slope == 0:
            continue
        a, b = circuit.operands[node, 0], circuit.operands[node, 1]
        if circuit.kind[node] == SUM:
            row = circuit.definition[node]
            for at in range(rows.first[row] + 1, rows.first[row + 1]):
                slopes[rows.column[at]] += slope * rows.weight[at]
        elif circuit.kind[node] == PRODUCT:
            slopes[a] += slope * values[b]
            slopes[b] += slope * values[a]
        elif circuit.kind[node] == QUOTIENT and values[b] > 0:
            slopes[a] += slope / values[b]
            slopes[b] -= slope * values[node] / values[b]
