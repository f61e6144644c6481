"""A user's costs of mistakes, checked and put in the order of the classes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from credalnet._arrays import Floats, Ints
from credalnet.classifiers.inputs import class_positions
from credalnet.errors import DataError, list_names, suggest

Costs: TypeAlias = ArrayLike | pd.DataFrame | Mapping[Any, Mapping[Any, float]] | None
"""At ``[true class, predicted class]``, by label or in the order of the classes."""


def checked_costs(costs: Costs, classes: NDArray[Any]) -> Floats:
    """Return the costs as a square array. Labels, if there are any, decide the order."""
    if isinstance(costs, Mapping):
        if not all(isinstance(row, Mapping) for row in costs.values()):
            raise DataError("`costs` must map each true class to a mapping from answers to costs")
        costs = pd.DataFrame.from_dict(dict(costs), orient="index")
    if isinstance(costs, pd.DataFrame):
        costs = costs.iloc[
            _order(costs.index, classes, "row"), _order(costs.columns, classes, "column")
        ]
    cells = np.asarray(costs, object)
    if cells.shape != (len(classes),) * 2:
        raise DataError(
            f"`costs` must have a row and a column for each of the {len(classes)} classes "
            f"{list_names(classes.tolist())}, not the shape {cells.shape}"
        )
    values = pd.to_numeric(cells.ravel(), errors="coerce").astype(float).reshape(cells.shape)
    for true, predicted in np.argwhere(~np.isfinite(values))[:1]:
        names = classes.tolist()
        raise DataError(
            f"`costs` must have a finite number for predicting {names[predicted]!r} when the "
            f"class is {names[true]!r}, not {cells[true, predicted]!r}"
        )
    return values


def worth_considering(costs: Floats, modelled: Ints) -> Ints:
    """Return the modelled classes, and each other that no one of them matches on every class.

    A class without rows is never true, but may be a cheap answer, as "refer to a doctor" is.
    """
    return np.flatnonzero(
        [
            answer in modelled or not (costs[:, modelled] <= costs[:, [answer]]).all(axis=0).any()
            for answer in range(costs.shape[1])
        ]
    )


def _order(labels: pd.Index, classes: NDArray[Any], part: str) -> Ints:
    """Return the place of each class among the labels."""
    positions, names = class_positions(np.asarray(labels, object), classes), classes.tolist()
    for stranger in labels[positions < 0][:1].tolist():
        raise DataError(
            f"`costs` has a {part} for {stranger!r}, which is no class; "
            f"{suggest(stranger, list(map(str, names)))}"
        )
    for name, count in zip(names, np.bincount(positions, minlength=len(names)), strict=True):
        if count != 1:
            raise DataError(f"`costs` has {count or 'no'} {part}s for the class {name!r}")
    return np.argsort(positions)
