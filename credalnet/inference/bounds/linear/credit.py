"""Take back part of what the relaxation gains.

Take any one network, and write d for the distance of a step's true result from the bound that the
relaxation gave it. The final sum is its lower bound plus its own d. In a sum along a row, with
theta the network's distribution, A the true operand and L its lower bound,

    d(result) = sum of theta * d(operand)  +  (sum of theta * L  -  the context's own cheapest sum).

Neither part is negative. The first is at least the sum of (least theta) * d(operand), so a weight
on the result's d passes to the operand's, times the entries' lower bounds. `_weigh_product` has the
like identity for a product. The second part is the *regret* of theta in that context.

Unrolling this from the last step to the first gives every context a weight that does not depend on
the network. The final d is then at least the weighted sum of all the regrets. A real network has
one theta for all the contexts of a row, and the weighted regret is linear in it, so its least value
over the choice is found by one linear step. These least values add up to the *credit*, and

    sum of gamble * joint  >=  the relaxation's bound + the credit,  in every network.
"""

from __future__ import annotations

import math

import numpy as np

from credalnet._arrays import Floats
from credalnet._jit import FALSE, NONE, TRUE, fused_kernel, lean_kernel
from credalnet.inference.bounds.choices import (
    Sets,
    choose,
    choose_all,
    entries_of,
    is_open,
)
from credalnet.inference.bounds.linear.relaxation import (
    STEP_OVERHEAD,
    Relaxation,
    is_fixed,
    pick_cheapest,
    sweep_inwards,
)
from credalnet.inference.bounds.meter import STOP, WORK
from credalnet.polytopes.intervals import ROUNDING


@fused_kernel
def _any_positive(weights: Floats, first: int, count: int) -> bool:
    for cell in range(first, first + count):
        if weights[cell] > 0:
            return True
    return False


@fused_kernel
def _weigh_rows(work: Relaxation, sets: Sets, number: int, a: int, side: int, proved: bool) -> None:
    """Pass the weights on one side of a sum along rows to its operand, and charge the rows."""
    step, scale, offsets = work.plan.steps[number], work.scales[number], work.plan.offsets
    bounds, weights = (sets.upper, work.high_weight) if side else (sets.lower, work.low_weight)
    sign = -1.0 if side else 1.0
    rows, contexts, terms, stride = step.rows, step.contexts, step.terms, step.a_stride
    inner = offsets[step.offsets + 2 * rows : step.offsets + 2 * rows + contexts]
    for row in range(rows):
        if work.meter[STOP]:
            return
        first, out = step.b + row * terms, step.out + row * contexts
        if not _any_positive(weights, out, contexts):
            continue
        fixed = is_fixed(sets.lower, sets.upper, first, terms)
        shares = sets.lower if fixed or proved else work.pick
        for context in range(contexts):
            weight = weights[out + context]
            if weight == 0:
                continue
            in_a = a + offsets[step.offsets + row] + inner[context]
            if not fixed:
                work.paid[first] += sign * weight * bounds[out + context]
                for term in range(terms):
                    work.pick_cost[first + term] = value = sign * bounds[in_a + term * stride]
                    work.cost[first + term] += weight * scale * value
                if not proved:
                    pick_cheapest(sets, first, terms, work.pick_cost, work.pick)
            for term in range(terms):
                weights[in_a + term * stride] += weight * scale * shares[first + term]


@fused_kernel
def _weigh_product(
    work: Relaxation, sets: Sets, number: int, a: int, b: int, side: int, proved: bool
) -> None:
    """Pass the weights on one side of a sum of products to its operands, which lie at a and b.

    With x* and y* the ends that the bound took, xy - x*y* = y (x - x*) + x* (y - y*), and neither
    term is negative as long as y keeps one sign.
    """
    step, scale, offsets = work.plan.steps[number], work.scales[number], work.plan.offsets
    lower, upper, low_weight, high_weight = (
        sets.lower,
        sets.upper,
        work.low_weight,
        work.high_weight,
    )
    rows, contexts, sign = step.rows, step.contexts, -1.0 if side else 1.0
    weights = high_weight if side else low_weight
    inner = offsets[step.offsets + 2 * rows : step.offsets + 2 * rows + contexts]
    for row in range(rows):
        if work.meter[STOP]:
            return
        for context in range(contexts):
            weight = weights[step.out + row * contexts + context] * scale
            for term in range(step.terms if weight != 0 else 0):
                x = a + offsets[step.offsets + row] + inner[context] + term * step.a_stride
                y = b + offsets[step.offsets + rows + row] + term * step.b_stride
                if step.signed_b or lower[y] < 0 < upper[y]:
                    x, y = y, x
                if lower[y] < 0 < upper[y]:
                    continue
                x_is_low = (lower[y] >= 0) == (side == 0)
                x_end = sign * (lower[x] if x_is_low else upper[x])
                y_end = lower[y] if x_end >= 0 else upper[y]
                y_size = min(abs(lower[y]), abs(upper[y])) if proved else abs(y_end)
                if x_is_low:
                    low_weight[x] += weight * y_size
                else:
                    high_weight[x] += weight * y_size
                if x_end >= 0:
                    low_weight[y] += weight * x_end
                else:
                    high_weight[y] -= weight * x_end


