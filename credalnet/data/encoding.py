"""From a user's table and labels to integer codes, with the same states in each later table."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from credalnet._arrays import Bools, Codes, Floats, Ints
from credalnet.data.cases import MISSING, UNKNOWN, check_letter_case
from credalnet.data.counts import Labels
from credalnet.data.features import (
    Column,
    Feature,
    Intervals,
    as_series,
    holds_numbers,
    is_measurement,
    learn_categories,
    learn_intervals,
)
from credalnet.data.slots import Slots
from credalnet.errors import DataError, LimitError, list_names, suggest

Table: TypeAlias = pd.DataFrame | NDArray[Any]
Selection: TypeAlias = bool | Iterable[str | int]
"""All columns, none, or some by name or position."""
Discretize: TypeAlias = Literal["auto"] | bool | Mapping[str | int, bool]

_SMALL_INTEGERS = 64
_FEWEST_NEW_CELLS = 5


class Labelled(NamedTuple):
    """The rows that have a class, each one's position in `classes`, and the classes, sorted."""

    table: Table
    labels: Ints
    classes: NDArray[Any]
    weights: Floats | None = None

    @property
    def target(self) -> Labels:
        return Labels(self.labels, len(self.classes), self.weights)


def take_rows(table: Table, rows: slice | Ints | Bools) -> Table:
    """Select rows by position."""
    if isinstance(rows, slice) and range(len(table))[rows] == range(len(table)):
        return table
    return table.iloc[rows] if isinstance(table, pd.DataFrame) else table[rows]


def column_of(table: Table, at: int) -> Column:
    """Select a column by position."""
    if not isinstance(table, pd.DataFrame):
        return table[:, at]
    column = table[table.columns[at]]  # This is twice as quick as `iloc`.
    return column if isinstance(column, pd.Series) else table.iloc[:, at]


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


def learn_measurements(
    cases: Labelled, discretize: Discretize, columns: Mapping[int, Column]
) -> dict[int, Intervals]:
    """Cut those of some columns, by position, that are measurements."""
    names, labels = column_names(cases.table), cases.target
    chosen = _chosen_measurements(discretize, names, columns)
    measurements = {}
    for at, column in columns.items():
        if column.dtype.kind in "mMc":
            raise DataError(
                f"column {names[at]!r} has the type {column.dtype}; "
                "turn it into real numbers or categories"
            )
        if chosen[at] if at in chosen else is_measurement(column, names[at], labels):
            measurements[at] = learn_intervals(column, names[at], labels)
    return measurements


def learn_features(
    cases: Labelled, discretize: Discretize, letter_case: str | None, positions: Iterable[int]
) -> dict[int, Feature]:
    """Find the states of the columns at some positions."""
    check_letter_case(letter_case)
    names, columns = column_names(cases.table), {at: column_of(cases.table, at) for at in positions}
    measurements = learn_measurements(cases, discretize, columns)
    return {
        at: measurements.get(at) or learn_categories(column, names[at], letter_case, cases.weights)
        for at, column in columns.items()
    }


def _chosen_measurements(
    discretize: Discretize, names: list[str], columns: Mapping[int, Column]
) -> dict[int, bool]:
    """Return whether a column is a measurement, wherever `discretize` says."""
    if isinstance(discretize, str) and discretize == "auto":
        return {}
    if isinstance(discretize, bool | np.bool_):
        return {at: bool(discretize) and holds_numbers(c, names[at]) for at, c in columns.items()}
    if isinstance(discretize, Mapping) and all(v in (True, False) for v in discretize.values()):
        return {column_position(c, names, "discretize"): bool(v) for c, v in discretize.items()}
    raise DataError(
        "`discretize` must be 'auto', True, False or a mapping such as {'age': True}, "
        f"not {discretize!r}"
    )


def _has_many_new_cells(codes: Codes) -> bool:
    """Tell whether a quarter of some column's values are new. No table is refused for fewer."""
    columns, new = np.unique(np.flatnonzero(codes == UNKNOWN) % codes.shape[1], return_counts=True)
    return bool((3 * new >= (codes[:, columns] >= 0).sum(axis=0)).any())


