"""The two groups of a comparison, picked out of a table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from credalnet._arrays import Bools, Floats
from credalnet._results import Result, View
from credalnet.data.cases import (
    MISSING,
    TRUTH_WORDS,
    cell_label,
    code_column,
    find_columns,
    observed_states,
    state_named,
)
from credalnet.data.weights import refuse_declared_weights
from credalnet.errors import DataError, list_names, suggest
from credalnet.stats.two_sample import Comparison, rank_sum_test, survival_test

_EVENT_WORDS = {word: truth for truth, words in TRUTH_WORDS.items() for word in words}


class Group(NamedTuple):
    """A group's labels, its values and, for survival times, which of them are events."""

    labels: list[str]
    values: Floats
    events: Bools | None

    def facts(self) -> dict[str, Any]:
        events = None if self.events is None else int(self.events.sum())
        return {"labels": self.labels, "rows": len(self.values), "events": events}


class TwoGroups(NamedTuple):
    """The groups, the rows that were dropped for their gaps, and the labels taken as censored."""

    x: Group
    y: Group
    dropped: int
    censored: list[str]

    def compare(self, **settings: Any) -> GroupComparison:
        """Run `survival_test` if there are events, and else `rank_sum_test`."""
        x, y = self.x, self.y
        if x.events is None or y.events is None:
            return GroupComparison(self, rank_sum_test(x.values, y.values, **settings))
        test = survival_test(x.values, x.events, y.values, y.events, **settings)
        return GroupComparison(self, test)


@dataclass(frozen=True, repr=False, eq=False)
class GroupComparison(Result):
    """A test, and the rows that it rests on."""

    groups: TwoGroups
    test: Comparison

    def to_dict(self) -> dict[str, Any]:
        x, y, dropped, censored = self.groups
        rows = {"x": x.facts(), "y": y.facts(), "dropped": dropped, "censored": censored}
        return self.test.to_dict() | rows

    def to_frame(self) -> pd.DataFrame:
        return self.test.to_frame()

    def view(self) -> View:
        lines = []
        for name, group in (("X", self.groups.x), ("Y", self.groups.y)):
            events = "" if group.events is None else f", {group.events.sum():,} events"
            lines.append(f"{name}: {', '.join(group.labels)} ({len(group.values):,} rows{events})")
        if self.groups.censored:
            lines.append(f"Counted as censored: {', '.join(self.groups.censored)}")
        if self.groups.dropped:
            lines.append(f"Rows left out for their gaps: {self.groups.dropped:,}")
        view = self.test.view()
        return view._replace(title="\n".join([*lines, view.title]))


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
    censored: Sequence[str] = (),
    drop_missing: bool = False,
    letter_case: str | None = None,
) -> TwoGroups:
    """Pick the groups X and Y out of a table.

    Parameters
    ----------
    group, value, start, event : names of columns
        The labels, the numbers, what to subtract from those, and how each time ended.
    x, y : labels in `group`
        A side without any takes the rest.
    died, censored : labels in `event`
        If it has more than two labels, each must be in one of these.
    drop_missing : bool
        Whether a row that lacks a needed cell is left out, or is an error.
    """
    refuse_declared_weights(frame, "a test")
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
    censored_labels: list[str] = []
    if event:
        events, gaps[event], censored_labels = _endings(columns[event], died, censored, letter_case)
        if (negative := used & (values < 0)).any():
            place = cell_label(columns[value], int(negative.argmax()))
            raise DataError(f"{place}: the survival time {values[negative][0]:g} is negative")
    dropped = np.zeros(len(frame), bool)
    for name, is_gap in gaps.items():
        dropped |= used & is_gap
        if dropped.any() and not drop_missing:
            place = cell_label(columns[name], int(dropped.argmax()))
            raise DataError(f"{place} is empty; fill it in, or use `drop_missing`")
    groups = []
    for side in sides:
        rows, labels = np.isin(codes, side) & ~dropped, [states[at] for at in side]
        if not rows.any():
            raise DataError(f"the group {list_names(labels)} has no complete rows")
        groups.append(Group(labels, values[rows], None if events is None else events[rows]))
    return TwoGroups(groups[0], groups[1], int(dropped.sum()), censored_labels)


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
                "choose the groups with `x` and `y`"
            )
        return [0], [1]
    first, second = _positions(column, states, x), _positions(column, states, y)
    if shared := set(first) & set(second):
        raise DataError(f"{states[shared.pop()]!r} is in both groups")
    rest = sorted(set(range(len(states))) - {*first, *second})
    if not (first and second) and not rest:
        raise DataError(f"no value of column {column.name!r} is left for the other group")
    return first or rest, second or rest


def _endings(
    column: pd.Series, died: Sequence[str], censored: Sequence[str], letter_case: str | None
) -> tuple[Bools, Bools, list[str]]:
    """Mark the rows that ended in the event and those that do not say. List the other labels."""
    named = [*died, *censored]
    states, codes = _coded(column, named, letter_case if named else "ignore")
    events, others = _positions(column, states, died), _positions(column, states, censored)
    if shared := set(events) & set(others):
        raise DataError(f"{states[shared.pop()]!r} cannot be both the event and `censored`")
    rest = sorted(set(range(len(states))) - {*events, *others})
    if not named and all(state.lower() in _EVENT_WORDS for state in states):
        events = [at for at, state in enumerate(states) if _EVENT_WORDS[state.lower()]]
    elif not events and len(rest) == len(others) == 1:
        events = rest
    elif not events:
        raise DataError(
            f"column {column.name!r} has the values {list_names(states)}; say which is the event, "
            f"as in `event` {column.name}={states[-1]}"
        )
    elif rest and (len(states) > 2 or others):
        raise DataError(
            f"column {column.name!r} also has {list_names(states[at] for at in rest)}; "
            "name each of these as an `event` or as `censored`"
        )
    labels = [state for at, state in enumerate(states) if at not in events]
    return np.isin(codes, events), codes == MISSING, labels
