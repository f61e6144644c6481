"""Local search for a network that meets the demands, by a sequence of linear programs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from credalnet._arrays import Floats, Ints
from credalnet._jit import clock, kernel
from credalnet.inference.milp.boxed import BoxProgram, Rows
from credalnet.inference.statements.circuit import (
    TOLERANCE,
    Circuit,
    evaluate,
    misses,
    pull_back,
    row_value,
    ruled_out,
)
from credalnet.polytopes.lp import WarmSolver

_STEPS, _RESTORING_STEPS = 30, 10
_REVERSAL, _RETREAT = 0.4, 0.25
_FRICTION, _PENALTY = 1e-6, 1e3
_SNAP = 1e-11


class Objective(NamedTuple):
    """A ratio of sums of nodes. It is defined where the nodes `needed` are positive.

    Attributes
    ----------
    numerator, sizes : shape (nodes,)
        The weight of each node, and what it would be if all terms were positive.
    whole, unit : the denominator is `unit` times the node `whole`
    """

    numerator: Floats
    sizes: Floats
    whole: int
    unit: float
    needed: Ints

    def at(self, values: Floats) -> float:
        """Return its value, or inf where it is not defined."""
        if not values[self.needed].all():
            return np.inf
        return float(self.numerator @ values / (self.unit * values[self.whole]))

    def less(self, level: float) -> Floats:
        """Return the weights of a sum that is negative just where the ratio is below a level."""
        weights = self.numerator.copy()
        weights[self.whole] -= level * self.unit
        return weights


def is_admissible(circuit: Circuit, values: Floats) -> bool:
    return bool(misses(circuit, values).max(initial=0.0) <= TOLERANCE)


def descend(
    solver: WarmSolver,
    circuit: Circuit,
    ranges: Floats,
    objective: Objective,
    point: Floats,
    least_gain: float,
    deadline: float,
) -> Iterator[Floats]:
    """Yield the values of the nodes at each point on the way that meets the demands.

    A step solves the linearised problem within a reach for each leaf, which shrinks whenever that
    leaf turns back. Once little is gained, steps only restore the demands, as Newton's method does.

    Parameters
    ----------
    ranges : shape (2, leaves)
    point : a start at which the objective is defined
    """
    (lower, upper), count, demands = ranges, len(point), len(circuit.guards)
    width = np.maximum(upper - lower, 1e-100)
    reach, last, values = width.copy(), np.zeros(count), evaluate(circuit, point)
    is_restoring, basis = not objective.numerator.any(), None
    for turn in range(_STEPS + _RESTORING_STEPS):
        is_restoring |= turn >= _STEPS
        if is_admissible(circuit, values):
            yield values
            if is_restoring:
                return
        if clock() >= deadline:
            return
        room = np.concatenate([np.minimum(reach, upper - point), np.minimum(reach, point - lower)])
        rows, slack = _linearised(circuit, values, room)
        slopes = np.zeros(count)
        if not is_restoring:
            weights = objective.less(objective.at(values)) / objective.unit
            pull_back(circuit, values, weights)
            slopes = weights[circuit.leaves] / values[objective.whole]
        scale = float(np.abs(slopes * reach).max(initial=0.0)) or 1.0
        friction = (1e-2 if is_restoring else _FRICTION) * scale / reach
        price = _PENALTY * scale / slack
        cost = np.concatenate([friction + slopes, friction - slopes, price, price])
        most = np.concatenate([room, slack, slack])
        program = BoxProgram(solver, rows, np.zeros(2 * (count + demands)), most, basis)
        # The friction of a leaf that cannot move is vast, and would drown every other cost.
        if (moves := program.argmin(cost * (most > 0), deadline)) is None:
            return
        basis, step = solver.basis(), moves[:count] - moves[count : 2 * count]
        if is_restoring and not step.any():
            return
        trial = point + step
        trial = np.where(trial < lower + _SNAP * reach, lower, trial)
        trial = np.where(trial > upper - _SNAP * reach, upper, trial)
        if objective.at(reached := evaluate(circuit, trial)) == np.inf:
            reach = np.where(step != 0, np.minimum(reach, 2 * np.abs(step)) * _RETREAT, reach)
            continue
        is_restoring |= abs(float(slopes @ step)) < least_gain
        reach = np.where(step * last < 0, reach * _REVERSAL, reach)
        if is_restoring:
            reach = np.minimum(reach, width * max(1e2 * np.abs(step / width).max(initial=0), 1e-6))
        point, values, last = trial, reached, np.where(step != 0, step, last)


@kernel
def _linearised(circuit: Circuit, values: Floats, room: Floats) -> tuple[Rows, Floats]:
    """Return the demands as rows on each leaf's rise, each one's fall, and two slacks a row.

    Return also a bound on each row's slacks. A demand with a guard of 0 becomes that it stays 0.
    """
    own, count, demands = circuit.rows, len(circuit.leaves), len(circuit.guards)
    first, size = np.zeros(demands + 1, np.int64), 0
    column = np.empty(2 * demands * (count + 1), np.int64)
    weight = np.empty(len(column))
    at_least, at_most, slack = np.empty(demands), np.empty(demands), np.empty(demands)
    for row in range(demands):
        slopes = np.zeros(len(values))
        guard = ruled_out(circuit, row, values)
        if guard >= 0:
            slopes[guard], at_least[row], at_most[row] = 1.0, -np.inf, 0.0
        else:
            total, _ = row_value(own, row, values, 0)
            at_least[row], at_most[row] = own.at_least[row] - total, own.at_most[row] - total
            for at in range(own.first[row], own.first[row + 1]):
                slopes[own.column[at]] = own.weight[at]
        pull_back(circuit, values, slopes)
        slack[row] = max(at_least[row], -at_most[row], 1e-200)
        for at, leaf in enumerate(circuit.leaves):
            if slopes[leaf] != 0:
                column[size], column[size + 1] = at, count + at
                weight[size], weight[size + 1] = slopes[leaf], -slopes[leaf]
                slack[row] = max(slack[row], abs(slopes[leaf]) * max(room[at], room[count + at]))
                size += 2
        column[size], column[size + 1] = 2 * count + row, 2 * count + demands + row
        weight[size], weight[size + 1] = 1.0, -1.0
        first[row + 1] = size = size + 2
    return Rows(first, column[:size], weight[:size], at_least, at_most), slack
