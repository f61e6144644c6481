"""Improve an elimination order by simulated annealing.

Where children must go before their parents, greedy orders can cost a hundred times the best.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from credalnet._arrays import Floats, Ints, starts
from credalnet._jit import inner_kernel, lean_kernel
from credalnet.inference.plan.ordering import Order

_WIDEST = 64
"""A table over more variables than this counts as infinite."""


class _Lists(NamedTuple):
    """A list of variables for each variable."""

    start: Ints
    members: Ints

    @classmethod
    def of(cls, pairs: Iterable[tuple[int, int]], count: int) -> _Lists:
        owners, members = np.array(sorted(set(pairs)), np.int64).reshape(-1, 2).T
        return cls(starts(np.bincount(owners, minlength=count)), members.copy())


class _Room(NamedTuple):
    """Scratch arrays with an entry for each variable. `scope` is what eliminating it leaves."""

    position: Ints
    seen: Ints
    first_child: Ints
    sibling: Ints
    width: Ints
    scope: Ints


def anneal(
    order: Order,
    scopes: Iterable[Sequence[int]],
    sizes: Sequence[int],
    waits_for: Sequence[tuple[int, int]],
    moves: int,
) -> Order:
    """Return an order that is no dearer, and keeps the pairs of `waits_for` that this one does."""
    count, turn = len(sizes), {variable: at for at, variable in enumerate(order.variables)}
    kept = [(later, earlier) for later, earlier in waits_for if turn[later] > turn[earlier]]
    neighbours = _Lists.of(((a, b) for scope in scopes for a in scope for b in scope), count)
    bound = _Lists.of([*kept, *(pair[::-1] for pair in kept)], count)
    position, seen, first_child, sibling, width = np.zeros((5, count), np.int64)
    room = _Room(position, seen, first_child, sibling, width, np.zeros((count, _WIDEST), np.int64))
    orders = np.array([order.variables] * 3)
    dice = np.random.default_rng(0).random((moves, 3))
    total = _anneal(orders, neighbours, bound, np.array(sizes, float), room, dice)
    return Order(orders[0].tolist(), total)


@inner_kernel
def _add_to_scope(room: _Room, variable: int, other: int) -> None:
    if room.seen[other] != variable and room.position[other] > room.position[variable]:
        room.seen[other] = variable
        room.scope[variable, min(room.width[variable], _WIDEST - 1)] = other
        room.width[variable] += 1


@inner_kernel
def _total_entries(order: Ints, neighbours: _Lists, sizes: Floats, room: _Room) -> float:
    """Add up the tables that eliminating in this order builds."""
    for variable in range(len(sizes)):
        room.position[variable] = len(order)
        room.seen[variable] = room.first_child[variable] = -1
        room.width[variable] = 0
    for at in range(len(order)):
        room.position[order[at]] = at
    total = 0.0
    for variable in order:
        for at in range(neighbours.start[variable], neighbours.start[variable + 1]):
            _add_to_scope(room, variable, neighbours.members[at])
        child = room.first_child[variable]
        while child >= 0:
            for at in range(room.width[child]):
                _add_to_scope(room, variable, room.scope[child, at])
            child = room.sibling[child]
        if room.width[variable] > _WIDEST:
            return math.inf
        entries, heir = sizes[variable], -1
        for at in range(room.width[variable]):
            other = room.scope[variable, at]
            entries *= sizes[other]
            if heir < 0 or room.position[other] < room.position[heir]:
                heir = other
        if heir >= 0:
            room.sibling[variable], room.first_child[heir] = room.first_child[heir], variable
        total += entries
    return total


@inner_kernel
def _move(order: Ints, trial: Ints, origin: int, goal: int, bound: _Lists, moving: Ints) -> None:
    """Move one variable to another place, along with all those that may not be passed by it."""
    for variable in range(len(moving)):
        moving[variable] = 0
    for at in range(len(order)):
        trial[at] = order[at]
    step = 1 if goal > origin else -1
    moving[order[origin]] = 1
    for at in range(origin + step, goal + step, step):
        variable = order[at]
        for other in range(bound.start[variable], bound.start[variable + 1]):
            moving[variable] |= moving[bound.members[other]]
    place = origin
    for wanted in range(2):
        for at in range(origin, goal + step, step):
            if moving[order[at]] == wanted:
                trial[place] = order[at]
                place += step


@lean_kernel
def _anneal(
    orders: Ints, neighbours: _Lists, bound: _Lists, sizes: Floats, room: _Room, dice: Floats
) -> float:
    """Leave the best order found in the first of three equal rows, and return its total."""
    best, current, trial = orders[0], orders[1], orders[2]
    count = len(best)
    least = total = _total_entries(current, neighbours, sizes, room)
    # In a long order one move changes a small part of the total.
    heat = 0.2 * min(1.0, 50 / count)
    for move in range(len(dice)):
        origin = int(dice[move, 0] * count)
        leap = int(count ** abs(2 * dice[move, 1] - 1))
        goal = min(origin + leap, count - 1) if dice[move, 1] > 0.5 else max(origin - leap, 0)
        _move(current, trial, origin, goal, bound, room.seen)
        tried = _total_entries(trial, neighbours, sizes, room)
        if tried <= total * dice[move, 2] ** (-heat * (1 - move / len(dice))):
            current, trial, total = trial, current, tried
            if total < least:
                least = total
                for at in range(count):
                    best[at] = current[at]
    return least
