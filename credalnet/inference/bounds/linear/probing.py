"""Fix choices by proving that a move away from their best point never pays.

A *probe* puts a direction in place of one choice and runs the relaxation from there to the end.
The result bounds the slope in that direction over all the networks that are left. A vertex with
no negative slope can go. Otherwise the slope bounds the *debt*: the most that fixing the choice
can hide. Few choices are in doubt and those hide little, so the sum of the debts is far smaller
than what the relaxation loses.

This holds because the sum F of gamble * joint is linear in each table. For the best point b and any
point p of a choice, F(p) = F(b) + the slope, which is F with p - b in place of the whole table.
So F(p) >= F(b) - debt, whatever the other choices are.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from credalnet._arrays import Bools, Floats, Ints
from credalnet._jit import TRUE, inner_kernel, lean_kernel
from credalnet.inference.bounds.choices import (
    Sets,
    cheapest_point,
    drop_point,
    fill_cheapest,
    leaves_of,
    settle,
    spare_mass,
)
from credalnet.inference.bounds.linear.credit import sweep_outwards
from credalnet.inference.bounds.linear.relaxation import Relaxation, bound_step
from credalnet.inference.bounds.meter import STOP
from credalnet.inference.plan.buckets import Plan
from credalnet.polytopes.intervals import NARROW, ROUNDING


class Probe(NamedTuple):
    """Room for probes. The buffer holds the direction past the plan's end, laid out as the leaves.

    Attributes
    ----------
    factor, consumer : shape (leaves,)
        Where each leaf's factor begins, and the step that reads it.
    stale : shape (steps,)
        The steps whose bounds a probe has overwritten.
    best, slope : shape (leaves,)
    negligible : a slope that is less negative than this is not worth a sweep for its credit
    """

    factor: Ints
    consumer: Ints
    stale: Bools
    best: Floats
    slope: Floats
    negligible: float = 0.0

    @classmethod
    def of(cls, plan: Plan, leaf_count: int) -> Probe:
        operands = np.concatenate([plan.steps["a"], plan.steps["b"]])
        order = np.argsort(operands)
        operand = order[np.searchsorted(operands[order], np.arange(leaf_count), side="right") - 1]
        stale = np.zeros(len(plan.steps), bool)
        return cls(operands[operand], operand % len(plan.steps), stale, *np.zeros((2, leaf_count)))


@inner_kernel
def _slope_through(work: Relaxation, sets: Sets, probe: Probe, leaf: int) -> float:
    """Bound the slope in the table that holds a leaf. Any slope above 0 may come back as 0."""
    steps, factor, on_path = work.plan.steps, probe.factor[leaf], probe.consumer[leaf]
    for number in range(len(steps)):
        step = steps[number]
        if number == on_path:
            probe.stale[number], on_path = True, step.consumer
        elif probe.stale[number]:
            probe.stale[number] = False
            bound_step(work, sets, number, step.a, step.b, TRUE)
    number, direction, least = probe.consumer[leaf], work.plan.length + factor, 0.0
    while number >= 0 and not work.meter[STOP]:
        step = steps[number]
        has_gamble = step.signed_a or step.signed_b
        a, b = direction if step.a == factor else step.a, direction if step.b == factor else step.b
        least, most = bound_step(work, sets, number, a, b, not has_gamble)
        if least >= 0 and (has_gamble or most <= 0):
            return 0.0
        number = step.consumer
    if -least > probe.negligible:
        least += sweep_outwards(work, sets, TRUE, factor, direction)
    return least


@inner_kernel
def _slope(work: Relaxation, sets: Sets, probe: Probe, leaves: Ints) -> float:
    """Bound the slope in the direction that is set, and clear it."""
    for leaf in leaves:
        sets.upper[work.plan.length + leaf] = sets.lower[work.plan.length + leaf]
    slope = _slope_through(work, sets, probe, leaves[0])
    for leaf in leaves:
        sets.lower[work.plan.length + leaf] = sets.upper[work.plan.length + leaf] = 0.0
    return slope


@inner_kernel
def _probe_list(work: Relaxation, sets: Sets, probe: Probe, choice: int, guide: Floats) -> float:
    """Drop the points that never beat the guide's best, and return the debt of dropping all."""
    leaves, at = leaves_of(sets.choices, choice), sets.choices.records[choice].points
    points, width, debt = sets.points, len(leaves), 0.0
    best = cheapest_point(points, at, leaves, guide)
    for column in range(width):
        probe.best[leaves[column]] = points[best + column]
        points[best + column] = points[at + 1 + column]
        points[at + 1 + column] = probe.best[leaves[column]]
    for start in range(at + 1 + (int(points[at]) - 1) * width, at + 1, -width):
        if work.meter[STOP]:
            break
        for column in range(width):
            leaf = leaves[column]
            sets.lower[work.plan.length + leaf] = points[start + column] - probe.best[leaf]
        slope = _slope(work, sets, probe, leaves)
        if slope >= 0:
            drop_point(points, at, width, start)
        debt = max(debt, -slope)
    return debt


