"""Sets that hold the true class with a chosen probability, by split conformal prediction."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from credalnet._arguments import check_between
from credalnet._arrays import Bools, Floats
from credalnet._estimators import accept_any_table, all_or_nothing, setting_of
from credalnet.classifiers.base import named_sets
from credalnet.classifiers.evaluation.scoring import predict_set, reached
from credalnet.classifiers.inputs import (
    as_table,
    categorical_target,
    class_positions,
    labelled_rows,
)
from credalnet.data.encoding import take_rows

_NEARLY = 1e-9
"""Rounding must cost neither a rank, where coverage times rows is whole, nor a tie."""


@dataclass(eq=False, repr=False)
class CalibratedCredalClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """A credal classifier whose sets are widened until they reach a target coverage.

    A copy of the classifier is fitted without a random part of the rows. A class joins a row's set
    if that copy finds it as probable as it found the true class of enough held-out rows. If the
    new row and the training rows are exchangeable, its set then holds its true class with a
    probability of at least `coverage`. That is on average over rows and over training sets, not
    for each kind of row. The set always contains that of the classifier fitted on all the rows,
    which also gives `predict` and `predict_proba`.

    Parameters
    ----------
    classifier
        A credal classifier, or a pipeline or search that ends in one. If it is fitted and wrapped
        in `sklearn.frozen.FrozenEstimator`, all the rows calibrate it, and it must not have seen
        them.
    coverage : float
    held_out : float
        The share of the rows that calibrate, raised if need be to the least number that can show
        the coverage, but never by that to more than half.
    random_state : int or None
        Of the choice of those rows.

    Attributes
    ----------
    classifier_
        Fitted on all the rows.
    threshold_ : float
        The least probability with which a class joins a set.
    classes_, notes_
        As for the classifier.

    Examples
    --------
    >>> from credalnet.classifiers import CredalAODE
    >>> X, y = [["sun"], ["rain"]] * 100, ["walk", "bus"] * 50 + ["walk", "bus", "walk", "car"] * 25
    >>> CalibratedCredalClassifier(CredalAODE(), 0.95).fit(X, y).predict_labels(X[:2])
    [('walk',), ('bus', 'car')]
    """

    classifier: BaseEstimator
    coverage: float = 0.9
    _: KW_ONLY
    held_out: float = 0.25
    random_state: int | None = 0

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the classifier, and find the threshold. A fit that fails changes nothing."""
        check_between(self.coverage, "coverage", 0.01, 1 - _NEARLY)
        check_between(self.held_out, "held_out", 0.01, 0.99)
        whole = judge = clone(self.classifier).fit(X, y)
        cases = labelled_rows(as_table(X), y, setting_of(whole, "letter_case"))
        rows, count = np.arange(len(cases.labels)), len(cases.labels)
        classifier, _ = reached(whole, take_rows(cases.table, rows[:1]))
        needed = math.ceil(self.coverage / (1 - self.coverage) - _NEARLY)
        if not isinstance(whole, FrozenEstimator):
            size = min(max(round(self.held_out * count), min(needed, count // 2)), count - 1)
            shuffled = np.random.default_rng(self.random_state).permutation(rows)
            rows, rest = shuffled[:size], shuffled[size:]
            target = categorical_target(cases, y).iloc[rest]
            judge = clone(self.classifier).fit(take_rows(cases.table, rest), target)
        threshold, notes = 0.0, tuple(getattr(classifier, "notes_", ()))
        if len(rows) >= needed:
            posteriors = _posteriors(judge, whole.classes_, take_rows(cases.table, rows))
            truth = class_positions(cases.classes, whole.classes_)[cases.labels[rows]]
            of_truth = np.where(truth >= 0, posteriors[np.arange(len(rows)), truth], 0)
            # A new row falls below the kth least of these with a chance of at most k / (n + 1).
            misses = max(math.floor((len(rows) + 1) * (1 - self.coverage) + _NEARLY), 1)
            threshold = float(np.sort(of_truth)[misses - 1])
        else:
            notes += (
                f"Every row gets every class, since a coverage of {self.coverage:g} needs "
                f"{needed:,} rows to calibrate on, and there are {len(rows):,}.",
            )
        self.classifier_, self._judge, self.classes_ = whole, judge, whole.classes_
        self.threshold_, self.notes_ = threshold, notes
        return self

    def predict_set(self, X: ArrayLike) -> Bools:
        """Mark each row's classes: booleans, shape (rows, classes), in the order of `classes_`."""
        sets, posteriors = predict_set(self._fitted, X), _posteriors(self._judge, self.classes_, X)
        return sets | (posteriors >= self.threshold_ * (1 - _NEARLY))

    def predict_labels(self, X: ArrayLike) -> list[tuple[Any, ...]]:
        """Return the classes of each row by name."""
        return named_sets(self.predict_set(X), self.classes_)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the classifier's single class for each row, which is always in the set."""
        return self._fitted.predict(X)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return the posteriors of the classifier's precise counterpart."""
        return self._fitted.predict_proba(X)

    def explain(self, X: ArrayLike) -> pd.DataFrame:
        """Return the classifier's explanation, with the classes that calibration ``added``."""
        classifier, rows = reached(self._fitted, X)
        added = self.predict_set(X) & ~classifier.predict_set(rows)
        return classifier.explain(rows).assign(added=named_sets(added, self.classes_))

    @property
    def n_features_in_(self) -> int:
        return self._fitted.n_features_in_

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        return self._fitted.feature_names_in_

    @property
    def _fitted(self) -> Any:
        check_is_fitted(self, "classifier_")
        return self.classifier_

    def __sklearn_tags__(self) -> Tags:
        return accept_any_table(super().__sklearn_tags__())


def _posteriors(judge: Any, classes: NDArray[Any], X: ArrayLike) -> Floats:
    """Return a classifier's posteriors for some classes, which are 0 for any that it lacks."""
    places = class_positions(classes, judge.classes_)
    return judge.predict_proba(X)[:, np.maximum(places, 0)] * (places >= 0)
