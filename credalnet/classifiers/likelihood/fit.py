"""The best fit of a naive Bayes model in which one class does not beat another.

Add z copies of the test row to a class's counts. The greatest log likelihood then grows by
``gain(z)``, whose derivative is, up to a constant, the class's fitted ``log P(class, row)``. The
best fit with ``P(class, row) <= r P(rival, row)`` moves t copies from the class to the rival, where
t is the constraint's Lagrange multiplier: the root of a decreasing function.
By weak duality, for every t >= 0,

    best constrained gain <= gain of the class(-t) + gain of the rival(t) + t ln r,

because the right side is the unconstrained maximum of the log likelihood plus t times the
constraint's slack. So an inexact root overstates how well the rival can do, and never rules it out.

The semi-supervised fit also holds the test row itself, shared between the classes by weights q
that EM finds. With the row given wholly to class e, let the best fit be ``units[e]``. The optimum
then lies between the maximum and the log-sum-exp of the units: the likelihood is a sum over e, and
the maximum of a sum is at least that of any term and at most the sum of the terms' maxima.

For one test row, `counts` has the shape (classes, 1 + features, 2). It holds each class's rows, and
then for each feature its matching and its observed rows.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from credalnet._arrays import Codes, Floats, Ints
from credalnet._jit import inner_kernel, kernel

_NO_CLASS = -1
_NO_LIMIT = (_NO_CLASS, _NO_CLASS, 0.0)
_SAFE_PRODUCT = 1e-150
ROOT_TOLERANCE = 1e-10
LOGIT_RANGE = (-40.0, 32.0)
WEIGHT_TOLERANCE = 1e-8
MAX_STEPS = 2_000


class Tally(NamedTuple):
    """Counts by slot and class. A gap's slot matches all the rows, so that it has no effect."""

    classes: Floats
    matching: Floats
    observed: Floats
    is_semi_supervised: bool


class FreeFit(NamedTuple):
    """The best fit without a constraint: its gain, and by class its log joints and the units."""

    gains: Floats
    joints: Floats
    units: Floats


@kernel
def fit_freely(tally: Tally, slots: Codes, fit: FreeFit) -> None:
    """Fill in `fit`, which holds zeros, for each row."""
    class_count = len(tally.classes)
    counts = np.empty((class_count, 1 + slots.shape[1], 2))
    for row in range(len(slots)):
        gather(tally, slots[row], counts)
        for label in range(class_count):
            if tally.is_semi_supervised:
                fit.units[row, label] = gain_of(counts[label], 1.0)
            else:
                fit.joints[row, label] = log_joint(counts[label], 0.0)[0]
        if tally.is_semi_supervised:
            fit.gains[row] = _best_run(counts, fit.units[row], _NO_LIMIT, np.inf, fit.joints[row])


@kernel
def log_relative_likelihoods(
    tally: Tally,
    slots: Codes,
    free: FreeFit,
    pairs: tuple[Ints, Ints, Ints],
    log_ratios: Floats,
    low: float,
    high: float,
) -> Floats:
    """Return, for each pair, the best log relative likelihood with at most that log ratio.

    Below `low` a result may be only an upper bound, and from `high` on only a lower bound.
    """
    rows, classes, rivals = pairs
    class_count = len(tally.classes)
    counts = np.empty((class_count, 1 + slots.shape[1], 2))
    units, joints = np.empty(class_count), np.empty(class_count)
    results = np.zeros(len(rows))
    gathered = -1
    for pair in range(len(rows)):
        row, own, rival, log_ratio = rows[pair], classes[pair], rivals[pair], log_ratios[pair]
        if free.joints[row, own] <= log_ratio + free.joints[row, rival]:
            continue
        if row != gathered:
            gather(tally, slots[row], counts)
            gathered = row
        gain = _pair_gain(counts[own], counts[rival], 0.0, 0.0, log_ratio)
        if tally.is_semi_supervised:
            for label in range(class_count):
                units[label] = free.units[row, label] + gain
            units[own] = _pair_gain(counts[own], counts[rival], 1.0, 0.0, log_ratio)
            units[rival] = _pair_gain(counts[own], counts[rival], 0.0, 1.0, log_ratio)
            gain = log_sum(units)
            if gain - free.gains[row] >= low:
                enough = free.gains[row] + high
                gain = _best_run(counts, units, (own, rival, log_ratio), enough, joints)
        results[pair] = min(gain - free.gains[row], 0.0)
    return results


@inner_kernel
def gather(tally: Tally, slots: Codes, counts: Floats) -> None:
    for label in range(len(counts)):
        counts[label, 0, 0] = tally.classes[label]
        for feature in range(len(slots)):
            counts[label, 1 + feature, 0] = tally.matching[slots[feature], label]
            counts[label, 1 + feature, 1] = tally.observed[slots[feature], label]


