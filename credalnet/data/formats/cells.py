"""The text of a table's cells, and how it becomes typed columns."""

from __future__ import annotations

import re
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Set
from itertools import compress, count
from typing import Any

import numpy as np
import pandas as pd

from credalnet._arrays import Bools, Floats, Ints
from credalnet.data.cases import GAP_WORDS, match_names
from credalnet.errors import FormatError, LimitError

MAX_CELLS = 200_000_000
MAX_COLUMNS = 100_000

_SURE_GAPS = frozenset({"", "?", "#N/A"})
_MOST_CODES = 20
"""Up to this many whole numbers may be the names of states, and then NA may be one more."""

_LARGEST_EXACT = 2**53


def _number_pattern(point: str, group: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+)"
    return re.compile(rf"[+-]?(?:{whole}(?:[{point}]\d*)?|[{point}]\d+)(?:[eE][+-]?\d+)?", re.ASCII)


_NUMBER = {".": _number_pattern(".", ", \xa0\u202f"), ",": _number_pattern(",", ". \xa0\u202f")}
_LEADING_ZERO = re.compile(r"\n[+-]?0\d")
_FAILED_FORMULA = re.compile(r"#[A-Z/0]+[!?]")
_TO_PYTHON = {
    ".": str.maketrans("", "", ", \xa0\u202f"),
    ",": str.maketrans(",", ".", ". \xa0\u202f"),
}


class Grid:
    """Rows of text, all of one width. Each distinct text is stored once."""

    def __init__(self, width: int) -> None:
        if width > MAX_COLUMNS:
            raise LimitError(f"the table has {width:,} columns; the limit is {MAX_COLUMNS:,}")
        self.width = width
        self._numbers: dict[str, int] = defaultdict(count().__next__)
        self._cells = array("i")
        self._lines = array("q")

    def add(self, line: int, cells: Iterable[str]) -> None:
        self._cells.fromlist(list(map(self._numbers.__getitem__, cells)))
        self._lines.append(line)
        if len(self._cells) > MAX_CELLS:
            raise LimitError(f"line {line} takes the table past the limit of {MAX_CELLS:,} cells")

    @property
    def lines(self) -> Ints:
        """The line of the file on which each row begins."""
        return np.array(self._lines, np.int64)

    def columns(self) -> Iterator[Column]:
        texts = np.array(list(self._numbers), object)
        for numbers in np.frombuffer(self._cells, np.intc).reshape(-1, self.width).T:
            cells, used = pd.factorize(np.ascontiguousarray(numbers))
            yield Column(cells.astype(np.min_scalar_type(len(used))), texts[used].tolist())


class Column:
    """A column's distinct `texts`, without surrounding spaces, and each cell's place among them."""

    def __init__(self, cells: Any, texts: list[str]) -> None:
        self.cells = cells
        self.texts = list(map(str.strip, texts))

    def holds(self, texts: Iterable[str]) -> Bools:
        """Mark the cells that hold one of the texts."""
        return _among(self.texts, set(texts))[self.cells]

    def text_at(self, row: int) -> str:
        return self.texts[self.cells[row]]

    def place(self, name: str, text: str, lines: Ints) -> str:
        """Say where a text first stands."""
        return f"column {name!r}, line {lines[self.holds([text]).argmax()]}"

    def as_text(self, gaps: Iterable[str]) -> Any:
        values = np.array(self.texts, object)
        values[_among(self.texts, set(gaps))] = np.nan
        return pd.Series(values).infer_objects().array.take(self.cells)

    def readings(self, marks: str) -> dict[str, Floats]:
        """Read the texts as numbers, with each of the decimal marks for which they all are."""
        is_gap = _among(map(str.casefold, self.texts), GAP_WORDS)
        filled = list(compress(self.texts, (~is_gap).tolist()))
        readings = {}
        for mark in marks:
            if all(map(_NUMBER[mark].fullmatch, filled)):
                readings[mark] = values = np.full(len(is_gap), np.nan)
                plain = "\n".join(filled).translate(_TO_PYTHON[mark]).split()
                values[~is_gap] = np.fromiter(map(float, plain), float)
        return readings

    def as_numbers(self, values: Floats, mark: str) -> Any:
        """Return integers if the cells are written as such, and otherwise floats."""
        if re.search(f"[{mark}eE]", "".join(self.texts)) or (abs(values) >= _LARGEST_EXACT).any():
            return values[self.cells]
        typed = pd.array(values, "Int64") if np.isnan(values).any() else values.astype(np.int64)
        return typed[self.cells]

    def may_be_names(self, values: Floats) -> bool:
        """Tell whether numbers would lose what tells states apart: 01, a long code, or NA."""
        is_gap = np.isnan(values)
        if is_gap.all() or _LEADING_ZERO.search("\n".join(["", *self.texts])):
            return True
        if any(map(str.isdigit, compress(self.texts, values >= _LARGEST_EXACT))):
            return True
        has_word = not _SURE_GAPS.issuperset(compress(self.texts, is_gap))
        return has_word and len(values) <= _MOST_CODES and not (values[~is_gap] % 1).any()


