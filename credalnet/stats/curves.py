"""Lower and upper survival curves under the imprecise Dirichlet process."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv

from credalnet._arguments import check_between, check_fraction
from credalnet._arrays import Floats, Ints
from credalnet._results import Result, View
from credalnet.stats import _checks
from credalnet.stats._posterior import draw_survival, tabulate
from credalnet.stats.two_sample import SURVIVAL_S, Seed

if TYPE_CHECKING:
    import pandas as pd

_FEW_AT_RISK = 50
"""Above this, a product of hazards is as good as one Beta variable; from here on it is drawn."""

_DRAWS = 40_000
_COLUMNS = ("time", "lower", "upper", "band_lower", "band_upper")


@dataclass(frozen=True, repr=False, eq=False)
class SurvivalCurves(Result):
    """Bounds on the probability of outliving each time.

    Attributes
    ----------
    time : shape (times,)
    lower, upper : shape (times,)
        The least and greatest posterior mean.
    band_lower, band_upper : shape (times,)
        At each time, these hold the central credible interval at `level` under every prior.
    """

    time: Floats
    lower: Floats
    upper: Floats
    band_lower: Floats
    band_upper: Floats
    level: float
    s: float

    def view(self) -> View:
        is_after = np.append(False, self.time[1:] == np.nextafter(self.time[:-1], np.inf))
        times = np.where(is_after, np.roll(self.time, 1), self.time)
        labels = [
            f"{time:g}{'+' * int(after)}" for time, after in zip(times, is_after, strict=True)
        ]
        rows = zip(labels, *(getattr(self, name).round(4) for name in _COLUMNS[1:]), strict=True)
        title = f"Survival, with a pointwise {100 * self.level:g}% band; s = {self.s:g}"
        return View(title, _COLUMNS, list(rows))

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each time."""
        import pandas as pd

        return pd.DataFrame({name: getattr(self, name) for name in _COLUMNS})


def survival_curves(
    time: ArrayLike,
    event: ArrayLike,
    *,
    at: ArrayLike | None = None,
    level: float = 0.95,
    s: float = SURVIVAL_S,
    seed: Seed = 0,
) -> SurvivalCurves:
    """Bound P(X > t) under all Dirichlet process priors of strength s.

    Parameters
    ----------
    time, event : shape (n,)
        `event` is True or 1 for a death, and False or 0 for a censoring.
    at : shape (times,), optional
        By default 0 and wherever a curve steps, which is at each time and, for the lower one, just
        after each censoring. The curves are constant from each of those to the next.
    level : float in (0, 1)
    s : float, at least 0
        With 0, both curves are Kaplan-Meier's as far as the data reach.
    seed : int, Generator or None
        For the band where at most 50 are at risk, which is sampled.

    Examples
    --------
    >>> curves = survival_curves([1, 2, 3, 5], [1, 0, 1, 1], at=[2, 2.5])
    >>> curves.lower.round(4), curves.upper.round(4)
    (array([0.7059, 0.6797]), array([0.7647, 0.7647]))
    """
    times, events = _checks.as_survival(time, event)
    check_fraction(level, "level")
    check_between(s, "s", 0)
    order, distinct = times.argsort(), np.unique(times)
    deaths, at_risk = (
        counts[0] for counts in tabulate(times[order], events[order], np.zeros(len(times), int))
    )
    if at is None:
        grid = np.unique(np.concatenate([[0], distinct, np.nextafter(times[~events], np.inf)]))
    else:
        grid = _checks.as_sample(np.atleast_1d(at), "at")
    passed = np.searchsorted(distinct, grid, "right")
    # Those censored at a time are known to outlive that time, but no later one.
    alive = np.where(distinct[passed - 1] == grid, (at_risk - deaths)[passed - 1], at_risk[passed])
    deaths, survivors = deaths[:-1], (at_risk - deaths + s)[:-1]
    upper, upper_square = (np.append(1, m.cumprod())[passed] for m in _moments(survivors, deaths))
    share, share_square = _moments(alive, np.full(len(alive), float(s)))
    lower, tail = upper * share, (1 - level) / 2
    band_lower = _beta_quantile(lower, upper_square * share_square, tail)
    band_upper = _beta_quantile(upper, upper_square, 1 - tail)
    late = np.flatnonzero(at_risk[passed] <= _FEW_AT_RISK)
    first = int((at_risk > _FEW_AT_RISK).sum())
    band_lower[late], band_upper[late] = _sampled_band(
        deaths, survivors, first, passed[late], alive[late], s, tail, np.random.default_rng(seed)
    )
    return SurvivalCurves(grid, lower, upper, band_lower, band_upper, float(level), float(s))


def _moments(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """Return the mean and mean square of Beta(a, b), which is 0 if a is."""
    mean = np.divide(a, a + b, out=np.zeros(len(a)), where=a > 0)
    return mean, mean * (a + 1) / (a + b + 1)


def _beta_parameters(mean: Floats, square: Floats) -> tuple[Floats, Floats]:
    """Return the Beta with those moments. For a mean of 0 or 1, one parameter is 0."""
    variance = square - mean**2
    total = np.divide(mean - square, variance, out=np.ones_like(mean), where=variance > 0)
    return mean * total, (1 - mean) * total


def _beta_quantile(mean: Floats, square: Floats, probability: float) -> Floats:
    a, b = _beta_parameters(mean, square)
    return np.where((a > 0) & (b > 0), betaincinv(a, b, probability), mean)


def _sampled_band(
    deaths: Floats,
    survivors: Floats,
    first: int,
    passed: Ints,
    alive: Floats,
    s: float,
    tail: float,
    random: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Draw the band at points that have passed `first` times or more, with `alive` known alive."""
    early = (moment[:first].prod(keepdims=True) for moment in _moments(survivors, deaths))
    a, b = _beta_parameters(*early)
    survival = np.ones(_DRAWS) * draw_survival(b[0], a[0], _DRAWS, random)
    lower, upper = np.zeros(len(passed)), np.zeros(len(passed))
    for count in range(first, passed.max(initial=-1) + 1):
        if count > first:
            survival *= draw_survival(deaths[count - 1], survivors[count - 1], _DRAWS, random)
        if (here := passed == count).any():
            upper[here] = np.quantile(survival, 1 - tail)
        for known in np.unique(alive[here & (alive > 0)]):
            least = survival * draw_survival(s, known, _DRAWS, random)
            lower[here & (alive == known)] = np.quantile(least, tail)
    return lower, upper
