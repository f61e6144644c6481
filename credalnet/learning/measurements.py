"""Columns of measurements, cut into the intervals that become their variables' states."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from credalnet._arrays import Codes, Floats
from credalnet.data.cases import find_columns, interval_ends
from credalnet.data.features import Intervals, holds_numbers, measurements
from credalnet.data.mdl import between, mdl_cuts
from credalnet.errors import DataError

Cutting: TypeAlias = bool | int | Sequence[float]
Binning: TypeAlias = bool | int | Mapping[str, Cutting]
"""Whether to cut, into how many intervals, or where: for all measurements, or by column."""

_FEW_VALUES = 10
_USUAL_INTERVALS, _MOST_INTERVALS = 3, 1_000


def chosen_columns(
    frame: pd.DataFrame, names: Iterable[Any], discretize: Binning
) -> dict[Any, Cutting]:
    """Return how to cut those of some variables that `discretize` selects."""
    if discretize is False:
        return {}
    labels = find_columns(frame, names)
    if isinstance(discretize, Mapping):
        named = find_columns(frame[list(labels.values())], discretize)
        by_label = {label: discretize[name] for name, label in named.items()}
        ways = {name: by_label.get(label, False) for name, label in labels.items()}
        return {name: way for name, way in ways.items() if way is not False}
    if not isinstance(discretize, Integral):
        raise DataError(
            "`discretize` must be True, a number of intervals, or a mapping such as "
            f"{{'age': [18, 65]}}, not {discretize!r}"
        )
    return {
        name: discretize
        for name, label in labels.items()
        if holds_numbers(frame[label], name) and frame[label].nunique() > _FEW_VALUES
    }


def interval_states(
    frame: pd.DataFrame,
    ways: Mapping[Any, Cutting],
    weights: Floats | None,
    classes: Codes | None = None,
) -> dict[Any, tuple[str, ...]]:
    """Cut some columns. Unless told how, cut where `classes` change, or into three equal parts."""
    states = {}
    weights = np.ones(len(frame)) if weights is None else weights
    for name, label in find_columns(frame, ways).items():
        way, values = ways[name], measurements(frame[label], str(name))
        counted, cuts = ~np.isnan(values) & (weights > 0), np.empty(0)
        if way is True and classes is not None:
            rows = counted & (classes >= 0)
            labels = classes[rows].astype(np.int64)
            cuts = mdl_cuts(values[rows], labels, int(labels.max(initial=0)) + 1, weights[rows])
        if not isinstance(way, Integral):
            cuts = _given_cuts(name, way)
        elif not len(cuts):
            count = _USUAL_INTERVALS if way is True else int(way)
            if not 2 <= count <= _MOST_INTERVALS:
                raise DataError(
                    f"`discretize` must give {name!r} from 2 to {_MOST_INTERVALS:,} intervals, "
                    f"not {count}"
                )
            cuts = _equal_parts(values[counted], weights[counted], count)
        states[name] = Intervals(str(name), cuts).states
    return states


def check_declared(ways: Mapping[Any, Cutting], declared: Mapping[Any, Sequence[str]]) -> None:
    """Refuse a way to cut a variable whose declared states say otherwise."""
    for name in ways.keys() & declared.keys():
        way, ends = ways[name], interval_ends(list(map(str, declared[name])))
        if ends is None or not _may_give(way, ends[1:-1]):
            raise DataError(
                f"`discretize` cannot cut {name!r} so, since the structure declares other states"
            )


def _may_give(way: Cutting, cuts: Floats) -> bool:
    if isinstance(way, Integral):
        return way is True or way == len(cuts) + 1
    return np.array_equal(way, cuts)


def _given_cuts(name: object, way: object) -> Floats:
    cuts = pd.to_numeric(np.asarray(way, object).ravel(), errors="coerce").astype(float)
    if np.ndim(way) != 1 or not (np.isfinite(cuts).all() and (np.diff(cuts) > 0).all()):  # type: ignore[arg-type]
        raise DataError(f"`discretize` must give {name!r} a list of rising cuts, not {way!r}")
    return cuts


def _equal_parts(values: Floats, weights: Floats, count: int) -> Floats:
    """Cut between neighbouring values, as near as ties allow to equal numbers of cases."""
    distinct, places = np.unique(values, return_inverse=True)
    if len(distinct) < 2:
        return np.empty(0)
    below = np.bincount(places, weights).cumsum() / weights.sum()
    nearest = {int(np.abs(below[:-1] - part / count).argmin()) for part in range(1, count)}
    return np.array([between(*distinct[at : at + 2].tolist()) for at in sorted(nearest)])
