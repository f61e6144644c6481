"""Tables of cases as state numbers: which column is which variable, and which cell which state."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from credalnet._arguments import check_choice
from credalnet._arrays import Codes, Floats
from credalnet.errors import DataError, FormatError, list_names, suggest

MISSING, UNKNOWN = -1, -2
GAP_WORDS = frozenset({"", "?", "na", "n/a", "#n/a", "<na>", "nan", "null"})
"""In any letter case, these mean a missing cell, unless the variable has such a state."""

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,3})?")
_INTERVAL = re.compile(rf"\((-inf|{_NUMBER.pattern}), (inf|{_NUMBER.pattern})\]")
TRUTH_WORDS = {True: ("true", "yes", "1"), False: ("false", "no", "0")}


def code_cases(frame: pd.DataFrame, states: Mapping[str, Sequence[str]]) -> Codes:
    """Code the column of each variable in `states`, as `code_column` does.

    Returns
    -------
    shape (cases, variables)
        The smallest integer type that serves, with each column contiguous in memory.

    Examples
    --------
    >>> frame = pd.DataFrame({"pain": ["None", "mild", None], "dose": [1.0, None, 2.0]})
    >>> code_cases(frame, {"dose": ["1", "2"], "pain": ["None", "mild"]}).tolist()
    [[0, 0], [-1, 1], [1, -1]]
    """
    labels = find_columns(frame, states)
    kind = code_type(max(map(len, states.values()), default=0))
    codes = np.empty((len(frame), len(states)), kind, order="F")
    for at, (name, domain) in enumerate(states.items()):
        codes[:, at] = code_column(frame[labels[name]], domain)
    return codes


def code_type(state_count: int) -> np.dtype[Any]:
    """Return the smallest integer type for the codes of that many states."""
    return np.min_scalar_type(-state_count - 1)


def code_column(column: pd.Series, states: Sequence[str]) -> Codes:
    """Do what `match_column` does, but refuse a cell that is no state, naming where it is."""
    codes = match_column(column, states)
    if codes.min(initial=0) == UNKNOWN:
        at = int(codes.argmin())
        value = column.iloc[at : at + 1].tolist()[0]
        problem = (
            f"could be any of the states {list_names(states[i] for i in alike)}"
            if (alike := _StateMatcher(states).candidates(value))
            else f"is not one of its states; {suggest(value, states)}"
        )
        raise DataError(f"{cell_label(column, at)}: {value!r} {problem}")
    return codes


def match_column(column: pd.Series, states: Sequence[str]) -> Codes:
    """Return the position of each cell's state, or `MISSING` for a gap, or else `UNKNOWN`.

    A cell is the state that it spells; failing that, the only state that differs from it in
    spaces or letter case, or that is the same number (``1.0`` and ``1``) or truth value. Where
    the states are intervals, as in ``(2.5, 4]``, a number is the one that holds it.
    """
    if column.dtype.kind == "f" and (ends := interval_ends(states)) is not None:
        numbers = column.to_numpy(float, na_value=np.nan)
        codes = np.where(np.isnan(numbers), MISSING, _place_among(ends, numbers))
        return codes.astype(code_type(len(states)))
    cells, values = distinct_values(column)
    # The last item is the one that pandas' code for a gap, -1, picks.
    positions = [*map(_StateMatcher(states).position, values), MISSING]
    if positions[:-1] == list(range(len(values))):
        return cells.astype(code_type(len(states)), copy=False)
    return np.array(positions, code_type(len(states)))[cells]


def interval_ends(states: Sequence[str]) -> Floats | None:
    """Return the ends of states that are adjoining intervals, or None if they are not.

    >>> interval_ends(["(-inf, 2.5]", "(2.5, 4]"]).tolist()
    [-inf, 2.5, 4.0]
    """
    if not states or not all(map(_INTERVAL.fullmatch, states)):
        return None
    pairs = [[end.replace(",", ".") for end in state[1:-1].split(", ")] for state in states]
    lower, upper = np.array(pairs, float).T
    are_adjoining = (lower < upper).all() and (lower[1:] == upper[:-1]).all()
    return np.append(lower[0], upper) if are_adjoining else None


def _place_among(ends: Floats, numbers: Floats | float) -> Codes:
    places = np.searchsorted(ends, numbers) - 1
    return np.where((places < 0) | (places == len(ends) - 1), UNKNOWN, places)


def state_named(value: object, states: Sequence[str]) -> int | None:
    """Return the position of the state that one cell would stand for, if there is just one."""
    position = _StateMatcher(states).position(value)
    return position if position >= 0 else None


def observed_states(
    column: pd.Series, letter_case: str | None = None, gaps: Collection[str] = GAP_WORDS
) -> tuple[str, ...]:
    """Return a column's states: its categories if it has them, else its values, sorted.

    Values that differ only in spaces or a final ".0" are one state. Yes and yes are surely one
    too, but the genotypes AA and aa are two, so such values need `letter_case`: "ignore" or "keep".

    >>> observed_states(pd.Series(["10", "2.0", " 2", "NA", None]))
    ('2', '10')
    """
    check_letter_case(letter_case)
    _, values = distinct_values(column)
    if isinstance(column.dtype, pd.CategoricalDtype):
        return tuple(dict.fromkeys(map(_spelling, values)))
    if pd.api.types.is_bool_dtype(column.dtype):
        return ("False", "True")
    spellings: dict[str, dict[str, str]] = {}
    for text in map(_spelling, values):
        if text.casefold() not in gaps:
            text = re.sub(r"^(-?\d+)[.,]0$", r"\1", text)
            spellings.setdefault(_folded(text), {}).setdefault(_tidied(text), text)
    states: list[str] = []
    for alike in (list(found.values()) for found in spellings.values()):
        if len(alike) > 1 and letter_case is None:
            raise DataError(
                f"column {column.name!r} has {list_names(alike)}; set `letter_case` "
                "to 'ignore' if these are one value, or to 'keep' if they are several"
            )
        states += alike if letter_case == "keep" else alike[:1]
    if all(_NUMBER.fullmatch(text) or text in ("inf", "-inf") for text in states):
        return tuple(sorted(states, key=lambda text: float(text.replace(",", "."))))
    return tuple(sorted(states))


def as_categorical(column: pd.Series, letter_case: str | None = None) -> pd.Series:
    """Return a column as a categorical of its `observed_states`."""
    states = observed_states(column, letter_case)
    categorical = pd.Categorical.from_codes(code_column(column, states), states)
    return pd.Series(categorical, column.index, name=column.name)


def check_letter_case(letter_case: str | None) -> None:
    """Refuse anything but the values that `observed_states` takes."""
    if letter_case is not None:
        check_choice(letter_case, "`letter_case`", ("ignore", "keep"))


def distinct_values(column: pd.Series) -> tuple[Codes, list[Any]]:
    """Return each cell's place among the column's values (-1 for a gap), and those values."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.array.codes, column.array.categories.tolist()
    try:
        holds_objects = column.dtype == object or getattr(column.dtype, "storage", "") == "python"
        cells, values = (
            _distinct_objects(np.asarray(column)) if holds_objects else pd.factorize(column)
        )
    except TypeError as error:
        raise DataError(f"column {column.name!r} must hold single values ({error})") from None
    return cells, values.tolist()


