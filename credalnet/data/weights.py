"""How many cases each row of a table stands for."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from credalnet._arrays import Floats
from credalnet.data.cases import cell_label, find_columns
from credalnet.errors import DataError

Weights: TypeAlias = str | ArrayLike | None


def weight_column(frame: pd.DataFrame, weights: Weights) -> Hashable | None:
    """Return the label of the column that `weights` names, or that the file declared."""
    if isinstance(weights, str):
        return find_columns(frame, [weights])[weights]
    declared = frame.attrs.get("weights")
    return declared if weights is None and declared in frame.columns else None


def checked_weights(frame: pd.DataFrame, weights: Weights, name: str = "weights") -> Floats | None:
    """Return a weight for each row, from a column or from an array, if there are any."""
    if (label := weight_column(frame, weights)) is not None:
        column = frame[label]
    elif weights is None:
        return None
    elif (shape := np.asarray(weights).shape) != (len(frame),):
        raise DataError(f"`{name}` has shape {shape} for {len(frame)} cases")
    elif isinstance(weights, pd.Series) and not weights.index.equals(frame.index):
        raise DataError(f"`{name}` has another index than the table; align it, or pass an array")
    else:
        column = pd.Series(np.asarray(weights), frame.index, name=name)
    values = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
    if not (valid := np.isfinite(values) & (values >= 0)).all():
        at = int(valid.argmin())
        raise DataError(
            f"{cell_label(column, at)}: a weight must be a number, at least 0, "
            f"not {column.iloc[at]}"
        )
    return values


def refuse_declared_weights(frame: pd.DataFrame, user: str, argument: str = "") -> None:
    """Stop a `user` of a table that would ignore its file's weights, or take them for values."""
    if (label := weight_column(frame, None)) is not None:
        instead = f", or move it to `{argument}`" if argument else ""
        raise DataError(
            f"column {label!r} holds the weights of the rows, which {user} cannot use; "
            f"leave it out to count each row once{instead}"
        )
