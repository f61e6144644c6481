"""The best fit of a naive Bayes model in which a gamble on several classes does not gain.

With P_c for P(class c, row), the constraint is that the sum of the gains g_c P_c is at most that of
the losses |g_d| P_d. For any shares b of the losses,

    log of the sum of the losses >= sum of b_d log(|g_d| P_d / b_d),

with equality if the shares are in proportion to the losses. With the right side in the constraint
the problem is convex, and as in `fit` its solution moves t copies of the row: m_c out of each class
that gains, in proportion to g_c P_c, and t b_d into each that loses. EM then renews the shares, and
the weights of the semi-supervised fit. There may be several peaks, so it starts once for each class
that could be the greatest loss.
"""

from __future__ import annotations

import math

import numpy as np

from credalnet._arrays import Codes, Floats, Ints
from credalnet._jit import inner_kernel, kernel
from credalnet.classifiers.likelihood.fit import (
    LOGIT_RANGE,
    MAX_STEPS,
    ROOT_TOLERANCE,
    FreeFit,
    Tally,
    gain_of,
    gather,
    growth,
    least_count,
    log_joint,
    log_sum,
)

_NEGLIGIBLE, _LEAST_RISE = 1e-13, 1e-9
_LONGEST_STEP, _ROOT_STEPS = 30.0, 200


@kernel
def log_likelihoods_against(
    tally: Tally,
    slots: Codes,
    free: FreeFit,
    rows: Ints,
    gains: Floats,
    ceilings: Floats,
    low: float,
    high: float,
) -> Floats:
    """Return the best log relative likelihood of a model in which each gamble does not gain.

    `ceilings` bound that for the models in which each class is the greatest loss. Below `low` a
    result may be only an upper bound, and from `high` on only a lower bound.
    """
    class_count = len(tally.classes)
    counts = np.empty((class_count, 1 + slots.shape[1], 2))
    results = np.empty(len(rows))
    for at, row in enumerate(rows):
        results[at] = ceilings[at].max()
        if results[at] < low:
            continue
        gather(tally, slots[row], counts)
        best, losses = -np.inf, (gains[at] < 0) * 0.1 / (gains[at] < 0).sum()
        for leader in range(class_count):
            for start in range(class_count if tally.is_semi_supervised else 1):
                wanted = max(best, low)
                if best >= high or gains[at, leader] >= 0 or ceilings[at, leader] < wanted:
                    break
                shares, weights = losses.copy(), np.zeros(class_count)
                shares[leader] += 0.9
                if tally.is_semi_supervised:
                    if free.units[row, start] - free.gains[row] < wanted - math.log(class_count):
                        continue
                    weights += 0.1 / class_count
                    weights[start] += 0.9
                top = _climb(counts, gains[at], weights, shares, free.gains[row] + high)
                best = max(best, top - free.gains[row])
        results[at] = min(best, 0.0)
    return results


@kernel
def _climb(counts: Floats, gains: Floats, weights: Floats, shares: Floats, enough: float) -> float:
    """Run EM from some weights, which are zero if supervised, to the top or to `enough`."""
    copies, joints, losses = np.empty(len(gains)), np.empty(len(gains)), np.empty(len(gains))
    value, level = -np.inf, np.nan
    for _ in range(MAX_STEPS):
        moved, level = _balance(counts, gains, weights, shares, level, copies, joints)
        last, value = value, 0.0
        for label, gain in enumerate(gains):
            if abs(weights[label] + copies[label]) > _NEGLIGIBLE:
                value += gain_of(counts[label], weights[label] + copies[label])
            value -= growth(0.0, weights[label])
            if abs(copies[label]) > _NEGLIGIBLE:
                value += copies[label] * math.log(-gain * moved / copies[label])
            losses[label] = math.log(-gain) + joints[label] if gain < 0 else -np.inf
        if value >= enough or not value > last + _LEAST_RISE:
            break
        _renew(shares, losses)
        if weights.any():
            _renew(weights, joints)
    return value


