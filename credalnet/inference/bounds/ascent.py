"""Local search for a good network. It gives attained values, and proves nothing."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from credalnet._arrays import Floats, Ints
from credalnet._jit import lean_kernel
from credalnet.inference.bounds.choices import Sets, choose_all
from credalnet.inference.bounds.context import Cell
from credalnet.inference.bounds.meter import STOP, WORK
from credalnet.inference.bounds.regions import Region
from credalnet.inference.bounds.workspace import Workspace
from credalnet.inference.plan.contraction import Tape, contract, differentiate, expected

_MAX_ROUNDS = 60
_LEAST_STRIDES = 3
_DRIFT = 0.2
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


def drift(space: Workspace, cell: Cell, gamble: Floats, point: Floats) -> Floats:
    """Move a network a little towards its best response, so that no early choice is final."""
    if (value := evaluate(space, gamble, point)) == math.inf:
        return point
    target = best_response(cell.sets, cell.relaxed, gradient(space, gamble, value), point)
    return point + _DRIFT * (target - point)


@lean_kernel
def _stride(
    tape: Tape,
    sets: Sets,
    gamble: Floats,
    walk: Floats,
    slopes: Floats,
    meter: Ints,
    enough: float,
    steps: int,
) -> tuple[float, bool]:
    """Move all choices at once to their best vertices, while that helps and so many times at most.

    The rows of `walk` are the point, its best response, and room to work in. Return the point's
    value, and whether a more careful step towards the response might still gain `enough`.
    """
    point, target, centred = walk[0], walk[1], walk[2, : len(gamble)]
    contract(tape, point)
    value = expected(tape, gamble)
    for step in range(steps + 1):
        meter[WORK] += tape.plan.length + _CALL_OVERHEAD
        if value == math.inf or meter[STOP]:
            return value, False
        for cell in range(len(gamble)):
            centred[cell] = gamble[cell] - value
        differentiate(tape, centred, slopes)
        for entry in range(len(point)):
            target[entry] = point[entry]
        choose_all(sets, slopes, target)
        if step == steps:
            break
        gain = 0.0
        for entry in range(len(point)):
            gain += slopes[entry] * (point[entry] - target[entry])
        if gain <= enough:
            return value, False
        contract(tape, target)
        trial = expected(tape, gamble)
        if not trial < value:
            break
        value = trial
        for entry in range(len(point)):
            point[entry] = target[entry]
    return value, True


def ascend(
    space: Workspace,
    cell: Cell,
    gamble: Floats,
    point: Floats,
    enough: float,
    rounds: int = _MAX_ROUNDS,
) -> tuple[float, Floats]:
    """Improve a network until no linear step gains `enough`, and return its value and it.

    Strides come first, and then up to so many `rounds` of a careful step and further strides.
    """
    walk, relaxed = np.empty((3, len(point))), cell.relaxed
    walk[0], target, cost = point, walk[1], space.gradient[: len(point)]
    # A relaxed region takes an LP for each step, which a kernel cannot call.
    point, steps = walk[0], 0 if relaxed else max(rounds, _LEAST_STRIDES)
    for left in range(rounds, -1, -1):
        value, may_gain = _stride(
            space.tape, cell.sets, gamble, walk, space.gradient, space.meter, enough, steps
        )
        if not (may_gain and left):
            break
        for region in relaxed:
            target[region.tie.entries] = region.argmin(cost)
        with np.errstate(all="ignore"):
            gains = cost * (point - target)
            trials = () if gains.sum() <= enough else _trials(space, cell, point, target, gains)
        better = next((each for each in trials if evaluate(space, gamble, each) < value), None)
        if better is None:
            break
        point[:] = better
    return value, point.copy()


def _trials(
    space: Workspace, cell: Cell, point: Floats, target: Floats, gains: Floats
) -> Iterator[Floats]:
    """Move all tables if no stride did; else the best, along which the value is monotone."""
    if cell.relaxed:
        yield target
    crossing = np.zeros(len(point), bool)
    for region in cell.regions:
        crossing[region.tie.entries] = region.tie.crosses
    cuts = space.engine.problem.table_starts
    with np.errstate(all="ignore"):  # Very rare evidence makes slopes infinite.
        best = np.add.reduceat(np.where(crossing, 0, gains), cuts)[:-1].argmax()
    moved = np.zeros(len(point), bool)
    moved[cuts[best] : cuts[best + 1]] = True
    yield np.where(moved & ~crossing, target, point)
    for halvings in range(1, 12 if crossing.any() else 0):
        yield np.where(crossing, point + (target - point) / 2**halvings, point)
