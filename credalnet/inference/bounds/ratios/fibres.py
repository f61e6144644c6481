"""The arithmetic of one sum over the states x of a variable, when its terms are known up to scale.

A *fibre* is the vector of a table's values along x, with its other variables held fixed. It is
known to be a positive multiple of some v in a *box*, and a *row* of intervals gives the weights
theta. The sums to bound have the terms

    n(x) = min(slopes[x] * v[x], caps[x]),

in which an infinite slope leaves only the cap. Each bound is found by Dinkelbach's method: a number
`bound` is at least N / D throughout if the greatest value of N - bound * D is not positive, and
otherwise the point of that greatest value gives a larger number to try. A number is returned only
after it has passed this test, so no guarantee rests on the iteration having converged.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from credalnet._arrays import Floats
from credalnet._jit import fused_kernel
from credalnet.inference.bounds.choices import fill_cheapest

TINY = 1e-60
"""Smaller numbers are rounded outwards, so that no product of a few of them underflows."""

_MARGIN = 1e-13
"""Each trial lies this far beyond the last quotient, which covers rounding and ends the loop."""

_CANCELLED = 1e-11
"""The share of a price that is allowed for rounding, when it is added and taken away again."""

_MAX_TRIALS = 20
_PRICINGS = 2


class Ends(NamedTuple):
    """A lower and an upper bound for each state: a row, or a box."""

    low: Floats
    high: Floats


class Terms(NamedTuple):
    """The terms n(x), and room to work in. All have shape (states,)."""

    slopes: Floats
    caps: Floats
    v: Floats
    n: Floats
    cost: Floats
    theta: Floats


@fused_kernel
def enclose(ratios: Floats, size: Floats, gains: Floats, box: Ends) -> bool:
    """Write a box that holds a multiple of each fibre with ``v[x] <= ratios[x, y] * v[y]``.

    Any box with ``high[x] >= ratios[x, y] * low[y]`` for all x and y will do: then every
    v[x] / high[x] is at most every v[y] / low[y], and a scale between the two sides fits all.
    No box is tight for all pairs. This one is so where the sum of gains * v is greatest: high in
    the states that gain, against low in those that lose. `size` is about v, or 0 where v must be.
    Return whether the box says anything.
    """
    low, high, states = box.low, box.high, len(size)
    for y in range(states):
        low[y] = 0.0
        if size[y] > 0 and gains[y] <= 0:
            total = spread = 0.0
            for x in range(states):
                if x != y and size[x] > 0:
                    weight = max(gains[x], 0.0) + 1e-9
                    total += weight * size[x]
                    spread += weight * ratios[x, y]
            low[y] = total / spread if spread else size[y]
    largest = 0.0
    for x in range(states):
        high[x] = low[x]
    for y in range(states):
        for x in range(states if low[y] > 0 else 0):
            if y != x and size[x] > 0:
                high[x] = max(high[x], ratios[x, y] * low[y])
    for y in range(states):
        low[y], largest = high[y], max(largest, high[y])
        for x in range(states):
            if x != y and size[x] > 0:
                low[y] = min(low[y], high[x] / ratios[x, y])
    for x in range(states):
        # With no lower bound at all, the multiples of any box hold every fibre.
        low[x] = low[x] / largest if low[x] > TINY * largest else 0.0
        high[x] = 0.0 if size[x] == 0 else max(high[x] / largest, TINY) if largest else 1.0
    return largest > 0


@fused_kernel
def extreme_sum(row: Ends, values: Floats, sign: float, work: Terms) -> tuple[float, int]:
    """Find the theta with the greatest sign * sum(theta * values). Return the sum and its pivot."""
    for x in range(len(values)):
        work.cost[x] = -sign * values[x]
    pivot = fill_cheapest(row.low, row.high, 0, len(values), work.cost, work.theta)
    return _dot(work.theta, values), max(pivot, 0)


@fused_kernel
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for x in range(len(first)):
        total += first[x] * second[x]
    return total


@fused_kernel
def _term(terms: Terms, x: int, v: float) -> float:
    slope, cap = terms.slopes[x], terms.caps[x]
    return cap if slope == math.inf else min(slope * v, cap)


@fused_kernel
def _knee(terms: Terms, box: Ends, x: int) -> float:
    """Return the v[x] in the box past which the term no longer grows."""
    if not 0 < terms.caps[x] < math.inf:
        return box.high[x]
    return min(box.high[x], max(box.low[x], terms.caps[x] / terms.slopes[x]))


@fused_kernel
def greatest_mean(terms: Terms, row: Ends, box: Ends) -> float:
    """Bound sum(theta * n) / sum(theta * v) from above. Slopes without caps may be negative.

    In N - bound * D each v[x] has its own best place, whatever theta is, and then theta is greedy.
    So the test is exact.
    """
    steepest, flattest, numerator, denominator = -math.inf, math.inf, 0.0, 0.0
    for x in range(len(terms.v)):
        if row.high[x] > 0 and terms.caps[x] > 0:
            steepest = max(steepest, terms.slopes[x])
        if row.high[x] > 0 and box.high[x] > 0:
            flattest = min(flattest, terms.slopes[x])
        terms.v[x], terms.n[x] = box.high[x], _term(terms, x, box.high[x])
        if terms.n[x] == math.inf:
            return math.inf
    if steepest <= flattest and steepest < math.inf:
        return steepest if steepest > -math.inf else 0.0
    extreme_sum(row, terms.n, 1.0, terms)
    for _ in range(_MAX_TRIALS):
        numerator = denominator = size = 0.0
        for x in range(len(terms.v)):
            numerator += terms.theta[x] * terms.n[x]
            denominator += terms.theta[x] * terms.v[x]
            size += terms.theta[x] * abs(terms.n[x])
        bound = (numerator + _MARGIN * size) / denominator if size or denominator else flattest
        if not bound < steepest:
            break
        for x in range(len(terms.v)):
            terms.v[x] = _knee(terms, box, x) if terms.slopes[x] > bound else box.low[x]
            terms.n[x] = _term(terms, x, terms.v[x])
            terms.cost[x] = bound * terms.v[x] - terms.n[x]
        fill_cheapest(row.low, row.high, 0, len(terms.v), terms.cost, terms.theta)
        if _dot(terms.theta, terms.cost) >= 0:
            return bound
    return steepest


@fused_kernel
def greatest_quotient(terms: Terms, row: Ends, other: Ends, box: Ends) -> float:
    """Bound sum(theta * n) / sum(sigma * v) from above, for theta and sigma from two rows.

    The least of three bounds is returned: the greatest N over the least D; the greatest quotient
    of two like terms; and Dinkelbach's, with a price on each row's sum.
    """
    termwise = 0.0
    for x in range(len(terms.v)):
        terms.n[x] = _term(terms, x, box.high[x])
        if terms.n[x] == math.inf:
            return math.inf
        if terms.n[x] > 0:
            termwise = max(termwise, terms.slopes[x] * row.high[x] / other.low[x])
    numerator = extreme_sum(row, terms.n, 1.0, terms)[0]
    if numerator == 0:
        return 0.0
    best = min(termwise, numerator / extreme_sum(other, box.low, -1.0, terms)[0])
    for x in range(len(terms.v)):
        terms.v[x] = (box.low[x] + box.high[x]) / 2
    for _ in range(_PRICINGS):
        best = _priced_bound(terms, row, other, box, best)
    return best * (1 + _MARGIN)


@fused_kernel
def _priced_bound(terms: Terms, row: Ends, other: Ends, box: Ends, best: float) -> float:
    """Try to beat a bound, at the prices that suit `terms.v`. This moves v to the worst found."""
    for x in range(len(terms.v)):
        terms.n[x] = _term(terms, x, terms.v[x])
    numerator, pivot = extreme_sum(row, terms.n, 1.0, terms)
    denominator, other_pivot = extreme_sum(other, terms.v, -1.0, terms)
    prices = terms.n[pivot], terms.v[other_pivot]
    for _ in range(_MAX_TRIALS):
        bound = numerator / denominator * (1 + _MARGIN)
        if not 0 <= bound < best:
            break
        numerator, denominator = _priced_sums(terms, row, other, box, prices, bound)
        if numerator <= bound * denominator:
            return bound
    return best


@fused_kernel
def _priced_sums(
    terms: Terms, row: Ends, other: Ends, box: Ends, prices: tuple[float, float], bound: float
) -> tuple[float, float]:
    """Return the N and D that maximise N - bound * D once the rows' sums are replaced by prices.

    Since theta sums to 1, N = p + sum(theta * (n - p)) for any price p, and so for D. Letting each
    entry take either end of its interval then only raises the maximum, and parts it by state. What
    is left is convex in v[x] on each side of the knee, so three places need be tried.
    """
    numerator, denominator = prices[0] * (1 + _CANCELLED), prices[1] * (1 - _CANCELLED)
    for x in range(len(terms.v)):
        greatest, above, below = -math.inf, 0.0, 0.0
        for v in (box.low[x], _knee(terms, box, x), box.high[x]):
            gain, loss = _term(terms, x, v) - prices[0], v - prices[1]
            gain *= row.high[x] if gain > 0 else row.low[x]
            loss *= other.low[x] if loss > 0 else other.high[x]
            if gain - bound * loss > greatest:
                greatest, above, below, terms.v[x] = gain - bound * loss, gain, loss, v
        numerator += above
        denominator += below
    return numerator, denominator