def _distinct_objects(objects: NDArray[Any]) -> tuple[Codes, NDArray[Any]]:
    """Factorize by address first. Equal cells are mostly one object, and text is slow to hash."""
    cells, distinct = by_address(objects)
    places, values = pd.factorize(distinct)
    return places[cells], values


def by_address(objects: NDArray[Any]) -> tuple[Codes, NDArray[Any]]:
    """Return each cell's place among the distinct objects, some of which may be equal."""
    cells, addresses = pd.factorize(np.frombuffer(objects.tobytes(), np.intp))
    holders = np.empty(len(addresses), np.intp)
    holders[cells] = np.arange(len(cells))
    return cells, objects[holders]


def find_columns(
    frame: pd.DataFrame, names: Iterable[str], *, required: bool = True
) -> dict[str, Hashable]:
    """Return the label of each name's column, allowing for spaces and letter case.

    A name that has no column is an error, or is left out if not `required`.
    """
    if not isinstance(frame, pd.DataFrame):
        raise DataError(f"the cases must be a pandas DataFrame, not {type(frame).__name__}")
    return match_names(frame.columns.tolist(), names, required=required)


def match_names(
    columns: Collection[Hashable], names: Iterable[str], *, required: bool = True
) -> dict[str, Hashable]:
    """Do what `find_columns` does, given only the columns' labels."""
    names = dict.fromkeys(names)
    by_spelling: dict[str, list[Hashable]] = {}
    for label in columns:
        by_spelling.setdefault(_folded(str(label)), []).append(label)
    found = {}
    for name in names:
        alike = by_spelling.get(_folded(str(name)), [])
        labels = [label for label in alike if str(label) == str(name)] or [
            label for label in alike if str(label) not in names
        ]
        if len(labels) > 1:
            raise DataError(f"{name!r} could be any of the columns {list_names(labels)}")
        if labels:
            found[name] = labels[0]
        elif required:
            raise DataError(f"the table has no column {name!r}; {suggest(name, map(str, columns))}")
    return found


