"""The worst prior of the global imprecise Dirichlet model, by branch and bound.

With prior masses u on a class and x on its rival, the ratio of their joint probabilities is

    (n + u) / (n' + x) * product of (a + low u) / (p + u) * (p' + x) / (a' + high x)

over the features. Its logarithm is a concave function (the numerators) plus a convex one (the
denominators). With the convex part replaced by a tangent it is concave, even after a minimum over
the states that a gap may hide, so on a segment or a triangle it is least at a corner. That bound
is exact at the point of tangency, and its error falls with the square of the cell's size.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from credalnet._arrays import Floats, Ints
from credalnet._jit import inner_kernel, kernel
from credalnet.classifiers.contest import TIE
from credalnet.data.cases import Codes

_TOLERANCE = 1e-11
_MAX_DEPTH = 200
_MAX_CELLS = 20_000
_NEARLY_NO_MASS = 1e-15
"""The least x, as a share of the slack. At 0 a rival with no rows would divide by zero."""
_SAFE_PRODUCT = 1e100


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
    terms = np.empty((len(priors.options) + slots.shape[1], 7))
    cells = np.empty((_MAX_DEPTH, 3, 2))
    all_ended = True
    for pair in range(len(rows)):
        own, other = class_counts[pair, 0], class_counts[pair, 1]
        count = _gather(priors, slots[rows[pair]], classes[pair], rivals[pair], terms)
        if count < 0 or own + priors.floor == 0:
            ratios[pair] = -np.inf
        elif count == 0:
            ratios[pair] = math.log((own + priors.floor) / (other + priors.floor + priors.slack))
        else:
            # The two classes share all the slack if there is no third to take it, or if no
            # state is sure of any, because more mass then only harms the class.
            on_edge = priors.least.shape[1] == 2 or priors.epsilon == 1
            ratios[pair], ended = _search(
                terms[:count], own, other, priors.floor, priors.slack, on_edge, sign_only, cells
            )
            all_ended &= ended
    return ratios, all_ended


@inner_kernel
def _gather(priors: GlobalPriors, slots: Codes, own: int, rival: int, terms: Floats) -> int:
    """List (a, low, p, a', high, p', more options follow). Return how many, or -1 for a zero."""
    count = 0
    for slot in slots:
        stop = priors.options[slot, 1]
        for option in range(priors.options[slot, 0], stop):
            low = priors.shares[option]
            if priors.least[option, own] + low == 0:
                return -1
            terms[count, 0] = priors.least[option, own]
            terms[count, 1] = low
            terms[count, 2] = priors.totals[option, own]
            terms[count, 3] = priors.most[option, rival]
            terms[count, 4] = low + priors.epsilon
            terms[count, 5] = priors.totals[option, rival]
            terms[count, 6] = option + 1 < stop
            count += 1
    return count


@inner_kernel
def _search(
    terms: Floats,
    own: float,
    other: float,
    floor: float,
    slack: float,
    on_edge: bool,
    sign_only: bool,
    cells: Floats,
) -> tuple[float, bool]:
    """Minimise over (u, x), depth first. A cell is its long edge, and a third corner if needed."""
    least_x = floor + slack * _NEARLY_NO_MASS
    cells[0, 0, 0], cells[0, 0, 1] = floor, floor + slack
    cells[0, 1, 0], cells[0, 1, 1] = floor + slack, least_x
    cells[0, 2, 0], cells[0, 2, 1] = floor, least_x
    corners = 2 if on_edge else 3
    attained = guaranteed = np.inf
    top, visited, ended = 0, 0, True
    while top >= 0:
        visited += 1
        best, best_u, best_x = np.inf, floor, floor + slack
        for corner in range(corners):
            u, x = cells[top, corner, 0], cells[top, corner, 1]
            value = _minorant(terms, own, other, u, x, u, x)
            if sign_only and value <= TIE:
                return -np.inf, True
            if value < best:
                best, best_u, best_x = value, u, x
        attained, bound = min(attained, best), best
        for corner in range(corners):
            u, x = cells[top, corner, 0], cells[top, corner, 1]
            if u != best_u or x != best_x:
                bound = min(bound, _minorant(terms, own, other, u, x, best_u, best_x))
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
    for axis in range(2):
        first, second, apex = cells[top, 0, axis], cells[top, 1, axis], cells[top, 2, axis]
        middle = (first + second) / 2
        cells[top + 1, 0, axis] = second
        cells[top, 1, axis] = cells[top + 1, 1, axis] = middle if on_edge else apex
        cells[top, 2, axis] = cells[top + 1, 2, axis] = middle


@inner_kernel
def _minorant(
    terms: Floats, own: float, other: float, u: float, x: float, at_u: float, at_x: float
) -> float:
    """Return the log ratio at (u, x), with its convex part taken as the tangent at (at_u, at_x)."""
    product = (own + u) / (other + at_x)
    total = (at_x - x) / (other + at_x)
    least_option = np.inf
    for term in range(len(terms)):
        high = terms[term, 4]
        own_total, rival_count = terms[term, 2] + at_u, terms[term, 3] + high * at_x
        scale = 1 / (own_total * rival_count)
        factor = (terms[term, 0] + terms[term, 1] * u) * (terms[term, 5] + x) * scale
        tangent = ((at_u - u) * rival_count + high * (at_x - x) * own_total) * scale
        if terms[term, 6]:
            least_option = min(least_option, math.log(factor) + tangent)
        elif least_option < np.inf:
            total += min(least_option, math.log(factor) + tangent)
            least_option = np.inf
        else:
            total += tangent
            product *= factor
            # A logarithm costs far more than a product, so take one only to keep in range.
            if not 1 / _SAFE_PRODUCT < product < _SAFE_PRODUCT:
                total += math.log(product)
                product = 1.0
    return total + math.log(product)
