"""What all credal classifiers share: taking tables as they come, and the ways to predict."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from credalnet._arguments import check_flag
from credalnet._arrays import Bools, Codes, Floats, Ints
from credalnet._estimators import accept_any_table, all_or_nothing
from credalnet._results import Result, View
from credalnet._rounding import rounded_down, rounded_up
from credalnet.classifiers.contest import Contest
from credalnet.classifiers.costs import Costs, checked_costs, worth_considering
from credalnet.classifiers.explanation import Caution, explain
from credalnet.classifiers.inputs import (
    as_objects,
    checked_table,
    class_positions,
    labelled_rows,
    row_weights,
)
from credalnet.data.counts import Labels
from credalnet.data.encoding import Discretize, Encoding, Labelled, Table
from credalnet.errors import list_names

STRENGTHS = (1e-12, 1e6)
"""A prior's strength must be positive, and not so small that rounding would swallow it."""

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
            (row, *map(_Range, lower, upper), "exact" if exact else "outer")
            for row, (lower, upper, exact) in enumerate(
                zip(self.lower, self.upper, self.exact, strict=True)
            )
        ]
        return View("Posterior probabilities", ["row", *map(str, self.classes), "bounds"], lines)


class _Range(NamedTuple):
    """A cell that is written only if it is shown."""

    lower: float
    upper: float

    def __str__(self) -> str:
        return f"[{rounded_down(self.lower, 4)}, {rounded_up(self.upper, 4)}]"