def unused_name(name: str, taken: Collection[Hashable]) -> str:
    """Add underscores to a name until it is not taken."""
    while name in taken:
        name += "_"
    return name


def declare_measurements(frame: pd.DataFrame, names: Iterable[str]) -> None:
    """Record that a file declares some columns to be measurements, even if they look like codes."""
    # As one text, since pandas copies `attrs` item by item for each column that is taken.
    frame.attrs["measurements"] = "".join(f"\n{name}" for name in names) + "\n"


def is_declared_measurement(column: object) -> bool:
    """Tell whether `declare_measurements` named a column."""
    if not isinstance(column, pd.Series):
        return False
    return f"\n{column.name}\n" in column.attrs.get("measurements", "")


def cell_label(column: pd.Series, at: int) -> str:
    """Name a cell for a message: by its line if `read_table` read it, else by its row's label."""
    row = "line" if column.index.name == "line" else "row"
    place = f"column {column.name!r}, {row} {column.index[at]}"
    return f"{column.attrs['file']}, {place}" if "file" in column.attrs else place


def refuse_gaps(table: pd.DataFrame, labels: Iterable[Hashable]) -> None:
    """Refuse a file's table if one of some columns has a gap."""
    for label in labels:
        if (gaps := table[label].isna().to_numpy()).any():
            raise FormatError(f"{cell_label(table[label], int(gaps.argmax()))} has no value")


class _StateMatcher:
    """Finds the states that a cell's value may stand for."""

    def __init__(self, states: Sequence[str]) -> None:
        self._exact = {state: position for position, state in enumerate(states)}

    @cached_property
    def _by_meaning(self) -> dict[object, list[int]]:
        positions: dict[object, list[int]] = {}
        for state, position in self._exact.items():
            positions.setdefault(_meaning(state), []).append(position)
        return positions

    @cached_property
    def _ends(self) -> Floats | None:
        return interval_ends(list(self._exact))

    def candidates(self, value: object) -> list[int]:
        text = str(value)
        # A number has lost its spelling, so it cannot choose between the states 1.1 and 1.10.
        for spelling in (text, text.strip(), _tidied(text)) if isinstance(value, str) else ():
            if spelling in self._exact:
                return [self._exact[spelling]]
        words = TRUTH_WORDS[bool(value)] if isinstance(value, bool | np.bool_) else (text,)
        return next(filter(None, (self._by_meaning.get(_meaning(w)) for w in words)), [])

    def position(self, value: object) -> int:
        found = self.candidates(value)
        if len(found) == 1:
            return found[0]
        meaning = _meaning(str(value))
        if isinstance(meaning, Decimal) and self._ends is not None:
            return int(_place_among(self._ends, float(meaning)))
        return MISSING if not found and meaning in GAP_WORDS else UNKNOWN


def _tidied(text: str) -> str:
    """Remove the differences of spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).split())


def _folded(text: str) -> str:
    """Remove those of letter case too."""
    return _tidied(text).casefold()


def _meaning(text: str) -> Any:
    """Return the number that a text spells, or else the text, folded."""
    text = _folded(text)
    is_number = _NUMBER.fullmatch(text) and not re.fullmatch(r"[1-9]\d{0,2},\d{3}", text)
    return Decimal(text.replace(",", ".")) if is_number else text


def _spelling(value: object) -> str:
    """Name the state of a value. pandas turns whole numbers into floats when there are gaps."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
