"""The bucket tree on which ratio bounds travel, and the pass inwards that bounds a posterior."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from credalnet._arrays import Floats, Ints
from credalnet.inference.bounds.choices import make_room
from credalnet.inference.bounds.ratios.fibres import TINY, Ends
from credalnet.inference.bounds.ratios.links import Links
from credalnet.inference.bounds.ratios.messages import Algebra, RatioMessage, Scope, Table
from credalnet.inference.bounds.ratios.parts import Part
from credalnet.inference.plan.planner import run_buckets
from credalnet.inference.plan.pruning import Operand, Problem

_SECONDS_PER_BUCKET, _SECONDS_PER_CELL, _SECONDS_PER_RATIO = 2e-4, 3e-8, 4e-8
_BYTES_PER_CELL, _BYTES_PER_RATIO = 64, 24
_SMALL_SECONDS = 0.05


@dataclass(eq=False)
class Bucket:
    """One step of the elimination.

    Attributes
    ----------
    table : the variable's own table, unless a parent went first and took it entry by entry
    inputs : the other operands that meet here
    children : the buckets whose results meet here
    scope : the variables of the result
    """

    variable: int
    table: Operand | None
    inputs: list[Operand]
    children: list[Bucket] = field(repr=False)
    scope: Scope
    parent: Bucket | None = field(default=None, repr=False)


class Inward(NamedTuple):
    """A pass inwards: what met in each bucket, the rows that it summed with, and what it sent.

    `ranges` and `links` are those that it ran on.
    """

    algebra: Algebra
    root: Bucket
    factors: dict[Bucket, list[RatioMessage]]
    tables: dict[Bucket, Table]
    results: dict[Bucket, RatioMessage]
    ranges: tuple[Floats, Floats]
    links: Mapping[Operand, Links]

    @property
    def least(self) -> Floats:
        """A lower bound on the expectation of each gamble."""
        means = self.results[self.root].means
        assert means is not None
        return -means[0]


class RatioTree:
    """A problem's buckets in one order, and the variables along which ratios are kept.

    Ratios along a variable cost its number of states in each cell that holds it. Those nearest to
    the targets matter most, and are kept as far as the `seconds` and the `memory` of a pass allow.

    Attributes
    ----------
    buckets : each one after its children
    seconds : about how long a pass takes
    fits : whether a pass that keeps some ratios is within the limits
    is_small : whether each bracket can keep a pass, and run hundreds
    """

    def __init__(self, problem: Problem, order: Sequence[int], seconds: float, memory: float):
        self.problem = problem
        self.buckets: list[Bucket] = []
        operands: list[Operand | Bucket] = [*problem.factors, problem.gamble]
        run_buckets(order, len(problem.sizes), operands, self._add_bucket)
        cells = [problem.size_of((*each.scope, each.variable)) for each in self.buckets]
        self.seconds = _SECONDS_PER_BUCKET * len(cells) + _SECONDS_PER_CELL * sum(cells)
        self.fits = self.seconds <= seconds and _BYTES_PER_CELL * max(cells) <= memory
        total, largest = np.zeros((2, len(problem.sizes)))
        for bucket, count in zip(self.buckets, cells, strict=True):
            held = [*bucket.scope, bucket.variable]
            total[held] += count
            largest[held] = np.maximum(largest[held], count)
        self._tracked: set[int] = set()
        for variable in problem.nearest_first():
            size = problem.sizes[variable]
            cost, room = _SECONDS_PER_RATIO * size * total[variable], 4 * size * total[variable]
            needed = largest[variable] * (_BYTES_PER_CELL + _BYTES_PER_RATIO * size) + room
            if self.seconds + cost <= seconds and needed <= memory:
                self._tracked.add(variable)
                self.seconds, memory = self.seconds + cost, memory - room
        self.fits &= bool(self._tracked)
        self.is_small = self.seconds <= _SMALL_SECONDS

    def _add_bucket(self, variable: int, met: list[Operand | Bucket]) -> Bucket:
        operands = [each for each in met if isinstance(each, Operand)]
        table = next((each for each in operands if each.child == variable), None)
        scope = dict.fromkeys(other for each in met for other in each.scope if other != variable)
        inputs = [each for each in operands if each is not table]
        children = [each for each in met if isinstance(each, Bucket)]
        self.buckets.append(bucket := Bucket(variable, table, inputs, children, tuple(scope)))
        for child in children:
            child.parent = bucket
        return bucket

    @cached_property
    def _rows(self) -> tuple[Ints, Ints]:
        first, width = self.problem.rows
        return first[width > 1], width[width > 1]

    def inwards(
        self, part: Part, gambles: Floats, meter: Ints, deadline: float, last: Inward | None = None
    ) -> Inward:
        """Bound the least expectation of each gamble, shape (n, target states), over a part.

        A list of vertices counts as the intervals around it, and as what its links say. What has
        not changed is taken from the `last` pass, which must have had the same gambles.
        """
        problem, (sets, links) = self.problem, part
        low, high = sets.lower[: problem.gamble.start], sets.upper[: problem.gamble.start]
        low, high = low * (low >= TINY), np.maximum(high, TINY * (high > 0))
        make_room(low, high, *self._rows)
        algebra = Algebra(problem.sizes, self._tracked, meter, deadline)
        changed = self._changed(low, high, links, last)

        def message_of(operand: Operand) -> RatioMessage:
            if operand is problem.gamble:
                ones = np.ones(gambles.shape[1])
                return RatioMessage(operand.scope, ones, ones, {}, np.ascontiguousarray(-gambles.T))
            span = problem.span_of(operand)
            return RatioMessage.between(operand.scope, low[span], high[span])

        def table_of(operand: Operand) -> Table:
            span, (*parents, variable) = problem.span_of(operand), operand.scope
            rows = Ends(*(ends[span].reshape(-1, problem.sizes[variable]) for ends in (low, high)))
            linked = self._tracked.intersection(parents) if operand in links else ()
            pairs = {each: links[operand].pairs(algebra.along(each, parents)) for each in linked}
            return Table(tuple(parents), rows, pairs)

        factors, tables, results = (
            (dict(last.factors), dict(last.tables), dict(last.results)) if last else ({}, {}, {})
        )
        stale: set[Operand | Bucket | None] = set(changed)
        for bucket in self.buckets:
            if bucket.table and bucket.table in stale:
                tables[bucket] = table_of(bucket.table)
            if not stale.isdisjoint([bucket.table, *bucket.inputs, *bucket.children]):
                stale.add(bucket)
                factors[bucket] = [
                    *map(message_of, bucket.inputs),
                    *map(results.__getitem__, bucket.children),
                ]
                results[bucket] = algebra.sum_out(
                    bucket.variable, factors[bucket], tables.get(bucket)
                )
        # Any other part is linked to the targets only by a constraint, and merely scales the sum.
        (root,) = (b for b in self.buckets if not b.parent and results[b].means is not None)
        return Inward(algebra, root, factors, tables, results, (low, high), dict(links))

    def _changed(
        self, low: Floats, high: Floats, links: Mapping[Operand, Links], last: Inward | None
    ) -> list[Operand]:
        """List the operands that differ from those of the last pass, or all if there was none."""
        if last is None:
            return [*self.problem.factors, self.problem.gamble]
        differs = (low != last.ranges[0]) | (high != last.ranges[1])
        moved = np.logical_or.reduceat(differs, self.problem.table_starts)
        return [
            table
            for table, has_moved in zip(self.problem.tables, moved, strict=False)
            if has_moved or links.get(table) is not last.links.get(table)
        ]