@inner_kernel
def _renew(shares: Floats, logs: Floats) -> None:
    """Put the shares in proportion to some exponentials."""
    total = log_sum(logs)
    for label in range(len(shares)):
        share = math.exp(logs[label] - total)
        shares[label] = share if share > _NEGLIGIBLE else 0.0


@kernel
def _balance(
    counts: Floats,
    gains: Floats,
    weights: Floats,
    shares: Floats,
    level: float,
    copies: Floats,
    joints: Floats,
) -> tuple[float, float]:
    """Find the copies that meet the constraint, and the log joints. Return their sum and level.

    Each class that gains gives up ``exp(level) g_c P_c`` copies, and the excess of the gains over
    the losses falls as the level rises. The search starts from `level`, unless that is NaN.
    """
    gained = -np.inf
    for label, gain in enumerate(gains):
        copies[label], joints[label] = 0.0, log_joint(counts[label], weights[label])[0]
        if gain > 0:
            if weights[label] + least_count(counts[label]) == 0:
                joints[label] = -np.inf  # It costs nothing to make it so.
            gained = np.logaddexp(gained, math.log(gain) + joints[label])
    if gained <= _lose(counts, gains, weights, shares, 0.0, copies, joints)[0]:
        return 0.0, level
    low, high = LOGIT_RANGE[0] - gained, np.inf
    level = level if level > low else -gained
    for _ in range(_ROOT_STEPS):
        moved = rate = 0.0
        for label, gain in enumerate(gains):
            if gain > 0:
                taken, speed, joints[label] = _take(
                    counts[label], weights[label], level + math.log(gain)
                )
                copies[label], moved, rate = -taken, moved + taken, rate + speed
        lost, slope = _lose(counts, gains, weights, shares, moved, copies, joints)
        excess = math.log(moved) - level - lost
        if abs(excess) < ROOT_TOLERANCE or high - low < ROOT_TOLERANCE:
            break
        low, high = (level, high) if excess > 0 else (low, level)
        step = excess / max(1 - rate / moved + slope * rate, ROOT_TOLERANCE)
        level += min(step, _LONGEST_STEP)
        if not low < level < high:
            level = (low + high) / 2 if high < np.inf else low + ROOT_TOLERANCE
    return moved, level


@kernel
def _lose(
    counts: Floats,
    gains: Floats,
    weights: Floats,
    shares: Floats,
    moved: float,
    copies: Floats,
    joints: Floats,
) -> tuple[float, float]:
    """Share some copies among the losses. Return the bound of their log sum, and its derivative."""
    lost = slope = 0.0
    for label, share in enumerate(shares):
        if share > 0:
            copies[label] = moved * share
            joints[label], rise = log_joint(counts[label], weights[label] + copies[label])
            lost += share * (math.log(-gains[label] / share) + joints[label])
            slope += share**2 * rise
    return lost, slope


@inner_kernel
def _take(counts: Floats, weight: float, level: float) -> tuple[float, float, float]:
    """Solve ``log m = level + log joint without m copies``. Return m, dm / dlevel and the joint."""
    fewest, joint = least_count(counts), log_joint(counts, weight)[0]
    most, (low, high) = weight + fewest, LOGIT_RANGE
    if most == 0:
        return 0.0, 0.0, -np.inf
    if level + joint - math.log(most) < low:
        return math.exp(level + joint), math.exp(level + joint), joint
    logit = min(level + joint - math.log(most), 0.0)
    for _ in range(_ROOT_STEPS):
        share = 1 / (1 + math.exp(-logit))
        taken = share * most
        joint, slope = log_joint(counts, max(weight - taken, -fewest))
        excess = level + joint - math.log(taken)
        if abs(excess) < ROOT_TOLERANCE or high - low < ROOT_TOLERANCE:
            break
        low, high = (logit, high) if excess > 0 else (low, logit)
        logit += excess / ((1 + slope * taken) * (1 - share))
        if not low < logit < high:
            logit = (low + high) / 2
    is_exhausted = excess > math.sqrt(ROOT_TOLERANCE)
    return taken, 0.0 if is_exhausted else taken / (1 + slope * taken), math.log(taken) - level
