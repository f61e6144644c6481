"""The independent choices that make up a compatible network, and the linear step over each.

A choice is a row of intervals, or a list of points over any entries: a row's vertices, a block's
vertices, or the two ends of an observed entry's range. A search narrows the choices in place.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from credalnet._arrays import Floats, Ints, runs, starts
from credalnet._jit import fused_kernel, inlined, inner_kernel, lean_kernel
from credalnet.inference.bounds.regions import Region
from credalnet.inference.plan.pruning import Problem
from credalnet.polytopes.intervals import NARROW, ROUNDING, within_slack

_ROOM = 10 * ROUNDING
"""The play given to a row with a range below `NARROW`."""

_within_slack = inner_kernel(within_slack)

CHOICE = np.dtype(
    [
        ("first", np.int64),  # Where its entries begin in `Choices.entries`.
        ("width", np.int64),
        ("points", np.int64),  # Where its list begins in `Sets.points`, or -1 for intervals.
    ]
)


class Choices(NamedTuple):
    """Which entries are chosen together.

    Attributes
    ----------
    records : one `CHOICE` for each choice
    entries : the entries of each choice in turn
    owner, column : shape (entries of the problem,)
        The choice that holds each entry, or -1, and the entry's position in it.
    """

    records: NDArray[Any]
    entries: Ints
    owner: Ints
    column: Ints


class Sets(NamedTuple):
    """What each choice may still be.

    Attributes
    ----------
    lower, upper : each entry's range. The arrays may run on past the entries.
    points : each list in turn: its current length, and then its points
    """

    choices: Choices
    lower: Floats
    upper: Floats
    points: Floats

    def copy(self) -> Sets:
        return Sets(self.choices, self.lower.copy(), self.upper.copy(), self.points.copy())


def sets_within(problem: Problem, regions: Sequence[Region], lower: Floats, upper: Floats) -> Sets:
    """Return a problem's choices within bounds. Some regions are relaxed: see `Region`."""
    lower, upper = lower.copy(), upper.copy()
    lists: list[tuple[Ints, Floats]] = []
    first, width = problem.rows
    tied = np.zeros(len(lower), bool)
    for region in regions:
        lower[region.tie.entries], upper[region.tie.entries] = region.ranges
        lists += region.lists
    for entries, points in lists:
        tied[entries] = True
        lower[entries], upper[entries] = points.min(axis=0), points.max(axis=0)
    free = np.logical_or.reduceat((lower < upper) & ~tied, first)
    first, width = first[free], width[free]
    is_interval = width > 1
    if problem.snapshot.vertices:
        rows = np.flatnonzero(width > 2)
        for row, entry, source in zip(
            rows.tolist(), first[rows].tolist(), problem.source[first[rows]].tolist(), strict=True
        ):
            if (vertices := problem.snapshot.vertices_at.get(source)) is not None:
                is_interval[row] = False
                lists.append((np.arange(entry, entry + vertices.shape[1]), vertices))
    ends = first[width == 1]
    first, width = first[is_interval], width[is_interval]
    make_room(lower, upper, first, width)

    pieces = [np.column_stack([np.full(len(ends), 2.0), lower[ends], upper[ends]]).ravel()]
    for _, points in lists:
        pieces += [np.array([len(points)]), points.ravel()]
    list_widths = np.array([len(entries) for entries, _ in lists], np.int64)
    list_sizes = np.array([3] * len(ends) + [1 + points.size for _, points in lists], np.int64)
    all_widths = np.concatenate([width, np.ones(len(ends), np.int64), list_widths])
    records = np.zeros(len(all_widths), CHOICE)
    records["first"], records["width"] = starts(all_widths)[:-1], all_widths
    records["points"] = np.concatenate([np.full(len(first), -1), starts(list_sizes)[:-1]])
    entries = np.concatenate([runs(first, width), ends, *(entries for entries, _ in lists)])
    owner, column = np.full(len(lower), -1), np.zeros(len(lower), np.int64)
    owner[entries] = np.arange(len(records)).repeat(all_widths)
    column[entries] = np.arange(len(entries)) - records["first"].repeat(all_widths)
    return Sets(Choices(records, entries, owner, column), lower, upper, np.concatenate(pieces))


def make_room(lower: Floats, upper: Floats, first: Ints, width: Ints) -> None:
    """Let a row's largest entry give way to a range too small to show in the row's sum."""
    narrow = np.flatnonzero((lower < upper) & (upper - lower < NARROW))
    if len(narrow) and len(first):
        rows = np.searchsorted(first, narrow, side="right") - 1
        for row in np.unique(rows[(rows >= 0) & (narrow < first[rows] + width[rows])]):
            low, high = (ends[first[row] : first[row] + width[row]] for ends in (lower, upper))
            low[low.argmax()] -= _ROOM if low.max() > NARROW else 0.0
            high[high.argmax()] += _ROOM


