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
from sklearn.utils.validation import check_is_fitted

from credalnet._arrays import Bools, Floats, Ints
from credalnet._results import Result, View
from credalnet.classifiers.contest import Contest, best_among
from credalnet.data.cases import Codes
from credalnet.data.encoding import (
    Discretize,
    Encoding,
    Table,
    checked_table,
    labelled_rows,
    take_rows,
)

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
            (row, *map("[{:.4f}, {:.4f}]".format, lower, upper), "exact" if exact else "outer")
            for row, (lower, upper, exact) in enumerate(
                zip(self.lower, self.upper, self.exact, strict=True)
            )
        ]
        return View("Posterior probabilities", ["row", *map(str, self.classes), "bounds"], lines)


class CredalClassifier(ClassifierMixin, BaseEstimator):
    """Base of the classifiers, which return every class that no other dominates.

    Text, truth values and categoricals are categories, and a categorical's declared values are
    its domain. None, NaN, and at prediction a value outside the domain, are gaps.

    The parameter `discretize` says which columns of numbers are measurements, to be cut by
    minimum description length inside `fit`. With "auto", floats are, and integers are unless they
    look like codes. True means all and False none. A mapping such as ``{"age": True}``, by name
    or position, decides for some columns and leaves the rest automatic.

    Attributes
    ----------
    classes_ : shape (classes,)
        Sorted. If `y` is categorical they are all its categories, even those that no row has.
    states_ : dict
        The states of each feature in use. A column with a single state is left out.
    """

    discretize: Discretize

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from the rows that have a class. A fit that fails changes nothing.

        Parameters
        ----------
        X : DataFrame or array, shape (rows, columns)
        y : shape (rows,)
        """
        with self._unchanged_on_failure():
            self._check_parameters()
            cases = labelled_rows(checked_table(self, X, fitting=True), y)
            self.classes_ = cases.classes
            self._target_name = getattr(y, "name", None)
            self._encoding = Encoding.learn(cases, self.discretize)
            self._learn(self._encoding.code(cases.table), cases.labels)
        return self

    def predict_set(self, X: ArrayLike) -> Bools:
        """Mark the undominated classes, of which every row has at least one.

        Returns
        -------
        booleans, shape (rows, classes), in the order of `classes_`
        """
        return self._over_rows(X, lambda contest: contest.maximal())

    def predict_labels(self, X: ArrayLike) -> list[tuple[Any, ...]]:
        """Return the undominated classes of each row by name, in the order of `classes_`."""
        return named_sets(self.predict_set(X), self.classes_)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return, for each row, the undominated class that the precise counterpart likes best."""
        best = self._over_rows(X, lambda contest: best_among(contest.scores, contest.maximal()))
        return self.classes_[best]

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return the precise counterpart's posteriors, shape (rows, classes)."""
        return self._over_rows(X, lambda contest: softmax(contest.scores, axis=1))

    def predict_log_proba(self, X: ArrayLike) -> Floats:
        """Return the logarithms of `predict_proba`, which do not underflow."""
        return self._over_rows(X, lambda contest: log_softmax(contest.scores, axis=1))

    def predict_bounds(self, X: ArrayLike) -> PosteriorBounds:
        """Bound each class's posterior probability, and say whether exactly or from outside.

        Two intervals may overlap although one class dominates the other, so decide by
        `predict_set`.
        """
        batches = [contest.posteriors() for contest in self._contests(X)]
        lower, upper, exact = map(np.concatenate, zip(*batches, strict=True))
        return PosteriorBounds(self.classes_, np.minimum(lower, upper), upper, exact)

    def log_ratios(self, X: ArrayLike) -> Floats:
        """Return how strongly each class dominates each other.

        Returns
        -------
        shape (rows, classes, classes)
            At ``[row, c, d]``, the least value of ``ln P(c | row) - ln P(d | row)`` over the
            credal set, or a lower bound of it. Above zero, c dominates d.
        """
        return self._over_rows(
            X,
            lambda contest: np.stack(
                [contest.log_ratios_of(position) for position in range(contest.shape[1])], axis=1
            ),
        )

    def to_cases(self, X: ArrayLike) -> pd.DataFrame:
        """Return the rows as the classifier sees them: a state or a gap for each feature in use."""
        table = self._table(X)
        return self._encoding.cases(table)

    @property
    def states_(self) -> dict[str, tuple[str, ...]]:
        check_is_fitted(self)
        return dict(self._encoding.states)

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

    def _table(self, X: ArrayLike) -> Table:
        check_is_fitted(self)
        return checked_table(self, X)

    def _contests(self, X: ArrayLike) -> Iterator[Any]:
        table = self._table(X)
        for rows in self._batches(len(table)):
            yield self._contest(self._encoding.code(take_rows(table, rows)))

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


def accept_any_table(tags: Tags) -> Tags:
    """Tell scikit-learn that text and gaps are welcome."""
    tags.input_tags.allow_nan = tags.input_tags.string = True
    return tags
