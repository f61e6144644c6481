"""The planner of bucket elimination, for sums and for maxima: an order, and who meets whom in it.

Each variable has a *bucket*, which takes the tables that mention it and no earlier variable.
Eliminating the variable turns its bucket into one new table, which goes to a later bucket.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol, TypeVar

from credalnet._jit import clock
from credalnet.inference.plan.ordering import Order

SECONDS_PER_ENTRY = 2.5e-9

_WORTH_ANNEALING = 5e6
_SECONDS_PER_VARIABLE_MOVED = 5e-8


class _Scoped(Protocol):
    @property
    def scope(self) -> Sequence[int]: ...


Table = TypeVar("Table", bound=_Scoped)


def improved(
    order: Order,
    scopes: Sequence[Sequence[int]],
    sizes: Sequence[int],
    waits_for: Sequence[tuple[int, int]],
    input_entries: int,
    passes: int,
    deadline: float,
) -> Order:
    """Anneal a costly order, for a fraction of the time that so many passes over it would take.

    No order can cost less than the `input_entries`, so one that is near them is left as it is.
    """
    count = len(order.variables)
    if (
        not _WORTH_ANNEALING < passes * order.total < math.inf
        or order.total < 3 * input_entries
        or count < 3
    ):
        return order
    from credalnet.inference.plan.annealing import anneal

    seconds = min(passes * order.total * SECONDS_PER_ENTRY / 5, (deadline - clock()) / 30, 0.4)
    moves = int(seconds / (count * _SECONDS_PER_VARIABLE_MOVED))
    return anneal(order, scopes, sizes, waits_for, moves) if moves > count else order


def run_buckets(
    order: Sequence[int],
    variable_count: int,
    tables: Iterable[Table],
    eliminate: Callable[[int, list[Table]], Table],
) -> list[Table]:
    """Call `eliminate` on each variable and its bucket in turn, and return the tables left over."""
    last = len(order)
    turn = [last] * variable_count
    for position, variable in enumerate(order):
        turn[variable] = position
    buckets: list[list[Table]] = [[] for _ in range(last + 1)]
    for table in tables:
        buckets[min(map(turn.__getitem__, table.scope), default=last)].append(table)
    for variable, bucket in zip(order, buckets, strict=False):
        result = eliminate(variable, bucket)
        buckets[min(map(turn.__getitem__, result.scope), default=last)].append(result)
    return buckets[last]
