"""What all credal classifiers share: taking tables as they come, and the ways to predict."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import compress
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from credalnet._arrays import Bools, Floats, Ints
from credalnet._results import Result, View, figure
from credalnet.classifiers.contest import Contest, best_among
from credalnet.classifiers.inputs import (
    accept_any_table,
    checked_table,
    class_positions,
    labelled_rows,
)
from credalnet.classifiers.parameters import check_flag
from credalnet.data.cases import Codes
from credalnet.data.encoding import Discretize, Encoding, Labelled, Table
from credalnet.errors import list_names

BATCH_ENTRIES = 2**21
"""Rows are classified in batches whose working arrays have about this many entries each."""


@dataclass(frozen=True, repr=False, eq=False)
class PosteriorBounds(Result):
    """Bounds on the posterior probability of each class.

    Attributes
    ----------
    classes : shape (classes,)
    lower, upper : shape (rows, classes)
        The true intervals lie inside these.
    exact : shape (rows,)
        Whether a row's bounds are the true intervals. If not, they are outer bounds.
    """

    classes: NDArray[Any]
    lower: Floats
    upper: Floats
    exact: Bools

    def to_frame(self) -> pd.DataFrame:
        """Return one line for each row and class."""
        rows, class_count = self.lower.shape
        return pd.DataFrame(
            {
                "row": np.repeat(np.arange(rows), class_count),
                "class": np.tile(self.classes, rows),
                "lower": self.lower.ravel(),
                "upper": self.upper.ravel(),
                "exact": np.repeat(self.exact, class_count),
            }
        )

    def view(self) -> View:
        lines = [
            (row, *map(_interval, lower, upper), "exact" if exact else "outer")
            for row, (lower, upper, exact) in enumerate(
                zip(self.lower, self.upper, self.exact, strict=True)
            )
        ]
        return View("Posterior probabilities", ["row", *map(str, self.classes), "bounds"], lines)


def _interval(lower: float, upper: float) -> str:
    return f"[{figure(lower, 4)}, {figure(upper, 4)}]"


class CredalClassifier(ClassifierMixin, BaseEstimator):
    """Base of the classifiers, which return every class that no other dominates.

    Text, truth values and categoricals are categories, and a categorical's declared values are
    its domain. None and NaN are gaps, and so is a new value at prediction. But a column whose
    values are mostly new, in place of the known ones, is an error.

    Parameters
    ----------
    discretize : "auto", bool or mapping from column to bool
        Which columns of numbers are measurements, to be cut by minimum description length inside
        `fit`. With "auto", all are but the whole numbers that look like codes. True means all and
        False none. A mapping such as ``{"age": True}``, by name or position, decides for some
        columns and leaves the rest automatic.
    letter_case : "ignore" or "keep", optional
        Whether values such as Yes and yes, or AA and aa, are one state or several. It is needed
        only if a column of text, or `y`, has such values.
    keep_empty_classes : bool
        Whether a declared class that no training row has is part of the models, as in the
        published methods. It can then seldom be ruled out. By default it has probability zero.

    Attributes
    ----------
    classes_ : shape (classes,)
        Sorted. If `y` is categorical they are all its categories, even those that no row has.
    states_ : dict
        The states of each feature in use. A column with a single state is left out, and so is an
        identifier, in which nearly every row has a value of its own.
    notes_ : tuple of str
        They name the identifiers and the empty classes that were left out.
    """

    discretize: Discretize
    letter_case: str | None
    keep_empty_classes: bool

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from the rows that have a class. A fit that fails changes nothing.

        Parameters
        ----------
        X : DataFrame or array, shape (rows, columns)
        y : shape (rows,)
        """
        with self._unchanged_on_failure():
            self._check_parameters()
            cases = self._training_cases(checked_table(self, X, fitting=True), y)
            self._target_name = getattr(y, "name", None)
            self._encoding = Encoding.learn(cases, self.discretize, self.letter_case)
            self._learn(self._encoding.code(cases.table), cases.labels)
        return self

    def predict_set(self, X: ArrayLike) -> Bools:
        """Mark the undominated classes, of which every row has at least one.

        Returns
        -------
        booleans, shape (rows, classes), in the order of `classes_`
        """
        return self._by_class(self._over_rows(X, lambda contest: contest.maximal()), False)

    def predict_labels(self, X: ArrayLike) -> list[tuple[Any, ...]]:
        """Return the undominated classes of each row by name, in the order of `classes_`."""
        return named_sets(self.predict_set(X), self.classes_)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return, for each row, the undominated class that the precise counterpart likes best."""
        best = self._over_rows(X, lambda contest: best_among(contest.scores, contest.maximal()))
        return self.classes_[self._modelled][best]

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return the precise counterpart's posteriors, shape (rows, classes)."""
        return self._by_class(self._over_rows(X, lambda c: softmax(c.scores, axis=1)), 0.0)

    def predict_log_proba(self, X: ArrayLike) -> Floats:
        """Return the logarithms of `predict_proba`, which do not underflow."""
        return self._by_class(self._over_rows(X, lambda c: log_softmax(c.scores, axis=1)), -np.inf)

    def predict_bounds(self, X: ArrayLike) -> PosteriorBounds:
        """Bound each class's posterior probability, and say whether exactly or from outside.

        Two intervals may overlap although one class dominates the other, so decide by
        `predict_set`.
        """
        batches = [contest.posteriors() for contest in self._contests(X)]
        lower, upper, exact = map(np.concatenate, zip(*batches, strict=True))
        lower, upper = self._by_class(np.minimum(lower, upper), 0.0), self._by_class(upper, 0.0)
        return PosteriorBounds(self.classes_, lower, upper, exact)

    def log_ratios(self, X: ArrayLike) -> Floats:
        """Return how strongly each class dominates each other.

        Returns
        -------
        shape (rows, classes, classes)
            At ``[row, c, d]``, the least value of ``ln P(c | row) - ln P(d | row)`` over the
            credal set, or a lower bound of it. Above zero, c dominates d.
        """
        ratios = self._over_rows(X, lambda contest: contest.log_ratios())
        ratios = self._by_class(self._by_class(ratios, np.inf, axis=2), -np.inf)
        every = np.arange(len(self.classes_))
        ratios[:, every, every] = 0
        return ratios

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy of `predict`, on the rows that have a class."""
        truth, predicted = np.asarray(y, object).ravel(), self.predict(X)
        check_consistent_length(truth, predicted, sample_weight)
        hits = class_positions(truth, self.classes_) == np.searchsorted(self.classes_, predicted)
        weights = np.ones(len(hits)) if sample_weight is None else np.asarray(sample_weight, float)
        return float(np.average(hits, weights=weights * ~pd.isna(truth)))

    def to_cases(self, X: ArrayLike) -> pd.DataFrame:
        """Return the rows as the classifier sees them: a state or a gap for each feature in use."""
        table = self._table(X)
        return self._encoding.cases(table)

    @property
    def states_(self) -> dict[str, tuple[str, ...]]:
        check_is_fitted(self)
        return dict(self._encoding.states)

    @property
    def notes_(self) -> tuple[str, ...]:
        check_is_fitted(self)
        empty = np.delete(self.classes_, self._modelled).tolist()
        left_out = {
            "Left out, since nearly every row has its own value": self._encoding.identifiers,
            "Never predicted, since no training row has the class": empty,
        }
        return tuple(f"{why}: {list_names(names)}." for why, names in left_out.items() if names)

    def __sklearn_tags__(self) -> Tags:
        return accept_any_table(super().__sklearn_tags__())

    # What a classifier supplies

    def _check_parameters(self) -> None:
        raise NotImplementedError

    def _learn(self, codes: Codes, labels: Ints) -> None:
        raise NotImplementedError

    def _contest(self, codes: Codes) -> Contest:
        raise NotImplementedError

    def _caution_ranges(self, column_count: int) -> dict[str, tuple[float, float]]:
        """Return the boldest and the most cautious value of each parameter that can be tuned."""
        ranges = {"alpha": (1.0, 0.0), "epsilon": (0.0, 1.0)}
        return {name: ends for name, ends in ranges.items() if name in self.get_params()}

    def _entries_of_a_row(self) -> int:
        """Return the size of one row's share of the largest working array."""
        return len(self._encoding.features) + 4 * len(self.classes_)

    # What it can use

    def _training_cases(self, table: Table, y: ArrayLike | None) -> Labelled:
        """Set `classes_`, and return the labelled rows with only the classes that are modelled."""
        check_flag("keep_empty_classes", self.keep_empty_classes)
        table, labels, self.classes_ = labelled_rows(table, y, self.letter_case)
        has_rows = np.bincount(labels, minlength=len(self.classes_)) > 0
        is_modelled = has_rows | bool(self.keep_empty_classes)
        self._modelled = np.flatnonzero(is_modelled)
        return Labelled(table, (np.cumsum(is_modelled) - 1)[labels], self.classes_[is_modelled])

    def _by_class(self, values: NDArray[Any], if_empty: float, axis: int = 1) -> NDArray[Any]:
        """Widen an axis from the modelled classes to all."""
        if len(self._modelled) == len(self.classes_):
            return values
        shape = (*values.shape[:axis], len(self.classes_), *values.shape[axis + 1 :])
        widened = np.full(shape, if_empty, values.dtype)
        widened.swapaxes(0, axis)[self._modelled] = values.swapaxes(0, axis)
        return widened

    def _table(self, X: ArrayLike) -> Table:
        check_is_fitted(self)
        return checked_table(self, X)

    def _contests(self, X: ArrayLike) -> Iterator[Any]:
        table = self._table(X)
        return map(self._contest, self._encoding.code_parts(table, self._batches(len(table))))

    def _batches(self, row_count: int) -> Iterator[slice]:
        size = max(1, BATCH_ENTRIES // self._entries_of_a_row())
        return (slice(start, start + size) for start in range(0, row_count, size))

    def _over_rows(self, X: ArrayLike, ask: Callable[[Any], NDArray[Any]]) -> NDArray[Any]:
        return np.concatenate([ask(contest) for contest in self._contests(X)])

    @contextmanager
    def _unchanged_on_failure(self) -> Iterator[None]:
        before = dict(self.__dict__)
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise


def named_sets(sets: Bools, classes: NDArray[Any]) -> list[tuple[Any, ...]]:
    """Turn rows of booleans into tuples of classes."""
    names = classes.tolist()
    return [tuple(compress(names, row.tolist())) for row in sets]
