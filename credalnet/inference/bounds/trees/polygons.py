"""Thin out a set of rays over three states, which is a polygon, by Quickhull.

This does what `cones.thin` does, with the same check of each dropped ray, many times faster.
"""

from __future__ import annotations

import math
from typing import TypeAlias

from credalnet._arrays import Bools, Floats, Ints
from credalnet._jit import ZERO, inner_kernel, kernel

Ray: TypeAlias = tuple[float, float, float]


@kernel
def thin(points: Floats, order: Ints, kept: Bools, accuracy: float) -> float:
    """Mark some rays of `order` as `kept`, and return how far any other is from their cone."""
    limit, worst = math.exp(accuracy), 1.0
    left, right = _two_ends(points, order)
    kept[left] = True
    kept[right] = True
    middle = _gather_outside(points, order, ZERO, len(order), left, right)
    # Each item is a chord, and the part of `order` that lies beyond it.
    pending = [(left, right, 0, middle), (right, left, middle, len(order))]
    while pending:
        left, right, start, end = pending.pop()
        a, b = _ray(points, left), _ray(points, right)
        distance = 1.0
        for at in range(start, end):
            distance = max(distance, _from_chord(_ray(points, order[at]), a, b))
            if distance > limit:
                break
        if distance <= limit:
            worst = max(worst, distance)
            continue
        apex = _move_farthest_first(points, order, start, end, a, b)
        kept[apex] = True
        middle = _gather_outside(points, order, start + 1, end, left, apex)
        inner = _gather_outside(points, order, middle, end, apex, right)
        pending.append((left, apex, start + 1, middle))
        pending.append((apex, right, middle, inner))
        for at in range(inner, end):
            distance = _from_triangle(_ray(points, order[at]), a, _ray(points, apex), b, limit)
            if distance <= limit:
                worst = max(worst, distance)
            else:
                kept[order[at]] = True
    return math.log(worst)


@inner_kernel
def _ray(points: Floats, at: int) -> Ray:
    return points[at, 0], points[at, 1], points[at, 2]


@inner_kernel
def _two_ends(points: Floats, order: Ints) -> tuple[int, int]:
    """Return the least and the greatest ray in the state that varies most."""
    ends, widest = (order[0], order[0]), 0.0
    for state in range(3):
        least = most = order[0]
        for at in order:
            least = at if points[at, state] < points[least, state] else least
            most = at if points[at, state] > points[most, state] else most
        if points[most, state] - points[least, state] > widest:
            ends, widest = (least, most), points[most, state] - points[least, state]
    return ends


@inner_kernel
def _volume(a: Ray, b: Ray, c: Ray) -> float:
    """Return the determinant, which is positive if c is beyond the chord from a to b.

    Subtracting a first keeps the digits of rays that are close together.
    """
    u, v = (b[0] - a[0], b[1] - a[1], b[2] - a[2]), (c[0] - a[0], c[1] - a[1], c[2] - a[2])
    return (
        a[0] * (u[1] * v[2] - u[2] * v[1])
        + a[1] * (u[2] * v[0] - u[0] * v[2])
        + a[2] * (u[0] * v[1] - u[1] * v[0])
    )


@inner_kernel
def _gather_outside(
    points: Floats, order: Ints, start: int, end: int, left: int, right: int
) -> int:
    """Move the rays beyond a chord to the front of a part of `order`, and return where they end."""
    a, b = _ray(points, left), _ray(points, right)
    for at in range(start, end):
        if _volume(a, b, _ray(points, order[at])) > 0:
            order[start], order[at] = order[at], order[start]
            start += 1
    return start


@inner_kernel
def _move_farthest_first(points: Floats, order: Ints, start: int, end: int, a: Ray, b: Ray) -> int:
    best, most = start, -math.inf
    for at in range(start, end):
        volume = _volume(a, b, _ray(points, order[at]))
        if volume > most:
            best, most = at, volume
    order[start], order[best] = order[best], order[start]
    return order[start]


@inner_kernel
def _from_mixture(p: Ray, a: Ray, b: Ray, c: Ray, weights: Ray) -> float:
    """Return exp of the distance from p to a mixture. The weights are not negative."""
    total = weights[0] + weights[1] + weights[2]
    if not 0 < total < math.inf:
        return math.inf
    least, most = math.inf, 0.0
    for state in range(3):
        mixed = weights[0] / total * a[state] + weights[1] / total * b[state]
        mixed += weights[2] / total * c[state]
        if p[state] > 0:
            least, most = min(least, mixed / p[state]), max(most, mixed / p[state])
        elif mixed > 0:
            return math.inf
    return most / least if least > 0 else math.inf


@inner_kernel
def _spread(p: Ray, a: Ray) -> float:
    """Return the range of a / p, or inf if a is positive where p is not."""
    least, most = math.inf, 0.0
    for state in range(3):
        if p[state] > 0:
            least, most = min(least, a[state] / p[state]), max(most, a[state] / p[state])
        elif a[state] > 0:
            return math.inf
    return most - least


@inner_kernel
def _from_chord(p: Ray, a: Ray, b: Ray) -> float:
    """If p is a mixture of a and b, then their ratios to it vary inversely to their weights."""
    off_a, off_b = _spread(p, a), _spread(p, b)
    if off_a == 0 or off_b == math.inf:
        off_a, off_b = 0.0, 1.0
    elif off_a == math.inf:
        off_a, off_b = 1.0, 0.0
    return _from_mixture(p, a, b, b, (off_b, off_a, 0.0))


@inner_kernel
def _from_triangle(p: Ray, a: Ray, b: Ray, c: Ray, enough: float) -> float:
    weights = abs(_volume(p, b, c)), abs(_volume(p, c, a)), abs(_volume(p, a, b))
    distance = _from_mixture(p, a, b, c, weights)
    if distance > enough:
        return min(_from_chord(p, a, b), _from_chord(p, b, c), _from_chord(p, c, a))
    return distance
