"""Feature selection by the imprecise tests."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import betainc
from scipy.stats import false_discovery_control
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, check_X_y, validate_data

from credalnet._arguments import check_between, check_choice, check_fraction
from credalnet._arrays import Bools, Floats
from credalnet._estimators import all_or_nothing
from credalnet.errors import DataError
from credalnet.stats import _checks, _posterior
from credalnet.stats.two_sample import RANK_SUM_S, SURVIVAL_S, compare_counts

_Counts = tuple[Floats, Floats]

_MOST_RETESTS = 50
_NEAR_THE_CUT = 5.0
_SMALLEST_SAMPLED_TAIL = 1e-3


@dataclass(eq=False, repr=False)
class ImpreciseTestSelector(SelectorMixin, BaseEstimator):
    """Sort covariates into relevant, irrelevant and undecided by two-sided imprecise tests.

    The target decides the test. For class labels, a covariate's values in one class are compared
    with those in the rest. For numbers, or for survival times, the target is compared between the
    cases above the covariate's median and the others.

    A test's *tail* is twice the posterior probability of the less likely direction, and plays the
    part of a p-value. A covariate is relevant if its greatest tail over the priors passes the
    correction, and irrelevant if even its least does not. Irrelevant means that these data show no
    effect under any prior, not that there is none.

    Parameters
    ----------
    level : float in (0, 1)
    correction : {"fdr", "bonferroni", None}
        For the number of covariates. "fdr" is Benjamini and Hochberg's rule at the rate
        1 - level. With three or more classes, tails are first multiplied by their number.
    keep_undecided : bool
        Whether `transform` keeps the undecided covariates as well as the relevant ones.
    s : float, optional
        By default that of `rank_sum_test` or `survival_test`.
    random_state : int or None
        Tails come from the Beta distribution with the exact mean and variance. The 50 nearest to
        the correction's cut are then tested as `rank_sum_test` would, which may sample.

    Attributes
    ----------
    relevant_, irrelevant_, undecided_ : booleans, shape (covariates,)
    lower_tail_, upper_tail_ : shape (covariates,)
        The least and greatest tail, before the correction.

    Examples
    --------
    >>> y = np.arange(40) % 2
    >>> X = np.column_stack([y + np.arange(40) / 30, np.arange(40) // 2])
    >>> ImpreciseTestSelector().fit(X, y).to_frame()["verdict"].tolist()
    ['relevant', 'irrelevant']
    """

    level: float = 0.95
    _: KW_ONLY
    correction: Literal["fdr", "bonferroni"] | None = "fdr"
    keep_undecided: bool = True
    s: float | None = None
    random_state: int | None = 0

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Test every covariate.

        Parameters
        ----------
        X : numbers, shape (cases, covariates)
            Gaps are taken to be at random: each covariate is tested on the cases that have it.
            A case with a gap in `y` is left out.
        y : shape (cases,) or (cases, 2)
            Class labels; or numbers that are not all whole or that seldom repeat; or survival
            times, as the columns (time, event) or as scikit-survival's structured array.
        """
        check_fraction(self.level, "level")
        if self.correction is not None:
            check_choice(self.correction, "correction", ("fdr", "bonferroni"))
        design = self._design(X, y)
        s = (SURVIVAL_S if design.is_censored else RANK_SUM_S) if self.s is None else self.s
        check_between(s, "s", 0)
        tails = _approximate_tails(design, float(s))
        self._retest_near_the_cut(design, tails, float(s))
        self.lower_tail_, self.upper_tail_ = tails
        self.relevant_ = self._passes(self.upper_tail_)
        self.irrelevant_ = ~self._passes(self.lower_tail_)
        self.undecided_ = ~self.relevant_ & ~self.irrelevant_
        return self

    def to_frame(self) -> pd.DataFrame:
        """Return each covariate's verdict and tails."""
        check_is_fitted(self)
        verdicts = np.select(
            [self.relevant_, self.irrelevant_], ["relevant", "irrelevant"], "undecided"
        )
        tails = {"lower_tail": self.lower_tail_, "upper_tail": self.upper_tail_}
        return pd.DataFrame(
            {"verdict": verdicts, **tails}, getattr(self, "feature_names_in_", None)
        )

    def _design(self, X: Any, y: Any) -> _Design:
        if fields := getattr(getattr(y, "dtype", None), "names", None):
            y = np.column_stack(
                [y[f] for f in sorted(fields, key=lambda f: y.dtype[f].kind == "b")]
            )
        X = validate_data(self, X, dtype=float, ensure_all_finite="allow-nan")
        if y is not None and len(gaps := pd.DataFrame(np.asarray(y, object)).isna()) == len(X):
            kept = ~gaps.to_numpy().any(axis=1)
            X, y = (X, y) if kept.all() else (X[kept], np.asarray(y, object)[kept].tolist())
        X, y = check_X_y(
            X, y, ensure_all_finite=False, multi_output=True, ensure_min_samples=2, estimator=self
        )
        if y.ndim == 2 and y.shape[1] == 2:
            return _Design(X, *_checks.as_survival(y[:, 0], y[:, 1]), is_censored=True)
        if y.size != len(y):
            raise DataError(f"y must be one column, or the two (time, event), not {y.shape[1]}")
        y, observed = y.ravel(), np.ones(len(y), bool)
        if type_of_target(y, raise_unknown=True) == "continuous":
            return _Design(X, y.astype(float), observed)
        classes, labels = np.unique(y, return_inverse=True)
        if len(classes) == 1:
            raise DataError(f"y has only 1 class, {classes[0]}, so there is nothing to compare")
        if len(classes) > max(len(y) / 2, 20):
            return _Design(X, _checks.as_sample(y, "y, whose values seldom repeat,"), observed)
        return _Design(X, labels, observed, classes=len(classes))

    def _passes(self, tails: Floats) -> Bools:
        if self.correction == "fdr":
            return np.atleast_1d(false_discovery_control(tails)) < 1 - self.level
        return tails * (len(tails) if self.correction else 1) < 1 - self.level

    def _retest_near_the_cut(self, design: _Design, tails: Floats, s: float) -> None:
        count = tails.shape[1]
        ranks = [self._passes(t).sum() + 1 if self.correction == "fdr" else 1 for t in tails]
        shares = np.minimum(ranks, count) / count if self.correction else np.ones(2)
        cuts = (1 - self.level) * shares[:, None]
        distance = np.abs(np.log(np.maximum(tails, 1e-300) / cuts))
        distance = np.where(cuts >= _SMALLEST_SAMPLED_TAIL * design.tests, distance, np.inf).min(0)
        for column in distance.argsort()[:_MOST_RETESTS]:
            if distance[column] < np.log(_NEAR_THE_CUT) and design.varies[column]:
                results = [
                    compare_counts(counts, "two-sided", self.level, s, seed=self.random_state)
                    for counts in design.comparisons(column)
                ]
                lower = np.array([result.lower_probability for result in results])
                upper = np.array([result.upper_probability for result in results])
                tails[:, column] = _two_sided(1 - lower, upper)

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return ~self.irrelevant_ if self.keep_undecided else self.relevant_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class _Design:
    """The pairs of groups that each covariate gives."""

    def __init__(
        self, X: Floats, y: Any, events: Bools, classes: int = 0, is_censored: bool = False
    ) -> None:
        order = y.argsort()
        self._columns = np.array(X[order].T, order="C")
        self._y, self._events, self._classes = y[order], events[order], classes
        self.is_censored = is_censored
        self.tests = classes if classes > 2 else 1
        self.varies = np.fmin.reduce(X) < np.fmax.reduce(X)

    def comparisons(self, column: int) -> Iterator[_Counts]:
        values, y, events = self._columns[column], self._y, self._events
        if not (seen := ~np.isnan(values)).all():
            values, y, events = values[seen], y[seen], events[seen]
        if self._classes:
            order = values.argsort()
            values, labels = values[order], y[order]
            for label in range(self.tests):
                yield _posterior.tabulate(values, events, (labels != label).astype(int))
        else:
            # No value lies between the lower median and the median, so both split alike.
            median = np.partition(values, middle := (len(values) - 1) // 2)[middle]
            is_high = values > median if values.max() > median else values == median
            yield _posterior.tabulate(y, events, is_high.astype(int))


def _approximate_tails(design: _Design, s: float) -> Floats:
    """Return the least and greatest tails, shape (2, covariates). A constant's are both 1."""
    moments = [
        (mean, variances.sum())
        for column in np.flatnonzero(design.varies).tolist()
        for counts in design.comparisons(column)
        for mean, variances in (
            _posterior.mean_and_variances(_posterior.lower_steps(*counts, x, s)) for x in (0, 1)
        )
    ]
    mean, variance = np.reshape(moments, (-1, design.tests, 2, 2)).T
    with np.errstate(divide="ignore", invalid="ignore"):
        total = mean * (1 - mean) / variance - 1
        below_half = betainc(mean * total, (1 - mean) * total, 0.5)
    below_half = np.where(np.isnan(below_half), mean <= 0.5, below_half)
    tails = np.ones((2, len(design.varies)))
    tails[:, design.varies] = _two_sided(*below_half)
    return tails


def _two_sided(against_less: Floats, against_greater: Floats) -> Floats:
    """Return the least and greatest tail over the tests on the first axis.

    The arguments are the greatest posterior probabilities of theta < 1/2 and of theta > 1/2.
    """
    greatest = np.minimum(against_less, against_greater)
    least = np.minimum(1 - np.maximum(against_less, against_greater), greatest)
    return np.minimum(2 * len(least) * np.array([least.min(axis=0), greatest.min(axis=0)]), 1)
