"""The worst prior of the global imprecise Dirichlet model, by branch and bound.

Give a class the prior mass u and its rival the mass x. In the worst case the row's state of each
feature gets the least share of u and the greatest share of x. The ratio of the two classes' joint
probabilities is then ``(own rows + u) / (rival rows + x)`` times, for each feature, the *factor*

    (own_count + least_share u) / (own_total + u)
    * (rival_total + x) / (rival_count + greatest_share x).

Every numerator and denominator is positive and linear in (u, x). The logarithm is concave, so it
lies below its tangent at any point D0:

    -ln D >= -ln D0 - (D - D0) / D0.

Put this in for each denominator D, with D0 its value at one chosen point. What results, the
*minorant*, is at most the log ratio everywhere and equal to it at that point. It is a sum of
logarithms of linear functions and of linear terms, so it is concave, and a minimum over the states
that a gap may hide keeps it so. A concave function on a segment or a triangle is least at a corner.
Hence, on any such cell,

    least log ratio >= least value of the minorant at the corners.

The search halves the cells until this bound meets a value that some prior attains. The difference
falls with the square of a cell's size.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from credalnet._arrays import Codes, Floats, Ints
from credalnet._jit import inner_kernel, kernel
from credalnet.classifiers.contest import TIE

_TOLERANCE = 1e-11
_MAX_DEPTH = 200
_MAX_CELLS = 20_000
_NEARLY_NO_MASS = 1e-15
"""The least x, as a share of the slack. At 0 a rival with no rows would divide by zero."""
_SAFE_PRODUCT = 1e100

_FACTOR = np.dtype(
    [
        ("own_count", float),
        ("least_share", float),
        ("own_total", float),
        ("rival_count", float),
        ("greatest_share", float),
        ("rival_total", float),
        ("has_alternative", bool),
    ],
    align=True,
)
"""With `has_alternative`, the next factor is for another state that the same gap may hide."""

Factors: TypeAlias = NDArray[Any]

# Cells have the axes (depth, corner, mass). A segment is the long edge alone, with no apex.
_START, _END, _APEX = range(3)
_U, _X = range(2)


class GlobalPriors(NamedTuple):
    """Counts by slot and class, and the priors that may be added to them.

    Each class has a mass of at least `floor`, and they share `slack` besides. Of a class's mass,
    a state gets between `shares` and ``shares + epsilon``.
    """

    least: Floats
    most: Floats
    totals: Floats
    options: Ints
    shares: Floats
    epsilon: float
    floor: float
    slack: float


@kernel
def least_log_ratios(
    priors: GlobalPriors,
    slots: Codes,
    class_counts: Floats,
    pairs: tuple[Ints, Ints, Ints],
    sign_only: bool,
) -> tuple[Floats, bool]:
    """Return a lower bound of each pair's log ratio, and whether every search came to its end.

    If so, the bounds are within 1e-11 of the truth, or with `sign_only` on its side of `TIE`.
    `class_counts` has the shape (pairs, 2): the rows of the class, and those of the rival.
    """
    rows, classes, rivals = pairs
    ratios = np.empty(len(rows))
    factors = np.empty(len(priors.options) + slots.shape[1], _FACTOR)
    cells = np.empty((_MAX_DEPTH, 3, 2))
    all_ended = True
    for pair in range(len(rows)):
        own, other = class_counts[pair, 0], class_counts[pair, 1]
        count = _gather(priors, slots[rows[pair]], classes[pair], rivals[pair], factors)
        if count < 0 or own + priors.floor == 0:
            ratios[pair] = -np.inf
        elif count == 0:
            ratios[pair] = math.log((own + priors.floor) / (other + priors.floor + priors.slack))
        else:
            # The two classes share all the slack if there is no third to take it, or if no
            # state is sure of any, because more mass then only harms the class.
            on_edge = priors.least.shape[1] == 2 or priors.epsilon == 1
            ratios[pair], ended = _search(
                factors[:count], own, other, priors.floor, priors.slack, on_edge, sign_only, cells
            )
            all_ended &= ended
    return ratios, all_ended


@inner_kernel
def _gather(priors: GlobalPriors, slots: Codes, own: int, rival: int, factors: Factors) -> int:
    """Fill in a row's factors. Return how many there are, or -1 if one can be zero."""
    count = 0
    for slot in slots:
        stop = priors.options[slot, 1]
        for option in range(priors.options[slot, 0], stop):
            low = priors.shares[option]
            if priors.least[option, own] + low == 0:
                return -1
            factor = factors[count]
            factor["own_count"] = priors.least[option, own]
            factor["least_share"] = low
            factor["own_total"] = priors.totals[option, own]
            factor["rival_count"] = priors.most[option, rival]
            factor["greatest_share"] = low + priors.epsilon
            factor["rival_total"] = priors.totals[option, rival]
            factor["has_alternative"] = option + 1 < stop
            count += 1
    return count


