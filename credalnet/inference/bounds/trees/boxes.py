"""One box around each message, and the message of the centre, at a few microseconds a step.

A box is rough, but what is far from a target matters little. So a box stands in for the far side in
a guarantee, and the centre's message stands in for it in an attained value. All are logarithms.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import reduce

import numpy as np

from credalnet._arrays import Floats, Ints, log
from credalnet._jit import kernel
from credalnet.inference.bounds.trees.messages import MessageSet
from credalnet.inference.bounds.trees.steps import MessageStep, Operation, Tree
from credalnet.polytopes.intervals import ROUNDING

LOW, CENTRE, HIGH = range(3)

_STEPS_AT_ONCE = 200


class Boxes(dict[int, Floats]):
    """For each step so far, shape (3, states): the rows `LOW`, `CENTRE` and `HIGH`.

    In every compatible network, the step's message is a multiple of a table between the two ends.
    """

    def __init__(self, tree: Tree) -> None:
        self._tree, problem = tree, tree.problem
        self._logs = log(np.stack([problem.lower, problem.centre, problem.upper]))

    def reach(self, last: int) -> Iterator[None]:
        """Find the box of a step, and pause now and then."""
        for count, number in enumerate(self._tree.needed(last, self.__contains__), 1):
            self[number] = self._box(self._tree.steps[number])
            if count % _STEPS_AT_ONCE == 0:
                yield

    def outer(self, number: int) -> MessageSet:
        return MessageSet(self[number][LOW, None], self[number][HIGH, None])

    def centre(self, number: int) -> MessageSet:
        return MessageSet.of_points(self[number][CENTRE, None])

    def width(self, number: int) -> float:
        """Return the greatest logarithm of an entry's upper end over its lower end."""
        low, _, high = self[number].tolist()
        return max(
            most - least if most > least else 0.0 for least, most in zip(low, high, strict=True)
        )

    def _box(self, step: MessageStep) -> Floats:
        inputs, problem = [self[number] for number in step.inputs], self._tree.problem
        if step.kind is not Operation.SEND:
            return reduce(
                np.add, inputs or [self._logs[:, problem.span_of(f)] for f in step.factors]
            )
        (factor,) = step.factors
        before = problem.size_of(factor.scope[: factor.scope.index(step.variable)])
        states = problem.sizes[step.variable]
        matrix = self._logs[:, problem.span_of(factor)].reshape(3, before, states, -1)
        joint = np.zeros((3, 1))
        for box in inputs:
            joint = (joint[:, :, None] + box[:, None]).reshape(3, -1)
        width = 0 if factor.child in (-1, step.variable) else problem.sizes[factor.child]
        return _send(
            np.ascontiguousarray(matrix.swapaxes(1, 2)).reshape(3, states, -1), joint, width
        )


@kernel
def _send(matrix: Floats, box: Floats, width: int) -> Floats:
    """Bound y = M t up to scale, for a matrix M and a table t that each lie in a box.

    Every entry of y is divided by the same number w.t, where w is the greatest entry of each
    column. That cancels the scale of t, so the boxes narrow on a chain that mixes. Since t >= 0,

        lower.t <= y <= upper.t    for each entry of y, with its row of M's two ends.

    If that row consists of distributions of `width` entries each, then M - lower >= 0 gives

        lower.t + min (M - lower).low <= y <= lower.t + max (M - lower).high,

    which closes as t becomes constant, as a far finding's likelihood does.
    """
    states, terms = matrix.shape[1:]
    weights = np.full(terms, -math.inf)
    for state in range(states):
        for term in range(terms):
            weights[term] = max(weights[term], matrix[HIGH, state, term])
    scale = _log_sum(weights, box[CENTRE])
    result = np.full((3, states), -math.inf)
    for state in range(states if scale > -math.inf else 0):
        lower, upper = matrix[LOW, state], matrix[HIGH, state]
        centre = _log_sum(matrix[CENTRE, state], box[CENTRE]) - scale
        most, least_extra = _extreme_ratio(upper, -math.inf, weights, box, 1.0), -math.inf
        if width:
            least_extra = _spare_part(lower, upper, box[LOW], width, -1.0)
            most_extra = _spare_part(lower, upper, box[HIGH], width, 1.0)
            most = min(most, _extreme_ratio(lower, most_extra, weights, box, 1.0))
        result[LOW, state] = min(_extreme_ratio(lower, least_extra, weights, box, -1.0), centre)
        result[CENTRE, state] = centre
        result[HIGH, state] = max(most, centre)
    return result


@kernel
def _log_sum(left: Floats, right: Floats) -> float:
    total = -math.inf
    for term in range(len(left)):
        total = np.logaddexp(total, left[term] + right[term])
    return total


@kernel
def _spare_part(lower: Floats, upper: Floats, table: Floats, width: int, sign: float) -> float:
    """Return the greatest (M - lower).table, or for a `sign` of -1 the least.

    Each distribution gives its spare mass to the best entries in turn. That mass is rounded in the
    safe direction, since a sum near 1 cannot show a tiny range.
    """
    total = -math.inf
    for first in range(0, len(table), width):
        spare = 1 + sign * ROUNDING
        for term in range(first, first + width):
            spare -= math.exp(lower[term])
        for at in descending(table[first : first + width], sign):
            mass = min(spare, math.exp(upper[first + at]) - math.exp(lower[first + at]))
            if mass > 0:
                total = np.logaddexp(total, math.log(mass) + table[first + at])
                spare -= mass
    return total


@kernel
def _extreme_ratio(row: Floats, extra: float, weights: Floats, box: Floats, sign: float) -> float:
    """Return the greatest (row.t + extra) / weights.t over a box, or for a `sign` of -1 the least.

    The ratio passes r where (row - r weights).t + extra passes 0, and the corner for that is high
    just where row / weights is beyond r. So it is enough to raise the entries in that order.
    """
    ratios = np.empty(len(row))
    for term in range(len(row)):
        ratios[term] = row[term] - weights[term] if row[term] > -math.inf else -math.inf
    order = descending(ratios, sign)
    rest = np.full((len(row) + 1, 2), -math.inf)  # The two sums over the entries that stay low.
    for at in range(len(row) - 1, -1, -1):
        rest[at, 0] = np.logaddexp(rest[at + 1, 0], row[order[at]] + box[LOW, order[at]])
        rest[at, 1] = np.logaddexp(rest[at + 1, 1], weights[order[at]] + box[LOW, order[at]])
    above, below, best = extra, -math.inf, -math.inf
    for at in range(len(row) + 1):
        ratio = np.logaddexp(above, rest[at, 0]) - np.logaddexp(below, rest[at, 1])
        if sign * ratio > best:  # 0 / 0 fails the test: that corner sends nothing.
            best = sign * ratio
        if at < len(row):
            above = np.logaddexp(above, row[order[at]] + box[HIGH, order[at]])
            below = np.logaddexp(below, weights[order[at]] + box[HIGH, order[at]])
    return sign * best


@kernel
def descending(values: Floats, sign: float) -> Ints:
    """Order the values from the greatest, or for a `sign` of -1 from the least, by Shell's sort.

    NumPy's sorts take seconds to compile.
    """
    order, gap = np.arange(len(values)), len(values)
    while gap > 1:
        gap = gap // 3 + 1
        for at in range(gap, len(values)):
            moved = order[at]
            while at >= gap and sign * values[order[at - gap]] < sign * values[moved]:
                order[at] = order[at - gap]
                at -= gap
            order[at] = moved
    return order