@inlined
def entries_of(choices: Choices, choice: int) -> Ints:
    record = choices.records[choice]
    return choices.entries[record.first : record.first + record.width]


@fused_kernel
def spare_mass(lower: Floats, first: int, width: int) -> float:
    spare = 1.0
    for entry in range(first, first + width):
        spare -= lower[entry]
    return spare


@fused_kernel
def fill_cheapest(
    lower: Floats, upper: Floats, first: int, width: int, cost: Floats, point: Floats
) -> int:
    """Give a row's spare mass to its cheapest entries in turn, and return the last one filled."""
    for entry in range(first, first + width):
        point[entry] = lower[entry]
    spare, last = spare_mass(lower, first, width), -1
    while spare > ROUNDING:
        best = -1
        for entry in range(first, first + width):
            if point[entry] < upper[entry] and (best < 0 or cost[entry] < cost[best]):
                best = entry
        if best < 0:
            break
        room, last = upper[best] - lower[best], best
        point[best] = upper[best] if room <= spare + ROUNDING else lower[best] + spare
        spare -= room
    return last


@fused_kernel
def cheapest_point(points: Floats, at: int, entries: Ints, cost: Floats) -> int:
    """Return where the cheapest point of the list at `at` begins."""
    best, least = at + 1, math.inf
    for number in range(int(points[at])):
        start, value = at + 1 + number * len(entries), 0.0
        for column in range(len(entries)):
            value += points[start + column] * cost[entries[column]]
        if value < least:
            best, least = start, value
    return best


@fused_kernel
def choose(sets: Sets, choice: int, cost: Floats, point: Floats) -> float:
    """Write a choice's cheapest vertex into `point`, and return its cost."""
    entries, at = entries_of(sets.choices, choice), sets.choices.records[choice].points
    if at < 0:
        fill_cheapest(sets.lower, sets.upper, entries[0], len(entries), cost, point)
    else:
        best = cheapest_point(sets.points, at, entries, cost)
        for column in range(len(entries)):
            point[entries[column]] = sets.points[best + column]
    value = 0.0
    for entry in entries:
        value += point[entry] * cost[entry]
    return value


@lean_kernel
def choose_all(sets: Sets, cost: Floats, point: Floats) -> None:
    """Write every choice's cheapest vertex into `point`."""
    for choice in range(len(sets.choices.records)):
        choose(sets, choice, cost, point)


@fused_kernel
def is_open(sets: Sets, choice: int) -> bool:
    for entry in entries_of(sets.choices, choice):
        if sets.lower[entry] < sets.upper[entry]:
            return True
    return False


@inner_kernel
def settle(sets: Sets, choice: int) -> None:
    """After a choice was narrowed, shrink its entries' ranges to what it still reaches."""
    entries, at = entries_of(sets.choices, choice), sets.choices.records[choice].points
    lower, upper = sets.lower, sets.upper
    if at >= 0:
        for column in range(len(entries)):
            least, most = math.inf, -math.inf
            for number in range(int(sets.points[at])):
                value = sets.points[at + 1 + number * len(entries) + column]
                least, most = min(least, value), max(most, value)
            lower[entries[column]], upper[entries[column]] = least, most
        return
    spare = spare_mass(lower, entries[0], len(entries))
    excess = -spare_mass(upper, entries[0], len(entries))
    play = 0.0
    for entry in entries:
        play = _ROOM if 0 < upper[entry] - lower[entry] < NARROW else play
    for entry in entries:
        if spare <= ROUNDING:
            upper[entry] = lower[entry]
        elif excess <= ROUNDING:
            lower[entry] = upper[entry]
        else:
            ends = _within_slack(lower[entry], upper[entry], spare + play, excess + play)
            lower[entry], upper[entry] = ends
            if not play and upper[entry] - lower[entry] <= ROUNDING:
                upper[entry] = lower[entry]


@inner_kernel
def drop_point(points: Floats, at: int, width: int, start: int) -> None:
    """Overwrite the point at `start` with the list's last one."""
    points[at] -= 1
    last = at + 1 + int(points[at]) * width
    for column in range(width):
        points[start + column] = points[last + column]


@fused_kernel
def one_takes_all(lower: Floats, upper: Floats, first: int, width: int) -> bool:
    """Whether each vertex of a row gives all the spare mass to one entry, as in contamination."""
    spare = spare_mass(lower, first, width)
    for entry in range(first, first + width):
        if 0 < upper[entry] - lower[entry] < spare - ROUNDING:
            return False
    return True