@inner_kernel
def _search(
    factors: Factors,
    own: float,
    other: float,
    floor: float,
    slack: float,
    on_edge: bool,
    sign_only: bool,
    cells: Floats,
) -> tuple[float, bool]:
    """Return a lower bound of the least log ratio, and whether the search came to its end."""
    least_x = floor + slack * _NEARLY_NO_MASS
    cells[0, _START, _U], cells[0, _START, _X] = floor, floor + slack
    cells[0, _END, _U], cells[0, _END, _X] = floor + slack, least_x
    cells[0, _APEX, _U], cells[0, _APEX, _X] = floor, least_x
    corners = 2 if on_edge else 3
    attained = guaranteed = np.inf
    top, visited, ended = 0, 0, True
    while top >= 0:
        visited += 1
        best, best_u, best_x = np.inf, floor, floor + slack
        for corner in range(corners):
            u, x = cells[top, corner, _U], cells[top, corner, _X]
            value = _minorant(factors, own, other, u, x, u, x)
            if sign_only and value <= TIE:
                return -np.inf, True
            if value < best:
                best, best_u, best_x = value, u, x
        attained, bound = min(attained, best), best
        for corner in range(corners):
            u, x = cells[top, corner, _U], cells[top, corner, _X]
            if u != best_u or x != best_x:
                bound = min(bound, _minorant(factors, own, other, u, x, best_u, best_x))
        is_settled = bound >= attained - _TOLERANCE or (sign_only and bound > TIE)
        if is_settled or top + 1 == _MAX_DEPTH or visited > _MAX_CELLS:
            guaranteed, ended = min(guaranteed, bound), ended and is_settled
            top -= 1
        else:
            _halve(cells, top, on_edge)
            top += 1
    return guaranteed, ended


@inner_kernel
def _halve(cells: Floats, top: int, on_edge: bool) -> None:
    """Replace the top cell by the two on either side of the middle of its long edge."""
    for mass in (_U, _X):
        start, end, apex = cells[top, _START, mass], cells[top, _END, mass], cells[top, _APEX, mass]
        middle = (start + end) / 2
        cells[top + 1, _START, mass] = end
        cells[top, _END, mass] = cells[top + 1, _END, mass] = middle if on_edge else apex
        cells[top, _APEX, mass] = cells[top + 1, _APEX, mass] = middle


@inner_kernel
def _minorant(
    factors: Factors, own: float, other: float, u: float, x: float, at_u: float, at_x: float
) -> float:
    """Return, at (u, x), the minorant that touches the log ratio at (at_u, at_x)."""
    product = (own + u) / (other + at_x)
    total = (at_x - x) / (other + at_x)
    least_alternative = np.inf
    for at in range(len(factors)):
        factor = factors[at]
        own_below = factor["own_total"] + at_u
        rival_below = factor["rival_count"] + factor["greatest_share"] * at_x
        scale = 1 / (own_below * rival_below)
        own_above = factor["own_count"] + factor["least_share"] * u
        value = own_above * (factor["rival_total"] + x) * scale
        # The terms -(D - D0) / D0 of the two denominators, over one divisor.
        rival_fall = factor["greatest_share"] * (at_x - x)
        tangent = ((at_u - u) * rival_below + rival_fall * own_below) * scale
        if factor["has_alternative"]:
            least_alternative = min(least_alternative, math.log(value) + tangent)
        elif least_alternative < np.inf:
            total += min(least_alternative, math.log(value) + tangent)
            least_alternative = np.inf
        else:
            total += tangent
            product *= value
            # A logarithm costs far more than a product, so take one only to keep in range.
            if not 1 / _SAFE_PRODUCT < product < _SAFE_PRODUCT:
                total += math.log(product)
                product = 1.0
    return total + math.log(product)