@fused_kernel
def _cancel(work: Relaxation, sets: Sets, first: int, size: int) -> tuple[float, bool]:
    """Cash the weight that values have on both sides: the two distances sum to the known range.

    Also return whether any weight on an upper bound is left.
    """
    low, high = work.low_weight[first : first + size], work.high_weight[first : first + size]
    lower, upper = sets.lower[first : first + size], sets.upper[first : first + size]
    credit, any_high = 0.0, False
    for cell in range(size):
        shared = min(low[cell], high[cell])
        credit += shared * (upper[cell] - lower[cell])
        low[cell] -= shared
        high[cell] -= shared
        any_high |= high[cell] > 0
    return credit * (1 - ROUNDING), any_high


@lean_kernel
def sweep_outwards(work: Relaxation, sets: Sets, proved: bool, replaced: int, by: int) -> float:
    """After `sweep_inwards`, find each choice's cheapest point and regret, and return the credit.

    If `proved`, the weights hold in every network and the credit may be added to the bound.
    Otherwise they are those of the relaxed picks, which show better where the relaxation gains.
    A probe has the factor at `replaced` read from `by` instead; otherwise both are -1.
    """
    low_weight, high_weight, length = work.low_weight, work.high_weight, work.plan.length
    for cell in range(length):
        low_weight[cell] = high_weight[cell] = 0.0
    for entry in range(len(work.cost)):
        work.cost[entry] = work.paid[entry] = 0.0
        work.point[entry] = sets.lower[entry]
    low_weight[length - 1] = 1.0
    penalised = len(work.penalty) > 0
    total = work.penalty[-1] if penalised else 0.0
    for number in range(len(work.plan.steps) - 1, -1, -1):
        if work.meter[STOP]:
            return -math.inf
        step = work.plan.steps[number]
        any_high = not (step.signed_a or step.signed_b)
        if proved:
            credit, any_high = _cancel(work, sets, step.out, step.rows * step.contexts)
            total += credit
        a, b = by if step.a == replaced else step.a, by if step.b == replaced else step.b
        for side in range(2 if any_high else 1):
            if step.by_rows and b == step.b:
                _weigh_rows(work, sets, number, a, side, proved)
            else:
                _weigh_product(work, sets, number, a, b, side, proved)
            work.meter[WORK] += step.rows * step.contexts * step.terms + STEP_OVERHEAD
    for choice in range(len(sets.choices.records)):
        # A penalty acts as one more context, with a pick of its own.
        paid = choose(sets, choice, work.penalty, work.pick) if penalised else 0.0
        total += paid
        work.regret[choice], magnitude = 0.0, abs(paid)
        if not is_open(sets, choice):
            continue
        for entry in entries_of(sets.choices, choice):
            # These weights are zero except on entries that a product took at their bounds.
            low, high = low_weight[entry], high_weight[entry]
            work.cost[entry] += low - high + (work.penalty[entry] if penalised else 0.0)
            work.paid[entry] += low * sets.lower[entry] - high * sets.upper[entry]
            paid += work.paid[entry]
            magnitude += abs(work.paid[entry])
        regret = choose(sets, choice, work.cost, work.point) - paid - ROUNDING * magnitude
        work.regret[choice] = regret if regret > 0 else 0.0
        total += work.regret[choice]
    return total


@lean_kernel
def least_sum(work: Relaxation, sets: Sets, debt: float) -> float:
    """Bound the sum of gamble * joint less a debt. Credit is sought only if it is needed."""
    bound = sweep_inwards(work, sets, FALSE, FALSE) - debt
    if bound < 0 or len(work.penalty):
        bound += sweep_outwards(work, sets, TRUE, NONE, NONE)
    return bound


def survey(work: Relaxation, sets: Sets) -> tuple[Floats, Floats]:
    """After `sweep_inwards`, return each choice's regret, and how far the choice moves the sum."""
    sweep_outwards(work, sets, False, -1, -1)
    dearest, (records, entries, owner, _) = work.point.copy(), sets.choices
    choose_all(sets, -work.cost, dearest)
    moves = (work.cost * (dearest - work.point))[entries]
    spread = np.bincount(owner[entries], moves, len(records))
    return work.regret[: len(records)].copy(), spread.clip(0)