def _among(texts: Iterable[str], wanted: Set[str]) -> Bools:
    return np.fromiter(map(wanted.__contains__, texts), bool)


def typed_columns(
    columns: dict[str, Column],
    lines: Ints,
    text: bool,
    numeric: Collection[str],
    marks: str,
    usual_mark: str,
) -> dict[str, Any]:
    """Type the columns as `read_table` describes.

    Where a column could have either of the decimal `marks`, as ``1,234`` could, the other columns
    decide, and then the `usual_mark` for this kind of file, if the column has it.
    """
    required = set(match_names(columns, numeric).values())
    readings = {n: c.readings(marks) for n, c in columns.items() if n in required or not text}
    proven = {mark for found in readings.values() if len(found) == 1 for mark in found}
    typed = {}
    for name, column in columns.items():
        found = readings.get(name, {})
        if name in readings and not found:
            _check_stray_text(name, column, lines, marks, name in required)
        if name in required or (found and not column.may_be_names(next(iter(found.values())))):
            mark = _decimal_mark(name, column, lines, found, proven, usual_mark)
            typed[name] = column.as_numbers(found[mark], mark)
        else:
            typed[name] = column.as_text([""] if text else _SURE_GAPS)
    return typed


def _check_stray_text(name: str, column: Column, lines: Ints, marks: str, required: bool) -> None:
    """Refuse text where numbers are required, or where it would turn measurements into names."""
    filled = [text for text in column.texts if text.casefold() not in GAP_WORDS]
    strays = min(([t for t in filled if not _NUMBER[m].fullmatch(t)] for m in marks), key=len)
    numbers = set(filled).difference(strays)
    are_measurements = len(numbers) > _MOST_CODES * len(strays) and not all(
        map(str.isdigit, numbers)
    )
    are_failed_formulas = numbers and all(map(_FAILED_FORMULA.fullmatch, strays))
    if required or are_measurements or are_failed_formulas:
        raise FormatError(f"{column.place(name, strays[0], lines)}: {strays[0]!r} is not a number")


def _decimal_mark(
    name: str,
    column: Column,
    lines: Ints,
    readings: dict[str, Floats],
    proven: set[str],
    usual_mark: str,
) -> str:
    if len(readings) == 1 or np.array_equal(readings["."], readings[","], equal_nan=True):
        return next(iter(readings))
    if len(proven) == 1:
        return next(iter(proven))
    doubtful = next(text for text in column.texts if "." in text or "," in text)
    if usual_mark in doubtful:
        return usual_mark
    raise FormatError(
        f"{column.place(name, doubtful, lines)}: {doubtful!r} may "
        "have a decimal mark or a thousands separator; say which mark is the `decimal` one"
    )
