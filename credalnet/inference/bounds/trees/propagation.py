"""Set propagation: the posteriors of a network that has no loop.

Each message is the set of all tables that its side of the network can send. A posterior ignores
scale, so only a set's extreme rays count. Over two states there are two. Over more they multiply,
and the set is then held twice: an *inner* set of rays that some network sends, which gives attained
values, and an *outer* one whose cone holds them all, which gives guarantees.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import reduce
from typing import TypeVar

import numpy as np

from credalnet._arrays import Bools, Floats, Ints
from credalnet.inference.bounds.bracket import SIGNIFICANT
from credalnet.inference.bounds.trees import messages
from credalnet.inference.bounds.trees.boxes import Boxes
from credalnet.inference.bounds.trees.factors import Senders
from credalnet.inference.bounds.trees.messages import (
    ROUNDING,
    Corners,
    GambleBatch,
    MessageSet,
    TooLarge,
    TooMany,
)
from credalnet.inference.bounds.trees.steps import Operation, Tree

Thinned = TypeVar("Thinned")

_COARSER = 8.0


def accuracies(tol: float) -> list[float]:
    """Return the accuracies to try in turn. The first is enough where the errors fade quickly."""
    coarsest = min(tol, SIGNIFICANT)
    return sorted({max(coarsest / finer, ROUNDING) for finer in (5, 200, 1e5)}, reverse=True)


class Propagation:
    """The sets of a tree's stored steps, each found once and shared by all targets.

    Parameters
    ----------
    accuracy : how far each step may move a set, in the metric of `cones`
        A set that would need too many rays is moved further.
    cuts : steps that the centre's message and a box replace, as they do those that are too large
    memory : the bytes that the sets may take. The attribute is what is left of them.
    coarser : mapping from step to an accuracy of its own
    meter : once it is stopped, a set that is being thinned counts as too large
    """

    def __init__(
        self,
        tree: Tree,
        boxes: Boxes,
        accuracy: float,
        cuts: Collection[int] = (),
        memory: float = math.inf,
        coarser: Mapping[int, float] | None = None,
        meter: Ints = messages.UNSTOPPED,
    ) -> None:
        self._tree, self._boxes, self._cuts = tree, boxes, frozenset(cuts)
        self._accuracy, self._coarser, self._meter = accuracy, coarser or {}, meter
        self._senders = Senders(tree.problem, meter)
        self._outer: dict[int, MessageSet] = {}
        self.origins = Origins(tree, self._senders)
        self.memory, self.was_too_large = memory, False

    def reach(self, last: int) -> Iterator[None]:
        """Find the sets that a step needs, and pause after each."""
        steps, inner = self._tree.steps, self.origins.sets
        for cut in self._cuts:
            yield from self._replace(cut)
        for number in self._tree.needed(last, inner.__contains__):
            if steps[number].is_stored:
                try:
                    self._store(number)
                except TooLarge:
                    self.was_too_large = True
                    yield from self._replace(number)
                yield

    def least_means(self, last: int, gambles: GambleBatch) -> tuple[Floats, Floats, Corners]:
        """After `reach`, return the guaranteed and the attained values, and the latter's corners.

        It raises `TooLarge` if the last step is.
        """
        inner, outer = self._both(last)
        attained, corners = gambles.least_means(inner)
        if outer is inner:
            return attained, attained, corners
        return np.minimum(gambles.least_means(outer)[0], attained), attained, corners

    def is_exact(self, last: int) -> bool:
        """Whether nothing was left out on the way to a step."""
        step = self._tree.steps[last]
        if step.is_stored:
            return self._outer[last] is self.origins.sets[last]
        return all(map(self.is_exact, step.inputs))

    def _replace(self, number: int) -> Iterator[None]:
        yield from self._boxes.reach(number)
        self.origins.sets[number] = self._boxes.centre(number)
        self._outer[number] = box = self._boxes.outer(number)
        if self._tree.steps[number].kind is Operation.REDUCE:
            with suppress(TooLarge):  # Then its user is too large as well.
                self._outer[number] = MessageSet.of_points(
                    self._rays(messages.enclosing_rays, box, number)
                )

    def _rays(
        self, thin: Callable[[MessageSet, float, Ints], Thinned], message: MessageSet, number: int
    ) -> Thinned:
        """Thin a step's set, as finely as the limit on rays allows."""
        accuracy = self._coarser.get(number, self._accuracy)
        while True:
            try:
                return thin(message, accuracy, self._meter)
            except TooMany:
                if (accuracy := accuracy * _COARSER) > 1:
                    raise

    def _store(self, number: int) -> None:
        if self.memory <= 0:
            raise TooLarge
        step = self._tree.steps[number]
        inner, outer = self._both(step.inputs[0])
        corners = None
        try:
            if step.kind is Operation.REDUCE or inner.size > 2 or outer.size > 2:
                rays, kept, error = self._rays(messages.extreme_rays, inner, number)
                if step.kind is Operation.REDUCE or len(rays) < inner.size or outer is not inner:
                    is_exact = outer is inner and error <= ROUNDING
                    outer = MessageSet.of_points(
                        rays if is_exact else self._rays(messages.enclosing_rays, outer, number)
                    )
                    inner, corners = outer if is_exact else MessageSet.of_points(rays), kept
        except TooLarge:
            if step.kind is Operation.REDUCE:
                raise
        self.origins.sets[number], self._outer[number] = inner, outer
        self.origins.corners[number] = corners
        self.memory -= 2 * (inner.low.nbytes + outer.low.nbytes)

    def _both(self, number: int) -> tuple[MessageSet, MessageSet]:
        """Return a step's inner and outer set, which are the same object if they are exact."""
        inner = self.origins.message(number, self.origins.sets)
        outer = inner if self.is_exact(number) else self.origins.message(number, self._outer)
        return inner, outer