class Encoding:
    """The features that a classifier uses, and the columns that they come from.

    Parameters
    ----------
    names
        Of all the columns.
    features
        By the position of the column.
    identifiers
        The columns that were left out because each case has its own value.
    """

    def __init__(
        self, names: list[str], features: Mapping[int, Feature], identifiers: Sequence[str] = ()
    ) -> None:
        self.identifiers = identifiers
        self._names = names
        self._positions = list(features)
        self.features = list(features.values())
        self.states = {feature.name: feature.states for feature in self.features}
        self.sizes = np.array([len(states) for states in self.states.values()], np.int64)
        self.slots = Slots(self.sizes)

    @classmethod
    def learn(cls, cases: Labelled, discretize: Discretize, letter_case: str | None) -> Encoding:
        """Leave out what says nothing of the class: an identifier, or a column of one state."""
        names = column_names(cases.table)
        features = learn_features(cases, discretize, letter_case, range(len(names)))
        identifiers = [f.name for f in features.values() if f.is_identifier]
        used = {at: f for at, f in features.items() if len(f.states) > 1 and not f.is_identifier}
        return cls(names, used, identifiers)

    def code(self, table: Table) -> Codes:
        """Return the state of each feature in each row, or `MISSING`, as C-ordered int32."""
        return next(self.code_parts(table, [slice(None)]))

    def code_parts(self, table: Table, parts: Iterable[slice]) -> Iterator[Codes]:
        """Code some runs of rows in turn. A value that is no state is a gap, unless most are."""
        is_checked = False
        for rows in parts:
            codes = self._match(take_rows(table, rows))
            if codes.min(initial=0) == UNKNOWN:
                if not is_checked and _has_many_new_cells(codes):
                    self._refuse_other_values(table)
                    is_checked = True
                np.maximum(codes, MISSING, out=codes)
            yield codes

    def _match(self, table: Table) -> Codes:
        is_integer_array = isinstance(table, np.ndarray) and table.dtype.kind in "iu"
        if is_integer_array and table.min() >= 0 and table.max() < _SMALL_INTEGERS:
            cells = table.take(self._positions, axis=1).astype(np.int64, copy=False)
            cells += np.arange(len(self.features)) * _SMALL_INTEGERS
            return self._codes_of_small_integers.take(cells)
        codes = np.empty((len(table), len(self.features)), np.int32)
        for place, (at, feature) in enumerate(zip(self._positions, self.features, strict=True)):
            codes[:, place] = feature.code(column_of(table, at))
        return codes

    def _refuse_other_values(self, table: Table) -> None:
        """Refuse a table that spells its values otherwise, as with yea and nay for y and n.

        One column shows it if many of its cells have new values, in the place of states that no
        cell has. In a few rows it shows only if most columns have nothing but new values.
        """
        respelt, unmatched, answered = [], [], 0
        for at, feature in zip(self._positions, self.features, strict=True):
            codes = feature.code(column_of(table, at))
            new, known = codes == UNKNOWN, codes[codes >= 0]
            answered += bool(new.any() or len(known))
            if new.any() and feature.values_recur:
                values = as_series(column_of(table, at), feature.name)[new].unique().tolist()
                absent = len(feature.states) - len(pd.unique(known))
                are_many = new.sum() >= max(_FEWEST_NEW_CELLS, len(known) / 3)
                if are_many and 0 < absent <= 2 * len(values):
                    respelt.append((feature, values))
                if not len(known):
                    unmatched.append((feature, values))
        if faults := respelt or (unmatched if len(unmatched) > max(1, answered / 2) else []):
            (feature, values), *others = faults
            also = f", and so it is with {list_names(f.name for f, _ in others)}" if others else ""
            raise DataError(
                f"column {feature.name!r} has the values {list_names(values)}, which match none of "
                f"its states {list_names(feature.states)}{also}; spell the values as the states "
                "are spelt, or make them gaps"
            )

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
