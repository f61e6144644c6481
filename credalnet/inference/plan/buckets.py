"""Turn a problem into a list of pairwise contractions over one flat buffer.

The buffer holds the problem's entries and then every step's result. A step computes

    out[row, context] = sum over term of a[row, context, term] * b[row, term]

where `row` runs over the variables that b keeps and `context` over those that only a has.
"""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from credalnet._arrays import Ints
from credalnet._jit import clock, lean_kernel
from credalnet.inference.plan.ordering import greedy_order
from credalnet.inference.plan.planner import improved, run_buckets
from credalnet.inference.plan.pruning import Operand, Problem

STEP = np.dtype(
    [
        (field, np.int64)
        for field in (
            "a",  # Where the operands and the result begin in the buffer.
            "b",
            "out",
            "rows",
            "contexts",
            "terms",
            "a_stride",  # From one term to the next.
            "b_stride",
            "offsets",  # Into `Plan.offsets`: the rows in a, the rows in b, the contexts in a.
            "by_rows",  # Whether b is a table, and the sum runs along its rows.
            "signed_a",  # Whether the operand includes the gamble, and so may be negative.
            "signed_b",
            "consumer",  # The step that uses the result, or -1 for the last.
        )
    ]
)


class Plan(NamedTuple):
    """The steps in order, their index tables, and the buffer's length."""

    steps: NDArray[Any]
    offsets: NDArray[np.int32]
    length: int


class Draft:
    """A plan whose cost is known and whose index tables are not yet allocated.

    Attributes
    ----------
    length : the entries of the buffer
    work : the multiplications of one pass
    order : the variables, as they are eliminated
    """

    def __init__(self, problem: Problem, order: list[int], signed: bool) -> None:
        self.length = problem.entry_count
        self.work, self.order = 0, order
        self._problem = problem
        self._steps: list[list[int]] = []
        self._axes: list[int] = []  # Each axis: its size, its stride in a, its stride in b.
        self._axis_counts: list[int] = []  # Each step: the axes of its rows, of its contexts.
        self._offset_count = 0
        self._producer: dict[int, int] = {}
        self._signed = problem.gamble.start if signed else -1
        self._eliminate(order, [*problem.factors, problem.gamble] if signed else problem.factors)
        del self._problem  # A draft may be kept for longer than its network.

    def _eliminate(self, variables: Sequence[int], factors: Sequence[Operand]) -> None:
        rest = run_buckets(variables, len(self._problem.sizes), factors, self._sum_out)
        self._sort(rest)
        # This puts the axes that are left in the targets' order.
        ending = self._problem.one if self._signed >= 0 else self._problem.ones
        self._contract(self._product(rest), ending)

    def _sum_out(self, variable: int, bucket: list[Operand]) -> Operand:
        self._sort(bucket)
        own = next((factor for factor in bucket if factor.child == variable), bucket[-1])
        bucket.remove(own)
        return self._contract(self._product(bucket), own, variable)

    def _sort(self, bucket: list[Operand]) -> None:
        """Put small factors first."""
        if len(bucket) > 16:
            # Sorted observations could drive a running product out of range and back again.
            random.Random(0).shuffle(bucket)
        if len(bucket) > 1:
            bucket.sort(key=lambda factor: self._problem.size_of(factor.scope))

    def _product(self, factors: Sequence[Operand]) -> Operand:
        product = factors[0] if factors else self._problem.one
        for factor in factors[1:]:
            # Long inner loops are fast, so the smaller operand gives the rows.
            a, b = (
                (product, factor) if len(product.scope) >= len(factor.scope) else (factor, product)
            )
            product = self._contract(a, b)
        return product

    def _contract(self, a: Operand, b: Operand, summed: int = -1) -> Operand:
        sizes = self._problem.sizes
        a_strides, b_strides = _strides(a.scope, sizes), _strides(b.scope, sizes)
        row_axes = [v for v in b.scope if v != summed]
        context_axes = [v for v in a.scope if v != summed and v not in b_strides]
        rows = contexts = 1
        for v in row_axes:
            rows *= sizes[v]
            self._axes += (sizes[v], a_strides.get(v, 0), b_strides[v])
        for v in context_axes:
            contexts *= sizes[v]
            self._axes += (sizes[v], a_strides[v], 0)
        self._axis_counts += (len(row_axes), len(context_axes))
        terms = sizes[summed] if summed >= 0 else 1
        for operand in (a, b):
            if operand.start in self._producer:
                self._steps[self._producer[operand.start]][-1] = len(self._steps)
        result = Operand((*row_axes, *context_axes), self.length)
        self._producer[result.start] = len(self._steps)
        self._steps.append(
            [
                *(a.start, b.start, result.start, rows, contexts, terms),
                *(a_strides.get(summed, 0), b_strides.get(summed, 0), self._offset_count),
                *(0 <= summed == b.child, a.start == self._signed, b.start == self._signed, -1),
            ]
        )
        if self._signed in (a.start, b.start):
            self._signed = result.start
        self.length += rows * contexts
        self.work += rows * contexts * terms
        self._offset_count += 2 * rows + contexts
        return result

    def memory(self, buffers: int) -> int:
        """Return the bytes of the index tables and of so many buffers."""
        return 4 * self._offset_count + 8 * buffers * self.length

    @cached_property
    def plan(self) -> Plan:
        offsets = np.empty(self._offset_count, np.int32)
        _fill_offsets(
            np.array(self._axes, np.int64), np.array(self._axis_counts, np.int64), offsets
        )
        return Plan(np.array(self._steps, np.int64).view(STEP).ravel(), offsets, self.length)


