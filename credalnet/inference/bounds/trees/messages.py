"""Sets of non-negative tables that matter only up to scale, and the operations on them.

All tables are held as logarithms, so no amount of evidence underflows.
"""

from __future__ import annotations

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from credalnet._arrays import Bools, Floats, Ints
from credalnet._jit import inner_kernel, kernel
from credalnet.inference.bounds.meter import STOP
from credalnet.inference.bounds.trees import cones, polygons

POLYGON_STATES = 3
"""Over so few states a set of rays is a polygon, and is quick to thin."""

MAX_NUMBERS = 4_000_000
"""An operation is not begun if its result would be larger."""

ROUNDING = 1e-13
"""A ray that is this close to the others' cone may differ from it by rounding alone."""

UNSTOPPED = np.zeros(2, np.int64)
"""The meter of work that no other thread can end."""

_NO_UNDERFLOW = 1e-100
"""A sum above this has lost nothing that matters by the underflow of its terms."""

_MAX_PAIRS = 30_000_000
_MAX_RAYS = 2_000
_MAX_STEEP = 1_000
_MAX_CORNERS = 200_000
"""Over more than three states, a longer list would take seconds to thin."""


class TooLarge(Exception):
    """A set has outgrown `MAX_NUMBERS`."""


class TooMany(TooLarge):
    """A set needs too many rays at the accuracy that was asked for."""


class MessageSet(NamedTuple):
    """A union of boxes of tables. Within a box the entries vary independently.

    Attributes
    ----------
    low, high : shape (boxes, axes...)
        The same array, if every box is a point.
    """

    low: Floats
    high: Floats

    @classmethod
    def of_points(cls, points: Floats) -> MessageSet:
        return cls(points, points)

    @property
    def size(self) -> int:
        """The number of boxes."""
        return len(self.low)


class Corners(NamedTuple):
    """Some corners of a message: the box of each, and its entries that are at their upper end."""

    boxes: Ints
    at_high: Bools


def check_size(*dimensions: float) -> None:
    if math.prod(dimensions) > MAX_NUMBERS:
        raise TooLarge


@kernel
def log_dot(left: Floats, right: Floats) -> Floats:
    """Multiply matrices of logarithms that are at most 0."""
    result = np.empty((len(left), right.shape[1]))
    left_values, right_values = np.exp(left), np.exp(right)
    for row in range(len(left)):
        for column in range(right.shape[1]):
            total = 0.0
            for term in range(len(right)):
                total += left_values[row, term] * right_values[term, column]
            if total > _NO_UNDERFLOW:
                result[row, column] = math.log(total)
                continue
            total = -math.inf
            for term in range(len(right)):
                total = np.logaddexp(total, left[row, term] + right[term, column])
            result[row, column] = total
    return result


def normalised(rays: Floats) -> Floats:
    """Scale each ray so that its largest entry is 1. A ray of zeros stays so."""
    return rays - np.maximum(rays.max(axis=-1, keepdims=True), -1e300)


def multiply(first: MessageSet, second: MessageSet) -> MessageSet:
    """Multiply two messages over one variable, entry by entry. The second's boxes vary fastest."""
    check_size(first.size, *second.low.shape)
    low = (first.low[:, None] + second.low).reshape(-1, first.low.shape[1])
    points = first.low is first.high and second.low is second.high
    high = low if points else (first.high[:, None] + second.high).reshape(low.shape)
    return MessageSet(low, high)


def sum_out(boxes: MessageSet, axis: int, rays: Floats) -> MessageSet:
    """Weigh one axis of some boxes by each of some rays, and sum over it.

    Boxes stay boxes, since no two entries of the result share an entry. The rays vary slowest.
    """
    shape = boxes.low.shape[1 : axis + 1] + boxes.low.shape[axis + 2 :]
    check_size(len(rays), boxes.size, *shape)

    def weigh(ends: Floats) -> Floats:
        matrix = np.moveaxis(ends, axis + 1, 0).reshape(rays.shape[1], -1)
        return log_dot(rays, np.ascontiguousarray(matrix - shift)).reshape(-1, *shape)

    shift = max(boxes.high.max(), 0.0)
    low = weigh(boxes.low)
    return MessageSet(low, low if boxes.high is boxes.low else weigh(boxes.high))


def extreme_rays(
    message: MessageSet, accuracy: float, meter: Ints = UNSTOPPED
) -> tuple[Floats, Corners, float]:
    """Return corners of a message over one variable that span its cone, or nearly so.

    The limits and the last result are those of `thinned`.
    """
    count, states = message.low.shape
    varying = (message.low < message.high).any(axis=0)
    if count << int(np.count_nonzero(varying)) > (MAX_NUMBERS if states <= 3 else _MAX_CORNERS):
        raise TooLarge
    patterns = _patterns(varying.tobytes())
    if len(patterns) == 2**states > 2 and message.low.min() > -np.inf:
        patterns = patterns[1:-1]  # All low or all high is a mixture of the other corners.
    corners = np.where(patterns, message.high[:, None], message.low[:, None]).reshape(-1, states)
    kept, error = thinned(corners, accuracy, meter)
    boxes, numbers = np.divmod(kept, len(patterns))
    return normalised(corners[kept]), Corners(boxes, patterns[numbers]), error


