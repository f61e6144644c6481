"""The worst global prior for a gamble on several classes, by dynamic programming.

A class that gains gets its least joint probability, and one that loses its greatest. Each is a
function of the class's own prior mass x: a product of linear terms over a product of others. The
expected gain is the sum of the classes' terms, and their masses add up to the slack.

Cut the masses into equal cells. A logarithm lies below its tangent, so on a cell:

- with tangents at the middle for the numerators, the log joint is at most a convex function. Its
  exponential is convex too, and lies below its chord;
- with tangents for the denominators, the log joint is at least a concave function, and so at least
  that function's chord. The exponential of the chord lies above its own tangent.

Either way a class's term is at least a line on each cell. Give each grid point the lower of its
two lines' values, and join those. The sum of such broken lines is least at a vertex, where all the
masses but one are on the grid, and then so is the last. Hence

    least expected gain >= least sum of those values over the grid,

and the terms' own values on the grid are attained. The two differ by the square of a cell's width.
"""

from __future__ import annotations

import math

import numpy as np

from credalnet._arrays import Bools, Codes, Floats
from credalnet._jit import inner_kernel, kernel
from credalnet.classifiers.naive.worst_prior import GlobalPriors

_CELL_COUNTS = (1, 8, 64, 512, 4096)
_LARGEST_LOG = 300.0


@kernel
def favoured_by_every_prior(
    priors: GlobalPriors, slots: Codes, class_counts: Floats, gains: Floats
) -> Bools:
    """Tell whether each gamble gains under every prior. Each argument has a line for each gamble.

    If the finest grid cannot tell, the answer is no.
    """
    answers = np.zeros(len(gains), np.bool_)
    for at in range(len(gains)):
        for cells in _CELL_COUNTS:
            attained, bounds = _terms(priors, slots[at], class_counts[at], gains[at], cells)
            if _least_sum(attained) <= 0:
                break
            if _least_sum(bounds) > 0:
                answers[at] = True
                break
    return answers


@kernel
def _terms(
    priors: GlobalPriors, slots: Codes, class_counts: Floats, gains: Floats, cells: int
) -> tuple[Floats, Floats]:
    """Return the classes' terms at the grid points, and the lower bounds to join by lines."""
    attained, bounds = np.zeros((len(gains), cells + 1)), np.zeros((len(gains), cells + 1))
    width, most, scale = priors.slack / cells, priors.floor + priors.slack, -np.inf
    for label in range(len(gains)):
        if gains[label] < 0:
            loser = (label, class_counts[label], True)
            scale = max(scale, _log_joint(priors, slots, loser, most, most, most))
    scale = scale if scale > -np.inf else 0.0
    for label, gain in enumerate(gains):
        if gain == 0:
            continue
        side = (label, class_counts[label], gain < 0)
        for point in range(cells + 1):
            x = priors.floor + point * width
            joint = _log_joint(priors, slots, side, x, x, x) - scale
            attained[label, point] = gain * math.exp(min(joint, _LARGEST_LOG))
            bounds[label, point] = attained[label, point]
        for cell in range(cells):
            start = priors.floor + cell * width
            middle, end = start + width / 2, start + width
            if gain < 0:
                left = math.exp(_log_joint(priors, slots, side, start, middle, start) - scale)
                right = math.exp(_log_joint(priors, slots, side, end, middle, end) - scale)
            else:
                left, right = _tangent_of_exponential(
                    min(
                        _log_joint(priors, slots, side, start, start, middle) - scale, _LARGEST_LOG
                    ),
                    min(_log_joint(priors, slots, side, end, end, middle) - scale, _LARGEST_LOG),
                )
            bounds[label, cell] = min(bounds[label, cell], gain * left)
            bounds[label, cell + 1] = min(bounds[label, cell + 1], gain * right)
    return attained, bounds


@inner_kernel
def _tangent_of_exponential(left: float, right: float) -> tuple[float, float]:
    """Return the ends of a line below the exponential of the chord from `left` to `right`."""
    if min(left, right) == -np.inf:
        return 0.0, 0.0
    if abs(right - left) > 1:
        return math.exp(min(left, right)), math.exp(min(left, right))
    middle, rise = math.exp((left + right) / 2), (right - left) / 2
    return middle * (1 - rise), middle * (1 + rise)


@inner_kernel
def _log_joint(
    priors: GlobalPriors,
    slots: Codes,
    side: tuple[int, float, bool],
    x: float,
    above: float,
    below: float,
) -> float:
    """Return a log joint at the mass x, with tangents at `above` and `below` the fraction bar.

    `side` has the class, its number of rows, and whether the greatest joint is wanted.
    """
    label, rows, is_upper = side
    counts = priors.most if is_upper else priors.least
    total = _tangent_of_log(rows, 1.0, x, above)
    for slot in slots:
        if priors.options[slot, 0] < priors.options[slot, 1]:
            share = priors.shares[slot] + is_upper * priors.epsilon
            total += _tangent_of_log(counts[slot, label], share, x, above)
            total -= _tangent_of_log(priors.totals[slot, label], 1.0, x, below)
    return total


@inner_kernel
def _tangent_of_log(count: float, share: float, x: float, at: float) -> float:
    value = count + share * at
    return math.log(value) + share * (x - at) / value if value > 0 else -np.inf


@kernel
def _least_sum(terms: Floats) -> float:
    """Share all the cells among the classes so that the sum of their terms is least."""
    least = terms[0].copy()
    for label in range(1, len(terms)):
        for total in range(len(least) - 1, -1, -1):
            best = np.inf
            for own in range(total + 1):
                best = min(best, least[total - own] + terms[label, own])
            least[total] = best
    return least[-1]
