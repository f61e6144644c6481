"""The best assignment, the second best and every state's best score, by max-sum elimination.

Each variable has a bucket. Its inputs are the factors and the earlier messages that mention the
variable, and its message is their sum, maximised over the variable. All tables lie in one pool.
"""

from __future__ import annotations

import math
import threading
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from credalnet._arrays import Floats, Ints, starts
from credalnet._jit import clock
from credalnet.errors import LimitError
from credalnet.inference.map.graph import FactorGraph
from credalnet.inference.map.sweeps import Choices, Rivals, SweepPlan, decode, eliminate, sweep_back
from credalnet.inference.plan.ordering import greedy_order
from credalnet.inference.plan.planner import improved, run_buckets

MAX_MESSAGE = 2**24
MAX_CELLS = 2**29
"""The most cells of all messages together. The best state of each takes one byte."""

MAX_KEPT_CELLS = 2**26
"""The same for `best_scores`, which takes 16 bytes for each."""

_TRIVIAL_CELLS = 2**19
_PASSES = 2
_BEYOND_REPAIR = 100 * MAX_CELLS
"""Annealing will not bring an order of more entries than this within the limits."""

_SETTLING = threading.Lock()  # The cases of a batch share an `Elimination` between threads.


class Elimination:
    """The cheaper of two orders of elimination for a graph: the declared one, and the planner's."""

    def __init__(self, graph: FactorGraph) -> None:
        self._graph = graph
        self._sizes: list[int] = graph.sizes.tolist()
        self._declared = [variable for variable, size in enumerate(self._sizes) if size > 1]
        self._buckets, self._cells = self._fill(self._declared)
        # Whether the declared order takes less time than looking for anything better.
        self.is_trivial = self._is_settled = self._cells <= _TRIVIAL_CELLS

    def cells(self, deadline: float) -> float:
        """Settle the order, and count the entries of all messages: infinitely many past a limit."""
        if not self._is_settled:
            scopes, inputs = self._graph.scopes, int(self._graph.entry_start[-1])
            order = greedy_order(scopes, self._sizes, deadline=deadline)
            if order.total == math.inf and clock() > deadline:
                return math.inf
            # The total counts tables, which have at least twice the cells of their messages. A
            # declared order that wins, as on a grid, has a structure that annealing does not find.
            if order.total < min(_BEYOND_REPAIR, 2 * self._cells):
                order = improved(order, scopes, self._sizes, [], inputs, _PASSES, deadline)
            buckets, cells = self._fill(list(dict.fromkeys(order.variables + self._declared)))
            with _SETTLING:
                if not self._is_settled and cells <= self._cells:
                    self._buckets, self._cells = buckets, cells
                self._is_settled = True
        return self._cells

    def best(self, weights: Floats, other_than: Ints | None, deadline: float) -> Ints | None:
        """Return a best assignment, or None if time runs out. Ask for the `cells` first.

        If `other_than` is the only one with a finite score, the result may be that one.
        """
        plan, pool_size = self._lean_plan
        if (swept := self._sweep(plan, pool_size, weights, other_than, deadline)) is None:
            return None
        _, choices, rivals = swept
        assignment = decode(plan, choices, -1, 0)
        if other_than is not None and len(plan.variable) and np.array_equal(assignment, other_than):
            # The second best first leaves the best at some bucket, and loses only that regret.
            bucket = int(rivals.regret.argmin())
            return decode(plan, choices, bucket, int(rivals.state[bucket]))
        return assignment

    def best_scores(self, weights: Floats, deadline: float) -> Floats | None:
        """Return each state's best score, up to a constant for each variable, or None if late."""
        plan, pool_size = self._full_plan
        if (swept := self._sweep(plan, pool_size, weights, None, deadline)) is None:
            return None
        through, scores = np.full(pool_size, -np.inf), np.full(plan.state_start[-1], -np.inf)
        place = len(plan.variable) - 1, 0
        while (place := sweep_back(plan, *place, swept[0], through, scores))[0] >= 0:
            if clock() > deadline:
                return None
        return scores

    def _sweep(
        self,
        plan: SweepPlan,
        pool_size: int,
        weights: Floats,
        other_than: Ints | None,
        deadline: float,
    ) -> tuple[Floats, Choices, Rivals] | None:
        pool = np.empty(pool_size)
        pool[: len(weights)] = weights
        choices = np.empty(plan.cell_start[-1], np.min_scalar_type(max(self._sizes, default=1) - 1))
        count, place = len(plan.variable), (0, 0)
        reference = np.zeros(len(self._sizes), np.int64) if other_than is None else other_than
        rivals = Rivals(reference, np.empty(count, np.int64), np.empty(count))
        while (place := eliminate(plan, *place, pool, choices, rivals))[0] < count:
            if clock() > deadline:
                return None
        return pool, choices, rivals

    def _fill(self, order: Sequence[int]) -> tuple[list[_PlannedBucket], float]:
        """Find each bucket's inputs and the axes of its message, unless that costs too much."""
        position = {variable: at for at, variable in enumerate(order)}
        factors = [_Input(number, scope) for number, scope in enumerate(self._graph.scopes)]
        buckets: list[_PlannedBucket] = []
        total = 0

        def add_bucket(variable: int, inputs: list[_Input]) -> _Input:
            nonlocal total
            others = {other for table in inputs for other in table.scope} - {variable}
            cells = math.prod(self._sizes[other] for other in others)
            total += cells
            if cells > MAX_MESSAGE or total > MAX_CELLS:
                raise LimitError
            axes = sorted(others, key=position.__getitem__)
            buckets.append(_PlannedBucket(variable, [table.number for table in inputs], axes))
            return _Input(len(factors) + len(buckets) - 1, axes)

        try:
            run_buckets(order, len(self._sizes), factors, add_bucket)
        except LimitError:
            return [], math.inf
        return buckets, total

    @cached_property
    def _lean_plan(self) -> tuple[SweepPlan, int]:
        return self._plan(reuse=True)

    @cached_property
    def _full_plan(self) -> tuple[SweepPlan, int]:
        return self._plan(reuse=False)

    def _plan(self, reuse: bool) -> tuple[SweepPlan, int]:
        """Lay the tables out in the pool. With `reuse`, a used message gives up its place."""
        buckets, factor_count = self._buckets, len(self._graph.scopes)
        scopes = self._graph.scopes + [bucket.axes for bucket in buckets]
        *offsets, pool_size = self._graph.entry_start.tolist()
        cells = [math.prod(self._sizes[axis] for axis in bucket.axes) for bucket in buckets]
        rooms = [1 << (count - 1).bit_length() for count in cells] if reuse else cells
        vacant: dict[int, list[int]] = {}
        strides: list[int] = []
        for (variable, inputs, axes), room in zip(buckets, rooms, strict=True):
            if vacant.get(room):
                offsets.append(vacant[room].pop())
            else:
                offsets.append(pool_size)
                pool_size += room
            for table in inputs:
                stride_of, stride = dict.fromkeys([*axes, variable], 0), 1
                for axis in reversed(scopes[table]):
                    stride_of[axis], stride = stride, stride * self._sizes[axis]
                strides += stride_of.values()
                if reuse and table >= factor_count:
                    vacant.setdefault(rooms[table - factor_count], []).append(offsets[table])
        plan = SweepPlan(
            self._graph.sizes,
            self._graph.state_start,
            np.array([bucket.variable for bucket in buckets], np.int64),
            starts([len(bucket.axes) for bucket in buckets]),
            np.array([axis for bucket in buckets for axis in bucket.axes], np.int64),
            starts([len(bucket.inputs) for bucket in buckets]),
            np.array([offsets[table] for bucket in buckets for table in bucket.inputs], np.int64),
            starts([len(bucket.inputs) * (len(bucket.axes) + 1) for bucket in buckets]),
            np.array(strides, np.int64),
            np.array(offsets[factor_count:], np.int64),
            starts(cells),
        )
        return plan, pool_size


class _Input(NamedTuple):
    number: int  # The factors are numbered first, and then the buckets' messages.
    scope: Sequence[int]


class _PlannedBucket(NamedTuple):
    variable: int
    inputs: list[int]
    axes: list[int]
