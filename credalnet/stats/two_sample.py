"""The imprecise Dirichlet process tests of whether one group's values tend to be less.

Benavoli, Mangili, Ruggeri and Zaffalon (2015) give the rank-sum test, and Mangili, Benavoli,
de Campos and Zaffalon (2015) its form for censored times. The first is the second with no
censoring.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from credalnet._arguments import as_count, check_between, check_choice, check_fraction
from credalnet._arrays import Bools, Floats
from credalnet._results import Record, View, figure
from credalnet.errors import DataError
from credalnet.stats import _checks, _posterior

Alternative: TypeAlias = Literal["less", "greater", "two-sided"]
Method: TypeAlias = Literal["auto", "sampling", "normal"]
Seed: TypeAlias = int | np.random.Generator | None

RANK_SUM_S = math.sqrt(2) - 1
SURVIVAL_S = 0.25
MAX_DRAWS = 10_000_000

_NORMAL_FROM = 100
"""The normal approximation serves once theta is like a sum of this many equal terms."""

_FEWEST_DRAWS, _MOST_DRAWS, _DRAWN_STEPS = 25_000, 200_000, 1_200_000
_ROUNDING = 1e-12
_CLAIMS = {"less": "X tends to be less", "greater": "X tends to be greater"}


@dataclass(frozen=True, repr=False)
class Comparison(Record):
    """The outcome of a test on theta = P(X < Y) + P(X = Y) / 2, or its mirror for "greater".

    Attributes
    ----------
    decision : {"yes", "no", "indeterminate"}
        Whether the alternative is credible at `level` under every prior, under none, or under some.
    lower_probability, upper_probability : float
        The posterior probability that theta exceeds 1/2, under the two extreme priors.
    lower_mean, upper_mean, lower_std, upper_std : float
        The posterior mean and standard deviation of theta under those priors.
    interval : (float, float)
        It holds the central credible interval of theta at `level` under both.
    method : {"sampling", "normal"}
    """

    decision: Literal["yes", "no", "indeterminate"]
    lower_probability: float
    upper_probability: float
    lower_mean: float
    upper_mean: float
    lower_std: float
    upper_std: float
    interval: tuple[float, float]
    alternative: Alternative
    level: float
    s: float
    method: str

    def view(self) -> View:
        claim = _CLAIMS.get(self.alternative, "X and Y differ")
        sign = ">" if self.alternative == "greater" else "<"
        rows = [
            ("P(theta > 1/2)", self.lower_probability, self.upper_probability),
            ("mean of theta", self.lower_mean, self.upper_mean),
            (f"{100 * self.level:g}% interval", *self.interval),
        ]
        return View(
            f"{claim}, at level {self.level:g}: {self.decision}",
            ("", "lower", "upper"),
            [(label, figure(lower, 3), figure(upper, 3)) for label, lower, upper in rows],
            [f"theta = P(X {sign} Y) + P(X = Y)/2; s = {self.s:.4g}; method: {self.method}"],
        )


def rank_sum_test(
    x: ArrayLike,
    y: ArrayLike,
    *,
    alternative: Alternative = "less",
    level: float = 0.95,
    s: float = RANK_SUM_S,
    method: Method = "auto",
    draws: int | None = None,
    seed: Seed = 0,
) -> Comparison:
    """Test whether X tends to be less than Y, under all Dirichlet process priors of strength s.

    The time is that of sorting the values.

    Parameters
    ----------
    x, y : shape (n,) and (m,)
    alternative : {"less", "greater", "two-sided"}
    level : float in (0, 1)
        The posterior probability that the alternative must exceed. The two-sided test asks
        whether the central interval of that probability leaves out 1/2.
    s : float, at least 0
        With the default, one pair of values halves the range of the mean of theta.
    method : {"auto", "sampling", "normal"}
        "auto" samples unless the variance of theta is spread over so many values that the normal
        approximation is as good.
    draws : int, optional
        By default 25,000 to 200,000, more for small samples. With a number, "auto" samples.
    seed : int, Generator or None

    Examples
    --------
    >>> result = rank_sum_test([1, 3, 4], [2, 4, 5, 6])
    >>> result.decision, round(result.lower_probability, 2), round(result.upper_probability, 2)
    ('indeterminate', 0.75, 0.98)
    """
    values = _checks.as_sample(x, "x"), _checks.as_sample(y, "y")
    events = np.ones(sum(map(len, values)), bool)
    return compare_counts(_tabulate(values, events), alternative, level, s, method, draws, seed)


def survival_test(
    x_time: ArrayLike,
    x_event: ArrayLike,
    y_time: ArrayLike,
    y_event: ArrayLike,
    *,
    alternative: Alternative = "less",
    level: float = 0.95,
    s: float = SURVIVAL_S,
    method: Method = "auto",
    draws: int | None = None,
    seed: Seed = 0,
) -> Comparison:
    """Test whether X tends to die before Y, from right-censored times.

    The extreme priors are those of the least and greatest posterior mean of theta. Another prior
    may put the probability slightly outside the two reported. The options are those of
    `rank_sum_test`.

    Parameters
    ----------
    x_time, y_time : shape (n,) and (m,)
    x_event, y_event : shape (n,) and (m,)
        True or 1 for a death, and False or 0 for a censoring. At a tie, deaths come first.

    Examples
    --------
    >>> result = survival_test([1, 2, 3, 5], [1, 0, 1, 1], [2, 4, 5, 6, 7], [1, 0, 1, 1, 0])
    >>> result.decision, round(result.lower_mean, 4), round(result.upper_mean, 4)
    ('indeterminate', 0.6988, 0.8216)
    """
    x_times, x_events = _checks.as_survival(x_time, x_event, "x_")
    y_times, y_events = _checks.as_survival(y_time, y_event, "y_")
    counts = _tabulate((x_times, y_times), np.concatenate([x_events, y_events]))
    return compare_counts(counts, alternative, level, s, method, draws, seed)


def _tabulate(samples: tuple[Floats, Floats], events: Bools) -> tuple[Floats, Floats]:
    values = np.concatenate(samples)
    order = values.argsort()
    return _posterior.tabulate(values[order], events[order], (order >= len(samples[0])).astype(int))


class _ThetaPosterior(NamedTuple):
    """The posterior of theta under one prior."""

    mean: float
    std: float
    above_half: float
    below_half: float
    low_quantile: float


def compare_counts(
    counts: tuple[Floats, Floats],
    alternative: Alternative,
    level: float,
    s: float,
    method: Method = "auto",
    draws: int | None = None,
    seed: Seed = 0,
) -> Comparison:
    """Run the test on each group's deaths and numbers at risk, as `_posterior.tabulate` gives."""
    check_choice(alternative, "alternative", ("less", "greater", "two-sided"))
    check_choice(method, "method", ("auto", "sampling", "normal"))
    check_fraction(level, "level")
    check_between(s, "s", 0)
    draws = None if draws is None else as_count(draws, "draws", 1, MAX_DRAWS)
    if draws is not None:
        if method == "normal":
            raise DataError("`draws` has no effect on the normal approximation")
        method = "sampling"
    groups = (1, 0) if alternative == "greater" else (0, 1)
    steps = [_posterior.lower_steps(*counts, group, float(s)) for group in groups]
    moments = [_posterior.mean_and_variances(side) for side in steps]
    if method == "auto":
        terms = min(_posterior.effective_terms(variances) for _, variances in moments)
        method = "normal" if terms >= _NORMAL_FROM else "sampling"
    tail, random = (1 - level) / 2, np.random.default_rng(seed)
    least, mirrored = (
        _summarise(side, mean, variances, tail, method, draws, random)
        for side, (mean, variances) in zip(steps, moments, strict=True)
    )
    lower, upper = sorted([least.above_half, mirrored.below_half])
    claims, needed = [(lower, upper)], level
    if alternative == "two-sided":
        against = least.below_half, mirrored.above_half
        claims, needed = [*claims, (min(against), max(against))], 1 - tail
    always, ever = (max(bounds) > needed for bounds in zip(*claims, strict=True))
    return Comparison(
        "yes" if always else "indeterminate" if ever else "no",
        lower,
        upper,
        least.mean,
        1 - mirrored.mean,
        least.std,
        mirrored.std,
        (least.low_quantile, 1 - mirrored.low_quantile),
        alternative,
        float(level),
        float(s),
        method,
    )


def _summarise(
    steps: Floats,
    mean: float,
    variances: Floats,
    tail: float,
    method: Method,
    draws: int | None,
    random: np.random.Generator,
) -> _ThetaPosterior:
    std = math.sqrt(variances.sum())
    if method == "normal" and std > _ROUNDING:
        # Each tail on its own, since one minus the other would lose a small one's digits.
        above, below = (
            math.erfc(sign * (mean - 0.5) / (std * math.sqrt(2))) / 2 for sign in (-1, 1)
        )
        quantile = NormalDist(mean, std).inv_cdf(tail)
    else:
        affordable = _DRAWN_STEPS // max(len(steps), 1)
        draws = draws or min(max(affordable, _FEWEST_DRAWS), _MOST_DRAWS)
        theta = _posterior.draw(steps, variances, draws, random)
        above = float(np.mean(theta > 0.5 + _ROUNDING))
        below = float(np.mean(theta < 0.5 - _ROUNDING))
        quantile = float(np.quantile(theta, tail))
    return _ThetaPosterior(mean, std, above, below, min(max(quantile, 0.0), 1.0))
