"""Tables in which a pair (lower, upper) or an expression in parameters stands for a number."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from credalnet._arrays import Floats, Ints
from credalnet.errors import ModelError, list_names
from credalnet.model import tables
from credalnet.model.constructs.gates import Strengths
from credalnet.model.constructs.parameters import is_parameter
from credalnet.model.expressions import Constraint, Entry, Expression, total_of
from credalnet.model.labels import by_label, is_plain
from credalnet.model.variables import Variable, is_labelled

Uncertain: TypeAlias = float | tuple[float, float] | Expression | None
"""A number, a pair (lower, upper), an expression in parameters, or None for whatever is left."""

_EXACT = 1e-12


class StatedRows(NamedTuple):
    """Some rows of one table, as bounds of shape (rows, states) and equations with parameters.

    Attributes
    ----------
    must_hold : what the rows ask of the parameters, such as that ``1 - a - b`` is not negative
    """

    rows: Ints
    lower: Floats
    upper: Floats
    formulas: Sequence[Constraint] = ()
    must_hold: Sequence[Constraint] = ()


def is_uncertain(variable: Variable, given: Mapping[str, str] | None, values: Any) -> bool:
    """Whether `values` has pairs, expressions or gaps, and cannot be read as plain numbers."""
    if not isinstance(values, list | tuple | Mapping):
        holds_objects = getattr(values, "dtype", None) == np.dtype(object)
        return holds_objects and _has_uncertain(values, variable)
    if is_plain(values):
        return False
    axes = variable.free_axes(given)
    try:
        array = np.array(by_label(values, axes), float)
    except (TypeError, ValueError):
        return _has_uncertain(values, variable)
    fits = array.shape in [(variable.row_length,), tuple(len(axis.states) for axis in axes)]
    return not (fits and not np.isnan(array).any()) and _has_uncertain(values, variable)


def _has_uncertain(values: Any, variable: Variable) -> bool:
    cells: list[Any] = []
    numbered(values, variable, cells, is_whole=True)
    return not all(isinstance(cell, Real | str) for cell in cells)


def _is_pair(value: Any) -> bool:
    return isinstance(value, tuple) and len(value) == 2 and all(isinstance(v, Real) for v in value)


def numbered(values: Any, variable: Variable, cells: list[Any], is_whole: bool = False) -> Any:
    """Move each cell to `cells`, and leave its position there in its place."""
    if hasattr(values, "dtype"):
        values = dict(values.items()) if is_labelled(values) else values.tolist()
    if isinstance(values, Mapping):
        before = len(cells)
        positions = {key: numbered(item, variable, cells) for key, item in values.items()}
        others = set(variable.states) - set(map(str, values))
        if len(variable.states) == 2 and len(others) == len(values) == len(cells) - before == 1:
            positions[others.pop()] = numbered(None, variable, cells)
        return positions
    if isinstance(values, list | tuple) and (is_whole or not _is_pair(values)):
        return [numbered(item, variable, cells) for item in values]
    cells.append(values)
    return len(cells) - 1


def stated_table(variable: Variable, given: Mapping[str, str] | None, values: Any) -> StatedRows:
    """Check a user's table with uncertain cells, for the rows that agree with `given`."""
    cells: list[Any] = []
    order = numbered(values, variable, cells, is_whole=True)
    positions = tables.arranged(variable, given, order, "table").astype(int).tolist()
    by_row = [[cells[at] for at in row] for row in positions]
    return stated_rows(variable, variable.rows(given).ravel(), by_row)


def completed(variable: Variable, bounds: Any, other: float) -> Any:
    """Where bounds on a binary variable are for one state, give the other state that bound."""
    if len(variable.states) != 2:
        return bounds
    if isinstance(bounds, Real):
        return [bounds, other]
    if isinstance(bounds, list):
        return [completed(variable, b, other) if isinstance(b, Mapping) else b for b in bounds]
    if not isinstance(bounds, Mapping):
        return bounds
    if not all(isinstance(bound, Real) for bound in bounds.values()):
        return {
            key: bound if isinstance(bound, Real) else completed(variable, bound, other)
            for key, bound in bounds.items()
        }
    lacking = set(variable.states) - set(map(str, bounds))
    return {**bounds, lacking.pop(): other} if len(lacking) == len(bounds) == 1 else bounds


def settle_complements(lower: Floats, upper: Floats) -> None:
    """Make a row of two precise, in place, if one entry is and nothing is said of the other."""
    if lower.shape[1] == 2 and (is_open := upper - lower == 1).any():
        is_open &= (lower == upper)[:, ::-1]
        lower[is_open] = upper[is_open] = 1 - lower[:, ::-1][is_open]


