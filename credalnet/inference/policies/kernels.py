"""The arithmetic of backward induction (Jensen, Jensen and Dittmer, 1994).

Probabilities and utilities are kept in separate tables. A utility is always a conditional
expectation, so the probabilities may be scaled at will. They are kept as logarithms, which no
amount of evidence can make underflow. Variables are numbers, and every table is flat.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from credalnet._arrays import Bools, Floats, Ints
from credalnet._jit import FALSE, TRUE, kernel

UNREACHED = -1
"""The action in a situation that cannot arise."""

_TIE = 1e-13
"""Two expectations are the same if they differ by this share of the sizes of their terms."""

_FLAT = 2e-15


class FlatTable(NamedTuple):
    """Utilities, with the expected `magnitudes` of their terms; or without those, logarithms."""

    scope: Ints
    values: Floats
    magnitudes: Floats


class Taken(NamedTuple):
    """A decision's best action in each situation, and 1 where another does as well."""

    decision: int
    scope: Ints
    actions: Ints
    ties: Ints


@kernel
def positions(own: Ints, scope: Ints, sizes: Ints) -> Ints:
    """Return where a table over its `own` variables holds each joint state of a wider scope.

    >>> positions(np.array([0]), np.array([0, 1]), np.array([2, 3])).tolist()
    [0, 0, 0, 1, 1, 1]
    """
    found, filled = np.empty(_cells(scope, sizes), np.int64), 1
    found[0] = 0
    for axis in range(len(scope) - 1, -1, -1):
        stride = 0
        for variable in own:
            stride = 1 if variable == scope[axis] else stride * sizes[variable]
        for cell in range(filled * (sizes[scope[axis]] - 1)):
            found[filled + cell] = found[cell] + stride
        filled *= sizes[scope[axis]]
    return found


