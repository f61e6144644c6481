"""From a user's table and labels to the integer codes on which the classifiers work."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.validation import validate_data

from credalnet._arrays import Bools, Ints
from credalnet.data.cases import MISSING, Codes
from credalnet.data.features import Column, Feature, holds_numbers, learn_feature
from credalnet.errors import DataError, LimitError, suggest

Table: TypeAlias = pd.DataFrame | NDArray[Any]
Selection: TypeAlias = bool | Iterable[str | int]
"""All columns, none, or some by name or position."""
Discretize: TypeAlias = Literal["auto"] | bool | Mapping[str | int, bool]

_SMALL_INTEGERS = 64


class Labelled(NamedTuple):
    """The rows that have a class, each one's position in `classes`, and the classes, sorted."""

    table: Table
    labels: Ints
    classes: NDArray[Any]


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
    return X


def checked_table(estimator: BaseEstimator, X: ArrayLike, *, fitting: bool = False) -> Table:
    """Return X as a table, and record its columns or check them against those recorded."""
    return validate_data(estimator, as_table(X), reset=fitting, skip_check_array=True)


def labelled_rows(table: Table, y: ArrayLike | None) -> Labelled:
    """Code the classes, and drop the rows that have none. Declared categories all count."""
    if y is None:
        raise DataError("fitting requires y to be passed, but the target y is None")
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        y = y.iloc[:, 0]
    if isinstance(getattr(y, "dtype", None), pd.CategoricalDtype):
        declared = pd.Categorical(y)
        labels, values = declared.codes, declared.categories
    elif isinstance(y, pd.Series):
        labels, values = pd.factorize(y)
    else:
        cells = np.array(y, object) if isinstance(y, list | tuple) else np.asarray(y)
        labels, values = pd.factorize(column_or_1d(cells, warn=True))
    if len(labels) != len(table):
        raise DataError(f"X has {len(table)} rows, but y has {len(labels)} labels")
    if not (known := labels != MISSING).any():
        raise DataError("no row has a class")
    classes, places = _sorted_classes(np.asarray(values))
    if not known.all():
        table, labels = take_rows(table, known), labels[known]
    return Labelled(table, places[labels], classes)


def _sorted_classes(values: NDArray[Any]) -> tuple[NDArray[Any], Ints]:
    if values.dtype == object and not any(isinstance(value, str) for value in values):
        values = np.array(values.tolist())
    if values.dtype.kind == "f" and not (np.isfinite(values) & (values == values.round())).all():
        raise DataError("Unknown label type: y is continuous, and a classifier needs classes")
    try:
        return np.unique(values, return_inverse=True)
    except TypeError:
        raise DataError("the classes in y must be all text or all numbers") from None


def take_rows(table: Table, rows: slice | Ints | Bools) -> Table:
    """Select rows by position."""
    return table.iloc[rows] if isinstance(table, pd.DataFrame) else table[rows]


def column_of(table: Table, at: int) -> Column:
    """Select a column by position."""
    return table.iloc[:, at] if isinstance(table, pd.DataFrame) else table[:, at]


def column_names(table: Table) -> list[str]:
    """Name the columns, as x0, x1, ... if they have no names."""
    if isinstance(table, pd.DataFrame):
        return list(map(str, table.columns))
    return [f"x{at}" for at in range(table.shape[1])]


def column_position(column: object, names: Sequence[str], parameter: str) -> int:
    """Find the column that a parameter gives by name or by position."""
    if str(column) in names:
        return names.index(str(column))
    if (
        isinstance(column, int | np.integer)
        and not isinstance(column, bool)
        and 0 <= column < len(names)
    ):
        return int(column)
    raise DataError(f"`{parameter}` names {column!r}, which is no column; {suggest(column, names)}")


