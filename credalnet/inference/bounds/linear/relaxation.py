"""A guaranteed lower bound on the sum of gamble * joint over all compatible networks.

Each step's result gets a lower and an upper table. Where a step sums along a table's rows, every
context picks its own distribution, which no real network can do: that is the whole relaxation.

It holds by induction over the steps. If L <= A <= U, then for the network's own distribution theta,
which is not negative, sum(theta * A) >= sum(theta * L) >= the least such sum over the row's set,
and likewise above. In any other step, a product lies between the products of its factors' ends.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from credalnet._arrays import Floats, Ints
from credalnet._jit import fused_kernel, inner_kernel, lean_kernel
from credalnet.inference.bounds.choices import (
    Sets,
    fill_cheapest,
    one_takes_all,
    spare_mass,
)
from credalnet.inference.bounds.meter import STOP, WORK
from credalnet.inference.plan.buckets import Plan
from credalnet.inference.plan.contraction import SMALL
from credalnet.polytopes.intervals import ROUNDING

STEP_OVERHEAD = 30


class Relaxation(NamedTuple):
    """A plan with room to run. Its steps' bounds follow the entries in `Sets.lower` and `upper`.

    Attributes
    ----------
    scales : shape (steps,)
        Fixed factors that keep each step's result in floating-point range.
    underflow : what a product of very small entries may lose, or 0 if there are none
    low_weight, high_weight : shape (buffer,)
        The weight, in the final number, of a value's distance from its lower and its upper bound.
    cost, paid : shape (entries,)
        The weighted picks of a choice come to the sum of `paid`; one point would, to cost @ point.
    point : shape (entries,)
        The network of the cheapest points.
    regret : shape (choices,)
        What the cheapest point costs more than the picks.
    penalty : empty, or the slope on each entry and then the constant of a linear function
        `sweep_outwards` then gives credit for the sum of gamble * joint plus this function.
    meter : the multiplications so far at `WORK`, and at `STOP` a flag that another thread may raise
    """

    plan: Plan
    scales: Floats
    underflow: float
    low_weight: Floats
    high_weight: Floats
    cost: Floats
    paid: Floats
    point: Floats
    regret: Floats
    pick_cost: Floats
    pick: Floats
    meter: Ints
    penalty: Floats


@fused_kernel
def _pick_from_list(sets: Sets, first: int, width: int, cost: Floats) -> tuple[float, int]:
    """Return the least cost of a row over its choice's points, and where that row begins."""
    record = sets.choices.records[sets.choices.owner[first]]
    start = best = record.points + 1 + sets.choices.column[first]
    least = math.inf
    for _ in range(int(sets.points[record.points])):
        value = 0.0
        for term in range(width):
            value += sets.points[start + term] * cost[first + term]
        if value < least:
            least, best = value, start
        start += record.width
    return least, best


@fused_kernel
def pick_cheapest(sets: Sets, first: int, width: int, cost: Floats, pick: Floats) -> float:
    """Write the cheapest distribution of an open row into `pick`, and return its cost."""
    if sets.choices.records[sets.choices.owner[first]].points >= 0:
        least, best = _pick_from_list(sets, first, width, cost)
        for term in range(width):
            pick[first + term] = sets.points[best + term]
        return least
    fill_cheapest(sets.lower, sets.upper, first, width, cost, pick)
    least = 0.0
    for entry in range(first, first + width):
        least += pick[entry] * cost[entry]
    return least


@fused_kernel
def is_fixed(lower: Floats, upper: Floats, first: int, width: int) -> bool:
    for entry in range(first, first + width):
        if lower[entry] < upper[entry]:
            return False
    return True


