"""Narrowing a box without a linear program, by passing bounds up and down the circuit."""

from __future__ import annotations

import numpy as np

from credalnet._arrays import Bools, Floats
from credalnet._jit import inner_kernel, kernel
from credalnet.inference.milp.boxed import PAD, Rows
from credalnet.inference.statements.circuit import LEAF, PRODUCT, QUOTIENT, Circuit, NodeBox

_ROUNDS = 3
_RATIO_STEPS = 3


@inner_kernel
def applies(circuit: Circuit, box: NodeBox, row: int) -> bool:
    """Whether a row holds throughout a box, as a demand does once its guards are positive."""
    for at in range(circuit.guards.shape[1] if row < len(circuit.guards) else 0):
        guard = circuit.guards[row, at]
        if not (box.assumed[guard] or box.lower[guard] > 0):
            return False
    return True


@inner_kernel
def _cut(box: NodeBox, node: int, lower: float, upper: float) -> None:
    box.lower[node] = max(box.lower[node], lower)
    box.upper[node] = min(box.upper[node], upper)


@inner_kernel
def _narrow_by_side(rows: Rows, row: int, sign: float, limit: float, box: NodeBox) -> bool:
    """Use that a row times a sign is at most a limit. Return whether it can be."""
    room, size = limit, abs(limit)
    for at in range(rows.first[row], rows.first[row + 1]):
        weight, node = sign * rows.weight[at], rows.column[at]
        least = weight * (box.lower[node] if weight > 0 else box.upper[node])
        room, size = room - least, size + abs(least)
    room += PAD * size
    for at in range(rows.first[row], rows.first[row + 1] if room < np.inf else 0):
        weight, node = sign * rows.weight[at], rows.column[at]
        if weight > 0:
            _cut(box, node, 0.0, box.lower[node] + room / weight)
        else:
            _cut(box, node, box.upper[node] + room / weight, np.inf)
    return room >= 0


@inner_kernel
def _narrow_by_product(z: int, x: int, y: int, box: NodeBox) -> None:
    lower, upper = box.lower, box.upper
    _cut(box, z, lower[x] * lower[y] * (1 - PAD), upper[x] * upper[y] * (1 + PAD))
    for one, other in ((x, y), (y, x)):
        least = lower[z] / upper[other] if upper[other] > 0 else 0.0
        most = upper[z] / lower[other] if lower[other] > 0 else np.inf
        _cut(box, one, least * (1 - PAD), most * (1 + PAD))


@inner_kernel
def least_sum(circuit: Circuit, box: NodeBox, weights: Floats, last: int) -> float:
    """Bound a weighted sum of the nodes up to `last` from below, and set the weights to 0.

    Each node in turn is replaced by its sum, or by a plane on the safe side of its product. What
    several nodes share can so cancel before any range is used.
    """
    rows, lower, upper = circuit.rows, box.lower, box.upper
    total = size = 0.0
    for node in range(last, -1, -1):
        weight, row = weights[node], circuit.definition[node]
        if weight == 0:
            continue
        weights[node] = term = 0.0
        if row >= 0:
            for at in range(rows.first[row] + 1, rows.first[row + 1]):
                weights[rows.column[at]] += weight * rows.weight[at]
        elif circuit.kind[node] == PRODUCT:
            x, y = circuit.operands[node, 0], circuit.operands[node, 1]
            end = lower[x] if weight > 0 else upper[x]
            weights[y] += weight * end
            weights[x] += weight * lower[y]
            term = -weight * end * lower[y]
        else:
            term = weight * (lower[node] if weight > 0 else upper[node])
        total, size = total + term, size + abs(weight) * upper[node]
    return total - PAD * size


@inner_kernel
def _narrow_quotient(circuit: Circuit, box: NodeBox, weights: Floats, node: int) -> None:
    """Move each end of a quotient's range as far as ``part - end * whole`` keeps its sign."""
    part, whole = circuit.operands[node, 0], circuit.operands[node, 1]
    for _ in range(_RATIO_STEPS if box.lower[whole] > 0 else 0):
        for sign in (1.0, -1.0):
            end = box.lower[node] if sign > 0 else box.upper[node]
            weights[part], weights[whole] = sign, -sign * end
            step = max(least_sum(circuit, box, weights, max(part, whole)), 0.0) / box.upper[whole]
            _cut(box, node, end + step if sign > 0 else 0.0, np.inf if sign > 0 else end - step)


@inner_kernel
def _upwards(
    circuit: Circuit, box: NodeBox, weights: Floats, is_close: Bools, closely: bool
) -> None:
    """Bound each node by those that it follows from, and some of them `closely`."""
    for node in range(1, len(weights)):
        a, b, row = circuit.operands[node, 0], circuit.operands[node, 1], circuit.definition[node]
        if circuit.kind[node] == PRODUCT:
            _narrow_by_product(node, a, b, box)
        elif circuit.kind[node] == QUOTIENT:
            _narrow_by_product(a, node, b, box)
            _narrow_quotient(circuit, box, weights, node)
            continue
        if row >= 0:
            _narrow_by_side(circuit.rows, row, -1.0, 0.0, box)
            _narrow_by_side(circuit.rows, row, 1.0, 0.0, box)
        if closely and is_close[node] and circuit.kind[node] != LEAF:
            weights[node] = 1.0
            least = least_sum(circuit, box, weights, node)
            weights[node] = -1.0
            _cut(box, node, least, -least_sum(circuit, box, weights, node))


@inner_kernel
def _downwards(circuit: Circuit, box: NodeBox) -> bool:
    """Use each row and each product on all its nodes. Return whether the rows can hold."""
    rows, demands, count = circuit.rows, len(circuit.guards), len(circuit.rows.at_most)
    for turn in range(count):
        row = turn if turn < demands else count + demands - 1 - turn
        if applies(circuit, box, row):
            for sign, limit in ((1.0, rows.at_most[row]), (-1.0, -rows.at_least[row])):
                if limit < np.inf and not _narrow_by_side(rows, row, sign, limit, box):
                    return False
    for at in range(len(circuit.triples) - 1, -1, -1):
        triple = circuit.triples
        _narrow_by_product(triple[at, 0], triple[at, 1], triple[at, 2], box)
    return True


@kernel
def narrow(circuit: Circuit, box: NodeBox, is_close: Bools, ends: Floats) -> bool:
    """Narrow a box in place, and return False if it is empty.

    Parameters
    ----------
    is_close : the nodes whose bounds are worth a pass over the circuit each
    ends : shape (nodes, 2)
        The two values of each leaf that need only be tried at them, and nan for other nodes.
    """
    weights, lower, upper = np.zeros(len(box.lower)), box.lower, box.upper
    for turn in range(_ROUNDS):
        for node in range(len(weights)):
            least = ends[node, 1] if lower[node] > ends[node, 0] else 0.0
            _cut(box, node, least, ends[node, 0] if upper[node] < ends[node, 1] else np.inf)
        _upwards(circuit, box, weights, is_close, turn == 1)
        if not _downwards(circuit, box):
            return False
        for node in range(len(weights)):
            if lower[node] > upper[node] or (box.assumed[node] and upper[node] <= 0):
                return False
    return True
