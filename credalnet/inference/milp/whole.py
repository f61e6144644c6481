"""Branch and bound over unknowns that are 0 or 1, with a proof of each bound that it uses."""

from __future__ import annotations

import heapq
import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from credalnet._arrays import Floats
from credalnet._jit import clock
from credalnet.inference.budget import Budget, heed_interruption
from credalnet.inference.milp.boxed import BoxProgram, Rows
from credalnet.polytopes.lp import WarmSolver

_WHOLE = 1e-9
_POLL_SECONDS = 0.2
_MAX_BYTES = 2e8


class _Open(NamedTuple):
    """The points between two corners, with their parent's bound and basis."""

    bound: float
    order: int
    corners: Any
    basis: Any


def whole_argmin(
    rows: Rows, cost: Floats, last_upper: float, gap: float, budget: Budget
) -> tuple[Floats | None, float]:
    """Minimise a cost to within a `gap`. The last unknown alone is real, from 0 to `last_upper`.

    Returns
    -------
    point : the best that was found in the time, if any
    bound : what no point is proved to cost less than, which is infinite if there is none
    """
    solver, order, count = WarmSolver(), itertools.count(1), len(cost) - 1
    waiting = [_Open(-math.inf, 0, np.array([np.zeros(count, bool), np.ones(count, bool)]), None)]
    best, attained, closed, part, is_first = None, math.inf, math.inf, None, True
    while (part or waiting) and budget.left and len(waiting) * 4 * count < _MAX_BYTES:
        (bound, _, corners, basis), part = part or heapq.heappop(waiting), None
        point = None
        if bound < attained - gap:
            lower, upper = np.append(corners[0], 0.0), np.append(corners[1], last_upper)
            program = BoxProgram(solver, rows, lower, upper, basis)
            point = _solved(program, solver, cost, budget)
            proof = program.proof(cost)
            bound = max(bound, proof.bound)
        if point is None or bound >= attained - gap:
            closed = min(closed, bound)
            continue
        doubt = np.minimum(point, 1 - point)[:-1]
        if doubt.max() <= _WHOLE:
            if cost @ point < attained:
                best, attained = point, float(cost @ point)
            closed = min(closed, bound)
            continue
        if is_first:
            is_first = False
            # What is whole at first is likely to stay so, and the rest soon gives a good point.
            heapq.heappush(waiting, _Open(bound, next(order), corners, solver.basis()))
            near = np.array([point[:-1] >= 1 - _WHOLE, point[:-1] > _WHOLE])
            part = _Open(bound, 0, near, solver.basis())
            continue
        # An unknown stays at its end if the other end alone would cost all that can be gained.
        costs = np.abs(proof.reduced[:-1])
        stays = (corners[0] < corners[1]) & (proof.bound + costs >= attained - gap)
        closed = min(closed, proof.bound + costs[stays].min(initial=math.inf))
        corners[:, stays] = proof.reduced[:-1][stays] < 0
        at, halves = int(doubt.argmax()), [corners, corners.copy()]
        if not stays[at]:
            halves[0][:, at], halves[1][:, at] = point[at] >= 0.5, point[at] < 0.5
            heapq.heappush(waiting, _Open(bound, -next(order), halves[1], solver.basis()))
        # The nearer half goes on at once, which soon leads to a whole point.
        part = _Open(bound, 0, halves[0], solver.basis())
    return best, min([closed, *(each.bound for each in (part, *waiting[:1]) if each)])


def _solved(program: BoxProgram, solver: WarmSolver, cost: Floats, budget: Budget) -> Floats | None:
    """Solve in short runs, since Ctrl-C is not heard during one."""
    while True:
        heed_interruption()
        point = program.argmin(cost, min(clock() + _POLL_SECONDS, budget.deadline))
        if not (solver.ran_out_of_time and budget.left):
            return point
