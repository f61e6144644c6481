"""Measures of predictions that are sets of classes.

Each takes the true classes and the sets. The sets are either booleans of shape (rows, classes)
with the `classes` of their columns, as from ``predict_set``, or a collection of classes for each
row, as from ``predict_labels``. Rows without a true class are left out. A mean over no rows is NaN.
With `sample_weight`, each row counts that many times.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from credalnet._arrays import Bools, Floats, Ints
from credalnet.classifiers.costs import Costs, checked_costs
from credalnet.classifiers.inputs import as_objects, class_positions, row_weights
from credalnet.errors import DataError, list_names

Sets: TypeAlias = Bools | Sequence[Collection[Any]]
Metric: TypeAlias = Callable[..., float]


def determinacy(
    y_true: ArrayLike,
    sets: Sets,
    classes: ArrayLike | None = None,
    *,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the share of the rows that get a single class.

    >>> determinacy(["a", "b"], [("a",), ("a", "b")])
    0.5
    """
    sizes, _, weights = _outcomes(y_true, sets, classes, sample_weight)
    return mean(sizes == 1, weights)


def single_accuracy(
    y_true: ArrayLike,
    sets: Sets,
    classes: ArrayLike | None = None,
    *,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the accuracy on the rows that get a single class."""
    sizes, hits, weights = _outcomes(y_true, sets, classes, sample_weight)
    return mean(hits, weights * (sizes == 1))


def set_accuracy(
    y_true: ArrayLike,
    sets: Sets,
    classes: ArrayLike | None = None,
    *,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return how often the true class is in the set, on the rows that get several."""
    sizes, hits, weights = _outcomes(y_true, sets, classes, sample_weight)
    return mean(hits, weights * (sizes > 1))


def coverage(
    y_true: ArrayLike,
    sets: Sets,
    classes: ArrayLike | None = None,
    *,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return how often the true class is in the set, over all the rows."""
    _, hits, weights = _outcomes(y_true, sets, classes, sample_weight)
    return mean(hits, weights)


def output_size(
    y_true: ArrayLike,
    sets: Sets,
    classes: ArrayLike | None = None,
    *,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the mean number of classes, over all the rows."""
    sizes, _, weights = _outcomes(y_true, sets, classes, sample_weight)
    return mean(sizes, weights)


def indeterminate_output_size(
    y_true: ArrayLike,
    sets: Sets,
    classes: ArrayLike | None = None,
    *,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the mean number of classes, on the rows that get several."""
    sizes, _, weights = _outcomes(y_true, sets, classes, sample_weight)
    return mean(sizes, weights * (sizes > 1))


def discounted_accuracy(
    y_true: ArrayLike,
    sets: Sets,
    classes: ArrayLike | None = None,
    *,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the expected accuracy of picking from each set at random."""
    return _utility(0.5, *_outcomes(y_true, sets, classes, sample_weight))


def u65(
    y_true: ArrayLike,
    sets: Sets,
    classes: ArrayLike | None = None,
    *,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the mean utility that pays 0.65 for a right pair (Zaffalon, Corani and Mauá 2012).

    >>> round(u65(["a", "b"], [("a",), ("a", "b")]), 3)
    0.825
    """
    return _utility(0.65, *_outcomes(y_true, sets, classes, sample_weight))


def u80(
    y_true: ArrayLike,
    sets: Sets,
    classes: ArrayLike | None = None,
    *,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the mean utility that pays 0.8 for a right pair (Zaffalon, Corani and Mauá 2012)."""
    return _utility(0.8, *_outcomes(y_true, sets, classes, sample_weight))


def average_cost(
    y_true: ArrayLike,
    sets: Sets,
    classes: ArrayLike | None = None,
    *,
    costs: Costs,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the expected cost of picking from each set at random.

    `costs` are at ``[true class, predicted class]``. Unless they have labels, they follow
    `classes`, which must then be given.
    """
    return _cost(0.5, y_true, sets, classes, costs, sample_weight)


def cost65(
    y_true: ArrayLike,
    sets: Sets,
    classes: ArrayLike | None = None,
    *,
    costs: Costs,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the mean cost with u65's credit for caution. If a mistake costs 1, it is 1 - u65.

    A pair costs 0.65 times its cheaper answer plus 0.35 times the dearer. See `average_cost`.

    >>> round(cost65(["ill"], [("ill", "well")], ["ill", "well"], costs=[[0, 10], [1, 0]]), 3)
    3.5
    """
    return _cost(0.65, y_true, sets, classes, costs, sample_weight)


def cost80(
    y_true: ArrayLike,
    sets: Sets,
    classes: ArrayLike | None = None,
    *,
    costs: Costs,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the mean cost with u80's credit for caution, as `cost65` does with u65's."""
    return _cost(0.8, y_true, sets, classes, costs, sample_weight)


COST_METRICS: dict[str, Metric] = {f.__name__: f for f in (average_cost, cost65, cost80)}
METRICS: dict[str, Metric] = {
    metric.__name__: metric
    for metric in (
        determinacy,
        single_accuracy,
        set_accuracy,
        coverage,
        output_size,
        indeterminate_output_size,
        discounted_accuracy,
        u65,
        u80,
    )
}


def mean(values: NDArray[Any], weights: Floats) -> float:
    """Return the weighted mean, or without a warning NaN if nothing has weight."""
    return float(np.average(values, weights=weights)) if weights.any() else float("nan")


def _utility(of_a_pair: float, sizes: Ints, hits: Bools, weights: Floats) -> float:
    """Average the parabola through (0, 0), (1/2, `of_a_pair`) and (1, 1)."""
    shares: Floats = hits / np.maximum(sizes, 1)
    return mean(shares + (4 * of_a_pair - 2) * shares * (1 - shares), weights)


def _cost(
    of_a_pair: float,
    y_true: ArrayLike,
    sets: Sets,
    classes: ArrayLike | None,
    costs: Costs,
    sample_weight: ArrayLike | None,
) -> float:
    """Average each set's mean cost, less a multiple of its costs' variance over their range."""
    if classes is None and not isinstance(sets, pd.DataFrame):
        if not isinstance(costs, pd.DataFrame | Mapping):
            raise DataError("`costs` without labels need `classes`, to give their order")
        if not _are_marks(as_objects(y_true).ravel(), sets):
            classes = list(costs)
    rows = _marked(y_true, sets, classes, sample_weight)
    if (rows.truth < 0).any() or not rows.marks.any(axis=1).all():
        raise DataError(
            f"only the classes {list_names(rows.classes.tolist())} have costs, so each true class "
            "must be one of them, and no set may be empty"
        )
    of_row, marks = checked_costs(costs, rows.classes)[rows.truth], rows.marks
    span = of_row.max(1, where=marks, initial=-np.inf) - of_row.min(1, where=marks, initial=np.inf)
    credit = (4 * of_a_pair - 2) * of_row.var(axis=1, where=marks) / np.where(span > 0, span, 1)
    return mean(of_row.mean(axis=1, where=marks) - credit, rows.weights)


class _Marked(NamedTuple):
    """The rows that have a true class. Its place among the classes is negative if it has none."""

    classes: NDArray[Any]
    truth: Ints
    marks: Bools
    weights: Floats


def _outcomes(
    y_true: ArrayLike, sets: Sets, classes: ArrayLike | None, sample_weight: ArrayLike | None
) -> tuple[Ints, Bools, Floats]:
    """Return the size of each row's set, whether it holds the true class, and the row's weight."""
    _, truth, marks, weights = _marked(y_true, sets, classes, sample_weight)
    hits, is_class = np.zeros(len(truth), bool), truth >= 0
    hits[is_class] = marks[is_class, truth[is_class]]
    return np.einsum("rc->r", marks, dtype=np.int64), hits, weights


def _marked(
    y_true: ArrayLike, sets: Sets, classes: ArrayLike | None, sample_weight: ArrayLike | None
) -> _Marked:
    truth = as_objects(y_true).ravel()
    if len(truth) != len(sets):
        raise DataError(f"there are {len(truth)} true classes for {len(sets)} sets")
    known, weights = ~pd.isna(truth), row_weights(y_true, sample_weight)
    if classes is None and isinstance(sets, pd.DataFrame):
        classes = sets.columns
    if classes is None and _are_marks(truth[known], sets):
        raise DataError(
            "sets given as booleans need `classes`, such as the classifier's `classes_`"
        )
    if classes is None or not _may_be_marks(sets, as_objects(classes)):
        classes, sets = _as_marks(sets, classes)
    names = as_objects(classes)
    marks = np.asarray(_in_order(sets, names), bool)
    if marks.shape[1:] != (len(names),):
        raise DataError(
            f"the sets have the shape {marks.shape}, for the classes {list_names(names)}"
        )
    weights = np.ones(known.sum()) if weights is None else weights[known]
    return _Marked(names, class_positions(truth[known], names), marks[known], weights)


def _may_be_marks(sets: Sets, classes: NDArray[Any]) -> bool:
    """Tell whether sets that come with their classes are a table, and not tuples of classes."""
    if getattr(sets, "ndim", 1) == 2:
        return True
    rows = (s if isinstance(s, Collection) else () for s in sets)
    are_bits = all(len(row) == len(classes) and set(row) <= {0, 1} for row in rows)
    return are_bits and not all(tuple(s) == tuple(classes) for s in sets)


def _as_marks(sets: Sets, classes: ArrayLike | None) -> tuple[NDArray[Any], Bools]:
    """Turn collections of classes into booleans, by default over the classes that they have."""
    if any(isinstance(s, str) or not isinstance(s, Collection) for s in sets):
        raise DataError("each prediction must be a collection of classes, such as ('a', 'b')")
    members = np.fromiter(chain.from_iterable(sets), object)
    names = pd.unique(members) if classes is None else as_objects(classes)
    if ((columns := class_positions(members, names)) < 0).any():
        raise DataError(
            f"a set has {members[columns.argmin()]!r}, which is none of {list_names(names)}"
        )
    marks = np.zeros((len(sets), len(names)), bool)
    marks[np.repeat(np.arange(len(sets)), [len(s) for s in sets]), columns] = True
    return names, marks


def _in_order(sets: Sets, classes: NDArray[Any]) -> Sets:
    """Order the columns of a DataFrame as the classes, if it is labelled with them."""
    if isinstance(sets, pd.DataFrame) and set(sets.columns) == set(classes):
        return sets[classes.tolist()]
    return sets


def _are_marks(truth: NDArray[Any], sets: Sets) -> bool:
    """Tell rows of booleans from sets of classes, which may be truth values themselves."""
    if isinstance(sets, np.ndarray) and sets.dtype == bool:
        return True
    first = next(iter(sets), ())
    has_booleans = (
        isinstance(first, Collection) and pd.api.types.infer_dtype(list(first)) == "boolean"
    )
    return has_booleans and pd.api.types.infer_dtype(truth) != "boolean"
