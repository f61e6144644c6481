"""How one column of a user's table becomes the states of a feature."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress, pairwise
from typing import Any, ClassVar, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from credalnet._arrays import Codes, Floats, Ints
from credalnet.data.cases import (
    GAP_WORDS,
    MISSING,
    UNKNOWN,
    cell_label,
    code_column,
    distinct_values,
    is_declared_measurement,
    match_column,
    observed_states,
)
from credalnet.data.counts import Labels
from credalnet.data.mdl import mdl_cuts
from credalnet.errors import DataError, list_names

Column: TypeAlias = pd.Series | NDArray[Any]

_SURE_CODE = 10
_FEW_VALUES = 20
_STRAY_WORDS = 3
_ROWS_OF_A_COMMON_VALUE = 10
_ROWS_OF_A_RECURRING_VALUE = 4
_SHARE_OF_A_NUMBERING = 2 / 3
_SHARE_OF_AN_IDENTIFIER = 3 / 4


@dataclass(frozen=True, eq=False)
class Categories:
    """A column whose values are its states.

    Attributes
    ----------
    numbers
        The states as sorted numbers, if that is what they are.
    values_recur
        Whether cases share their values, so that a new case is expected to have a known one.
    is_identifier
        Whether nearly every case has a value of its own, which says nothing of another case.
    """

    name: str
    states: tuple[str, ...]
    numbers: NDArray[Any] | None = None
    values_recur: bool = True
    is_identifier: bool = False

    def code(self, column: Column) -> Codes:
        """Return each cell's state, or `MISSING` for a gap, or else `UNKNOWN`."""
        if self.numbers is None or not _holds_plain_numbers(column):
            return match_column(as_series(column, self.name), self.states)
        values = np.asarray(column)
        places = np.searchsorted(self.numbers[:-1], values)
        places[self.numbers[places] != values] = UNKNOWN
        if values.dtype.kind == "f":
            places[np.isnan(values)] = MISSING
        return places


@dataclass(frozen=True, eq=False)
class Intervals:
    """A column of measurements, whose states are the intervals between its cuts."""

    name: str
    cuts: Floats
    values_recur: ClassVar[bool] = True
    is_identifier: ClassVar[bool] = False

    @property
    def states(self) -> tuple[str, ...]:
        """The intervals, as in ``(2.45, 4.75]``, in few digits if those tell the cuts apart."""
        ends = [-np.inf, *self.cuts.tolist(), np.inf]
        texts = [f"{end:.12g}" for end in ends]
        if len(set(texts)) < len(texts):
            texts = list(map(repr, ends))
        return tuple(f"({low}, {high}]" for low, high in pairwise(texts))

    def code(self, column: Column) -> Codes:
        """Return each cell's interval."""
        values = measurements(column, self.name)
        return np.where(np.isnan(values), MISSING, np.searchsorted(self.cuts, values))


Feature: TypeAlias = Categories | Intervals


def is_measurement(column: Column, name: str, labels: Labels) -> bool:
    """Judge by its type and its values whether a column is to be cut into intervals."""
    kind = _kind_of_numbers(column, name)
    if kind is None:
        return False
    values = measurements(column, name)
    if kind == "f" and (is_declared_measurement(column) or not _are_a_numbering(values)):
        return True
    # An encoder counts from 0, and a gap turns integers into floats. Other floats need evidence.
    are_like_integers = kind == "i" or not values.min() > 0
    if (gaps := np.isnan(values)).any():
        values, labels = values[~gaps], labels.take(~gaps)
    if are_like_integers and _look_like_codes(values, labels.weights):
        return False
    return not _predict_better_as_codes(values, labels)


def learn_intervals(column: Column, name: str, labels: Labels) -> Intervals:
    """Cut a column of measurements where the class changes."""
    return Intervals(name, mdl_cuts(measurements(column, name), *labels))


def learn_categories(
    column: Column, name: str, letter_case: str | None, weights: Floats | None
) -> Categories:
    """Take a column's declared values, or else those that it has, as its states."""
    numbers = None
    if _holds_plain_numbers(column) and column.dtype.kind != "f":
        numbers = np.sort(pd.unique(np.asarray(column)))
        states = tuple(map(str, numbers.tolist()))
        answered, used = _cases(len(column), weights), len(numbers)
    else:
        series = as_series(column, name)
        states, cells = observed_states(series, letter_case), distinct_values(series)[0]
        counts = np.bincount(cells.astype(np.int64) + 1)[1:]
        answered = _cases(int(counts.sum()), None if weights is None else weights[cells >= 0])
        used = int(np.count_nonzero(counts))
        if _holds_plain_numbers(column) and states:
            numbers = np.array(states, float).astype(column.dtype)
    is_identifier = used >= max(_FEW_VALUES, _SHARE_OF_AN_IDENTIFIER * answered)
    values_recur = answered >= _ROWS_OF_A_RECURRING_VALUE * used
    return Categories(name, states, numbers, values_recur, is_identifier)