@kernel
def _best_run(
    counts: Floats, units: Floats, limit: tuple[int, int, float], enough: float, joints: Floats
) -> float:
    """Run EM from several starts until one gains `enough`, and leave the best one's `joints`.

    The first start weighs the classes by their units. At the optimum a class's weight is at most
    ``exp(units - gain)`` and some weight is at least 1 / classes, so few classes can lead it, and
    each of those has a start of its own.
    """
    class_count = len(units)
    weights, trial = np.empty(class_count), np.empty(class_count)
    best, total = -np.inf, log_sum(units)
    for start in range(-1, class_count):
        if start >= 0 and units[start] < best - math.log(class_count):
            continue
        for label in range(class_count):
            if start < 0:
                weights[label] = math.exp(units[label] - total)
            else:
                weights[label] = 0.1 / class_count + (0.9 if label == start else 0.0)
        gain = _run(counts, weights, limit, trial)
        if gain > best:
            best = gain
            for label in range(class_count):
                joints[label] = trial[label]
        if best >= enough:
            break
    return best


@kernel
def _run(counts: Floats, weights: Floats, limit: tuple[int, int, float], joints: Floats) -> float:
    """Climb by EM from some weights, and return the gain at the top."""
    own, rival, log_ratio = limit
    for _ in range(MAX_STEPS):
        for label in range(len(counts)):
            joints[label] = log_joint(counts[label], weights[label])[0]
        if own != _NO_CLASS:
            moved, joints[own] = _move(
                counts[own], counts[rival], weights[own], weights[rival], log_ratio
            )
            if moved > 0:
                joints[rival] = joints[own] - log_ratio
        total, change = log_sum(joints), 0.0
        for label in range(len(counts)):
            weight = math.exp(joints[label] - total)
            change = max(change, abs(weight - weights[label]))
            weights[label] = weight
        if change < WEIGHT_TOLERANCE:
            break
    gain = 0.0
    for label in range(len(counts)):
        gain -= growth(0.0, weights[label])
        if label == own:
            gain += _pair_gain(counts[own], counts[rival], weights[own], weights[rival], log_ratio)
        elif label != rival:
            gain += gain_of(counts[label], weights[label])
    return gain


@inner_kernel
def _pair_gain(
    own: Floats, rival: Floats, weight: float, rival_weight: float, log_ratio: float
) -> float:
    """Return the two classes' best gain under the constraint. An inexact root only raises it."""
    moved = _move(own, rival, weight, rival_weight, log_ratio)[0]
    return gain_of(own, weight - moved) + gain_of(rival, rival_weight + moved) + moved * log_ratio


@inner_kernel
def _move(
    own: Floats, rival: Floats, weight: float, rival_weight: float, log_ratio: float
) -> tuple[float, float]:
    """Return how many copies the constraint moves to the rival, and the class's log joint then."""
    fewest = least_count(own)
    most = weight + fewest
    joint = log_joint(own, weight)[0]
    ceiling = log_joint(rival, rival_weight)[0] + log_ratio
    if most == 0 or joint <= ceiling:
        return 0.0, min(joint, ceiling)
    # The excess has a logarithmic pole at each end, so Newton's method runs on the logit.
    (low, high), logit = LOGIT_RANGE, 0.0
    for _ in range(MAX_STEPS):
        share = 1 / (1 + math.exp(-logit))
        moved = share * most
        joint, slope = log_joint(own, max(weight - moved, -fewest))
        ceiling, rival_slope = log_joint(rival, rival_weight + moved)
        ceiling += log_ratio
        if abs(joint - ceiling) < ROOT_TOLERANCE or high - low < ROOT_TOLERANCE:
            break
        low, high = (logit, high) if joint > ceiling else (low, logit)
        logit += (joint - ceiling) / ((slope + rival_slope) * moved * (1 - share))
        if not low < logit < high:
            logit = (low + high) / 2
    return moved, min(joint, ceiling)


@inner_kernel
def least_count(counts: Floats) -> float:
    """Return how many copies of the row can be taken out of a class's counts."""
    fewest = counts[0, 0]
    for feature in range(1, len(counts)):
        fewest = min(fewest, counts[feature, 0])
    return fewest


@inner_kernel
def log_joint(counts: Floats, copies: float) -> tuple[float, float]:
    """Return a class's fitted log joint with that many copies of the row, and its derivative."""
    product = counts[0, 0] + copies
    total, slope = 0.0, 1 / product
    for feature in range(1, len(counts)):
        if counts[feature, 0] < counts[feature, 1]:
            matching, observed = counts[feature, 0] + copies, counts[feature, 1] + copies
            scale = 1 / observed
            product *= matching * scale
            slope += 1 / matching - scale
            if product < _SAFE_PRODUCT:
                total += np.log(product)
                product = 1.0
    return total + np.log(product), slope


@inner_kernel
def gain_of(counts: Floats, copies: float) -> float:
    """Return how much that many copies of the row add to a class's greatest log likelihood."""
    gain = growth(counts[0, 0], copies)
    for feature in range(1, len(counts)):
        if counts[feature, 0] < counts[feature, 1]:
            gain += growth(counts[feature, 0], copies) - growth(counts[feature, 1], copies)
    return gain


@inner_kernel
def growth(count: float, copies: float) -> float:
    """Return how n ln n changes as `count` gains `copies`, without cancelling large numbers."""
    if count == 0:
        return copies * math.log(copies) if copies > 0 else 0.0
    if copies / count <= -1:
        return -count * math.log(count)
    return copies * math.log(count + copies) + count * math.log1p(copies / count)


@inner_kernel
def log_sum(logs: Floats) -> float:
    largest, total = -np.inf, 0.0
    for value in logs:
        largest = max(largest, value)
    for value in logs:
        total += math.exp(value - largest)
    return largest + math.log(total)
