"""Closed forms for rows given by a lower and an upper bound on each entry.

Precise rows, contaminated rows and the imprecise Dirichlet model are all of this kind.
Arrays have shape (..., states).
"""

import math
from typing import TypeVar

import numpy as np

from credalnet._arrays import Bools, Floats

Amounts = TypeVar("Amounts", float, Floats)

ROUNDING = 1e-14
"""Mass that the sum of a row can gain or lose by floating-point rounding."""

NARROW = 1e-7
"""A range below this is blurred in the sum of its row, and in a list of vertices."""

FINE = 1e-5
"""An entry below this is measured in a unit of its own, since solvers' tolerances are absolute."""

_BLURRED = 1e-8
_LAST_DIGITS = 4e-16


def has_fine_sum(lower: Floats, upper: Floats) -> Bools:
    """Mark the rows whose tiny entries are bounded only by what the large ones leave.

    That difference is blurred in floats, so the closed forms do not serve such a row.

    >>> has_fine_sum(np.array([[0, 1 - 1e-15], [0, 0]]), np.array([[1, 1], [1e-15, 1]])).tolist()
    [True, False]
    """
    width, spare = upper - lower, 1 - lower.sum(axis=-1, keepdims=True)
    is_fine = (upper > 1 - _BLURRED) & (upper < 1)
    if is_fine.any():
        is_fine &= (spare - width > _LAST_DIGITS) & width.any(axis=-1, keepdims=True)
    if (is_scarce := (spare < _BLURRED) & (width > 0)).any():
        largest = np.take_along_axis(width, lower.argmax(axis=-1, keepdims=True), axis=-1)
        is_scarce &= width.sum(axis=-1, keepdims=True) - largest > spare + _LAST_DIGITS
        is_fine |= is_scarce & (np.where(spare > _LAST_DIGITS, lower, upper) < _BLURRED)
    return np.asarray(is_fine.any(axis=-1))


def tighten(lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
    """Shrink each interval to the values that some distribution of its row reaches.

    >>> tighten(np.array([0.25, 0.0]), np.array([0.5, 1.0]))
    (array([0.25, 0.5 ]), array([0.5 , 0.75]))
    """
    spare = 1 - lower.sum(axis=-1, keepdims=True)
    excess = upper.sum(axis=-1, keepdims=True) - 1
    least, most = within_slack(lower, upper, spare, excess)
    # An entry that the others determine is one number, though its two sums may round apart.
    is_alone = (lower < upper).sum(axis=-1, keepdims=True) == 1
    return np.where(is_alone & (upper - lower > ROUNDING), most, least), most


def within_slack(
    lower: Amounts, upper: Amounts, spare: Amounts, excess: Amounts
) -> tuple[Amounts, Amounts]:
    """Let entries rise by their row's `spare` mass at most, and fall by its `excess` at most.

    It has no branches, so that it serves arrays and, once compiled, single numbers in a kernel.
    """
    # A bound that only rounding would move stays: a stated 1e-20 is better than 1 - (1 - 1e-20).
    width = upper - lower
    falls_short, rises_short = width > excess + ROUNDING, width > spare + ROUNDING
    least = falls_short * (upper - excess * (excess > 0)) + np.logical_not(falls_short) * lower
    most = rises_short * (lower + spare * (spare > ROUNDING)) + np.logical_not(rises_short) * upper
    return np.minimum(least, most), most


def interval_centre(lower: Floats, upper: Floats) -> Floats:
    """Return a distribution in each row that is positive wherever any one is.

    The bounds must be tight.
    """
    width = upper - lower
    total = width.sum(axis=-1, keepdims=True)
    spare = 1 - lower.sum(axis=-1, keepdims=True)
    share = np.divide(spare, total, out=np.full_like(total, 0.5), where=total > ROUNDING)
    return lower + width * np.clip(share, 0, 1)


def rebalanced(point: Floats, lower: Floats, upper: Floats) -> Floats:
    """Make one row sum to 1 within its bounds, by moving its largest entries first."""
    point = point.copy()
    for entry in np.argsort(-point):
        if abs(missing := 1 - math.fsum(point)) <= _LAST_DIGITS:
            break
        point[entry] = min(max(point[entry] + missing, lower[entry]), upper[entry])
    return point


def interval_vertices(lower: Floats, upper: Floats, limit: int) -> Floats | None:
    """List the vertices of one row, shape (vertices, states), or None if more than `limit`.

    At a vertex all entries but at most one lie at a bound. The bounds must be tight.
    """
    width = upper - lower
    room_from = np.append(np.cumsum(width[::-1])[::-1], 0)
    vertices: list[Floats] = []
    # Decide which entries rise to their upper bound. Each item holds the next entry, the mass
    # left, the entries raised, and the widest entry passed over, which could take the rest.
    pending: list[tuple[int, float, list[int], float]] = [(0, 1 - lower.sum(), [], 0)]
    while pending and len(vertices) <= limit:
        entry, mass, raised, widest = pending.pop()
        if mass < -ROUNDING or mass - room_from[entry] > max(widest - ROUNDING, ROUNDING):
            continue
        if entry < len(width) and mass > ROUNDING:
            pending.append((entry + 1, mass, raised, max(widest, width[entry])))
            if width[entry] > 0:
                pending.append((entry + 1, mass - width[entry], [*raised, entry], widest))
            continue
        corner = lower.copy()
        corner[raised] = upper[raised]
        if mass <= ROUNDING:
            vertices.append(corner)
        else:
            takers = np.flatnonzero(upper - corner > mass + ROUNDING)
            for taker in takers[: limit + 1]:
                vertices.append(corner.copy())
                vertices[-1][taker] += mass
    if len(vertices) > limit:
        return None
    return np.array(vertices or [interval_centre(lower, upper)])
