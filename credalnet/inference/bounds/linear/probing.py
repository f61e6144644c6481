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
    entries_of,
    fill_cheapest,
    settle,
    spare_mass,
)
from credalnet.inference.bounds.linear.credit import sweep_outwards
from credalnet.inference.bounds.linear.relaxation import Relaxation, bound_step
from credalnet.inference.bounds.meter import STOP
from credalnet.inference.plan.buckets import Plan
from credalnet.polytopes.intervals import NARROW, ROUNDING


class Probe(NamedTuple):
    """Room for probes. The buffer holds the direction past the plan's end, laid out as the entries.

    Attributes
    ----------
    factor, consumer : shape (entries,)
        Where each entry's factor begins, and the step that reads it.
    stale : shape (steps,)
        The steps whose bounds a probe has overwritten.
    best, slope : shape (entries,)
    negligible : a slope that is less negative than this is not worth a sweep for its credit
    """

    factor: Ints
    consumer: Ints
    stale: Bools
    best: Floats
    slope: Floats
    negligible: float = 0.0

    @classmethod
    def of(cls, plan: Plan, entry_count: int) -> Probe:
        operands = np.concatenate([plan.steps["a"], plan.steps["b"]])
        order = np.argsort(operands)
        operand = order[np.searchsorted(operands[order], np.arange(entry_count), side="right") - 1]
        stale = np.zeros(len(plan.steps), bool)
        return cls(operands[operand], operand % len(plan.steps), stale, *np.zeros((2, entry_count)))


@inner_kernel
def _slope_through(work: Relaxation, sets: Sets, probe: Probe, entry: int) -> float:
    """Bound the slope in the table that holds an entry. Any slope above 0 may come back as 0."""
    steps, factor, on_path = work.plan.steps, probe.factor[entry], probe.consumer[entry]
    for number in range(len(steps)):
        step = steps[number]
        if number == on_path:
            probe.stale[number], on_path = True, step.consumer
        elif probe.stale[number]:
            probe.stale[number] = False
            bound_step(work, sets, number, step.a, step.b, TRUE)
    number, direction, least = probe.consumer[entry], work.plan.length + factor, 0.0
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
def _slope(work: Relaxation, sets: Sets, probe: Probe, entries: Ints) -> float:
    """Bound the slope in the direction that is set, and clear it."""
    for entry in entries:
        sets.upper[work.plan.length + entry] = sets.lower[work.plan.length + entry]
    slope = _slope_through(work, sets, probe, entries[0])
    for entry in entries:
        sets.lower[work.plan.length + entry] = sets.upper[work.plan.length + entry] = 0.0
    return slope


@inner_kernel
def _probe_list(work: Relaxation, sets: Sets, probe: Probe, choice: int, guide: Floats) -> float:
    """Drop the points that never beat the guide's best, and return the debt of dropping all."""
    entries, at = entries_of(sets.choices, choice), sets.choices.records[choice].points
    points, width, debt = sets.points, len(entries), 0.0
    best = cheapest_point(points, at, entries, guide)
    for column in range(width):
        probe.best[entries[column]] = points[best + column]
        points[best + column] = points[at + 1 + column]
        points[at + 1 + column] = probe.best[entries[column]]
    for start in range(at + 1 + (int(points[at]) - 1) * width, at + 1, -width):
        if work.meter[STOP]:
            break
        for column in range(width):
            entry = entries[column]
            sets.lower[work.plan.length + entry] = points[start + column] - probe.best[entry]
        slope = _slope(work, sets, probe, entries)
        if slope >= 0:
            drop_point(points, at, width, start)
        debt = max(debt, -slope)
    return debt


@inner_kernel
def _probe_intervals(
    work: Relaxation, sets: Sets, probe: Probe, choice: int, guide: Floats
) -> float:
    """Pin the entries whose place is proved, and return the debt of pinning all.

    Each entry is compared with the *pivot*, the last one that the guide's best point fills.
    """
    entries, lower, upper = entries_of(sets.choices, choice), sets.lower, sets.upper
    point, slope = probe.best, probe.slope
    pivot = fill_cheapest(lower, upper, entries[0], len(entries), guide, point)
    if pivot < 0:
        return 0.0
    room_better, room_unproved = upper[pivot] - lower[pivot], 0.0
    for entry in entries:
        slope[entry], room = 0.0, upper[entry] - lower[entry]
        if entry != pivot and room > 0:
            if work.meter[STOP]:
                return 0.0
            away = 1.0 if point[entry] == lower[entry] else -1.0
            lower[work.plan.length + entry], lower[work.plan.length + pivot] = away, -away
            slope[entry] = away * min(_slope(work, sets, probe, entries), 0.0)
            room_better += room if slope[entry] == 0 and away < 0 else 0.0
            room_unproved += room if slope[entry] != 0 or away < 0 else 0.0
    fill_cheapest(lower, upper, entries[0], len(entries), slope, work.pick)
    spare, debt, doubts = spare_mass(lower, entries[0], len(entries)), 0.0, 0
    for entry in entries:
        debt += slope[entry] * (point[entry] - work.pick[entry])
        doubts += slope[entry] != 0
    # A worse entry stays empty if the better ones have room for all; and the other way round.
    worse_empty, better_full = room_better >= spare - ROUNDING, room_unproved <= spare
    for entry in entries:
        is_proved = entry != pivot and slope[entry] == 0
        if doubts == 0 or (
            is_proved and (worse_empty if point[entry] == lower[entry] else better_full)
        ):
            lower[entry] = upper[entry] = point[entry]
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
    """Whether a choice has just two vertices left, at opposite ends of its entries' ranges."""
    at = sets.choices.records[choice].points
    if at >= 0:
        return sets.points[at] == 2
    entries, open_entries = entries_of(sets.choices, choice), 0
    for entry in entries:
        width = sets.upper[entry] - sets.lower[entry]
        if 0 < width < NARROW:
            return False
        open_entries += width > 0
    return open_entries == 2


@inner_kernel
def _fix(work: Relaxation, sets: Sets, probe: Probe, choice: int, debt: float) -> float:
    """Fix a choice at or near its best point, given that point's debt, and return the debt.

    On a segment, the point at which both ends are owed the same loses half as much.
    """
    entries, lower, upper, best = (
        entries_of(sets.choices, choice),
        sets.lower,
        sets.upper,
        probe.best,
    )
    share = 0.0
    if _is_segment(sets, choice):
        for entry in entries:
            lower[work.plan.length + entry] = 2 * best[entry] - lower[entry] - upper[entry]
        share = debt / (debt - min(_slope(work, sets, probe, entries), 0.0))
    for entry in entries:
        other = lower[entry] if best[entry] > (lower[entry] + upper[entry]) / 2 else upper[entry]
        lower[entry] = upper[entry] = (1 - share) * best[entry] + share * other
    return (1 - share) * debt
