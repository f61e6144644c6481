"""Measures of predictions that are sets of classes.

Each takes the true classes and the sets. The sets are either booleans of shape (rows, classes)
with the `classes` of their columns, as from ``predict_set``, or a collection of classes for each
row, as from ``predict_labels``. Rows without a true class are left out. A mean over no rows is NaN.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from credalnet._arrays import Bools, Floats, Ints
from credalnet.classifiers.inputs import class_positions
from credalnet.errors import DataError, list_names

Sets: TypeAlias = Bools | Sequence[Collection[Any]]
Metric: TypeAlias = Callable[[ArrayLike, Sets, ArrayLike | None], float]


def determinacy(y_true: ArrayLike, sets: Sets, classes: ArrayLike | None = None) -> float:
    """Return the share of the rows that get a single class.

    >>> determinacy(["a", "b"], [("a",), ("a", "b")])
    0.5
    """
    sizes, _ = _outcomes(y_true, sets, classes)
    return mean(sizes == 1)


def single_accuracy(y_true: ArrayLike, sets: Sets, classes: ArrayLike | None = None) -> float:
    """Return the accuracy on the rows that get a single class."""
    sizes, hits = _outcomes(y_true, sets, classes)
    return mean(hits[sizes == 1])


def set_accuracy(y_true: ArrayLike, sets: Sets, classes: ArrayLike | None = None) -> float:
    """Return how often the true class is in the set, on the rows that get several."""
    sizes, hits = _outcomes(y_true, sets, classes)
    return mean(hits[sizes > 1])


def output_size(y_true: ArrayLike, sets: Sets, classes: ArrayLike | None = None) -> float:
    """Return the mean number of classes, over all the rows."""
    return mean(_outcomes(y_true, sets, classes)[0])


def indeterminate_output_size(
    y_true: ArrayLike, sets: Sets, classes: ArrayLike | None = None
) -> float:
    """Return the mean number of classes, on the rows that get several."""
    sizes, _ = _outcomes(y_true, sets, classes)
    return mean(sizes[sizes > 1])


def discounted_accuracy(y_true: ArrayLike, sets: Sets, classes: ArrayLike | None = None) -> float:
    """Return the expected accuracy of picking from each set at random."""
    return _utility(0.5, *_outcomes(y_true, sets, classes))


def u65(y_true: ArrayLike, sets: Sets, classes: ArrayLike | None = None) -> float:
    """Return the mean utility that pays 0.65 for a right pair (Zaffalon, Corani and Mauá 2012).

    >>> round(u65(["a", "b"], [("a",), ("a", "b")]), 3)
    0.825
    """
    return _utility(0.65, *_outcomes(y_true, sets, classes))


def u80(y_true: ArrayLike, sets: Sets, classes: ArrayLike | None = None) -> float:
    """Return the mean utility that pays 0.8 for a right pair (Zaffalon, Corani and Mauá 2012)."""
    return _utility(0.8, *_outcomes(y_true, sets, classes))


METRICS: dict[str, Metric] = {
    metric.__name__: metric
    for metric in (
        determinacy,
        single_accuracy,
        set_accuracy,
        output_size,
        indeterminate_output_size,
        discounted_accuracy,
        u65,
        u80,
    )
}


def mean(values: NDArray[Any]) -> float:
    """Return the mean, or without a warning NaN if there are no values."""
    return float(values.mean()) if len(values) else float("nan")


def _utility(of_a_pair: float, sizes: Ints, hits: Bools) -> float:
    """Average the parabola through (0, 0), (1/2, `of_a_pair`) and (1, 1)."""
    shares: Floats = hits / np.maximum(sizes, 1)
    return mean(shares + (4 * of_a_pair - 2) * shares * (1 - shares))


def _outcomes(y_true: ArrayLike, sets: Sets, classes: ArrayLike | None) -> tuple[Ints, Bools]:
    """Return the size of each row's set, and whether it holds the true class."""
    truth = np.asarray(y_true, object).ravel()
    if len(truth) != len(sets):
        raise DataError(f"there are {len(truth)} true classes for {len(sets)} sets")
    known = ~pd.isna(truth)
    if classes is None and isinstance(sets, pd.DataFrame):
        classes = sets.columns
    if classes is None and not _are_marks(truth[known], sets):
        if any(isinstance(s, str) or not isinstance(s, Collection) for s in sets):
            raise DataError("each prediction must be a collection of classes, such as ('a', 'b')")
        rows = [
            (label, list(s))
            for label, s, is_known in zip(truth, sets, known, strict=True)
            if is_known
        ]
        sizes = np.array([len(names) for _, names in rows], np.int64)
        return sizes, np.array([label in names for label, names in rows], bool)
    if classes is None:
        raise DataError(
            "sets given as booleans need `classes`, such as the classifier's `classes_`"
        )
    names = np.asarray(classes, object)
    marks = np.asarray(_in_order(sets, names), bool)
    if marks.shape[1:] != (len(names),):
        raise DataError(
            f"the sets have the shape {marks.shape}, for the classes {list_names(names)}"
        )
    marks, columns = marks[known], class_positions(truth[known], names)
    return marks.sum(axis=1), marks[np.arange(len(marks)), np.maximum(columns, 0)] & (columns >= 0)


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
