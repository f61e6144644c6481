"""Local search for a good network. It gives attained values, and proves nothing."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from credalnet._arrays import Floats
from credalnet._jit import lean_kernel
from credalnet.inference.bounds.choices import Sets, choose_all
from credalnet.inference.bounds.context import Cell
from credalnet.inference.bounds.meter import WORK
from credalnet.inference.bounds.regions import Region
from credalnet.inference.bounds.workspace import Workspace
from credalnet.inference.plan.contraction import Tape, contract, differentiate, expected

_MAX_ROUNDS = 60
_STRIDES = 3
_CALL_OVERHEAD = 3000


def evaluate(space: Workspace, gamble: Floats, point: Floats) -> float:
    """Return the gamble's expectation in one network, or inf if that rules the evidence out."""
    contract(space.tape, point)
    space.meter[WORK] += space.engine.joint.length + _CALL_OVERHEAD
    return expected(space.tape, gamble)


def gradient(space: Workspace, gamble: Floats, value: float) -> Floats:
    """After `evaluate` gave `value`, return its gradient in the entries."""
    differentiate(space.tape, gamble - value, space.gradient)
    return space.gradient[: space.engine.problem.entry_count]


def best_response(sets: Sets, relaxed: Sequence[Region], cost: Floats, point: Floats) -> Floats:
    """Return a copy of `point` in which every choice and region minimises the cost."""
    target = point.copy()
    choose_all(sets, cost, target)
    for region in relaxed:
        target[region.tie.entries] = region.argmin(cost)
    return target


@lean_kernel
def stride(
    tape: Tape, slopes: Floats, sets: Sets, gamble: Floats, point: Floats, centred: Floats
) -> None:
    """Take the full steps of `ascend` in place, with none of its care, for a few microseconds."""
    value = math.inf
    for _ in range(_STRIDES):
        contract(tape, point)
        before, value = value, expected(tape, gamble)
        if not value < before:
            return
        for cell in range(len(gamble)):
            centred[cell] = gamble[cell] - value
        differentiate(tape, centred, slopes)
        choose_all(sets, slopes, point)


def ascend(
    space: Workspace,
    cell: Cell,
    gamble: Floats,
    point: Floats,
    enough: float,
    rounds: int = _MAX_ROUNDS,
) -> tuple[float, Floats]:
    """Improve a network until no linear step gains `enough`, and return its value and it."""
    value = evaluate(space, gamble, point)
    for _ in range(rounds):
        if value == math.inf or space.stopped:
            break
        cost = gradient(space, gamble, value)
        target = best_response(cell.sets, cell.relaxed, cost, point)
        with np.errstate(all="ignore"):
            gains = cost * (point - target)
        if gains.sum() <= enough:
            break
        for trial in _trials(space, cell, point, target, gains):
            if (trial_value := evaluate(space, gamble, trial)) < value:
                value, point = trial_value, trial
                break
        else:
            break
    return value, point


def _trials(
    space: Workspace, cell: Cell, point: Floats, target: Floats, gains: Floats
) -> Iterator[Floats]:
    """Move every table; else the best one, in which the value is monotone; else part of the way."""
    yield target
    crossing = np.zeros(len(point), bool)
    for region in cell.regions:
        crossing[region.tie.entries] = region.tie.crosses
    cuts = space.engine.problem.table_starts
    best = np.add.reduceat(np.where(crossing, 0, gains), cuts)[:-1].argmax()
    moved = np.zeros(len(point), bool)
    moved[cuts[best] : cuts[best + 1]] = True
    yield np.where(moved & ~crossing, target, point)
    for halvings in range(1, 12 if crossing.any() else 0):
        yield np.where(crossing, point + (target - point) / 2**halvings, point)
