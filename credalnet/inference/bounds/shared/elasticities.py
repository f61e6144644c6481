"""Bounds on the derivatives of a ratio of two expectations, over all entries within ranges.

The *score* is log(above @ joint) - log(below @ joint), for weights that are not negative. The
*elasticity* of a cell of any table is the derivative of the score in the logarithm of that cell.
Multiplying a whole table by a constant does not change the score. Hence a table need be known only
up to a factor, and its elasticities sum to 0. Both facts keep the bounds from growing along a
chain of observations, as plain interval arithmetic would.

Where the joint is known to sum to 1, one of the two logarithms may be left out. Each table's
elasticities then sum to 1 or -1, which is called their `total`.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from credalnet._arrays import Floats, Ints
from credalnet._jit import inner_kernel, lean_kernel
from credalnet.inference.bounds.meter import STOP
from credalnet.inference.plan.buckets import Plan
from credalnet.inference.plan.contraction import SMALL

_ROUNDING = 1e-15


class Enclosure(NamedTuple):
    """A plan with room to run.

    Attributes
    ----------
    low, high : shape (buffer,)
        In every network, each table is a positive multiple of one that lies between these.
    least, most : shape (buffer,)
        Bounds on the elasticities.
    """

    plan: Plan
    low: Floats
    high: Floats
    least: Floats
    most: Floats

    @classmethod
    def of(cls, plan: Plan) -> Enclosure:
        return cls(plan, *np.zeros((4, plan.length)))


@inner_kernel
def _operands(plan: Plan, step: Any, row: int, context: int) -> tuple[int, int]:
    """Return where the first term of one cell of a step's result lies in a and in b."""
    offsets, at = plan.offsets, step.offsets
    in_a = step.a + offsets[at + row] + offsets[at + 2 * step.rows + context]
    return in_a, step.b + offsets[at + step.rows + row]


@inner_kernel
def _passes_a_vector(plan: Plan, step: Any) -> bool:
    """Whether a step is out(y) = sum over x of a(x) b(x, y), as along a chain."""
    is_vector = step.contexts == 1 and plan.offsets[step.offsets + step.rows - 1] == 0
    return is_vector and step.terms > 1 and step.a_stride > 0


@inner_kernel
def _round_outwards(work: Enclosure, cell: int, low: float, high: float) -> None:
    """Store a range so that no product of two can underflow."""
    work.low[cell] = low if low >= SMALL else 0.0
    work.high[cell] = max(high, SMALL) if high > 0 else 0.0


@inner_kernel
def _shed_common_factor(work: Enclosure, step: Any) -> None:
    """Narrow the result of a step that passes a vector, by dividing out what its cells share.

    Let c be the middle of the result, and m(x) the least b(x, y) / c(y) over y. Then
    out(y) = c(y) C + R(y), where C is the sum of m(x) a(x), and R(y) is the sum of
    (b(x, y) - m(x) c(y)) a(x), which has no negative term. For any constant K >= 0, the multiple
    out(y) / (C + K) is monotone in C and in R(y), so its bounds lie at their ends. With K near
    1 - C, the doubt about a that passes through C cancels: this is how a chain forgets.
    """
    low, high, middle, shared = work.low, work.high, work.most, work.least  # Scratch, as yet.
    for row in range(step.rows):
        middle[step.out + row] = (low[step.out + row] + high[step.out + row]) / 2
    common_low = common_high = 0.0
    for term in range(step.terms):
        in_a, share = step.a + term * step.a_stride, np.inf
        for row in range(step.rows):
            if middle[step.out + row] > 0:
                in_b = _operands(work.plan, step, row, 0)[1] + term * step.b_stride
                share = min(share, low[in_b] / middle[step.out + row])
        shared[in_a] = share
        common_low += share * low[in_a]
        common_high += share * high[in_a]
    if not (common_low > 1e-3 and common_high < np.inf):
        return
    constant = max(1 - (common_low + common_high) / 2, 0.0)
    for row in range(step.rows):
        centre, rest_low, rest_high = middle[step.out + row], 0.0, 0.0
        for term in range(step.terms):
            in_a = step.a + term * step.a_stride
            in_b = _operands(work.plan, step, row, 0)[1] + term * step.b_stride
            rest_low += low[in_a] * (low[in_b] - shared[in_a] * centre)
            rest_high += high[in_a] * (high[in_b] - shared[in_a] * centre)
        low[step.out + row] = min(
            (centre * common_low + rest_low) / (common_low + constant),
            (centre * common_high + rest_low) / (common_high + constant),
        )
        high[step.out + row] = max(
            (centre * common_low + rest_high) / (common_low + constant),
            (centre * common_high + rest_high) / (common_high + constant),
        )


