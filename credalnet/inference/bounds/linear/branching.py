"""Depth-first branch and bound, which proves that no network's expectation is below a level.

With the level subtracted from the gamble, that is so just when the sum of gamble * joint is never
negative. Networks that give the evidence probability 0 sum to 0, as regular extension requires.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from credalnet._arrays import Floats, Ints
from credalnet._jit import FALSE, NONE, inner_kernel, lean_kernel
from credalnet.inference.bounds.choices import (
    Sets,
    cheapest_point,
    drop_point,
    entries_of,
    is_open,
    one_takes_all,
    settle,
)
from credalnet.inference.bounds.linear.credit import least_sum, sweep_outwards
from credalnet.inference.bounds.linear.relaxation import Relaxation
from credalnet.inference.bounds.meter import STOP, WORK
from credalnet.inference.plan.contraction import Tape, contract, expected

PROVED, PAUSED, FOUND, STUCK, FULL = range(5)
"""Why `search` returns. `STUCK` means that the top node has nothing to branch on."""

ATTAINED, LEVEL = 0, 1
MAX_CHILDREN = 4


class Goal(NamedTuple):
    """What a search is after.

    Attributes
    ----------
    gamble : the flat function whose expectation is minimised
    best : shape (entries,)
        The best network found.
    marks : its value at `ATTAINED`, and the level to prove at `LEVEL`
    gap, relative_gap : a better network lowers the level to its value less the smaller of these
    """

    gamble: Floats
    best: Floats
    marks: Floats
    gap: float
    relative_gap: float


@lean_kernel
def save_node(sets: Sets, node: Floats) -> None:
    """Copy the sets into a row of a stack."""
    count = len(sets.choices.owner)
    for entry in range(count):
        node[entry], node[count + entry] = sets.lower[entry], sets.upper[entry]
    for at in range(len(sets.points)):
        node[2 * count + at] = sets.points[at]


@lean_kernel
def load_node(sets: Sets, node: Floats, gamble: Floats, level: float) -> None:
    """Copy a row of a stack into the sets, with the gamble less the level in its place."""
    count = len(sets.choices.owner)
    for entry in range(count):
        sets.lower[entry], sets.upper[entry] = node[entry], node[count + entry]
    for at in range(len(sets.points)):
        sets.points[at] = node[2 * count + at]
    for cell in range(len(gamble)):
        entry = count - len(gamble) + cell
        sets.lower[entry] = sets.upper[entry] = gamble[cell] - level


@inner_kernel
def _distance(points: Floats, start: int, other: Floats, entries: Ints) -> float:
    total = 0.0
    for column in range(len(entries)):
        total += abs(points[start + column] - other[entries[column]])
    return total


@inner_kernel
def _keep_half(work: Relaxation, points: Floats, at: int, entries: Ints, near: bool) -> None:
    """Keep the points nearer to the cheapest one than to the one farthest from it, or the rest."""
    width, end = len(entries), at + 1 + int(points[at]) * len(entries)
    far = cheapest_point(points, at, entries, work.cost)
    for start in range(at + 1, end, width):
        if _distance(points, start, work.point, entries) > _distance(
            points, far, work.point, entries
        ):
            far = start
    for column in range(width):
        work.pick[entries[column]] = points[far + column]
    for start in range(end - width, at, -width):
        to_cheapest = _distance(points, start, work.point, entries)
        if (to_cheapest <= _distance(points, start, work.pick, entries)) != near:
            drop_point(points, at, width, start)


@inner_kernel
def _narrow_to_child(work: Relaxation, sets: Sets, choice: int, child: int) -> None:
    """Narrow a choice to one of the parts that together hold its vertices. Part 0 looks best."""
    entries, at = entries_of(sets.choices, choice), sets.choices.records[choice].points
    if at >= 0:
        _keep_half(work, sets.points, at, entries, child == 0)
    else:
        # At a vertex at most one entry is inside its range, so one of any two is at an end.
        best = second = -1
        for entry in entries:
            if sets.lower[entry] < sets.upper[entry]:
                if best < 0 or work.cost[entry] < work.cost[best]:
                    best, second = entry, best
                elif second < 0 or work.cost[entry] < work.cost[second]:
                    second = entry
        entry = best if child < 2 or second < 0 else second
        if child % 2:
            sets.upper[entry] = sets.lower[entry]
        else:
            sets.lower[entry] = sets.upper[entry]
    settle(sets, choice)


@lean_kernel
def branch(
    work: Relaxation,
    sets: Sets,
    gamble: Floats,
    level: float,
    stack: Floats,
    depth: int,
    choice: int,
) -> int:
    """Replace the top node by its children on one choice, the best on top. Return the new depth."""
    node, entries = stack[depth - 1], entries_of(sets.choices, choice)
    count = 2
    for child in range(MAX_CHILDREN):
        load_node(sets, node, gamble, level)
        if child == 0 and sets.choices.records[choice].points < 0:
            simple = one_takes_all(sets.lower, sets.upper, entries[0], len(entries))
            count = 2 if simple else MAX_CHILDREN
        _narrow_to_child(work, sets, choice, child)
        save_node(sets, stack[depth + count - 2 - child])
        if child == count - 1:
            break
    return depth + count - 1


@lean_kernel
def most_doubtful(sets: Sets, doubts: Floats) -> int:
    """Return the open choice that is most in doubt, or -1 if none is open.

    Where two factors can both vanish the relaxation loses with no choice to blame, so even one
    that is in no doubt is worth splitting.
    """
    best = NONE
    for choice in range(len(sets.choices.records)):
        if (best < 0 or doubts[choice] > doubts[best]) and is_open(sets, choice):
            best = choice
    return best


@lean_kernel
def search(
    work: Relaxation,
    sets: Sets,
    tape: Tape,
    goal: Goal,
    stack: Floats,
    depth: int,
    budget: int,
    report: bool,
) -> tuple[int, int]:
    """Work off the first `depth` nodes of the stack, and return a status and the depth left.

    It pauses after the node that uses up the budget. With `report`, it also returns as soon as a
    network lies below the level, instead of lowering the level.
    """
    marks, end = goal.marks, work.meter[WORK] + budget
    while depth:
        if work.meter[WORK] > end or work.meter[STOP]:
            return PAUSED, depth
        load_node(sets, stack[depth - 1], goal.gamble, marks[LEVEL])
        if least_sum(work, sets, 0.0) >= 0:
            depth -= 1
            continue
        sweep_outwards(work, sets, FALSE, NONE, NONE)
        if work.meter[STOP]:
            return PAUSED, depth
        contract(tape, work.point)
        value = expected(tape, goal.gamble)
        if value < (marks[LEVEL] if report else marks[ATTAINED]):
            marks[ATTAINED] = value
            for entry in range(len(goal.best)):
                goal.best[entry] = work.point[entry]
            if report:
                return FOUND, depth
            level = value - min(
                goal.gap, goal.relative_gap * abs(value) if goal.relative_gap else math.inf
            )
            if level < marks[LEVEL]:
                marks[LEVEL] = level
                continue
        choice = most_doubtful(sets, work.regret)
        if choice < 0:
            return STUCK, depth
        if depth + MAX_CHILDREN > len(stack):
            return FULL, depth
        depth = branch(work, sets, goal.gamble, marks[LEVEL], stack, depth, choice)
    return PROVED, depth
