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
from credalnet._jit import FALSE, TRUE, inner_kernel, kernel, nested_kernel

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
    tables = [FlatTable(sizes, values, values) for _ in range(0)]
    holders = [[0 for _ in range(0)] for _ in sizes]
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


@inner_kernel
def _cells(scope: Ints, sizes: Ints) -> int:
    cells = 1
    for variable in scope:
        cells *= sizes[variable]
    return cells


@nested_kernel
def _keep(table: FlatTable, tables: list[FlatTable], holders: list[list[int]]) -> None:
    for variable in table.scope:
        holders[variable].append(len(tables))
    tables.append(table)


@nested_kernel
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


@nested_kernel
def _remove(
    scope: Ints,
    is_decision: bool,
    sizes: Ints,
    tables: list[FlatTable],
    holders: list[list[int]],
    taken: list[Taken],
) -> None:
    """Replace the tables that hold the last variable of their joint scope."""
    variable, cells = scope[-1], _cells(scope, sizes)
    nothing = FlatTable(sizes[:0], np.empty(0), np.empty(0))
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
            at = positions(table.scope, scope, sizes)
            _add(worth, table.values, at)
            _add(magnitudes, table.magnitudes, at)
        elif len(table.values):
            _add(shares, table.values, positions(table.scope, narrow, sizes))
    logs = np.zeros(len(shares) // count)
    if not _normalise(shares, logs, is_decision) <= _FLAT:
        _keep(FlatTable(narrow[:-1], logs, nothing.values), tables, holders)
    result = FlatTable(scope[:-1], np.zeros(len(worth) // count), np.zeros(len(worth) // count))
    if is_decision:
        actions, ties = np.empty(cells // count, np.int64), np.empty(cells // count, np.int64)
        _maximise(worth, magnitudes, result, actions, ties)
        taken.append(Taken(variable, result.scope, actions, ties))
    elif has_utility:
        at_share = positions(narrow, scope, sizes)
        for row in range(len(result.values)):
            for cell in range(row * count, (row + 1) * count):
                result.values[row] += shares[at_share[cell]] * worth[cell]
                result.magnitudes[row] += shares[at_share[cell]] * magnitudes[cell]
    if has_utility:
        _keep(result, tables, holders)


@inner_kernel
def _add(total: Floats, values: Floats, at: Ints) -> None:
    for cell in range(len(total)):
        total[cell] += values[at[cell]]


@inner_kernel
def _normalise(weights: Floats, logs: Floats, is_decision: bool) -> float:
    """Turn rows of logarithms into shares. Fill in each row's weight, and return their range."""
    count = len(weights) // len(logs)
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
    return _lift_to_zero(logs)


@inner_kernel
def _exp(value: float) -> float:
    """Most values are 0 or -inf, which need no call. The ratio of two zeros, nan, gives 0."""
    return 1.0 if value == 0 else math.exp(value) if value > -math.inf else 0.0


@inner_kernel
def _lift_to_zero(logs: Floats) -> float:
    """Shift logarithms so that their sums keep the most digits, and return their range."""
    least, most = math.inf, -math.inf
    for value in logs:
        least, most = min(least, value), max(most, value)
    for at in range(len(logs) if most > -math.inf else 0):
        logs[at] -= most
    return most - least


@inner_kernel
def _maximise(
    worth: Floats, magnitudes: Floats, best: FlatTable, actions: Ints, ties: Ints
) -> None:
    """Fill a table with the worth of the first of the best actions in each situation."""
    count = len(worth) // len(actions)
    for row in range(len(actions)):
        top = first = row * count
        for cell in range(first, first + count):
            top = cell if worth[cell] > worth[top] else top
        chosen, rivals = top, -1
        for cell in range(first + count - 1, first - 1, -1):
            if worth[top] - worth[cell] <= _TIE * (magnitudes[top] + magnitudes[cell]):
                chosen, rivals = cell, rivals + 1
        actions[row], ties[row] = chosen - first, rivals > 0
        best.values[row], best.magnitudes[row] = worth[top], magnitudes[top]