@lean_kernel
def enclose(work: Enclosure, lower: Floats, upper: Floats, meter: Ints) -> None:
    """Bound every table, given bounds on the entries. No term of a sum is negative."""
    low, high = work.low, work.high
    for entry in range(len(lower)):
        _round_outwards(work, entry, lower[entry], upper[entry])
    for number in range(len(work.plan.steps)):
        if meter[STOP]:
            return
        step = work.plan.steps[number]
        for row in range(step.rows):
            for context in range(step.contexts):
                in_a, in_b = _operands(work.plan, step, row, context)
                least = most = 0.0
                for term in range(step.terms):
                    a, b = in_a + term * step.a_stride, in_b + term * step.b_stride
                    least += low[a] * low[b]
                    most += high[a] * high[b]
                cell = step.out + row * step.contexts + context
                low[cell], high[cell] = least, most
        if _passes_a_vector(work.plan, step):
            _shed_common_factor(work, step)
        end, largest = step.out + step.rows * step.contexts, SMALL
        for cell in range(step.out, end):
            largest = max(largest, high[cell])
        for cell in range(step.out, end):
            _round_outwards(work, cell, low[cell] / largest, high[cell] / largest)


@inner_kernel
def _share(low: float, high: float, rest_low: float, rest_high: float) -> tuple[float, float]:
    """Bound a term's share of a sum, which rises with the term and falls with the rest."""
    if high == 0:
        return 0.0, 0.0
    return (low / (low + rest_high) if rest_high > 0 else 1.0), high / (high + rest_low)


@inner_kernel
def _share_of_term(
    work: Enclosure, step: Any, in_a: int, in_b: int, term: int
) -> tuple[float, float]:
    low = high = rest_low = rest_high = 0.0
    for other in range(step.terms):
        a, b = in_a + other * step.a_stride, in_b + other * step.b_stride
        if other == term:
            low, high = work.low[a] * work.low[b], work.high[a] * work.high[b]
        else:
            rest_low += work.low[a] * work.low[b]
            rest_high += work.high[a] * work.high[b]
    return _share(low, high, rest_low, rest_high)


@inner_kernel
def _product(a_low: float, a_high: float, b_low: float, b_high: float) -> tuple[float, float]:
    corners = a_low * b_low, a_low * b_high, a_high * b_low, a_high * b_high
    return min(corners), max(corners)


@inner_kernel
def _balance(work: Enclosure, start: int, end: int, total: float) -> None:
    """Narrow a table's elasticities: each is the total less the others, and at most 1 in size."""
    least, most = work.least, work.most
    sum_least = sum_most = 0.0
    slack = abs(total)
    for cell in range(start, end):
        sum_least += least[cell]
        sum_most += most[cell]
        slack += abs(least[cell]) + abs(most[cell])
    slack *= _ROUNDING * (end - start)
    for cell in range(start, end):
        low, high = least[cell], most[cell]
        least[cell] = min(max(low, total - (sum_most - high) - slack, -1.0), high)
        most[cell] = max(min(high, total - (sum_least - low) + slack, 1.0), least[cell])


