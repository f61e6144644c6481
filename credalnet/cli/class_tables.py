"""From tables that were read from files, with their loose spelling, to features and classes."""

from __future__ import annotations

from collections.abc import Hashable, Iterable

import pandas as pd

from credalnet.data.cases import code_column, find_columns, observed_states
from credalnet.errors import DataError


def column_labels(frame: pd.DataFrame, names: Iterable[str] | None) -> list[Hashable]:
    """Find columns, allowing for spaces and letter case."""
    return list(find_columns(frame, [] if names is None else names).values())


def training_columns(
    frame: pd.DataFrame, target: str | None, ignore: Iterable[str], letter_case: str | None
) -> tuple[pd.DataFrame, pd.Series]:
    """Split a table into its features and its class, which by default is the last column."""
    frame = frame.drop(columns=column_labels(frame, ignore))
    if frame.shape[1] < 2:
        raise DataError("the table needs a class and at least one other column")
    label = frame.columns[-1] if target is None else column_labels(frame, [target])[0]
    X, y = frame.drop(columns=label), frame[label]
    if y.dtype.kind == "f" and (y.dropna() % 1).any():
        raise DataError(f"column {label!r} holds measurements; name the class with --target")
    for name, column in X.items():
        # As text, unlike a categorical, a fold's domain is only what its training rows have.
        if column.dtype.kind == "O" and not isinstance(column.dtype, pd.CategoricalDtype):
            X[name] = _respelt(column, observed_states(column, letter_case)).astype(object)
    return X, _respelt(y, observed_states(y, letter_case))


def columns_like(rows: pd.DataFrame, X: pd.DataFrame) -> pd.DataFrame:
    """Return the columns of `rows` that are features in `X`, in its order and with its names."""
    return rows[column_labels(rows, X.columns)].set_axis(X.columns, axis=1)


def true_classes(rows: pd.DataFrame, y: pd.Series) -> pd.Series:
    """Return the classes that `rows` gives, if any, spelt as in `y` where they occur there."""
    found = find_columns(rows, [y.name], required=False)
    if not found:
        return pd.Series(None, rows.index, dtype=object)
    column = rows[found[y.name]]
    own = _respelt(column, observed_states(column, "keep")).astype(object)
    return _respelt(column, tuple(y.cat.categories)).astype(object).fillna(own)


def _respelt(column: pd.Series, states: tuple[str, ...]) -> pd.Series:
    codes = code_column(column, states, unknown_is_gap=True)
    return pd.Series(pd.Categorical.from_codes(codes, states), column.index, name=column.name)
