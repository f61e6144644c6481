"""Bounds on a learner's error from its sentry points and its mistakes."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable
from typing import Literal, TypeAlias

import numpy as np
from scipy import special
from scipy.optimize import brentq

from credalnet._arguments import as_count, check_choice, check_fraction
from credalnet.errors import LimitError
from credalnet.stats.parameters import Interval

BoundMethod: TypeAlias = Literal["compression", "support", "discarding", "published"]

MAX_SIZE = 2**40

_BOUNDS = ("compression", "support", "discarding", "published")
_EDGE = 2.0**-50
_SMALLEST_TAIL = 1e-250


def error_bound(
    size: int,
    sentries: int,
    mistakes: int = 0,
    *,
    level: float = 0.95,
    method: BoundMethod = "compression",
) -> Interval:
    """Bound the true error of a hypothesis learnt from independent cases.

    Parameters
    ----------
    size : int
        The number of training cases.
    sentries : int
        How many of the cases pin the hypothesis down: 1 for a threshold, 4 for a plane rectangle.
    mistakes : int
        How many of the cases it gets wrong.
    level : float in (0, 1)
    method : str
        "compression" holds for any learner whose hypothesis can be rebuilt from a list of that
        many cases, with any noise, and with both counts read off after learning. It alone gives a
        lower limit above 0. The others are tighter and need more:

        - "support": leaving out a case that is neither a sentry nor a mistake changes nothing,
          and any further case that the hypothesis gets wrong would change it;
        - "discarding": the tightest hypothesis of a convex family that still errs on each of a
          number of discarded cases, with both counts fixed beforehand;
        - "published": the limit of algorithmic inference, which holds for that tightest
          hypothesis with no mistakes, and may fail otherwise.

    Examples
    --------
    >>> error_bound(100, 4)
    error in [0, 0.233359] at level 0.95
    >>> error_bound(100, 4, method="published")
    error in [0, 0.0757108] at level 0.95
    """
    size = as_count(size, "the size", 1, MAX_SIZE)
    sentries = as_count(sentries, "sentries")
    mistakes = as_count(mistakes, "mistakes", most=size)
    check_fraction(level, "level")
    check_choice(method, "method", _BOUNDS)
    lower = 0.0
    if method == "compression" and mistakes > sentries:
        # The same argument, for the cases that the hypothesis gets right.
        lower = 1 - _upper_limit(size, sentries, size - mistakes, level, method)
    return Interval("error", lower, _upper_limit(size, sentries, mistakes, level, method), level)


def sample_size(
    error: float,
    sentries: int,
    mistakes: int = 0,
    *,
    level: float = 0.95,
    method: BoundMethod | Literal["closed-form"] = "compression",
) -> int:
    """Return the fewest cases for which `error_bound` is at most `error`.

    The method "closed-form" is the published formula, which is looser than "published" and needs
    the same conditions.

    Examples
    --------
    >>> [sample_size(0.1, 4, method=method) for method in ["published", "closed-form"]]
    [76, 165]
    """
    sentries = as_count(sentries, "sentries")
    mistakes = as_count(mistakes, "mistakes")
    check_fraction(error, "error")
    check_fraction(level, "level")
    check_choice(method, "method", (*_BOUNDS, "closed-form"))
    if method == "closed-form":
        return math.ceil(max(-2 * math.log(1 - level), 5.5 * (sentries + mistakes - 1)) / error)
    sizes = range(sentries + mistakes + 1, MAX_SIZE)
    at = bisect_left(
        sizes,
        True,
        key=lambda size: _log_excess(size, sentries, mistakes, level, method)(error) <= 0,
    )
    if at == len(sizes):
        raise LimitError(f"an error of {error:g} needs more than {MAX_SIZE:,} cases")
    return sizes[at]


def _upper_limit(
    size: int, sentries: int, mistakes: int, level: float, method: BoundMethod
) -> float:
    if sentries + mistakes >= size + (method in ("published", "discarding") and sentries > 0):
        return 1.0
    excess = _log_excess(size, sentries, mistakes, level, method)
    if excess(1 - _EDGE) > 0:
        return 1.0
    return float(brentq(excess, _EDGE, 1 - _EDGE, xtol=_EDGE)) if excess(_EDGE) > 0 else _EDGE


def _log_excess(
    size: int, sentries: int, mistakes: int, level: float, method: BoundMethod
) -> Callable[[float], float]:
    """Return a function of the error that is positive below the upper limit, and only there."""
    log_risk = math.log(1 - level)
    if method == "support":
        k = sentries + mistakes
        # Campi and Garatti (2018): risk * P(Bin(m + 1, e) > k) = e * (m + 1) * P(Bin(m, e) = k).
        return lambda error: (
            math.log(error * (size + 1))
            + _log_pmf(k, size, error)
            - log_risk
            - _log_cdf(size - k, size + 1, 1 - error)
        )
    if method == "compression":
        # A union over both limits, the number of sentries, and the lists of that many cases.
        ways = math.log(2 * (sentries + 1) * (sentries + 2)) + sentries * math.log(size)
        return lambda error: ways + _log_cdf(mistakes, size - sentries, error) - log_risk
    count = max(sentries, 1) + mistakes - 1
    # Campi and Garatti (2011) count the ways to choose the discarded cases.
    ways = _log_choose(count, mistakes) if method == "discarding" else 0.0
    return lambda error: ways + _log_cdf(count, size, error) - log_risk


def _log_choose(n: int, k: int) -> float:
    return -math.log(n + 1) - special.betaln(k + 1, n - k + 1)


def _log_pmf(k: int, n: int, p: float) -> float:
    return _log_choose(n, k) + special.xlogy(k, p) + special.xlog1py(n - k, -p)


def _log_cdf(k: int, n: int, p: float) -> float:
    """Return log P(Bin(n, p) <= k); where that underflows, a close bound from above."""
    if (cdf := special.betaincc(k + 1, n - k, p)) > _SMALLEST_TAIL:
        return math.log(cdf)
    # Going down from k, each term is at most this share of the one before.
    ratio = k * (1 - p) / ((n - k + 1) * p)
    return _log_pmf(k, n, p) - np.log1p(-ratio)