@inner_kernel
def _probe_intervals(
    work: Relaxation, sets: Sets, probe: Probe, choice: int, guide: Floats
) -> float:
    """Pin the leaves whose place is proved, and return the debt of pinning all.

    Each leaf is compared with the *pivot*, the last one that the guide's best point fills.
    """
    leaves, lower, upper = leaves_of(sets.choices, choice), sets.lower, sets.upper
    point, slope = probe.best, probe.slope
    pivot = fill_cheapest(lower, upper, leaves[0], len(leaves), guide, point)
    if pivot < 0:
        return 0.0
    room_better, room_unproved = upper[pivot] - lower[pivot], 0.0
    for leaf in leaves:
        slope[leaf], room = 0.0, upper[leaf] - lower[leaf]
        if leaf != pivot and room > 0:
            if work.meter[STOP]:
                return 0.0
            away = 1.0 if point[leaf] == lower[leaf] else -1.0
            lower[work.plan.length + leaf], lower[work.plan.length + pivot] = away, -away
            slope[leaf] = away * min(_slope(work, sets, probe, leaves), 0.0)
            room_better += room if slope[leaf] == 0 and away < 0 else 0.0
            room_unproved += room if slope[leaf] != 0 or away < 0 else 0.0
    fill_cheapest(lower, upper, leaves[0], len(leaves), slope, work.pick)
    spare, debt, doubts = spare_mass(lower, leaves[0], len(leaves)), 0.0, 0
    for leaf in leaves:
        debt += slope[leaf] * (point[leaf] - work.pick[leaf])
        doubts += slope[leaf] != 0
    # A worse leaf stays empty if the better ones have room for all; and the other way round.
    worse_empty, better_full = room_better >= spare - ROUNDING, room_unproved <= spare
    for leaf in leaves:
        is_proved = leaf != pivot and slope[leaf] == 0
        if doubts == 0 or (
            is_proved and (worse_empty if point[leaf] == lower[leaf] else better_full)
        ):
            lower[leaf] = upper[leaf] = point[leaf]
    return max(debt, 0.0)


@lean_kernel
def probe_choices(
    work: Relaxation,
    sets: Sets,
    probe: Probe,
    queue: Ints,
    guide: Floats,
    allowed: Floats,
    debts: Floats,
) -> None:
    """Probe some choices in turn. This leaves the bounds on the steps out of date.

    A choice whose debt is at most its `allowed` is fixed near its best point. A bound on what is
    left then holds once those debts are subtracted.
    """
    for number in range(len(probe.stale)):
        probe.stale[number] = True
    for choice in queue:
        if sets.choices.records[choice].points >= 0:
            debts[choice] = _probe_list(work, sets, probe, choice, guide)
        else:
            debts[choice] = _probe_intervals(work, sets, probe, choice, guide)
        if work.meter[STOP]:
            return
        settle(sets, choice)
        if 0 < debts[choice] <= allowed[choice]:
            debts[choice] = _fix(work, sets, probe, choice, debts[choice])


@inner_kernel
def _is_segment(sets: Sets, choice: int) -> bool:
    """Whether a choice has just two vertices left, at opposite ends of its leaves' ranges."""
    at = sets.choices.records[choice].points
    if at >= 0:
        return sets.points[at] == 2
    leaves, open_leaves = leaves_of(sets.choices, choice), 0
    for leaf in leaves:
        width = sets.upper[leaf] - sets.lower[leaf]
        if 0 < width < NARROW:
            return False
        open_leaves += width > 0
    return open_leaves == 2


@inner_kernel
def _fix(work: Relaxation, sets: Sets, probe: Probe, choice: int, debt: float) -> float:
    """Fix a choice at or near its best point, given that point's debt, and return the debt.

    On a segment, the point at which both ends are owed the same loses half as much.
    """
    leaves, lower, upper, best = leaves_of(sets.choices, choice), sets.lower, sets.upper, probe.best
    share = 0.0
    if _is_segment(sets, choice):
        for leaf in leaves:
            lower[work.plan.length + leaf] = 2 * best[leaf] - lower[leaf] - upper[leaf]
        share = debt / (debt - min(_slope(work, sets, probe, leaves), 0.0))
    for leaf in leaves:
        other = lower[leaf] if best[leaf] > (lower[leaf] + upper[leaf]) / 2 else upper[leaf]
        lower[leaf] = upper[leaf] = (1 - share) * best[leaf] + share * other
    return (1 - share) * debt
