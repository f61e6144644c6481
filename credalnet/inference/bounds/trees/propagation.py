"""Set propagation: the posteriors of a target when the pruned network has no loop.

Each message is the set of all tables that its side of the network can send. A posterior ignores
scale, so only a set's extreme rays count, and those stay few on long chains where the relaxation
is at its loosest. Where they grow too many, a box around them gives an outer bound instead.
"""

from __future__ import annotations

from collections.abc import Generator
from functools import reduce

import numpy as np

from credalnet import polytopes
from credalnet._arrays import Bools, Floats
from credalnet.inference.bounds.trees import messages
from credalnet.inference.bounds.trees.messages import Member, Message, TooLarge, check_size, log
from credalnet.inference.plan.pruning import Factor, Problem

_MAX_ROW_VERTICES = 64


class Propagation:
    """A problem's factor graph as a tree that hangs from its one target.

    Attributes
    ----------
    accepts : whether the problem is such a tree, with no constraint between rows
    was_exact : whether the last run gave the set itself, and not one around it
    height : the most factors between the target and a leaf
    """

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._vertices: dict[int, Floats] = {}
        self.was_exact = False
        self._order: list[tuple[Factor, int, int]] = []  # Each factor, its addressee and depth.
        self.accepts = len(problem.gamble.scope) == 1 and not problem.ties and self._hang()
        self.height = self._order[-1][2] if self._order else 0

    def _hang(self) -> bool:
        around: dict[int, list[Factor]] = {}
        for factor in self._problem.factors:
            for variable in factor.scope:
                around.setdefault(variable, []).append(factor)
        (target,) = self._problem.gamble.scope
        reached_by: dict[int, Factor | None] = {target: None}
        frontier = [(target, 1)]
        for variable, depth in frontier:
            for factor in around[variable]:
                if factor is not reached_by[variable]:
                    self._order.append((factor, variable, depth))
                    for other in set(factor.scope) - {variable}:
                        if other in reached_by:
                            return False
                        reached_by[other] = factor
                        frontier.append((other, depth + 1))
        return True

    def run(self, horizon: int) -> Generator[None, object, Message | None]:
        """Return a set that holds the target's unnormalised posteriors.

        Messages from more than `horizon` factors away are enclosed in one box if they have many
        rays. It pauses after each step, and returns None if a table has too many vertices.
        """
        inbox: dict[int, list[Message]] = {}
        self.was_exact = True
        for factor, addressee, depth in reversed(self._order):
            incoming = {}
            for variable in set(factor.scope) - {addressee}:
                incoming[variable] = yield from self._gather(inbox.pop(variable, []), variable)
            try:
                message = self._send_or_enclose(factor, addressee, incoming, depth > horizon)
            except TooLarge:
                return None
            inbox.setdefault(addressee, []).append(message)
            yield
        (target,) = self._problem.gamble.scope
        return (yield from self._gather(inbox[target], target))

    def _gather(self, received: list[Message], variable: int) -> Generator[None, object, Message]:
        """Multiply the messages to a variable."""
        if not received:
            ones = np.zeros((1, self._problem.sizes[variable]))
            return Message(ones, ones, lambda *_: [])
        product, *others = sorted(received, key=len)
        for other in others:
            if len(other) > 1 and len(product) > 1:
                product, other = self._shrunk(product), self._shrunk(other)
            try:
                product = messages.multiply(product, other)
            except TooLarge:
                product = messages.multiply(self._enclosed(product), other)
            yield
        return product

    def _shrunk(self, message: Message) -> Message:
        """Return whichever is shorter: the message's boxes, or its extreme rays."""
        try:
            return (
                min(message, messages.extreme_rays(message), key=len)
                if len(message) > 2
                else message
            )
        except TooLarge:
            return message

    def _enclosed(self, message: Message) -> Message:
        if len(message) == 1 or message.low.shape[1] == 2:
            return self._shrunk(message)
        self.was_exact = False
        return messages.enclosure(message)

    def _send_or_enclose(
        self, factor: Factor, addressee: int, incoming: dict[int, Message], far: bool
    ) -> Message:
        if not far:
            try:
                return self._send(factor, addressee, incoming)
            except TooLarge:
                pass
        return self._send(factor, addressee, {v: self._enclosed(m) for v, m in incoming.items()})

    def _send(self, factor: Factor, addressee: int, incoming: dict[int, Message]) -> Message:
        rays = {variable: messages.extreme_rays(message) for variable, message in incoming.items()}
        if addressee == factor.child:
            return self._to_child(factor, [rays[parent] for parent in factor.scope[:-1]])
        if factor.child < 0:
            boxes, axes = self._box(factor), list(factor.scope)
        else:
            boxes, axes = self._to_parents(factor, rays.pop(factor.child)), list(factor.scope[:-1])
        for variable in sorted(rays, key=lambda variable: len(rays[variable])):
            boxes = messages.sum_out(boxes, axes.index(variable), rays[variable])
            axes.remove(variable)
        return boxes

    def _leaves(self, factor: Factor) -> slice:
        return slice(factor.start, factor.start + self._problem.size_of(factor.scope))

    def _shape(self, scope: tuple[int, ...]) -> list[int]:
        return [self._problem.sizes[variable] for variable in scope]

    def _box(self, factor: Factor) -> Message:
        span, shape = self._leaves(factor), (1, *self._shape(factor.scope))
        lower, upper = self._problem.lower[span], self._problem.upper[span]

        def origin(_: int, at_high: Bools, leaves: Floats) -> list[Member]:
            leaves[span] = np.where(at_high.ravel(), upper, lower)
            return []

        return Message(log(lower).reshape(shape), log(upper).reshape(shape), origin)

    def _row_vertices(self, table: Factor) -> Floats:
        """Return shape (rows, vertices, states). A row with fewer vertices repeats some."""
        if table.start not in self._vertices:
            problem, span, states = (
                self._problem,
                self._leaves(table),
                self._problem.sizes[table.child],
            )
            lower, upper = (
                ends[span].reshape(-1, states) for ends in (problem.lower, problem.upper)
            )
            if states == 2:
                rows = np.where(np.eye(2, dtype=bool), lower[:, None], upper[:, None])
            else:
                listed = []
                for entry, low, high in zip(
                    problem.source[span][::states].tolist(), lower, upper, strict=True
                ):
                    points = problem.snapshot.vertices_at.get(entry)
                    if (
                        points is None
                        and not ((low < high) & (high - low < polytopes.NARROW)).any()
                    ):
                        points = polytopes.interval_vertices(low, high, _MAX_ROW_VERTICES)
                    if points is None:
                        raise TooLarge
                    listed.append(points)
                most = max(map(len, listed))
                rows = np.array([points[np.arange(most) % len(points)] for points in listed])
            self._vertices[table.start] = rows
        return self._vertices[table.start]

    def _to_parents(self, table: Factor, rays: Message) -> Message:
        """Sum the child out. For each of its rays, every row reaches a range of its own."""
        vertices = self._row_vertices(table)
        rows, count, states = vertices.shape
        check_size(len(rays), rows, count)
        columns = log(vertices).reshape(-1, states).T
        values = messages.log_dot(rays.low, columns).reshape(len(rays), rows, count)
        shape = (len(rays), *self._shape(table.scope[:-1]))

        def origin(ray: int, at_high: Bools, leaves: Floats) -> list[Member]:
            chosen = np.where(
                at_high.ravel(), values[ray].argmax(axis=1), values[ray].argmin(axis=1)
            )
            leaves[self._leaves(table)] = vertices[np.arange(rows), chosen].ravel()
            return [(rays, ray, at_high)]

        return Message(values.min(axis=2).reshape(shape), values.max(axis=2).reshape(shape), origin)

    def _to_child(self, table: Factor, parents: list[Message]) -> Message:
        """Sum the parents out, for every combination of their rays."""
        tables = _extreme_mixtures(self._row_vertices(table))
        count, rows, states = tables.shape
        counts = [len(rays) for rays in parents]
        check_size(*counts, max(rows, count * states))
        weights = reduce(_outer, (rays.low for rays in parents), np.zeros((1, 1)))
        columns = log(tables).transpose(1, 0, 2).reshape(rows, -1)
        points = messages.log_dot(weights, columns).reshape(-1, states)

        def origin(point: int, at_high: Bools, leaves: Floats) -> list[Member]:
            *chosen, number = np.unravel_index(point, [*counts, count])
            leaves[self._leaves(table)] = tables[number].ravel()
            return [(rays, int(ray), at_high) for rays, ray in zip(parents, chosen, strict=True)]

        return Message(points, points, origin)


def _outer(left: Floats, right: Floats) -> Floats:
    return (left[:, None, :, None] + right[None, :, None, :]).reshape(len(left) * len(right), -1)


def _extreme_mixtures(vertices: Floats) -> Floats:
    """Return the tables, shape (tables, rows, states), that give the vertices of a mixture of rows.

    Those are the vertices of the rows' Minkowski sum, whatever the mixture's weights.
    """
    rows, count, states = vertices.shape
    if states == 2 or rows == 1:
        return vertices.transpose(1, 0, 2)
    if states > messages.MAX_HULL_STATES:
        raise TooLarge
    sums, picks = np.zeros((1, states)), np.zeros((1, 0), np.int64)
    hulled = 0
    for row in vertices:
        check_size(len(sums), count, rows, states)
        messages.check_hull(hulled := hulled + len(sums) * count, states)
        spread = np.ptp(row, axis=0).max() or 1.0
        sums = (sums[:, None] + (row - row[0]) / spread).reshape(-1, states)
        kept = polytopes.extreme_points(sums)
        sums, picks = sums[kept], np.column_stack([picks[kept // count], kept % count])
    return vertices[np.arange(rows), picks]
