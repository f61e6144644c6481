"""The best assignment, the second best and every state's best score, by max-sum elimination.

Each variable has a bucket. Its inputs are the factors and the earlier messages that mention the
variable, and its message is their sum, maximised over the variable. All tables lie in one pool.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from credalnet._arrays import Floats, Ints, starts
from credalnet._jit import clock
from credalnet.inference.map.graph import FactorGraph
from credalnet.inference.map.sweeps import Choices, Plan, decode, eliminate, sweep_back
from credalnet.inference.plan.ordering import greedy_order

MAX_MESSAGE = 2**24
MAX_CELLS = 2**29
"""The most cells of all messages together. The best state of each takes one byte."""

MAX_KEPT_CELLS = 2**26
"""The same for `best_scores`, which takes 16 bytes for each."""

_TRIVIAL_CELLS = 2**19
_CELLS_BETWEEN_CLOCKS = 2**23


class Elimination:
    """The cheaper of two orders of elimination for a graph: the declared one, and min-fill."""

    def __init__(self, graph: FactorGraph) -> None:
        self._graph = graph
        self._sizes: list[int] = graph.sizes.tolist()
        self._declared = [variable for variable, size in enumerate(self._sizes) if size > 1]
        self._as_declared = self._fill(self._declared)

    @property
    def is_trivial(self) -> bool:
        """Whether the declared order takes less time than looking for anything better."""
        return self._as_declared[1] <= _TRIVIAL_CELLS

    @property
    def cells(self) -> float:
        """The entries of all messages together; infinite if they pass a limit."""
        return self._cheapest[1]

    @cached_property
    def _cheapest(self) -> tuple[list[_Bucket], float]:
        if self.is_trivial:
            return self._as_declared
        order = greedy_order(self._graph.scopes, self._sizes).variables
        greedy = self._fill(list(dict.fromkeys(order + self._declared)))
        return min(greedy, self._as_declared, key=lambda filled: filled[1])

    def best(self, weights: Floats, other_than: Ints | None, deadline: float) -> Ints | None:
        """Return a best assignment, or None if time runs out.

        If `other_than` is the only one with a finite score, the result may be that one.
        """
        plan, pool_size = self._lean_plan
        reference = np.zeros(len(self._sizes), np.int64) if other_than is None else other_than
        swept = self._sweep(plan, pool_size, weights, reference, deadline)
        if swept is None:
            return None
        _, choices, regrets, rivals = swept
        assignment = decode(plan, choices, -1, 0)
        if other_than is not None and len(regrets) and np.array_equal(assignment, other_than):
            # The second best first leaves the best at some bucket, and loses only that regret.
            bucket = int(regrets.argmin())
            return decode(plan, choices, bucket, int(rivals[bucket]))
        return assignment

    def best_scores(self, weights: Floats, deadline: float) -> Floats | None:
        """Return each state's best score, up to a constant for each variable, or None if late."""
        plan, pool_size = self._full_plan
        swept = self._sweep(
            plan, pool_size, weights, np.zeros(len(self._sizes), np.int64), deadline
        )
        return None if swept is None else sweep_back(plan, swept[0], self._graph.state_start)

    def _sweep(
        self, plan: Plan, pool_size: int, weights: Floats, reference: Ints, deadline: float
    ) -> tuple[Floats, Choices, Floats, Ints] | None:
        pool = np.empty(pool_size)
        pool[: len(weights)] = weights
        choices = np.empty(plan.cell_start[-1], np.min_scalar_type(max(self._sizes, default=1) - 1))
        count = len(plan.variable)
        regrets, rivals = np.empty(count), np.empty(count, np.int64)
        first = 0
        while first < count:
            if first and clock() > deadline:
                return None
            end = np.searchsorted(plan.cell_start, plan.cell_start[first] + _CELLS_BETWEEN_CLOCKS)
            eliminate(plan, first, min(int(end), count), pool, choices, reference, regrets, rivals)
            first = int(end)
        return pool, choices, regrets, rivals

    def _fill(self, order: Sequence[int]) -> tuple[list[_Bucket], float]:
        """Sort the factors into buckets and find each message's axes, unless it costs too much."""
        position = {variable: at for at, variable in enumerate(order)}
        buckets = [_Bucket(variable, [], []) for variable in order]
        scopes = list(self._graph.scopes)
        for table, scope in enumerate(scopes):
            if scope:
                buckets[min(map(position.__getitem__, scope))].inputs.append(table)
        total = 0
        for variable, inputs, axes in buckets:
            others = {other for table in inputs for other in scopes[table]} - {variable}
            axes += sorted(others, key=position.__getitem__)
            cells = math.prod(self._sizes[axis] for axis in axes)
            total += cells
            if cells > MAX_MESSAGE or total > MAX_CELLS:
                return [], math.inf
            if axes:
                buckets[position[axes[0]]].inputs.append(len(scopes))
            scopes.append(axes)
        return buckets, total

    @cached_property
    def _lean_plan(self) -> tuple[Plan, int]:
        return self._plan(reuse=True)

    @cached_property
    def _full_plan(self) -> tuple[Plan, int]:
        return self._plan(reuse=False)

    def _plan(self, reuse: bool) -> tuple[Plan, int]:
        """Lay the tables out in the pool. With `reuse`, a used message gives up its place."""
        buckets, factor_count = self._cheapest[0], len(self._graph.scopes)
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
        plan = Plan(
            self._graph.sizes,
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


class _Bucket(NamedTuple):
    variable: int
    inputs: list[int]  # The factors are numbered first, and then the buckets' messages.
    axes: list[int]