@fused_kernel
def _sum_rows(
    work: Relaxation, sets: Sets, step: Any, a: Floats, result: Floats, sign: float
) -> None:
    """Sum `a` along each row with the distribution that makes sign * sum least."""
    lower, upper, offsets, cost = sets.lower, sets.upper, work.plan.offsets, work.pick_cost
    rows, contexts, terms, stride = step.rows, step.contexts, step.terms, step.a_stride
    inner = offsets[step.offsets + 2 * rows : step.offsets + 2 * rows + contexts]
    for row in range(rows):
        if work.meter[STOP]:
            return
        first, in_a = step.b + row * terms, offsets[step.offsets + row]
        out = result[row * contexts : (row + 1) * contexts]
        fixed = is_fixed(lower, upper, first, terms)
        if fixed or (
            sets.choices.records[sets.choices.owner[first]].points < 0
            and one_takes_all(lower, upper, first, terms)
        ):
            # The common case, in loops that vectorise: the spare mass goes to the best state.
            spare = spare_mass(lower, first, terms)
            spare = sign * spare if spare > ROUNDING and not fixed else 0.0
            for context in range(contexts):
                out[context] = 0.0 if fixed else math.inf
            for term in range(0 if fixed else terms):
                if lower[first + term] < upper[first + term]:
                    values = a[in_a + term * stride :]
                    for context in range(contexts):
                        out[context] = min(out[context], sign * values[np.uint32(inner[context])])
            for context in range(contexts):
                out[context] *= spare
            for term in range(terms):
                weight, values = lower[first + term], a[in_a + term * stride :]
                for context in range(contexts if weight != 0 else 0):
                    out[context] += weight * values[np.uint32(inner[context])]
            continue
        for context in range(contexts):
            for term in range(terms):
                cost[first + term] = sign * a[in_a + inner[context] + term * stride]
            out[context] = sign * pick_cheapest(sets, first, terms, cost, work.pick)


@fused_kernel
def _multiply(
    work: Relaxation,
    sets: Sets,
    step: Any,
    a_low: Floats,
    a_high: Floats,
    b: int,
    result: Floats,
    sign: float,
) -> None:
    """Sum products of ranges, taking the end of each that makes sign * sum least."""
    offsets, rows, contexts = work.plan.offsets, step.rows, step.contexts
    inner = offsets[step.offsets + 2 * rows : step.offsets + 2 * rows + contexts]
    for row in range(rows):
        if work.meter[STOP]:
            return
        out = result[row * contexts : (row + 1) * contexts]
        for context in range(contexts):
            out[context] = 0.0
        for term in range(step.terms):
            in_a = offsets[step.offsets + row] + term * step.a_stride
            in_b = b + offsets[step.offsets + rows + row] + term * step.b_stride
            first, second = sign * sets.lower[in_b], sign * sets.upper[in_b]
            lows, highs = a_low[in_a:], a_high[in_a:]
            for context in range(contexts if first != 0 or second != 0 else 0):
                at = np.uint32(inner[context])
                low, high = lows[at], highs[at]
                out[context] += sign * min(low * first, low * second, high * first, high * second)


@inner_kernel
def bound_step(
    work: Relaxation, sets: Sets, number: int, a: int, b: int, both: bool
) -> tuple[float, float]:
    """Bound a step whose operands lie at a and b, and return the overall range.

    Unless `both` is set, the upper bound is only a copy of the lower one. That is enough where
    nothing negative will multiply the result.
    """
    step = work.plan.steps[number]
    out, size = step.out, step.rows * step.contexts
    low, high = sets.lower[out : out + size], sets.upper[out : out + size]
    a_low, a_high = sets.lower[a:], sets.upper[a:]
    for side in range(2 if both else 1):
        result, sign = (high, -1.0) if side else (low, 1.0)
        if step.by_rows and b == step.b:
            _sum_rows(work, sets, step, a_high if side else a_low, result, sign)
        else:
            _multiply(work, sets, step, a_low, a_high, b, result, sign)
        work.meter[WORK] += size * step.terms + STEP_OVERHEAD
    scale, underflow = work.scales[number], work.underflow
    least, most = math.inf, -math.inf
    for cell in range(size):
        down = (low[cell] - underflow) * scale
        up = ((high[cell] if both else low[cell]) + underflow) * scale
        # Rounding small numbers outwards keeps later products from underflowing.
        low[cell] = down if abs(down) >= SMALL else (-SMALL if down < 0 else 0.0)
        high[cell] = up if abs(up) >= SMALL else (SMALL if up > 0 else 0.0)
        least, most = min(least, low[cell]), max(most, high[cell])
    return least, most


@lean_kernel
def sweep_inwards(work: Relaxation, sets: Sets, both: bool, rescale: bool) -> float:
    """Bound every step, and return the final lower bound. With `rescale`, set the scales too."""
    least = -math.inf
    for number in range(len(work.plan.steps)):
        if work.meter[STOP]:
            return -math.inf
        step = work.plan.steps[number]
        needs_upper = both or not (step.signed_a or step.signed_b)
        least, most = bound_step(work, sets, number, step.a, step.b, needs_upper)
        if rescale and not work.meter[STOP] and (0 < most < 1e-10 or most > 1e10):
            work.scales[number] /= most
            least, most = bound_step(work, sets, number, step.a, step.b, needs_upper)
    return -math.inf if work.meter[STOP] else least