@dataclass(eq=False, repr=False, kw_only=True)
class CredalClassifier(ClassifierMixin, BaseEstimator):
    """Base of the classifiers, which return every class that no other dominates.

    Text, truth values and categoricals are categories, and a categorical's declared values are
    its domain. None and NaN are gaps, and so is a new value at prediction. But a column whose
    values are mostly new, in place of the known ones, is an error.

    Each takes the first four attributes below as arguments.

    Attributes
    ----------
    costs : array, DataFrame or mapping of mappings, optional
        The cost of each answer, at ``[true class, predicted class]``. An array follows the order of
        `classes_`. A set then holds the answers that no other beats in expected cost in every
        model. By default all mistakes cost the same.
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
    classes_ : shape (classes,)
        Sorted. If `y` is categorical they are all its categories, even those that no row has.
    states_ : dict
        The states of each feature in use. A column with a single state is left out, and so is an
        identifier, in which nearly every row has a value of its own.
    notes_ : tuple of str
        They name the identifiers and the empty classes that were left out.
    """

    costs: Costs = None
    discretize: Discretize = "auto"
    letter_case: str | None = None
    keep_empty_classes: bool = False

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from the rows that have a class. A fit that fails changes nothing.

        Parameters
        ----------
        X : DataFrame or array, shape (rows, columns)
        y : shape (rows,)
        sample_weight : shape (rows,), optional
            How many cases each row stands for. The scale matters: more cases leave less doubt.
        """
        self._check_parameters()
        self._take_table(checked_table(self, X, fitting=True), y, sample_weight)
        self._take_costs()
        self._form_set()
        return self

    def predict_set(self, X: ArrayLike) -> Bools:
        """Mark the undominated classes, of which every row has at least one.

        Returns
        -------
        booleans, shape (rows, classes), in the order of `classes_`
        """
        sets = self._over_rows(X, lambda contest: contest.under(self._costs).maximal())
        return self._by_class(sets, False, of=self._answers)

    def predict_labels(self, X: ArrayLike) -> list[tuple[Any, ...]]:
        """Return the undominated classes of each row by name, in the order of `classes_`."""
        return named_sets(self.predict_set(X), self.classes_)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the class of each set that the precise counterpart finds likeliest or cheapest."""
        best = self._over_rows(X, lambda contest: contest.under(self._costs).best())
        return self.classes_[self._answers][best]

    def explain(self, X: ArrayLike) -> pd.DataFrame:
        """Say what keeps each row undecided, and how much less caution would decide it.

        Returns
        -------
        DataFrame, with a line for each row
            ``classes`` is the set. ``features`` are those that carry most of the doubt, the worst
            first, and ``thin_counts`` the counts behind them. The last column, such as
            ``critical_epsilon`` or ``critical_s``, is the most cautious setting, up to the
            classifier's own, at which the row gets one class. It is NaN if there is none.
        """
        table = self._table(X)
        parts = self._encoding.code_parts(table, self._batches(len(table)))
        frame = pd.concat([explain(self, codes) for codes in parts], ignore_index=True)
        return frame.set_axis(X.index) if isinstance(X, pd.DataFrame) else frame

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
        truth, predicted = as_objects(y).ravel(), self.predict(X)
        check_consistent_length(truth, predicted, sample_weight)
        hits = class_positions(truth, self.classes_) == np.searchsorted(self.classes_, predicted)
        weights = 1.0 if sample_weight is None else row_weights(truth, sample_weight)
        return float(np.average(hits, weights=~pd.isna(truth) * weights))

    def to_cases(self, X: ArrayLike) -> pd.DataFrame:
        """Return the rows as the classifier sees them: a state or a gap for each feature in use."""
        table = self._table(X)  # First, since it refuses a classifier that is not fitted.
        return self._encoding.cases(table)

    @property
    def states_(self) -> dict[str, tuple[str, ...]]:
        check_is_fitted(self)
        return dict(self._encoding.states)

    @property
    def notes_(self) -> tuple[str, ...]:
        check_is_fitted(self)
        empty = np.delete(self.classes_, self._answers).tolist()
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

    def _take_table(self, table: Table, y: ArrayLike | None, weights: ArrayLike | None) -> None:
        """Find the classes and the features, and learn from the coded rows."""
        cases = self._training_cases(table, y, weights)
        self._target_name = getattr(y, "name", None)
        self._encoding = Encoding.learn(cases, self.discretize, self.letter_case)
        self._learn(self._encoding.code(cases.table), cases.target)

    def _learn(self, codes: Codes, labels: Labels) -> None:
        """Count the rows."""
        raise NotImplementedError

    def _form_set(self) -> None:
        """Make the set of models from the counts. This alone depends on the degree of caution."""

    def _contest(self, codes: Codes) -> Contest:
        raise NotImplementedError

    def _caution_ranges(self, column_count: int) -> dict[str, tuple[float, float]]:
        """Return the boldest and the most cautious value of each parameter that can be tuned."""
        ranges = {"alpha": (1.0, 0.0), "epsilon": (0.0, 1.0)}
        return {n: ends for n, ends in ranges.items() if hasattr(self, n)} or {"s": STRENGTHS}

    def _caution(self) -> Caution | None:
        """Return the parameter that `explain` varies."""
        for name, (boldest, _) in self._caution_ranges(self.n_features_in_).items():
            return Caution(name, boldest, getattr(self, name))
        return None

    def _explained(self, contest: Any) -> dict[str, Any]:
        """Return any columns that the classifier adds to `explain`."""
        return {}

    def _conditions(self, feature: str) -> Sequence[str]:
        """Name the other features on which a feature's probability depends."""
        return ()

    def _entries_of_a_row(self) -> int:
        """Return the size of one row's share of the largest working array."""
        return len(self._encoding.features) + 4 * len(self.classes_)

    # What it can use

    def _training_cases(
        self, table: Table, y: ArrayLike | None, weights: ArrayLike | None
    ) -> Labelled:
        """Set `classes_`, and return the labelled rows with only the classes that are modelled."""
        check_flag(self.keep_empty_classes, "keep_empty_classes")
        table, labels, self.classes_, weights = labelled_rows(table, y, self.letter_case, weights)
        has_rows = np.bincount(labels, minlength=len(self.classes_)) > 0
        is_modelled = has_rows | bool(self.keep_empty_classes)
        self._modelled = np.flatnonzero(is_modelled)
        labels = (np.cumsum(is_modelled) - 1)[labels]
        return Labelled(table, labels, self.classes_[is_modelled], weights)

    def _take_costs(self) -> None:
        """Set `_answers`, the classes that may be predicted, and their costs by modelled class."""
        self._answers, self._costs = self._modelled, None
        if self.costs is not None:
            costs = checked_costs(self.costs, self.classes_)[self._modelled]
            self._answers = worth_considering(costs, self._modelled)
            self._costs = costs[:, self._answers]

    def _named(self, sets: Bools) -> list[tuple[Any, ...]]:
        return named_sets(sets, self.classes_[self._answers])

    def _by_class(
        self, values: NDArray[Any], if_empty: float, axis: int = 1, of: Ints | None = None
    ) -> NDArray[Any]:
        """Widen an axis to all the classes, from some of them: by default, the modelled ones."""
        if values.shape[axis] == len(self.classes_):
            return values
        shape = (*values.shape[:axis], len(self.classes_), *values.shape[axis + 1 :])
        widened = np.full(shape, if_empty, values.dtype)
        widened.swapaxes(0, axis)[self._modelled if of is None else of] = values.swapaxes(0, axis)
        return widened

    def _table(self, X: ArrayLike) -> Table:
        check_is_fitted(self)
        return checked_table(self, X)

    def _contests(self, X: ArrayLike) -> Iterator[Any]:
        table = self._table(X)
        return map(self._contest, self._encoding.code_parts(table, self._batches(len(table))))

    def _batches(self, row_count: int) -> Iterator[slice]:
        gambles = 0 if self.costs is None else 2 * len(self.classes_) ** 2
        size = max(1, BATCH_ENTRIES // (self._entries_of_a_row() + gambles))
        return (slice(start, start + size) for start in range(0, row_count, size))

    def _over_rows(self, X: ArrayLike, ask: Callable[[Any], NDArray[Any]]) -> NDArray[Any]:
        return np.concatenate([ask(contest) for contest in self._contests(X)])


def named_sets(sets: Bools, classes: NDArray[Any]) -> list[tuple[Any, ...]]:
    """Turn rows of booleans into tuples of classes."""
    names = classes.tolist()
    return [tuple(compress(names, row.tolist())) for row in sets]
