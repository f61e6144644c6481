"""X and y as scikit-learn's users give them, checked."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.validation import validate_data

from credalnet._arrays import Floats, Ints
from credalnet.data.cases import MISSING, code_column, match_column, observed_states
from credalnet.data.encoding import Labelled, Table, column_names, take_rows
from credalnet.data.weights import checked_weights, refuse_declared_weights
from credalnet.errors import DataError

_NO_CLASS = frozenset({"", "?"})
"""Only these texts in y are gaps. A class may well be called NA, and would vanish unseen."""


def as_table(X: ArrayLike) -> Table:
    """Leave a DataFrame as it is, and make anything else a two-dimensional array."""
    if not isinstance(X, pd.DataFrame):
        # Left to itself, NumPy would turn the numbers in a list that has any text into text.
        kind = object if isinstance(X, list | tuple) else None
        return check_array(X, dtype=kind, ensure_all_finite=False, input_name="X")
    if X.empty:
        raise DataError(f"the table has {len(X)} rows and {X.shape[1]} feature columns")
    if len(set(names := column_names(X))) < len(names):
        raise DataError(f"two columns are named {Counter(names).most_common(1)[0][0]!r}")
    refuse_declared_weights(X, "a classifier", "sample_weight")
    return X


def checked_table(estimator: BaseEstimator, X: ArrayLike, *, fitting: bool = False) -> Table:
    """Return X as a table, and record its columns or check them against those recorded."""
    return validate_data(estimator, as_table(X), reset=fitting, skip_check_array=True)


def labelled_rows(
    table: Table,
    y: ArrayLike | None,
    letter_case: str | None,
    sample_weight: ArrayLike | None = None,
) -> Labelled:
    """Code the classes, and drop rows with no class or weight. Declared categories all count."""
    labels, classes = coded_classes(y, letter_case)
    if len(labels) != len(table):
        raise DataError(f"X has {len(table)} rows, but y has {len(labels)} labels")
    weights, kept = row_weights(table, sample_weight), labels != MISSING
    if weights is not None:
        kept &= weights > 0
        weights = weights[kept]
        if not kept.any():
            raise DataError("the weight of every row that has a class is zero")
    if kept.all():
        return Labelled(table, labels, classes, weights)
    return Labelled(take_rows(table, kept), labels[kept], classes, weights)


def row_weights(rows: Any, sample_weight: ArrayLike | None) -> Floats | None:
    """Check that there is a weight for each row. Beside labelled rows, a Series must align."""
    if sample_weight is None:
        return None
    if isinstance(rows, pd.DataFrame | pd.Series):
        return checked_weights(pd.DataFrame(index=rows.index), sample_weight, "sample_weight")
    frame = pd.DataFrame(index=range(len(rows)))
    return checked_weights(frame, np.asarray(sample_weight), "sample_weight")


def categorical_target(cases: Labelled, y: object) -> pd.Series:
    """Return the labels so that any part of the rows has all the classes, even those it lacks."""
    labels = pd.Categorical.from_codes(cases.labels, cases.classes)
    return pd.Series(labels, name=getattr(y, "name", None))


def coded_classes(y: ArrayLike | None, letter_case: str | None) -> tuple[Ints, NDArray[Any]]:
    """Return each row's place among the classes, or `MISSING`, and the classes, sorted."""
    if y is None:
        raise DataError("fitting requires y to be passed, but the target y is None")
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        y = y.iloc[:, 0]
    if isinstance(getattr(y, "dtype", None), pd.CategoricalDtype):
        declared = pd.Categorical(y)
        labels, values = declared.codes, np.asarray(declared.categories)
    else:
        cells = np.array(y, object) if isinstance(y, list | tuple) else y
        labels, found = pd.factorize(
            y if isinstance(y, pd.Series) else column_or_1d(np.asarray(cells), warn=True)
        )
        values = np.asarray(found)
        if len(values) and all(isinstance(value, str) for value in values):
            places, values = _merged_spellings(values, getattr(y, "name", None), letter_case)
            labels = np.append(places, MISSING)[labels]
    if (labels == MISSING).all():
        raise DataError("no row has a class")
    classes, places = _sorted_classes(values)
    return np.append(places, MISSING)[labels], classes


def as_objects(labels: ArrayLike) -> NDArray[Any]:
    """Return labels as objects. NumPy alone would turn times in nanoseconds into integers."""
    if isinstance(labels, np.ndarray) and labels.dtype.kind in "mM":
        labels = pd.Index(labels.ravel())
    return np.asarray(labels, object)


def class_positions(labels: NDArray[Any], classes: NDArray[Any]) -> Ints:
    """Find labels among classes as cells are found among states. Negative means not found."""
    positions = pd.Index(classes, object).get_indexer(pd.Index(labels, object))
    if len(others := np.flatnonzero(positions < 0)):
        positions[others] = match_column(pd.Series(labels[others]), list(map(str, classes)))
    return positions


def _merged_spellings(
    texts: NDArray[Any], name: object, letter_case: str | None
) -> tuple[Ints, NDArray[Any]]:
    """Return the class of each distinct text, and for each class the first text that spells it."""
    column = pd.Series(texts, dtype=object, name="y" if name is None else name)
    codes = code_column(column, observed_states(column, letter_case, _NO_CLASS))
    used, firsts = np.unique(codes, return_index=True)
    return codes.astype(np.int64), texts[firsts[used != MISSING]]


def _sorted_classes(values: NDArray[Any]) -> tuple[NDArray[Any], Ints]:
    if values.dtype == object and not any(isinstance(value, str) for value in values):
        values = np.array(values.tolist())
    if values.dtype.kind == "f" and not (np.isfinite(values) & (values == values.round())).all():
        raise DataError("Unknown label type: y is continuous, and a classifier needs classes")
    try:
        return np.unique(values, return_inverse=True)
    except TypeError:
        raise DataError("the classes in y must be all text or all numbers") from None