def learn_features(
    cases: Labelled, discretize: Discretize, positions: Iterable[int] | None = None
) -> dict[int, Feature]:
    """Find the states of the columns at some positions, or of all."""
    names = column_names(cases.table)
    if isinstance(discretize, Mapping):
        chosen = {column_position(c, names, "discretize"): bool(v) for c, v in discretize.items()}
    elif isinstance(discretize, bool | np.bool_):
        chosen = {
            at: bool(discretize) and holds_numbers(column_of(cases.table, at), name)
            for at, name in enumerate(names)
        }
    elif isinstance(discretize, str) and discretize == "auto":
        chosen = {}
    else:
        raise DataError(
            "`discretize` must be 'auto', True, False or a mapping such as {'age': True}, "
            f"not {discretize!r}"
        )
    labels, class_count = cases.labels, len(cases.classes)
    return {
        at: learn_feature(
            names[at], column_of(cases.table, at), labels, class_count, chosen.get(at)
        )
        for at in (range(len(names)) if positions is None else positions)
    }


class Encoding:
    """The features that a classifier uses, and the columns that they come from.

    Parameters
    ----------
    names
        Of all the columns.
    features
        By the position of the column.
    """

    def __init__(self, names: list[str], features: Mapping[int, Feature]) -> None:
        self._names = names
        self._positions = list(features)
        self.features = list(features.values())
        self.states = {feature.name: feature.states for feature in self.features}
        self.sizes = np.array([len(states) for states in self.states.values()], np.int64)

    @classmethod
    def learn(cls, cases: Labelled, discretize: Discretize) -> Encoding:
        """Keep the columns that have several states. The others say nothing of the class."""
        features = learn_features(cases, discretize).items()
        return cls(column_names(cases.table), {at: f for at, f in features if len(f.states) > 1})

    def code(self, table: Table) -> Codes:
        """Return the state of each feature in each row, or `MISSING`, as C-ordered int32."""
        is_integer_array = isinstance(table, np.ndarray) and table.dtype.kind in "iu"
        if is_integer_array and table.min() >= 0 and table.max() < _SMALL_INTEGERS:
            cells = table.take(self._positions, axis=1).astype(np.int64, copy=False)
            cells += np.arange(len(self.features)) * _SMALL_INTEGERS
            return self._codes_of_small_integers.take(cells)
        codes = np.empty((len(table), len(self.features)), np.int32)
        for place, (at, feature) in enumerate(zip(self._positions, self.features, strict=True)):
            codes[:, place] = feature.code(column_of(table, at))
        return codes

    def cases(self, table: Table) -> pd.DataFrame:
        """Return the states by name, as a categorical column for each feature."""
        columns = zip(self.states.items(), self.code(table).T, strict=True)
        return pd.DataFrame(
            {name: pd.Categorical.from_codes(codes, states) for (name, states), codes in columns},
            index=table.index if isinstance(table, pd.DataFrame) else range(len(table)),
        )

    @cached_property
    def _codes_of_small_integers(self) -> Codes:
        """Lets an array that is already coded be translated in one step, not column by column."""
        integers = np.arange(_SMALL_INTEGERS)
        return np.array([feature.code(integers) for feature in self.features], np.int32)

    def check_size(self, entries: int, limit: int) -> None:
        """Refuse a table over pairs of features that is too large, and name the likely cause."""
        if entries > limit:
            widest = self.features[self.sizes.argmax()]
            raise LimitError(
                f"the counts of pairs of features would have {entries:,} entries, and the limit is "
                f"{limit:,}; of the {len(self.features):,} features, {widest.name!r} has the most "
                f"states ({len(widest.states):,})"
            )

    def selected(self, selection: Selection, parameter: str) -> Bools:
        """Mark the features whose columns a parameter selects."""
        if isinstance(selection, bool | np.bool_):
            return np.full(len(self.features), selection)
        is_several = isinstance(selection, Iterable) and not isinstance(selection, str)
        columns = selection if is_several else [selection]
        return np.isin(
            self._positions, [column_position(c, self._names, parameter) for c in columns]
        )
