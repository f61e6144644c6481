"""The set of messages that one factor can send, and the entries that give each of them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, reduce
from itertools import permutations

import numpy as np

from credalnet import polytopes
from credalnet._arrays import Bools, Floats, Ints, log
from credalnet._jit import ZERO, kernel
from credalnet.inference.bounds.choices import fill_cheapest
from credalnet.inference.bounds.trees import messages
from credalnet.inference.bounds.trees.messages import MessageSet, TooLarge, check_size
from credalnet.inference.plan.pruning import Operand, Problem

_MAX_ROW_VERTICES = 64
_MAX_ORDERED_STATES = 5
_MAX_MIXED_STATES = 8


class Senders:
    """A problem's factors. `incoming` has the rays on each of their variables but the addressee.

    A message is linear in each incoming one, so their extreme rays give all of its cone. Once the
    `meter` is stopped, a table whose vertices are not yet listed counts as too large.
    """

    def __init__(self, problem: Problem, meter: Ints) -> None:
        self._problem, self._meter = problem, meter
        self._vertices: dict[int, Floats] = {}
        self._mixtures: dict[int, Floats] = {}

    def box(self, factor: Operand) -> MessageSet:
        """Return the ranges of a factor whose entries vary independently, as observed ones do."""
        span, shape = self._problem.span_of(factor), (1, *self._shape(factor.scope))
        lower, upper = self._problem.lower[span], self._problem.upper[span]
        return MessageSet(log(lower).reshape(shape), log(upper).reshape(shape))

    def write_corner(self, factor: Operand, at_high: Bools, entries: Floats) -> None:
        span = self._problem.span_of(factor)
        entries[span] = np.where(at_high, self._problem.upper[span], self._problem.lower[span])

    def send(self, factor: Operand, addressee: int, incoming: Sequence[Floats]) -> MessageSet:
        if addressee == factor.child:
            return self._to_child(factor, incoming)
        axes = [variable for variable in factor.scope if variable != factor.child]
        if factor.child < 0:
            boxes = self.box(factor)
        else:
            values, shape = self._row_values(factor, incoming[-1]), (-1, *self._shape(axes))
            boxes = MessageSet(values.min(axis=2).reshape(shape), values.max(axis=2).reshape(shape))
        others = [variable for variable in axes if variable != addressee]
        for at in _summing_order(incoming, len(others)):
            boxes = messages.sum_out(boxes, axes.index(others[at]), incoming[at])
            axes.remove(others[at])
        return boxes

    def write(
        self,
        factor: Operand,
        addressee: int,
        incoming: Sequence[Floats],
        corner: tuple[int, Bools],
        entries: Floats,
    ) -> list[int]:
        """Write the entries that give a corner of what `send` returns, and return the rays used."""
        (box, at_high), span = corner, self._problem.span_of(factor)
        rays = [0] * len(incoming)
        if addressee == factor.child:
            tables = self._extreme_tables(factor)
            box, number = divmod(box, len(tables))
            entries[span] = tables[number].ravel()
            for at in reversed(range(len(incoming))):
                box, rays[at] = divmod(box, len(incoming[at]))
            return rays
        axes = [variable for variable in factor.scope if variable != factor.child]
        # The rays that were summed out last vary slowest, and the child's fastest.
        for at in [*range(len(axes) - 1, len(incoming)), *_summing_order(incoming, len(axes) - 1)]:
            box, rays[at] = divmod(box, len(incoming[at]))
        along = at_high.reshape([-1 if variable == addressee else 1 for variable in axes])
        at_high = np.broadcast_to(along, self._shape(axes)).ravel()
        if factor.child < 0:
            self.write_corner(factor, at_high, entries)
        else:
            (values,) = self._row_values(factor, incoming[-1][rays[-1], None])
            chosen = np.where(at_high, values.argmax(axis=1), values.argmin(axis=1))
            entries[span] = self._row_vertices(factor)[np.arange(len(chosen)), chosen].ravel()
        return rays

    def _shape(self, scope: Sequence[int]) -> list[int]:
        return [self._problem.sizes[variable] for variable in scope]

    def _row_values(self, table: Operand, rays: Floats) -> Floats:
        """Sum the child out, giving shape (rays, rows, vertices). Rows vary independently."""
        vertices = self._row_vertices(table)
        rows, count, states = vertices.shape
        check_size(len(rays), rows, count)
        columns = np.ascontiguousarray(log(vertices).reshape(-1, states).T)
        return messages.log_dot(rays, columns).reshape(len(rays), rows, count)

    def _to_child(self, table: Operand, parents: Sequence[Floats]) -> MessageSet:
        """Sum the parents out, for every combination of their rays."""
        tables = self._extreme_tables(table)
        count, rows, states = tables.shape
        check_size(*map(len, parents), max(rows, count * states))
        weights = reduce(_outer, parents) if parents else np.zeros((1, 1))
        columns = np.ascontiguousarray(log(tables).swapaxes(0, 1)).reshape(rows, -1)
        return MessageSet.of_points(messages.log_dot(weights, columns).reshape(-1, states))

    def _extreme_tables(self, table: Operand) -> Floats:
        """Return shape (tables, rows, states): those for the vertices of a mixture of rows."""
        vertices = self._row_vertices(table)
        if table.start not in self._mixtures:
            self._mixtures[table.start] = extreme_mixtures(vertices, self._meter)
        return self._mixtures[table.start]

    def _row_vertices(self, table: Operand) -> Floats:
        """Return shape (rows, vertices, states). A row with fewer vertices repeats some."""
        if table.start not in self._vertices:
            self._vertices[table.start] = self._listed_vertices(table)
        return self._vertices[table.start]

    def _listed_vertices(self, table: Operand) -> Floats:
        problem = self._problem
        span, states = problem.span_of(table), problem.sizes[table.child]
        lower, upper = (ends[span].reshape(-1, states) for ends in (problem.lower, problem.upper))
        if states == 2:
            return np.where(_DIAGONAL, lower[:, None], upper[:, None])
        stated = [problem.snapshot.vertices_at.get(at) for at in problem.source[span][::states]]
        blurred = np.flatnonzero(((lower < upper) & (upper - lower < polytopes.NARROW)).any(1))
        if states <= _MAX_ORDERED_STATES and not len(blurred):
            check_size(lower.size, len(orders := _orders(states)))
            if all(points is None for points in stated):
                # For any cost, all rows of intervals fill their entries in the same order.
                distinct = {each.tobytes(): each for each in _filled(lower, upper, orders)}
                self._mixtures[table.start] = tables = np.array([*distinct.values()])
                return tables.swapaxes(0, 1)
        listed = []
        for row, points in enumerate(stated):
            if points is None and row not in blurred:
                points = polytopes.interval_vertices(lower[row], upper[row], _MAX_ROW_VERTICES)
            if points is None:
                raise TooLarge
            listed.append(points)
        most = max(map(len, listed))
        return np.array([points[np.arange(most) % len(points)] for points in listed])


_DIAGONAL = np.eye(2, dtype=bool)


def _summing_order(incoming: Sequence[Floats], count: int) -> list[int]:
    """Of the first so many sets of rays, take the shortest first."""
    return sorted(range(count), key=lambda at: len(incoming[at]))


@cache
def _orders(states: int) -> Floats:
    return np.array([*permutations(range(states))], float)


@kernel
def _filled(lower: Floats, upper: Floats, costs: Floats) -> Floats:
    """Return shape (costs, rows, states): the cheapest vertex of each row for each cost."""
    tables = np.empty((len(costs), *lower.shape))
    for at in range(len(costs)):
        for row in range(len(lower)):
            fill_cheapest(lower[row], upper[row], ZERO, costs.shape[1], costs[at], tables[at, row])
    return tables


def _outer(left: Floats, right: Floats) -> Floats:
    return (left[:, None, :, None] + right[None, :, None, :]).reshape(len(left) * len(right), -1)


def extreme_mixtures(vertices: Floats, meter: Ints = messages.UNSTOPPED) -> Floats:
    """Return the tables, shape (tables, rows, states), that give the vertices of a mixture of rows.

    Those are the vertices of the rows' Minkowski sum, whatever the mixture's weights.
    """
    rows, count, states = vertices.shape
    if states == 2 or rows == 1:
        return vertices.transpose(1, 0, 2)
    ranges = np.ptp(vertices, axis=1)
    if states > _MAX_MIXED_STATES or ((ranges > 0) & (ranges < polytopes.NARROW)).any():
        raise TooLarge
    sums, picks = np.ones((1, states)), np.zeros((1, 0), np.int64)
    for row, spread in zip(vertices, ranges.max(axis=1), strict=True):
        check_size(len(sums), count, rows, states)
        # All the sums have one total, so their extreme rays are their vertices.
        sums = (sums[:, None] + (row - row.min(axis=0)) / (spread or 1.0)).reshape(-1, states)
        kept, _ = messages.thinned(np.log(sums), messages.ROUNDING, meter)
        sums, picks = sums[kept], np.column_stack([picks[kept // count], kept % count])
    return vertices[np.arange(rows), picks]
