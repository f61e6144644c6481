"""What was stated of each row of one table, and the checks on the user's numbers."""

from __future__ import annotations

import math
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from credalnet._arrays import Bools, Floats, Ints
from credalnet.errors import ModelError
from credalnet.model.labels import Numbers, as_numbers, by_label
from credalnet.model.variables import Factor, Heading, Variable

SUM_TOLERANCE = 1.001e-3
"""A distribution may miss 1 by this much whatever its digits. It is then rescaled."""

_DECIMALS = range(2, 7)
"""The places to which a row may have been rounded. With one, 0.5 and 0.4 would pass for a row."""

_EXACT = 1e-12


@dataclass(eq=False)
class StatedTable:
    """The sets of one table's rows, before any linear constraint cuts them.

    Attributes
    ----------
    heading : Variable or Factor
    lower, upper : shape (rows, states)
        Bounds on each entry. They are the whole set, unless the row has `vertices`.
    vertices : dict from row to shape (vertices, states)
        The arrays are never changed in place, so copies share them.
    """

    heading: Heading
    lower: Floats
    upper: Floats
    vertices: dict[int, Floats] = field(default_factory=dict)

    @classmethod
    def between(cls, heading: Heading, lower: Floats, upper: Floats) -> StatedTable:
        """Make a table from bounds of any shape, without copying them."""
        length = heading.row_length
        return cls(heading, lower.reshape(-1, length), upper.reshape(-1, length))

    @classmethod
    def vacuous(cls, variable: Variable) -> StatedTable:
        shape = (variable.row_count, variable.row_length)
        upper = np.empty(shape)
        upper.fill(1.0)  # Several times faster than np.ones for a small table.
        return cls(variable, np.zeros(shape), upper)

    def copy(self) -> StatedTable:
        return StatedTable(self.heading, self.lower.copy(), self.upper.copy(), dict(self.vertices))

    def set_intervals(self, rows: Ints, lower: Floats | float, upper: Floats | float) -> None:
        self.lower[rows], self.upper[rows] = lower, upper
        if self.vertices:
            for row in rows.tolist():
                self.vertices.pop(row, None)

    def set_vertices(self, rows: Ints, vertices: Floats) -> None:
        self.set_intervals(rows, vertices.min(axis=0), vertices.max(axis=0))
        # With two states, or one vertex, the intervals say it all.
        if vertices.shape[1] > 2 and len(vertices) > 1:
            self.vertices.update(dict.fromkeys(rows.tolist(), vertices))


def as_rows(
    variable: Variable, given: Mapping[str, str] | None, values: Numbers, what: str
) -> Floats:
    """Check probabilities for the given rows, and return them with shape (rows, states).

    `values` has the axes (free parents..., states), or is one row that serves for all.
    """
    array = arranged(variable, given, values, what)
    if not _lie_within(array, 1):
        check_probabilities(variable, variable.rows(given).ravel(), array)
    return array


def arranged(
    variable: Variable, given: Mapping[str, str] | None, values: Numbers, what: str
) -> Floats:
    """Put any numbers for the given rows in order, with shape (rows, states)."""
    free = variable.free_axes(given)
    array = as_numbers(by_label(values, free), f"the {what} of {variable.name!r}")
    shape, count = tuple([len(axis.states) for axis in free]), variable.row_length
    if array.shape == (count,):
        array = array[None].repeat(math.prod(shape[:-1]), axis=0)
    elif array.shape != shape:
        axes = ", ".join([*variable.parent_names, variable.name])
        raise ModelError(
            f"the {what} of {variable.name!r} must have shape {shape}, not "
            f"{array.shape}; the axes are ({axes}), less any parent in `given`"
        )
    return array.reshape(-1, count)