def _strides(scope: Sequence[int], sizes: Sequence[int]) -> dict[int, int]:
    strides, stride = {}, 1
    for variable in reversed(scope):
        strides[variable] = stride
        stride *= sizes[variable]
    return strides


@lean_kernel
def _fill_offsets(axes: Ints, axis_counts: Ints, offsets: NDArray[np.int32]) -> None:
    """Write each step's three index tables, growing each from its fastest axis outwards."""
    first_axis = at = 0
    for group in range(len(axis_counts)):
        for operand in range(2 - group % 2):
            offsets[at] = 0
            filled = 1
            for axis in range(first_axis + axis_counts[group] - 1, first_axis - 1, -1):
                size, stride = axes[3 * axis], axes[3 * axis + 1 + operand]
                for state in range(1, size):
                    for cell in range(filled):
                        offsets[at + state * filled + cell] = offsets[at + cell] + state * stride
                filled *= size
            at += filled
        first_axis += axis_counts[group]


def draft_joint(problem: Problem, deadline: float) -> Draft | None:
    """Plan P(targets, evidence) for precise tables, in the cheapest order found."""
    scopes = [factor.scope for factor in (*problem.factors, problem.gamble)]
    order = greedy_order(scopes, problem.sizes, keep=problem.gamble.scope)
    passes = 1 if problem.is_precise else 30
    order = improved(order, scopes, problem.sizes, [], problem.entry_count, passes, deadline)
    return Draft(problem, order.variables, signed=False) if order.total < math.inf else None


def draft_relaxation(
    problem: Problem, deadline: float, fits: Callable[[Draft, float], bool]
) -> Draft | None:
    """Plan the expectation of the gamble with children before parents, as far as it `fits`.

    A table whose parent goes first is taken entry by entry at its bounds: valid, but looser.
    `fits` says whether there is room for a draft, and time for so many passes over it.
    """
    scopes = [factor.scope for factor in (*problem.factors, problem.gamble)]
    uncertain: set[int] = set()
    waits_for = []
    for table in problem.tables:
        if table.child >= 0 and (table.imprecise or not uncertain.isdisjoint(table.scope)):
            uncertain.add(table.child)
            waits_for += [(parent, table.child) for parent in table.scope[:-1]]
    for patience in (math.inf, 3000.0, 300.0, 30.0, 5.0, 1.0):
        order = greedy_order(scopes, problem.sizes, waits_for=waits_for, patience=patience)
        order = improved(
            order, scopes, problem.sizes, waits_for, problem.entry_count, 300, deadline
        )
        # A plan in order is so much tighter that it is worth having for only a few passes.
        passes = 10 if patience == math.inf else 40
        draft = Draft(problem, order.variables, signed=True) if order.total < math.inf else None
        if draft and fits(draft, passes):
            return draft
        if clock() > deadline:
            break
    return None