def declared_feature(column: Column, name: str, states: Iterable[object]) -> Categories:
    """Give a column states that are known beforehand, and refuse any other value in it."""
    feature = Categories(name, tuple(map(str, states)))
    code_column(as_series(column, name), feature.states)
    return feature


def holds_numbers(column: Column, name: str) -> bool:
    """Say whether a column holds numbers, and is not declared to be categorical."""
    return _kind_of_numbers(column, name) is not None


def _kind_of_numbers(column: Column, name: str) -> str | None:
    """Return "i" for integers and "f" for other numbers, even where they are written as text."""
    if column.dtype.kind in "iuf":
        return "f" if column.dtype.kind == "f" else "i"
    if column.dtype.kind == "b" or isinstance(column.dtype, pd.CategoricalDtype):
        return None
    _, values = distinct_values(as_series(column, name))
    texts = [text for text in map(str, values) if not _is_gap(text)]
    numbers = pd.to_numeric(texts, errors="coerce")
    words = list(compress(texts, np.isnan(numbers)))
    if 0 < len(words) <= _STRAY_WORDS and len(texts) > _FEW_VALUES + len(words):
        raise DataError(
            f"column {name!r} holds numbers except for {list_names(words)}; "
            "correct that, or declare the column to be categorical"
        )
    return None if words else "f" if numbers.dtype.kind == "f" else "i"


def _are_a_numbering(values: Floats) -> bool:
    """Tell whether floats are whole numbers that run from about 0 with few holes.

    Encoders give such floats, and so do codes beside a gap or beside a column of measurements.
    """
    values = values[~np.isnan(values)]
    if not len(values) or (values != values.round()).any() or values.min() < -1:
        return False
    numbers = pd.unique(values)
    return bool(len(numbers) >= _SHARE_OF_A_NUMBERING * (numbers.max() + 1 - min(numbers.min(), 1)))


def _cases(rows: int, weights: Floats | None) -> float:
    """Count the cases in which a value could recur. However light a row is, it is one."""
    return rows if weights is None else float(np.maximum(weights, 1).sum())


def _look_like_codes(values: Floats, weights: Floats | None) -> bool:
    """Tell whether whole numbers are small, or else few and common."""
    if not len(values) or np.abs(values).max() <= _SURE_CODE:
        return True
    distinct = len(pd.unique(values))
    cases = _cases(len(values), weights)
    return distinct <= _FEW_VALUES and cases >= _ROWS_OF_A_COMMON_VALUE * distinct


def _predict_better_as_codes(values: Floats, labels: Labels) -> bool:
    """Tell whether whole numbers say more of the class one by one than in intervals."""
    categories, distinct = pd.factorize(values)
    if _cases(len(values), labels.weights) < _ROWS_OF_A_RECURRING_VALUE * len(distinct):
        return False
    cuts = mdl_cuts(values, *labels)
    as_intervals = _log_evidence(np.searchsorted(cuts, values), labels)
    cost_of_cuts = len(cuts) * np.log(len(distinct))
    return _log_evidence(categories, labels) > as_intervals - cost_of_cuts


def _log_evidence(groups: Ints, labels: Labels) -> float:
    """Return the log probability of the labels, if each group has its own Jeffreys prior."""
    from scipy.special import gammaln

    pairs = pd.factorize(groups * labels.class_count + labels.positions)[0]
    cells, totals = np.bincount(pairs, labels.weights), np.bincount(groups, labels.weights)
    strength = labels.class_count / 2
    return float(
        (gammaln(cells + 0.5) - gammaln(0.5)).sum()
        - (gammaln(totals + strength) - gammaln(strength)).sum()
    )


def measurements(column: Column, name: str) -> Floats:
    """Return a column as floats, with NaN for a gap."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return np.asarray(column, float)
    series = as_series(column, name)
    cells, values = distinct_values(series)
    # The last item is the one that the code of a gap picks.
    numbers = np.full(len(values) + 1, np.nan)
    for at, value in enumerate(values):
        try:
            numbers[at] = np.nan if _is_gap(str(value)) else float(value)
        except (TypeError, ValueError):
            if (cells == at).any():
                place = cell_label(series, int((cells == at).argmax()))
                raise DataError(f"{place}: {value!r} is not a number") from None
    return numbers[cells]


def as_series(column: Column, name: str) -> pd.Series:
    """Return a column as a Series, with values of mixed types as text."""
    series = column if isinstance(column, pd.Series) else pd.Series(column, name=name)
    if series.dtype == object and pd.api.types.infer_dtype(series) in ("mixed", "mixed-integer"):
        return series.map(str, na_action="ignore")
    return series


def _holds_plain_numbers(column: Column) -> bool:
    return isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf"


def _is_gap(text: str) -> bool:
    return text.strip().casefold() in GAP_WORDS
