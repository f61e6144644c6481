"""A bound that replaces every product by a plane, and tilts the planes to make the bound high.

A plan is sums of products x * y, and the relaxation gives each factor a range. Over those ranges
(x - x0) (y - y0) is not negative if x0 and y0 are both the lower ends, or both the upper ends. So

    x * y  >=  y0 * x + x0 * y - x0 * y0

at either of these two corners, and with any mixture of the two planes. At the other two corners the
inequality is reversed, as a product with a negative weight needs. Putting a plane in place of each
product, from the last step to the first, leaves a linear function of the entries. It lies below the
sum of gamble * joint in every network, and one linear step for each choice finds its least value.

Any tilts give a valid bound. With none, each plane is that of the lower end of y, and the bound is
about that of the credit. That loses all that passes through an entry whose lower end is 0, as in a
row that was learnt from no cases. So each round follows the least point through the planes, and
tilts each plane towards the corner that the point lies nearer to. This is dual averaging on
McCormick's linear program, at the cost of a few passes for a round.
"""

from __future__ import annotations

import math
from typing import TypeAlias

import numpy as np

from credalnet._arrays import Floats
from credalnet._jit import fused_kernel, lean_kernel
from credalnet.inference.bounds.choices import Sets, choose_all
from credalnet.inference.bounds.linear.relaxation import STEP_OVERHEAD, Relaxation, sweep_inwards
from credalnet.inference.bounds.meter import STOP, WORK

Index: TypeAlias = int | np.uint32
"""A place in the buffer. An unsigned one spares a kernel the test for a negative index."""

_FIRST_STEP, _LEAST_STEP = 0.5, 0.08

_CANCELLED = 1e-11
"""The share of the products' weighted sizes that is allowed for rounding, as their terms cancel."""

_UNDERFLOW = 1e-280
"""What all the weights that are too small to be stored could amount to."""


class Planes:
    """The tilts of one bracket's planes, which carry over from one level or node to the next.

    They are kept in `room`, as one *leaning* for each value of the plan's buffer. A plane's tilt is
    the sum of its two factors' leanings, so they take no more memory than a pass does.
    """

    def __init__(self, room: Floats) -> None:
        self._leanings, self._rounds = room, 0
        room[:] = 0.0

    def least_sum(self, work: Relaxation, sets: Sets) -> float:
        """Bound the sum of gamble * joint. This overwrites the relaxation's weights."""
        if sweep_inwards(work, sets, True, False) == -math.inf:
            return -math.inf
        return _weigh(work, sets, self._leanings, work.low_weight, work.high_weight)

    def slopes(self, work: Relaxation) -> Floats:
        """After `least_sum`, return the linear function's slope in each entry."""
        return work.low_weight[: len(work.cost)]

    def tilt(self, work: Relaxation, sets: Sets) -> None:
        """After `least_sum`, tilt the planes against its least point."""
        self._rounds += 1
        step = max(_FIRST_STEP / math.sqrt(self._rounds), _LEAST_STEP)
        _follow(work, sets, self._leanings, work.low_weight, work.high_weight)
        _lean(sets, work.high_weight, step, self._leanings)


@fused_kernel
def _plane(
    sets: Sets, leanings: Floats, x: Index, y: int, is_below: bool
) -> tuple[float, float, float]:
    """Return the slope in x, the slope in y and the constant of a plane below or above x * y."""
    x0, x1 = (sets.lower[x], sets.upper[x]) if is_below else (sets.upper[x], sets.lower[x])
    y0, y1 = sets.lower[y], sets.upper[y]
    tilt = min(max(leanings[y] + (leanings[x] if is_below else -leanings[x]), 0.0), 1.0)
    rest = 1 - tilt
    return rest * y0 + tilt * y1, rest * x0 + tilt * x1, -(rest * x0 * y0 + tilt * x1 * y1)


@fused_kernel
def _size(sets: Sets, cell: Index) -> float:
    return max(-sets.lower[cell], sets.upper[cell])


@lean_kernel
def _weigh(work: Relaxation, sets: Sets, leanings: Floats, weights: Floats, point: Floats) -> float:
    """Find each value's weight in the linear function, its least point, and its least value."""
    offsets, length = work.plan.offsets, work.plan.length
    for cell in range(length):
        weights[cell] = 0.0
    weights[length - 1] = 1.0
    total = size = 0.0
    for number in range(len(work.plan.steps) - 1, -1, -1):
        step, scale = work.plan.steps[number], work.scales[number]
        rows, contexts = step.rows, step.contexts
        inner = offsets[step.offsets + 2 * rows : step.offsets + 2 * rows + contexts]
        for row in range(rows):
            if work.meter[STOP]:
                return -math.inf
            out = weights[step.out + row * contexts :]
            for term in range(step.terms):
                in_a = step.a + offsets[step.offsets + row] + term * step.a_stride
                y = step.b + offsets[step.offsets + rows + row] + term * step.b_stride
                on_y = constant = on_size = 0.0
                for context in range(contexts if _size(sets, y) else 0):
                    weight, x = out[context] * scale, np.uint32(in_a + inner[context])
                    plane = _plane(sets, leanings, x, y, weight >= 0)
                    weights[x] += weight * plane[0]
                    on_y += weight * plane[1]
                    constant += weight * plane[2]
                    on_size += abs(weight) * _size(sets, x)
                weights[y] += on_y
                total += constant
                size += on_size * _size(sets, y)
        work.meter[WORK] += 2 * rows * contexts * step.terms + STEP_OVERHEAD
    entries = len(sets.choices.owner)
    for entry in range(entries):
        point[entry] = sets.lower[entry]
    choose_all(sets, weights, point)
    for entry in range(entries):
        total += weights[entry] * point[entry]
    total -= _CANCELLED * size + _UNDERFLOW
    return total if abs(total) < math.inf else -math.inf


@lean_kernel
def _follow(
    work: Relaxation, sets: Sets, leanings: Floats, weights: Floats, values: Floats
) -> None:
    """Run the plan from the entries in `values`, with the planes in place of the products."""
    offsets = work.plan.offsets
    for number in range(len(work.plan.steps)):
        step, scale = work.plan.steps[number], work.scales[number]
        rows, contexts = step.rows, step.contexts
        inner = offsets[step.offsets + 2 * rows : step.offsets + 2 * rows + contexts]
        for row in range(rows):
            if work.meter[STOP]:
                return
            first = step.out + row * contexts
            out, signs = values[first : first + contexts], weights[first : first + contexts]
            for context in range(contexts):
                out[context] = 0.0
            for term in range(step.terms):
                in_a = step.a + offsets[step.offsets + row] + term * step.a_stride
                y = step.b + offsets[step.offsets + rows + row] + term * step.b_stride
                for context in range(contexts if _size(sets, y) else 0):
                    x = np.uint32(in_a + inner[context])
                    plane = _plane(sets, leanings, x, y, signs[context] >= 0)
                    out[context] += scale * (plane[0] * values[x] + plane[1] * values[y] + plane[2])
        work.meter[WORK] += 2 * rows * contexts * step.terms + STEP_OVERHEAD


@lean_kernel
def _lean(sets: Sets, values: Floats, step: float, leanings: Floats) -> None:
    """Add to each leaning how far above the middle of its range the value lies."""
    for cell in range(len(leanings)):
        width = sets.upper[cell] - sets.lower[cell]
        if width > 0:
            place = (values[cell] - sets.lower[cell]) / width
            leanings[cell] += step * (min(max(place, -1.0), 2.0) - 0.5)