def by_state(cause: Variable, distributions: Mapping[str, Any]) -> list[Any]:
    """List what a cause does in each of its states, which is nothing in those not listed."""
    by_position = {cause.index(state): each for state, each in distributions.items()}
    return [by_position.get(at, {}) for at in range(len(cause.states))]


def stated_strengths(heading: Strengths, distributions: Sequence[Any]) -> StatedRows:
    """Check a distribution over an effect's levels for each row."""
    cells = [level_cells(heading, row, stated) for row, stated in enumerate(distributions)]
    return stated_rows(heading, np.arange(len(cells)), cells)


def level_cells(heading: Strengths, row: int, stated: Any) -> Sequence[Uncertain]:
    """List a cell for each level. In a mapping, absence is what is left, and other gaps are 0."""
    if stated is None:
        return [None] * heading.row_length
    if hasattr(stated, "items"):
        effect = Variable(heading.effect, heading.states)
        by_level = {effect.index(level): cell for level, cell in stated.items()}
        by_level.setdefault(heading.row_length - 1, None)
        return [by_level.get(level, 0.0) for level in range(heading.row_length)]
    if not isinstance(stated, list | tuple | np.ndarray) or len(stated) != heading.row_length:
        raise ModelError(
            f"{heading.row_label(row)} needs an entry for each of {list_names(heading.states)}, "
            f"not {stated!r}"
        )
    return list(stated)


def stated_rows(variable: Variable, rows: Ints, cells: Sequence[Sequence[Uncertain]]) -> StatedRows:
    """Check a cell for each state in each of some rows."""
    lower, upper = np.zeros((2, len(rows), variable.row_length))
    formulas, must_hold = [], []
    for at, (row, stated) in enumerate(zip(rows.tolist(), cells, strict=True)):
        first = row * variable.row_length
        filled = _filled(variable, row, stated)
        driven = {first + i: c for i, c in enumerate(filled) if isinstance(c, Expression)}
        for state, cell in enumerate(filled):
            cell = (0.0, 1.0) if cell is None or isinstance(cell, Expression) else cell
            lower[at, state], upper[at, state] = cell if isinstance(cell, tuple) else (cell, cell)
        if driven:
            must_hold += [cell.between(0, 1) for cell in driven.values()]
            others = [state for state in range(len(filled)) if first + state not in driven]
            low, high = lower[at, others].sum(), upper[at, others].sum()
            if low < high:
                must_hold.append(total_of(driven.values()).between(1 - high, 1 - low))
            else:
                # The row's sum says this one, and it is safest for the largest.
                del driven[max(driven, key=lambda position: driven[position].constant)]
        formulas += [
            Expression({Entry(variable.name, position): 1.0}) == cell
            for position, cell in driven.items()
        ]
    for bounds in (lower, upper):
        tables.check_probabilities(variable, rows, bounds)
    lower, upper = tables.checked_intervals(variable, rows, lower, upper)
    return StatedRows(rows, lower, upper, formulas, must_hold)


def _filled(variable: Variable, row: int, cells: Sequence[Uncertain]) -> list[Uncertain]:
    """Check the cells of a row. Where the others determine what is left, fill that in."""
    first = row * variable.row_length
    filled = [_checked(variable, first + state, cell) for state, cell in enumerate(cells)]
    gaps = [state for state, cell in enumerate(filled) if cell is None]
    if len(gaps) > 1 or any(map(_is_pair, filled)):
        return filled
    rest = total_of([1.0, *(-cell for cell in filled if isinstance(cell, float | Expression))])
    if gaps:
        filled[gaps[0]] = rest if rest.terms else min(max(rest.constant, 0.0), 1.0)
    elif any(isinstance(cell, Expression) for cell in filled) and (
        rest.terms or abs(rest.constant) > _EXACT
    ):
        raise ModelError(
            f"{variable.row_label(row)} does not sum to 1 for every value of its parameters; "
            "write one entry as 1 less the others"
        )
    return filled


def _checked(variable: Variable, position: int, cell: Any) -> Uncertain:
    if isinstance(cell, Expression):
        if not all(isinstance(term, tuple) and is_parameter(term[0]) for term in cell.terms):
            raise ModelError(
                f"{variable.entry_label(position)} can be set to an expression in parameters, "
                "but not in other entries; tie it to those with constrain"
            )
        simplest = total_of([cell])
        return simplest if simplest.terms else simplest.constant
    if cell is None:
        return None
    if _is_pair(cell):
        return float(cell[0]) if cell[0] == cell[1] else cell
    if isinstance(cell, Real) and math.isfinite(cell):
        return float(cell)
    raise ModelError(
        f"{variable.entry_label(position)} must be a number, a pair (lower, upper) or an "
        f"expression in parameters, not {cell!r}"
    )