class Origins:
    """The inner sets and where their rays come from. This is all that a witness needs.

    Attributes
    ----------
    sets : mapping from a stored step to its inner set
    corners : mapping from a stored step to the corners of its input that it kept
        It has None if the input was kept whole, and nothing if the centre's message replaced it.
    """

    def __init__(self, tree: Tree, senders: Senders) -> None:
        self._tree, self._senders, self.problem = tree, senders, tree.problem
        self.sets: dict[int, MessageSet] = {}
        self.corners: dict[int, Corners | None] = {}

    def message(self, number: int, stored: Mapping[int, MessageSet]) -> MessageSet:
        """Carry out a step, given the results of the stored ones."""
        if number in stored:
            return stored[number]
        step = self._tree.steps[number]
        inputs = [self.message(at, stored) for at in step.inputs]
        if step.kind is not Operation.SEND:
            return reduce(messages.multiply, inputs or map(self._senders.box, step.factors))
        if any(each.low is not each.high for each in inputs):
            raise TooLarge
        return self._senders.send(step.factors[0], step.variable, [each.low for each in inputs])

    def entries(self, last: int, box: int, at_high: Bools) -> Floats:
        """Return the entries of a network that gives one corner of a step's inner set."""
        entries, pending = self.problem.centre.copy(), [(last, box, at_high)]
        while pending:
            pending += self._write(*pending.pop(), entries)
        return entries

    def _write(
        self, number: int, box: int, at_high: Bools, entries: Floats
    ) -> Iterable[tuple[int, int, Bools]]:
        """Write what one step chose, and return the corners of its inputs that it used."""
        step, boxes = self._tree.steps[number], [box]
        if step.is_stored:
            if number not in self.corners:
                return []
            if (kept := self.corners[number]) is not None:
                boxes, at_high = [kept.boxes[box]], kept.at_high[box]
        elif step.kind is Operation.MULTIPLY:
            boxes = [*divmod(box, self.message(step.inputs[1], self.sets).size)]
        elif step.kind is Operation.SEND:
            incoming = [self.sets[at].low for at in step.inputs]
            (factor,) = step.factors
            boxes = self._senders.write(factor, step.variable, incoming, (box, at_high), entries)
        else:
            for factor in step.factors:
                self._senders.write_corner(factor, at_high, entries)
        return [(at, each, at_high) for at, each in zip(step.inputs, boxes, strict=False)]
