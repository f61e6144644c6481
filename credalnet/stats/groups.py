"""The two groups of a comparison, picked out of a table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from credalnet._arrays import Bools, Floats
from credalnet.data.cases import (
    MISSING,
    cell_label,
    code_column,
    find_columns,
    observed_states,
    state_named,
)
from credalnet.errors import DataError, list_names, suggest

_EVENT_WORDS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


class Group(NamedTuple):
    """A group's labels, its values and, for survival times, which of them are events."""

    labels: list[str]
    values: Floats
    events: Bools | None


def two_groups(
    frame: pd.DataFrame,
    group: str,
    value: str,
    *,
    x: Sequence[str] = (),
    y: Sequence[str] = (),
    start: str | None = None,
    event: str | None = None,
    died: Sequence[str] = (),
    drop_missing: bool = False,
    letter_case: str | None = None,
) -> tuple[Group, Group, int]:
    """Return the groups X and Y, and how many rows were dropped for their gaps.

    The arguments are the options of ``credalnet compare``.
    """
    names = [name for name in (group, value, start, event) if name is not None]
    columns = {name: frame[label] for name, label in find_columns(frame, names).items()}
    states, codes = _coded(columns[group], [*x, *y], letter_case)
    sides = _sides(columns[group], states, x, y)
    used = np.isin(codes, [*sides[0], *sides[1], MISSING])
    numbers = {
        name: columns[name].to_numpy(float, na_value=np.nan) for name in (value, start) if name
    }
    gaps = {group: codes == MISSING, **{name: np.isnan(n) for name, n in numbers.items()}}
    values, events = numbers[value] - (numbers[start] if start else 0), None
    if event:
        events, gaps[event] = _events(columns[event], died, letter_case)
        if (negative := used & (values < 0)).any():
            place = cell_label(columns[value], int(negative.argmax()))
            raise DataError(f"{place}: the survival time {values[negative][0]:g} is negative")
    dropped = np.zeros(len(frame), bool)
    for name, is_gap in gaps.items():
        dropped |= used & is_gap
        if dropped.any() and not drop_missing:
            place = cell_label(columns[name], int(dropped.argmax()))
            raise DataError(f"{place} is empty; fill it in, or use --drop-missing")
    groups = []
    for side in sides:
        rows, labels = np.isin(codes, side) & ~dropped, [states[at] for at in side]
        if not rows.any():
            raise DataError(f"the group {list_names(labels)} has no complete rows")
        groups.append(Group(labels, values[rows], None if events is None else events[rows]))
    return groups[0], groups[1], int(dropped.sum())


def _coded(
    column: pd.Series, named: Sequence[str], letter_case: str | None
) -> tuple[tuple[str, ...], np.ndarray]:
    """Code a column by its own values. A word such as NA is one if the user names it."""
    states = observed_states(column, letter_case)
    states += tuple(
        name
        for name in dict.fromkeys(named)
        if state_named(name, states) is None and (column == name).any()
    )
    return states, code_column(column, states)


def _positions(column: pd.Series, states: Sequence[str], names: Sequence[str]) -> list[int]:
    positions = []
    for name in names:
        if (position := state_named(name, states)) is None:
            raise DataError(
                f"column {column.name!r} has no value {name!r}; {suggest(name, states)}"
            )
        positions.append(position)
    return list(dict.fromkeys(positions))


def _sides(
    column: pd.Series, states: Sequence[str], x: Sequence[str], y: Sequence[str]
) -> tuple[list[int], list[int]]:
    if not (x or y):
        if len(states) != 2:
            raise DataError(
                f"column {column.name!r} has the values {list_names(states)}, not two; "
                "choose the groups with --x and --y"
            )
        return [0], [1]
    first, second = _positions(column, states, x), _positions(column, states, y)
    if shared := set(first) & set(second):
        raise DataError(f"{states[shared.pop()]!r} is in both groups")
    rest = sorted(set(range(len(states))) - {*first, *second})
    if not (first and second) and not rest:
        raise DataError(f"no value of column {column.name!r} is left for the other group")
    return first or rest, second or rest


def _events(column: pd.Series, died: Sequence[str], letter_case: str | None) -> tuple[Bools, Bools]:
    """Return whether each row ended in the event, and whether it does not say."""
    states, codes = _coded(column, died, letter_case if died else "ignore")
    if died:
        positions = _positions(column, states, died)
    elif all(state.lower() in _EVENT_WORDS for state in states):
        positions = [at for at, state in enumerate(states) if _EVENT_WORDS[state.lower()]]
    else:
        raise DataError(
            f"column {column.name!r} has the values {list_names(states)}; say which is the event, "
            f"as in --event {column.name}={states[-1]}"
        )
    return np.isin(codes, positions), codes == MISSING
