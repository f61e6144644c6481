"""Three ways from counts to an interval for each entry of a row.

Each lower bound rises with an entry's hits and falls with its misses, and each upper bound is one
minus the lower bound of the other states together. So the extreme counts give the extreme bounds.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from credalnet._arguments import check_between, check_fraction
from credalnet._arrays import Floats
from credalnet.data.counts import EntryCounts
from credalnet.errors import DataError

_NEWTON_STEPS = 100


@dataclass(frozen=True)
class Estimator:
    """The imprecise Dirichlet model, unless `confidence` or `likelihood` is set."""

    s: float
    confidence: float | None
    likelihood: float | None

    def __post_init__(self) -> None:
        check_between(self.s, "s", 0)
        if (self.s != 1) + (self.confidence is not None) + (self.likelihood is not None) > 1:
            raise DataError("give only one of `s`, `confidence` and `likelihood`")
        for name, value in (("confidence", self.confidence), ("likelihood", self.likelihood)):
            if value is not None:
                check_fraction(value, name)

    def intervals(self, counts: EntryCounts) -> tuple[Floats, Floats]:
        """Return each entry's least and greatest value over all completions of the cases."""
        states = counts.most_hits.shape[1]
        if states == 1:
            return np.ones_like(counts.most_hits), np.ones_like(counts.most_hits)
        lower = self._lower(counts.fewest_hits, counts.most_misses, states)
        if self.confidence is None and self.likelihood is None:
            # Written out, since one minus a number near 1 would lose a rare state's digits.
            upper = _share(counts.most_hits + self.s, counts.fewest_misses, 1.0)
        else:
            upper = 1 - self._lower(counts.fewest_misses, counts.most_hits, states)
        return lower, upper

    def _lower(self, hits: Floats, misses: Floats, states: int) -> Floats:
        if self.confidence is None and self.likelihood is None:
            return _share(hits, misses + self.s, 0.0)
        lower, seen = np.zeros_like(hits), hits > 0
        if self.confidence is not None:
            from scipy.special import betaincinv

            # A row's Clopper-Pearson limits share the risk. A binary row has only two of them.
            risk = (1 - self.confidence) / (2 if states == 2 else 2 * states)
            lower[seen] = betaincinv(hits[seen], misses[seen] + 1, risk)
        elif self.likelihood is not None:
            lower[seen] = _least_likely(hits[seen], misses[seen], self.likelihood)
        return lower


def _share(part: Floats, rest: Floats, if_empty: float) -> Floats:
    total = part + rest
    return np.divide(part, total, out=np.full_like(total, if_empty), where=total > 0)


def _least_likely(hits: Floats, misses: Floats, cut: float) -> Floats:
    """Return the least p whose likelihood is `cut` times the greatest.

    The log-likelihood is concave in log p, so Newton's method climbs to the root from below, and
    every step is a valid bound.
    """
    from scipy.special import xlog1py

    best = hits / (hits + misses)
    goal = math.log(cut) + hits * np.log(best) + xlog1py(misses, -best)
    log_p = goal / hits
    for _ in range(_NEWTON_STEPS):
        p = np.exp(log_p)
        step = (goal - hits * log_p - xlog1py(misses, -p)) / (hits + misses * p / np.expm1(log_p))
        log_p += step
        if step.max(initial=0) < 1e-11:
            break
    return np.minimum(np.exp(log_p), best)
