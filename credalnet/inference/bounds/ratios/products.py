"""Products of bounds, and the ratios that bounds imply. Extreme numbers are rounded outwards."""

from __future__ import annotations

import math

from credalnet._arrays import Floats, Ints
from credalnet._jit import fused_kernel, lean_kernel
from credalnet.inference.bounds.ratios.fibres import TINY


@lean_kernel
def rescale(low: Floats, high: Floats) -> None:
    """Divide bounds by the greatest, in place."""
    largest = 0.0
    for value in high:
        largest = max(largest, value)
    for cell in range(len(high) if largest else 0):
        low[cell] = low[cell] / largest if low[cell] >= TINY * largest else 0.0
        high[cell] = max(high[cell] / largest, TINY) if high[cell] else 0.0


@lean_kernel
def multiply_bounds(low: Floats, high: Floats, by_low: Floats, by_high: Floats, at: Ints) -> None:
    """Multiply each cell's bounds, in place, by those of the cell `at` of another table."""
    for cell in range(len(at)):
        low[cell] *= by_low[at[cell]]
        high[cell] *= by_high[at[cell]]
    rescale(low, high)


@lean_kernel
def multiply_ratios(ratios: Floats, by: Floats, at: Ints) -> None:
    """Do the same for ratios: that of a product is at most the product of its factors'."""
    for cell in range(len(at)):
        for state in range(ratios.shape[1]):
            ratios[cell, state] = _in_range(ratios[cell, state] * by[at[cell], state])


@lean_kernel
def cap_ratios(ratios: Floats, low: Floats, high: Floats, stride: int) -> None:
    """Lower each ratio to the one cell's upper bound over the other's lower, if that is less.

    `stride` leads from one state of the variable to the next.
    """
    count = ratios.shape[1]
    for cell in range(len(high)):
        own_state = cell // stride % count
        for state in range(count):
            implied = max(high[cell], TINY) / low[cell + (state - own_state) * stride]
            found = 1.0 if state == own_state else min(ratios[cell, state], implied)
            ratios[cell, state] = _in_range(found)


@fused_kernel
def _in_range(ratio: float) -> float:
    return max(ratio, TINY) if ratio < 1 / TINY else math.inf
