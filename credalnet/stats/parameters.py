"""Algorithmic inference on the parameters of three simple models (Apolloni and others)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from credalnet._arguments import as_count, check_fraction
from credalnet._arrays import Bools, Floats
from credalnet._results import Record, View, figure
from credalnet.errors import DataError
from credalnet.stats import _checks


@dataclass(frozen=True, repr=False)
class Interval(Record):
    """Limits that hold a `quantity` with probability at least `level`."""

    quantity: str
    lower: float
    upper: float
    level: float

    def view(self) -> View:
        limits = f"[{figure(self.lower)}, {figure(self.upper)}]"
        return View(f"{self.quantity} in {limits} at level {self.level:g}")


@dataclass(frozen=True, repr=False)
class BernoulliParameter(Interval):
    """What `successes` in `trials` say of their probability p.

    Attributes
    ----------
    lower, upper : float
        The central interval at `level`, which is Clopper and Pearson's.
    lower_mean, upper_mean : float
    """

    lower_mean: float
    upper_mean: float
    successes: int
    trials: int

    def cdf(self, p: ArrayLike) -> tuple[Floats, Floats]:
        """Return the lower and the upper distribution function of the parameter at p."""
        at, k, rest = np.asarray(p, float), self.successes, self.trials - self.successes
        inside = at.clip(0, 1)
        lower = special.betainc(k + 1, rest, inside) if rest else 1.0 * (at >= 1)
        upper = special.betainc(k, rest + 1, inside) if k else 1.0 * (at >= 0)
        return np.asarray(lower, float), np.asarray(upper, float)

    def view(self) -> View:
        remark = f"mean in [{figure(self.lower_mean)}, {figure(self.upper_mean)}]"
        return super().view()._replace(remarks=[remark])


def bernoulli_parameter(successes: int, trials: int, *, level: float = 0.95) -> BernoulliParameter:
    """Bound the distribution, the mean and the interval of a probability of success.

    Examples
    --------
    >>> bernoulli_parameter(7, 20, level=0.9)
    p in [0.177311, 0.558035] at level 0.9
    mean in [0.333333, 0.380952]
    """
    m = as_count(trials, "trials")
    k = as_count(successes, "successes", most=m)
    check_fraction(level, "level")
    tail = (1 - level) / 2
    lower = float(special.betaincinv(k, m - k + 1, tail)) if k else 0.0
    upper = float(special.betainccinv(k + 1, m - k, tail)) if k < m else 1.0
    return BernoulliParameter("p", lower, upper, level, k / (m + 1), (k + 1) / (m + 1), k, m)


def exponential_rate(sample: ArrayLike, *, level: float = 0.95) -> Interval:
    """Return the central interval of the rate of an exponential distribution.

    Examples
    --------
    >>> exponential_rate([0.5] * 10, level=0.9)
    rate in [1.08508, 3.14104] at level 0.9
    """
    values = _checks.as_sample(sample, "the sample")
    _checks.refuse(values < 0, values, "the sample must not be negative")
    check_fraction(level, "level")
    if not values.any():
        raise DataError("the sample is all zeros, which no finite rate explains")
    tail = (1 - level) / 2
    lower, upper = special.gammaincinv(len(values), [tail, 1 - tail]) / values.sum()
    return Interval("rate", float(lower), float(upper), level)


@dataclass(frozen=True, repr=False)
class RegressionRegion(Record):
    """The lines that a sample leaves possible at `level`: an ellipse around the fitted one.

    Attributes
    ----------
    intercept, slope : float
        The least-squares line. The intercept is its height at x = 0.
    x_mean, y_mean : float
        The point through which it passes.
    height_radius, slope_radius : float
        The ellipse's half-axes, for the line's height at `x_mean` and for its slope.
    """

    intercept: float
    slope: float
    x_mean: float
    y_mean: float
    height_radius: float
    slope_radius: float
    level: float

    def contains(self, intercept: ArrayLike, slope: ArrayLike) -> Bools:
        """Tell whether the line ``intercept + slope * x`` lies in the region."""
        tilt = np.subtract(slope, self.slope)
        shift = np.subtract(intercept, self.intercept) + tilt * self.x_mean
        if not self.height_radius:
            return (shift == 0) & (tilt == 0)
        return np.hypot(shift / self.height_radius, tilt / self.slope_radius) <= 1

    def band(self, x: ArrayLike) -> tuple[Floats, Floats]:
        """Return the lowest and highest of the lines at each x: the Working-Hotelling band."""
        offset = np.subtract(x, self.x_mean)
        fitted = self.y_mean + self.slope * offset
        radius = np.hypot(self.height_radius, self.slope_radius * offset)
        return fitted - radius, fitted + radius

    def view(self) -> View:
        rows = [
            (f"height at x = {self.x_mean:.6g}", self.y_mean, self.height_radius),
            ("slope", self.slope, self.slope_radius),
        ]
        return View(f"Regression lines at level {self.level:g}", ("", "fitted", "half-axis"), rows)


def regression_region(x: ArrayLike, y: ArrayLike, *, level: float = 0.95) -> RegressionRegion:
    """Return the confidence region of a line, for independent Gaussian noise of one variance.

    Examples
    --------
    >>> region = regression_region([1, 2, 3, 4, 5], [2, 4, 5, 4, 5], level=0.9)
    >>> round(region.slope, 4), np.round(region.band(3), 4)
    (0.6, array([2.6779, 5.3221]))
    """
    xs, ys = _checks.as_sample(x, "x"), _checks.as_sample(y, "y")
    check_fraction(level, "level")
    _checks.check_paired(x, y, "x", "y")
    if len(xs) < 3 or xs.min() == xs.max():
        raise DataError("a line's region needs at least 3 points, and two different values of x")
    x_mean, y_mean, freedom = xs.mean(), ys.mean(), len(xs) - 2
    xs, ys = xs - x_mean, ys - y_mean
    slope = xs @ ys / (xs @ xs)
    noise = ((ys - slope * xs) ** 2).sum() / freedom
    radii = np.sqrt(2 * special.fdtri(2, freedom, level) * noise / np.array([len(xs), xs @ xs]))
    fit = y_mean - slope * x_mean, slope, x_mean, y_mean, *radii, level
    return RegressionRegion(*map(float, fit))