def enclosing_rays(message: MessageSet, accuracy: float, meter: Ints = UNSTOPPED) -> Floats:
    """Return few rays whose cone holds a message: widen every box, and then thin the corners.

    Suppose that a table s lay outside that cone: w.s < 0 <= w.q for some w and all q in it. Let
    r(q) be the sum of the positive terms of w.q over that of the negative ones: r(s) < 1 <= r(q).
    The widened set holds the table p that raises s by exp(accuracy) where w is negative. Some q is
    within the accuracy of p, so r(q) <= exp(accuracy) r(p) = r(s), which cannot be.
    """
    low, high = message
    if low.shape[1] <= 2:
        return extreme_rays(message, accuracy)[0]
    if low is high and low.shape[1] > 3:
        # Each point would get many corners, so first cover the points by fewer boxes.
        low, _, error = extreme_rays(message, accuracy, meter)
        if error <= ROUNDING:
            return low
        high = low + error
    return extreme_rays(MessageSet(low, high + accuracy), accuracy, meter)[0]


@lru_cache(maxsize=16)
def _patterns(varying: bytes) -> Bools:
    """Return every way to raise some of the marked entries."""
    columns = np.flatnonzero(np.frombuffer(varying, bool))
    patterns = np.zeros((2 ** len(columns), len(varying)), bool)
    patterns[:, columns] = np.arange(len(patterns))[:, None] >> np.arange(len(columns)) & 1
    return patterns


def thinned(rays: Floats, accuracy: float, meter: Ints = UNSTOPPED) -> tuple[Ints, float]:
    """Return some rays, and how far any other is from their cone, in the metric of `cones`.

    That is at most `accuracy`. Over more than three states it may raise `TooMany`, or `TooLarge`
    once the `meter` is stopped.
    """
    if rays.shape[1] <= 2:
        alive = np.flatnonzero(rays.max(axis=1) > -np.inf)
        if len(alive) <= 2:
            return alive, 0.0
        odds = rays[alive, 0] - rays[alive, 1] if rays.shape[1] == 2 else np.zeros(1)
        return alive[[odds.argmin(), odds.argmax()]], 0.0
    most = min(_MAX_RAYS, _MAX_PAIRS // max(len(rays), 1))
    points, kept, judged = cones.distributions(rays)
    if np.count_nonzero(kept) > _MAX_STEEP:
        raise TooLarge
    if rays.shape[1] == 3:
        error = polygons.thin(points, judged, kept, accuracy) if len(judged) else 0.0
    elif (error := cones.thin(points, judged, kept, accuracy, most, meter)) == np.inf:
        raise TooLarge if meter[STOP] else TooMany
    return np.flatnonzero(kept), error


class GambleBatch:
    """Some functions of one variable, shape (gambles, states), whose least means are wanted."""

    def __init__(self, values: Floats) -> None:
        self.values = values
        levels = [np.unique(gamble) for gamble in values]
        self._thresholds = np.array([np.resize(each, max(map(len, levels))) for each in levels])

    def least_means(self, message: MessageSet) -> tuple[Floats, Corners]:
        """Minimise each mean over a message, and return the corners that do so.

        A table t has a mean below m if (gamble - m).t < 0. So the best corner of a box is high just
        where the gamble is at most some threshold.
        """
        thresholds = self._thresholds[:, : 1 if message.low is message.high else None]
        arrays = map(np.ascontiguousarray, (*message, self.values, thresholds))
        means, boxes, chosen = _least_means(*arrays)
        return means, Corners(boxes, self.values <= chosen[:, None])


@kernel
def _least_means(
    low: Floats, high: Floats, gambles: Floats, thresholds: Floats
) -> tuple[Floats, Ints, Floats]:
    means = np.full(len(gambles), math.inf)
    boxes, chosen = np.zeros(len(gambles), np.int64), np.zeros(len(gambles))
    lows, highs = np.empty(low.shape[1]), np.empty(low.shape[1])
    for box in range(len(low)):
        top = -1e300
        for state in range(len(lows)):
            top = max(top, high[box, state])
        for state in range(len(lows)):
            lows[state] = highs[state] = math.exp(high[box, state] - top)
            if low[box, state] < high[box, state]:
                lows[state] = math.exp(low[box, state] - top)
        for number in range(len(gambles)):
            for at in range(thresholds.shape[1]):
                threshold, total, weighted = thresholds[number, at], 0.0, 0.0
                for state in range(len(lows)):
                    weight = highs[state] if gambles[number, state] <= threshold else lows[state]
                    total += weight
                    weighted += weight * gambles[number, state]
                mean = weighted / total
                if total < _NO_UNDERFLOW:
                    mean = _rescaled_mean(low[box], high[box], gambles[number], threshold)
                if mean < means[number]:
                    means[number], boxes[number], chosen[number] = mean, box, threshold
    return means, boxes, chosen


@inner_kernel
def _rescaled_mean(low: Floats, high: Floats, gamble: Floats, threshold: float) -> float:
    """Return the mean at a corner that is tiny beside its box, or nan if it is all zeros."""
    top, total, weighted = -1e300, 0.0, 0.0
    for state in range(len(gamble)):
        top = max(top, high[state] if gamble[state] <= threshold else low[state])
    for state in range(len(gamble)):
        weight = math.exp((high[state] if gamble[state] <= threshold else low[state]) - top)
        total += weight
        weighted += weight * gamble[state]
    return weighted / total