def check_probabilities(variable: Variable, rows: Ints, array: Floats) -> None:
    """Refuse numbers outside [0, 1], and clip those that leave it by rounding."""
    if _lie_within(array, 1):
        return
    valid = (array >= -_EXACT) & (array <= 1 + _EXACT)
    if not valid.all():
        at, state = np.argwhere(~valid)[0]
        label = variable.entry_label(rows[at] * array.shape[1] + state)
        raise ModelError(f"{label} must be between 0 and 1, not {array[at, state]:g}")
    array.clip(0, 1, out=array)


def _lie_within(array: Floats, most: float) -> bool:
    # On a small table these two are several times quicker than `min` and `max`, and also find nan.
    return bool(array.item(array.argmin()) >= 0 and array.item(array.argmax()) <= most)


def normalised(variable: Variable, rows: Ints, array: Floats, what: str = "") -> Floats:
    """Rescale distributions that miss 1 by rounding, and refuse those that miss it by more."""
    total = array.sum(axis=1)
    miss = np.abs(total - 1)
    if not len(miss) or miss[miss.argmax()] <= _EXACT:
        return array
    if (is_off := miss > SUM_TOLERANCE).any():
        is_off[is_off] = miss[is_off] >= _most_rounding(array[is_off]) - _EXACT
    if (at := _first(is_off)) is not None:
        raise ModelError(f"{what}{variable.row_label(rows[at])} sums to {total[at]:.6g}, not 1")
    return array / np.where(miss > _EXACT, total, 1.0)[:, None]


def _most_rounding(array: Floats) -> Floats:
    """Return how far rounding may have moved each row's sum: half a last place for each entry.

    A zero is taken at its word.
    """
    last_place = np.zeros(len(array))
    for decimals in reversed(_DECIMALS):
        fits = np.isclose(array, array.round(decimals), rtol=1e-7, atol=0).all(axis=1)
        last_place[fits] = 10.0**-decimals
    return np.count_nonzero(array, axis=1) * last_place / 2


def as_weights(factor: Factor, values: Numbers) -> Floats:
    """Check the numbers of a whole factor."""
    weights = as_numbers(by_label(values, factor.scope), f"the factor {factor.name!r}")
    if weights.shape != factor.shape:
        axes = ", ".join(variable.name for variable in factor.scope)
        raise ModelError(
            f"the factor {factor.name!r} must have shape {factor.shape}, not {weights.shape}; "
            f"the axes are ({axes})"
        )
    if not _lie_within(weights, sys.float_info.max):
        at = int(((weights >= 0) & (weights < np.inf)).argmin())
        raise ModelError(
            f"{factor.entry_label(at)} must be finite and not negative, not {weights.item(at):g}; "
            "a factor holds weights, not their logarithms"
        )
    return weights


def check_order(
    heading: Heading, rows: Ints, lower: Floats, upper: Floats, slack: float = 0.0
) -> None:
    """Refuse a lower bound that is above its upper bound."""
    if (at := _first(lower > upper + slack)) is not None:
        row, state = divmod(at, heading.row_length)
        raise ModelError(
            f"{heading.entry_label(rows[row] * heading.row_length + state)} has the lower bound "
            f"{lower.item(at):g}, above its upper bound {upper.item(at):g}"
        )


def checked_intervals(
    variable: Variable, rows: Ints, lower: Floats, upper: Floats
) -> tuple[Floats, Floats]:
    """Refuse intervals that hold no distribution, unless they are one rounded distribution."""
    check_order(variable, rows, lower, upper, _EXACT)
    upper = np.maximum(lower, upper)
    precise = (lower == upper).all(axis=1)
    lower[precise] = upper[precise] = normalised(variable, rows[precise], lower[precise])
    for side, total, sign in (("lower", lower.sum(axis=1), 1), ("upper", upper.sum(axis=1), -1)):
        if (at := _first(sign * (total - 1) > 2 * _EXACT)) is not None:
            raise ModelError(
                f"no distribution fits {variable.row_label(rows[at])}: "
                f"its {side} bounds sum to {total[at]:.12g}"
            )
    return lower, upper


def _first(flags: Bools) -> int | None:
    return int(flags.argmax()) if flags.any() else None