@inner_kernel
def _cancel_common_shares(work: Enclosure, step: Any, total: float) -> None:
    """Narrow the elasticities of the vector that a step passes.

    That of a(x) is the sum over y of e(y) w(x, y), where w is a term's share. As the e(y) sum to
    the total, it is also k total + the sum of e(y) (w(x, y) - k) for any k. The k that is chosen
    cancels the most doubtful e(y).
    """
    least, most, widest = work.least, work.most, step.out
    for cell in range(step.out, step.out + step.rows):
        if most[cell] - least[cell] > most[widest] - least[widest]:
            widest = cell
    for term in range(step.terms):
        in_a, in_b = _operands(work.plan, step, widest - step.out, 0)
        low, high = _share_of_term(work, step, in_a, in_b, term)
        common = (low + high) / 2
        sum_least = sum_most = common * total
        slack = abs(sum_least)
        for row in range(step.rows):
            in_b, cell = _operands(work.plan, step, row, 0)[1], step.out + row
            low, high = _share_of_term(work, step, in_a, in_b, term)
            low, high = _product(least[cell], most[cell], low - common, high - common)
            sum_least, sum_most = sum_least + low, sum_most + high
            slack += common * (abs(least[cell]) + abs(most[cell]))
        cell, slack = in_a + term * step.a_stride, _ROUNDING * step.rows * slack
        least[cell] = min(max(least[cell], sum_least - slack), most[cell])
        most[cell] = max(min(most[cell], sum_most + slack), least[cell])


@inner_kernel
def _seed(work: Enclosure, weights: Floats, sign: float) -> None:
    """Add the elasticities of sign * log(weights @ joint), which are the shares of its terms."""
    root = len(work.low) - len(weights)
    for state in range(len(weights)):
        rest_low = rest_high = 0.0
        for other in range(len(weights) if weights[state] > 0 else 0):
            if other != state:
                rest_low += weights[other] * work.low[root + other]
                rest_high += weights[other] * work.high[root + other]
        cell, weight = root + state, weights[state]
        low, high = _share(weight * work.low[cell], weight * work.high[cell], rest_low, rest_high)
        work.least[cell] += min(sign * low, sign * high)
        work.most[cell] += max(sign * low, sign * high)


@lean_kernel
def bound_elasticities(
    work: Enclosure, above: Floats, below: Floats, total: float, tables: Ints, meter: Ints
) -> None:
    """After `enclose`, bound the elasticities of the entries, whose tables begin at `tables`.

    By the chain rule, a cell's elasticity is the sum, over the terms in which it is a factor, of
    the term's share of its result times the elasticity of that result.
    """
    least, most = work.least, work.most
    for cell in range(len(least)):
        least[cell] = most[cell] = 0.0
    if total >= 0:
        _seed(work, above, 1.0)
    if total <= 0:
        _seed(work, below, -1.0)
    for number in range(len(work.plan.steps) - 1, -1, -1):
        if meter[STOP]:
            return
        step = work.plan.steps[number]
        _balance(work, step.out, step.out + step.rows * step.contexts, total)
        for row in range(step.rows):
            for context in range(step.contexts):
                cell = step.out + row * step.contexts + context
                in_a, in_b = _operands(work.plan, step, row, context)
                for term in range(step.terms if least[cell] != 0 or most[cell] != 0 else 0):
                    a, b = in_a + term * step.a_stride, in_b + term * step.b_stride
                    if work.high[a] > 0 and work.high[b] > 0:
                        low, high = _share_of_term(work, step, in_a, in_b, term)
                        low, high = _product(least[cell], most[cell], low, high)
                        least[a], most[a] = least[a] + low, most[a] + high
                        least[b], most[b] = least[b] + low, most[b] + high
        if _passes_a_vector(work.plan, step):
            _cancel_common_shares(work, step, total)
    for table in range(len(tables) - 1):
        _balance(work, tables[table], tables[table + 1], total)


@lean_kernel
def add_slopes(
    work: Enclosure, entries: Ints, parameters: Ints, weights: Floats, least: Floats, most: Floats
) -> None:
    """Add up bounds on the score's derivative in each parameter.

    A weight says how an entry moves with a parameter. The derivative in an entry is its elasticity
    over its value, and may be infinite where the value can be 0.
    """
    for at in range(len(weights)):
        entry, weight = entries[at], weights[at]
        low, high = work.least[entry], work.most[entry]
        if work.high[entry] > 0 and weight != 0:
            low /= work.low[entry] if low < 0 else work.high[entry]
            high /= work.low[entry] if high > 0 else work.high[entry]
            least[parameters[at]] += min(weight * low, weight * high)
            most[parameters[at]] += max(weight * low, weight * high)
