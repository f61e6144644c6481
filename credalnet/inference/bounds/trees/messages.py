"""Sets of non-negative tables that matter only up to scale, and the operations on them.

All tables are held as logarithms, so no amount of evidence underflows.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from credalnet import polytopes
from credalnet._arrays import Bools, Floats, Ints

MAX_NUMBERS = 4_000_000
"""An operation is not begun if its result would be larger."""

MAX_HULL_STATES = 6
_RESOLVED = np.log(1e-6)
"""A hull sees absolute distances, so it may judge only rays with no positive entry below this."""

Member: TypeAlias = tuple["Message", int, Bools]
"""A message, one of its boxes, and the entries that are at their upper end."""


class TooLarge(Exception):
    """A set has outgrown `MAX_NUMBERS`."""


@dataclass(frozen=True, eq=False)
class Message:
    """A union of boxes of tables. Within a box the entries vary independently.

    Attributes
    ----------
    low, high : shape (boxes, axes...)
        The same array, if every box is a point.
    origin : callable
        Given a box, its entries at their upper end, and leaves to fill in, it writes what this
        operation chose and returns the members of its operands that it used.
    """

    low: Floats
    high: Floats
    origin: Callable[[int, Bools, Floats], Sequence[Member]]

    def __len__(self) -> int:
        return len(self.low)

    def trace(self, box: int, at_high: Bools, leaves: Floats) -> None:
        """Write into `leaves` the choices that give one corner of one box."""
        pending: list[Member] = [(self, box, at_high)]
        while pending:
            message, box, at_high = pending.pop()
            pending += message.origin(box, at_high, leaves)


def check_size(*dimensions: float) -> None:
    if np.prod(dimensions, dtype=float) > MAX_NUMBERS:
        raise TooLarge


def check_hull(points: int, states: int) -> None:
    """Nothing can interrupt a hull, and each further state makes it some ten times as dear."""
    check_size(points, 4 * 10.0 ** (states - 4))


def log(values: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(values)


def log_dot(left: Floats, right: Floats) -> Floats:
    """Multiply matrices of logarithms that are at most 0."""
    smallest = sum(np.min(each, where=each > -np.inf, initial=0.0) for each in (left, right))
    if smallest > -700:
        return log(np.exp(left) @ np.exp(right))
    total = np.full((len(left), right.shape[1]), -np.inf)
    for term in range(len(right)):
        np.logaddexp(total, left[:, term, None] + right[term], out=total)
    return total


def normalised(rays: Floats) -> Floats:
    """Scale each ray so that its largest entry is 1. A ray of zeros stays so."""
    return rays - np.maximum(rays.max(axis=-1, keepdims=True), -1e300)


def multiply(first: Message, second: Message) -> Message:
    """Multiply two messages over one variable, entry by entry."""
    check_size(len(first), *second.low.shape)
    low = (first.low[:, None] + second.low).reshape(-1, first.low.shape[1])
    points = first.low is first.high and second.low is second.high
    high = low if points else (first.high[:, None] + second.high).reshape(low.shape)

    def origin(box: int, at_high: Bools, _: Floats) -> list[Member]:
        return [(first, box // len(second), at_high), (second, box % len(second), at_high)]

    return Message(low, high, origin)


def sum_out(boxes: Message, axis: int, rays: Message) -> Message:
    """Weigh one axis of some boxes by each of some points, and sum over it. Boxes stay boxes."""
    shape = np.delete(boxes.low.shape[1:], axis)
    check_size(len(rays), len(boxes), *shape)

    def weigh(ends: Floats) -> Floats:
        matrix = np.moveaxis(ends, axis + 1, 0).reshape(rays.low.shape[1], -1)
        return log_dot(rays.low, matrix - shift).reshape(-1, *shape)

    def origin(box: int, at_high: Bools, _: Floats) -> list[Member]:
        spread = np.broadcast_to(np.expand_dims(at_high, axis), boxes.low.shape[1:])
        return [(rays, box // len(boxes), at_high), (boxes, box % len(boxes), spread)]

    shift = max(boxes.high.max(), 0.0)
    low = weigh(boxes.low)
    return Message(low, low if boxes.high is boxes.low else weigh(boxes.high), origin)


def extreme_rays(message: Message) -> Message:
    """Replace a message over one variable by those of its corners that span the same cone."""
    count, states = message.low.shape
    varying = np.flatnonzero((message.low < message.high).any(axis=0))
    check_size(count, 2.0 ** min(len(varying), 99))
    patterns = np.zeros((2 ** len(varying), states), bool)
    patterns[:, varying] = np.arange(len(patterns))[:, None] >> np.arange(len(varying)) & 1
    if len(varying) == states > 1 and message.low.min() > -np.inf:
        patterns = patterns[1:-1]  # All low or all high is a mixture of the other corners.
    corners = np.where(patterns, message.high[:, None], message.low[:, None]).reshape(-1, states)
    kept = _extreme(corners)
    rays = normalised(corners[kept])

    def origin(ray: int, _: Bools, __: Floats) -> list[Member]:
        box, pattern = divmod(kept[ray], len(patterns))
        return [(message, box, patterns[pattern])]

    return Message(rays, rays, origin)


def _extreme(rays: Floats) -> Ints:
    alive = np.flatnonzero(rays.max(axis=1) > -np.inf)
    if len(alive) <= 2:
        return alive
    rays = rays[alive]
    if rays.shape[1] == 2:
        odds = rays[:, 0] - rays[:, 1]
        return alive[[odds.argmin(), odds.argmax()]]
    rays = normalised(normalised(normalised(rays).T).T)
    resolved = ((rays > _RESOLVED) | (rays == -np.inf)).all(axis=1)
    if not resolved.any():
        return alive
    points = np.exp(rays[resolved])
    if points.shape[1] <= MAX_HULL_STATES:
        check_hull(*points.shape)
    points /= points.sum(axis=1, keepdims=True)
    vertices = polytopes.extreme_points(points, MAX_HULL_STATES - 1)
    return np.concatenate([alive[resolved][vertices], alive[~resolved]])


def enclosure(message: Message) -> Message:
    """Return one box whose cone holds a message over one variable. Its corners have no origin."""
    alive = message.high.max(axis=1) > -np.inf
    low, high = message.low[alive], message.high[alive]
    scale = np.logaddexp.reduce(np.logaddexp(low, high), axis=1, keepdims=True)
    low, high = (low - scale).min(axis=0), (high - scale).max(axis=0)
    return Message(low[None], high[None], lambda *_: [])


def least_ratio(message: Message, gamble: Floats) -> tuple[float, int, Bools]:
    """Minimise the gamble's mean over a message, and return the box and the corner too.

    The best corner of a box is high just where the gamble is below some threshold.
    """
    best = (np.inf, 0, gamble < -np.inf)
    thresholds = np.unique(gamble)
    for threshold in thresholds if message.low is not message.high else thresholds[:1]:
        at_high = gamble <= threshold
        weights = np.exp(normalised(np.where(at_high, message.high, message.low)))
        totals = weights.sum(axis=1)
        means = np.divide(
            weights @ gamble, totals, out=np.full(len(totals), np.inf), where=totals > 0
        )
        if means.min() < best[0]:
            best = (float(means.min()), int(means.argmin()), at_high)
    return best