@kernel
def add_table(total: Floats, scope: Ints, values: Floats, own: Ints, sizes: Ints) -> None:
    """Add a table over its `own` variables to one over a wider scope."""
    # The positions for each half of the axes take next to no room.
    inner, cell = positions(own, scope[len(scope) // 2 :], sizes), 0
    for start in positions(own, scope[: len(scope) // 2], sizes):
        for at in inner:
            total[cell] += values[start + at]
            cell += 1


@kernel
def drop_idle(actions: Ints, shape: Ints) -> int:
    """Drop each axis that makes no difference where it is reached, from the first on.

    This works in place: the axis gets length 0. Return how many actions are left.
    """
    count, before = len(actions), 1
    merged = np.empty(count, np.int64)
    for axis in range(len(shape)):
        after, is_idle = count // before // shape[axis], True
        for cell in range(before * after):
            first, merged[cell] = cell // after * after * shape[axis] + cell % after, UNREACHED
            for state in range(shape[axis]):
                action = actions[first + state * after]
                if action != UNREACHED:
                    is_idle &= merged[cell] == UNREACHED or merged[cell] == action
                    merged[cell] = action
            if not is_idle:
                break
        if is_idle:
            count, shape[axis] = before * after, 0
            for cell in range(count):
                actions[cell] = merged[cell]
        else:
            before *= shape[axis]
    return count


@kernel
def eliminate(
    layout: Ints, values: Floats, sizes: Ints, stages: Ints, is_decision: Bools, most_cells: int
) -> tuple[list[FlatTable], list[Taken], bool]:
    """Average over chance variables, and take the best action at decisions.

    Within a stage, the variables that need the smallest tables go first.

    Parameters
    ----------
    layout : for each table, 1 if it holds utilities, the number of its variables, and those
    values : those of each table in turn
    stages : for each stage, the number of its variables, and those

    Returns
    -------
    left, taken : the tables that remain, and what was found of each decision
    is_done : False if it stopped, since the next table would have over `most_cells`
    """
    tables, holders = [_nothing() for _ in range(0)], [[0 for _ in range(0)] for _ in sizes]
    taken = [Taken(0, sizes, sizes, sizes) for _ in range(0)]
    at = start = 0
    while at < len(layout):
        scope = layout[at + 2 : at + 2 + layout[at + 1]]
        own = values[start : start + _cells(scope, sizes)]
        magnitudes = np.empty(len(own) * layout[at])
        if not layout[at]:
            _lift_to_zero(own)
        for cell in range(len(magnitudes)):
            magnitudes[cell] = abs(own[cell])
        _keep(FlatTable(scope, own, magnitudes), tables, holders)
        at, start = at + 2 + len(scope), start + len(own)
    at, is_done = 0, True
    while at < len(stages) and is_done:
        waiting, room = [stages[at + 1 + each] for each in range(stages[at])], 16
        at += 1 + len(waiting)
        while len(waiting) and is_done:
            passed = [0 for _ in range(0)]
            for variable in waiting:
                scope = _joined(variable, tables, holders[variable], TRUE, sizes, room)
                if len(scope):
                    _remove(scope, is_decision[variable], sizes, tables, holders, taken)
                else:
                    passed.append(variable)
            if len(passed) == len(waiting):
                is_done, room = room < most_cells, min(2 * room, most_cells)
            # Going back and forth takes a chain in one sweep, whichever end is open.
            waiting = [passed[each] for each in range(len(passed) - 1, -1, -1)]
    return [table for table in tables if len(table.values)], taken, is_done


@kernel
def _cells(scope: Ints, sizes: Ints) -> int:
    cells = 1
    for variable in scope:
        cells *= sizes[variable]
    return cells


@kernel
def _nothing() -> FlatTable:
    return FlatTable(np.empty(0, np.int64), np.empty(0), np.empty(0))


@kernel
def _keep(table: FlatTable, tables: list[FlatTable], holders: list[list[int]]) -> None:
    for variable in table.scope:
        holders[variable].append(len(tables))
    tables.append(table)


@kernel
def _joined(
    variable: int, tables: list[FlatTable], held: list[int], utilities: bool, sizes: Ints, room: int
) -> Ints:
    """Return a variable's neighbours in order and then itself, or nothing if they lack room."""
    scope, count, cells = np.empty(64, np.int64), 0, sizes[variable]
    for number in held:
        if len(tables[number].magnitudes) and not utilities:
            continue
        for other in tables[number].scope:
            at = 0
            while at < count and scope[at] < other:
                at += 1
            if other != variable and (at == count or scope[at] != other):
                if (cells := cells * sizes[other]) > room:
                    return scope[:0]
                for later in range(count, at, -1):
                    scope[later] = scope[later - 1]
                scope[at], count = other, count + 1
    scope[count] = variable
    return scope[: count + 1]


@kernel
def _remove(
    scope: Ints,
    is_decision: bool,
    sizes: Ints,
    tables: list[FlatTable],
    holders: list[list[int]],
    taken: list[Taken],
) -> None:
    """Replace the tables that hold the last variable of their joint scope."""
    variable, cells, nothing = scope[-1], _cells(scope, sizes), _nothing()
    held, count = holders[variable], sizes[variable]
    narrow = _joined(variable, tables, held, FALSE, sizes, cells)
    shares, has_utility = np.zeros(_cells(narrow, sizes)), False
    for number in held:
        has_utility |= len(tables[number].magnitudes) > 0
    worth = np.zeros(cells * (has_utility or is_decision))
    magnitudes = np.zeros(len(worth))
    for number in held:
        table, tables[number] = tables[number], nothing
        if len(table.magnitudes):
            add_table(worth, scope, table.values, table.scope, sizes)
            add_table(magnitudes, scope, table.magnitudes, table.scope, sizes)
        elif len(table.values):
            add_table(shares, narrow, table.values, table.scope, sizes)
    logs = _normalise(shares, count, is_decision)
    if len(logs):
        _keep(FlatTable(narrow[:-1], logs, nothing.values), tables, holders)
    result = FlatTable(scope[:-1], np.zeros(len(worth) // count), np.zeros(len(worth) // count))
    if is_decision:
        taken.append(_maximise(variable, worth, magnitudes, result))
    elif has_utility:
        at_share = positions(narrow, scope, sizes)
        for row in range(len(result.values)):
            for cell in range(row * count, (row + 1) * count):
                result.values[row] += shares[at_share[cell]] * worth[cell]
                result.magnitudes[row] += shares[at_share[cell]] * magnitudes[cell]
    if has_utility:
        _keep(result, tables, holders)


@kernel
def _normalise(weights: Floats, count: int, is_decision: bool) -> Floats:
    """Turn rows of logarithms into shares. Return the rows' weights, unless they are all alike."""
    logs = np.empty(len(weights) // count)
    for row in range(len(logs)):
        cells, largest, total = range(row * count, (row + 1) * count), -math.inf, 0.0
        for cell in cells:
            largest = max(largest, weights[cell])
        for cell in cells:
            weights[cell] = _exp(weights[cell] - largest)
            total += weights[cell]
        for cell in cells:
            weights[cell] /= total if total else 1.0
        # No action changes the probability of what comes before it.
        logs[row] = largest if is_decision or total <= 1 else largest + math.log(total)
    return logs[:0] if _lift_to_zero(logs) <= _FLAT else logs


@kernel
def _exp(value: float) -> float:
    """Most values are 0 or -inf, which need no call. The ratio of two zeros, nan, gives 0."""
    return 1.0 if value == 0 else math.exp(value) if value > -math.inf else 0.0


@kernel
def _lift_to_zero(logs: Floats) -> float:
    """Shift logarithms so that their sums keep the most digits, and return their range."""
    least, most = math.inf, -math.inf
    for value in logs:
        least, most = min(least, value), max(most, value)
    for at in range(len(logs) if most > -math.inf else 0):
        logs[at] -= most
    return most - least


@kernel
def _maximise(decision: int, worth: Floats, magnitudes: Floats, best: FlatTable) -> Taken:
    """Fill a table with the worth of the first of the best actions in each situation."""
    rows, count = len(best.values), len(worth) // len(best.values)
    actions, ties = np.empty(rows, np.int64), np.empty(rows, np.int64)
    for row in range(rows):
        top = first = row * count
        for cell in range(first, first + count):
            top = cell if worth[cell] > worth[top] else top
        chosen, rivals = top, -1
        for cell in range(first + count - 1, first - 1, -1):
            if worth[top] - worth[cell] <= _TIE * (magnitudes[top] + magnitudes[cell]):
                chosen, rivals = cell, rivals + 1
        actions[row], ties[row] = chosen - first, rivals > 0
        best.values[row], best.magnitudes[row] = worth[top], magnitudes[top]
    return Taken(decision, best.scope, actions, ties)
