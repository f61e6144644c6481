"""Greedy elimination orders."""

from __future__ import annotations

import heapq
import math
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from credalnet._jit import clock

_CROWDED = 40
"""With more neighbours than this a table is hopeless, and counting its fill is wasted time."""

_HOPELESS = 1e24
"""An order is given up at a table with so many entries."""


class Order(NamedTuple):
    """Variables in the order of elimination, and the entries of the tables that this builds."""

    variables: list[int]
    total: float


def greedy_order(
    scopes: Iterable[Sequence[int]],
    sizes: Sequence[int],
    *,
    keep: Collection[int] = (),
    waits_for: Iterable[tuple[int, int]] = (),
    patience: float = math.inf,
    deadline: float = math.inf,
) -> Order:
    """Eliminate, each time, the variable whose neighbours need the fewest new entries to be joined.

    Parameters
    ----------
    scopes : the variables of each factor
    sizes : the number of states of each variable
    keep : variables that are not eliminated
    waits_for : pairs (a, b), in which a should go after b
    patience : float
        A variable may go early if that is this many times cheaper for each pair that it breaks.
    deadline : float
        A reading of `clock`, at which the order is given up: its total is then infinite.
    """
    neighbours: dict[int, set[int]] = {}
    for scope in scopes:
        for variable in scope:
            neighbours.setdefault(variable, set()).update(scope)
    for variable, around in neighbours.items():
        around.discard(variable)
    waiting = dict.fromkeys(neighbours, 0)
    releases: dict[int, list[int]] = {}
    for later, earlier in waits_for:
        waiting[later] += 1
        releases.setdefault(earlier, []).append(later)

    def score(variable: int) -> float:
        around = neighbours[variable]
        if variable in keep or (waiting[variable] and patience == math.inf):
            return math.inf
        if len(around) > _CROWDED:
            return 1e200 * len(around)
        fill, entries = 1.0, 1.0
        for a in around:
            entries *= sizes[a]
            for b in around - neighbours[a]:
                if b < a:
                    fill += sizes[a] * sizes[b]
        value = fill + 1 - 1 / entries
        if waiting[variable]:
            value *= patience ** min(waiting[variable], 10)
        return value

    scores = {variable: score(variable) for variable in neighbours}
    queue = [(value, variable) for variable, value in scores.items()]
    heapq.heapify(queue)
    variables, total = [], 0.0
    while queue:
        value, variable = heapq.heappop(queue)
        if value == math.inf or scores.get(variable) != value:
            continue
        del scores[variable]
        around = neighbours.pop(variable)
        variables.append(variable)
        entries = math.prod(map(sizes.__getitem__, around), start=float(sizes[variable]))
        total += entries
        is_late = deadline < math.inf and clock() > deadline
        if len(around) > 25 * _CROWDED or entries > _HOPELESS or is_late:
            return Order([*variables, *(v for v in scores if v not in keep)], math.inf)
        for other in around:
            joined = neighbours[other]
            joined |= around
            joined -= {other, variable}
        for later in releases.get(variable, ()):
            waiting[later] -= 1
        for other in around.union(later for later in releases.get(variable, ()) if later in scores):
            scores[other] = score(other)
            heapq.heappush(queue, (scores[other], other))
    return Order(variables, total)
