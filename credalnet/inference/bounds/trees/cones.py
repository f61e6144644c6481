"""Thin out a set of rays to a stated accuracy, for any number of states.

Two rays p and q are *within* d of each other if max(p / q) / min(p / q) <= exp(d), and they have
the same zeros. This is Hilbert's projective metric. It bounds relative errors, so it suits tiny
entries too.

The geometry only proposes what to drop. A ray goes once it has been compared with a mixture of kept
rays, in sums that have no subtraction, so no rounding in the geometry can lose a ray that matters.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from credalnet._arrays import Bools, Floats, Ints
from credalnet._jit import ZERO, inner_kernel, kernel
from credalnet.inference.bounds.meter import STOP

_LEAST_LOG = -200.0
"""A ray with a smaller positive entry is always kept, since a product of three might underflow."""

_BARRED = -1e300
"""The slope in a state where a point is 0, since no ray that is positive there can serve."""


class _Work(NamedTuple):
    """Room for the search for one mixture."""

    direction: Floats
    reaches: Floats  # How far each ray goes in the direction.
    used: Ints  # The rays of the mixture.
    weights: Floats
    fitted: Floats  # Their weights by least squares, which may be negative.
    basis: Floats  # Gram and Schmidt's rows for the rays in use, and then the residual.
    parts: Floats  # The triangle that goes with `basis`.


@kernel
def distributions(logs: Floats) -> tuple[Floats, Bools, Ints]:
    """Return the rays with sum 1, those that are too steep to judge, and the numbers of the rest.

    Each state is first scaled so that it is large in some ray, which changes no distance. Rays of
    zeros are in neither group.
    """
    count, states = logs.shape
    scales = np.full(states, -1e300)
    for ray in range(count):
        top = -1e300
        for state in range(states):
            top = max(top, logs[ray, state])
        for state in range(states):
            scales[state] = max(scales[state], logs[ray, state] - top)
    points, steep = np.empty((count, states)), np.zeros(count, np.bool_)
    judged, found = np.empty(count, np.int64), 0
    for ray in range(count):
        top, total = -math.inf, 0.0
        for state in range(states):
            top = max(top, logs[ray, state] - scales[state])
        if top == -math.inf:
            continue
        for state in range(states):
            entry = logs[ray, state] - scales[state] - top
            steep[ray] |= -math.inf < entry < _LEAST_LOG
            points[ray, state] = math.exp(entry)
            total += points[ray, state]
        for state in range(states):
            points[ray, state] /= total
        if not steep[ray]:
            judged[found], found = ray, found + 1
    return points, steep, judged[:found]


@kernel
def thin(
    points: Floats, judged: Ints, kept: Bools, accuracy: float, most: int, meter: Ints
) -> float:
    """Mark some rays as `kept`, and return how far any other is from a mixture of them.

    That is at most `accuracy`, or else inf, if it would take more than the `most` rays or the
    `meter` is stopped. This is Clarkson's method: where a ray is not near the cone so far, the
    direction in which it sticks out picks a further extreme ray.
    """
    states, limit, worst = points.shape[1], math.exp(accuracy), 1.0
    # These two have a column for each ray, so that the processor can price several at once.
    cone, size, columns = np.empty((states, most)), ZERO, np.empty((states, len(judged)))
    for at in range(len(judged)):
        for state in range(states):
            columns[state, at] = points[judged[at], state]
    work = _Work(
        np.empty(states),
        np.empty(max(most, len(judged))),
        np.empty(states, np.int64),
        np.empty(states),
        np.empty(states),
        np.empty((states + 1, states)),
        np.empty((states + 1, states + 1)),
    )
    for ray in judged:
        if meter[STOP]:
            return math.inf
        while not kept[ray]:
            distance = _approach(points[ray], cone, size, limit, work)
            if distance <= limit:
                worst = max(worst, distance)
                break
            if size == most:
                return math.inf
            best = judged[_farthest(columns, len(judged), work)]
            best = ray if kept[best] else best
            kept[best] = True
            for state in range(states):
                cone[state, size] = points[best, state]
            size += 1
    return math.log(worst)


@inner_kernel
def _farthest(columns: Floats, count: int, work: _Work) -> int:
    """Return which of the first so many rays goes farthest in the direction."""
    reaches = work.reaches
    for ray in range(count):
        reaches[ray] = 0.0
    for state in range(len(columns)):
        slope, entries = work.direction[state], columns[state]
        for ray in range(count):
            reaches[ray] += slope * entries[ray]
    best, most = 0, -math.inf
    for ray in range(count):
        if reaches[ray] > most:
            best, most = ray, reaches[ray]
    return best


@inner_kernel
def _approach(point: Floats, cone: Floats, size: int, limit: float, work: _Work) -> float:
    """Return exp of the distance to a mixture, as soon as that is within the limit.

    This is Lawson and Hanson's non-negative least squares, in units of the point's own entries. If
    the limit is not met, the direction leads from the cone to the point.
    """
    used, weights, fitted = work.used, work.weights, work.fitted
    states, count, distance, unchanged = len(point), ZERO, math.inf, ZERO
    for _ in range(8 * states):
        _fit(point, cone, unchanged, count, work)
        # Go towards the fit until a weight would turn negative, and let that ray go.
        share, leaving = 1.0, -1
        for at in range(count):
            if not fitted[at] > 0:
                reached = weights[at] / (weights[at] - fitted[at]) if weights[at] > 0 else 0.0
                if leaving < 0 or reached < share:
                    share, leaving = reached, at
        if leaving >= 0:
            for at in range(count):
                weights[at] += share * (fitted[at] - weights[at])
            count, unchanged = count - 1, leaving
            used[leaving], weights[leaving] = used[count], weights[count]
            continue
        distance = _distance(point, cone, used[:count], fitted)
        for state in range(states):
            residual = work.basis[count, state]
            work.direction[state] = residual / point[state] if point[state] > 0 else _BARRED
        if distance <= limit or count == states or size == 0:
            break
        entering = _farthest(cone, size, work)
        if not _is_a_gain(entering, count, work):
            break
        for at in range(count):
            weights[at] = fitted[at]
        used[count], weights[count], unchanged, count = entering, 0.0, count, count + 1
    return distance


@inner_kernel
def _is_a_gain(ray: int, count: int, work: _Work) -> bool:
    for at in range(count):
        if work.used[at] == ray:
            return False
    return bool(work.reaches[ray] > 0)


@inner_kernel
def _fit(point: Floats, cone: Floats, unchanged: int, count: int, work: _Work) -> None:
    """Fit the point to the rays in use by least squares. The first few are as they were."""
    states, basis, parts, fitted = len(point), work.basis, work.parts, work.fitted
    for at in range(unchanged, count + 1):
        for state in range(states):
            entry = cone[state, work.used[at]] if at < count else point[state]
            basis[at, state] = entry / point[state] if point[state] > 0 else 0.0
        for earlier in range(at):
            parts[earlier, at] = 0.0
        for _ in range(2):  # Once more removes what rounding left.
            for earlier in range(at):
                part = 0.0
                for state in range(states):
                    part += basis[earlier, state] * basis[at, state]
                for state in range(states):
                    basis[at, state] -= part * basis[earlier, state]
                parts[earlier, at] += part
        if at < count:
            squares = 0.0
            for state in range(states):
                squares += basis[at, state] ** 2
            parts[at, at] = math.sqrt(squares)
            for state in range(states):
                basis[at, state] /= parts[at, at]
    for at in range(count - 1, -1, -1):
        fitted[at] = parts[at, count]
        for later in range(at + 1, count):
            fitted[at] -= parts[at, later] * fitted[later]
        fitted[at] /= parts[at, at]


@inner_kernel
def _distance(point: Floats, cone: Floats, used: Ints, weights: Floats) -> float:
    """Return exp of the distance to a mixture, whose weights are positive."""
    least, most = math.inf, 0.0
    for state in range(len(point)):
        mixed = 0.0
        for at in range(len(used)):
            mixed += weights[at] * cone[state, used[at]]
        if point[state] > 0:
            least, most = min(least, mixed / point[state]), max(most, mixed / point[state])
        elif mixed > 0:
            return math.inf
    return most / least if 0 < least <= most < math.inf else math.inf
