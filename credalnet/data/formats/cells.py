"""The columns of a file as they were read: as text, or as numbers that pandas has parsed."""

from __future__ import annotations

import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from functools import cached_property
from itertools import compress, count, filterfalse
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from credalnet._arrays import Bools, Floats, Ints
from credalnet.data.cases import GAP_WORDS
from credalnet.errors import LimitError

MAX_CELLS = 200_000_000
MAX_COLUMNS = 100_000

SURE_GAPS = frozenset({"", "?", "#N/A"})
MOST_CODES = 20
"""Up to this many whole numbers may be the names of states, and then NA may be one more."""

LARGEST_EXACT = 2**53


def _number_pattern(point: str, group: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+)"
    return re.compile(rf"[+-]?(?:{whole}(?:[{point}]\d*)?|[{point}]\d+)(?:[eE][+-]?\d+)?", re.ASCII)


_NUMBER = {".": _number_pattern(".", ", \xa0\u202f"), ",": _number_pattern(",", ". \xa0\u202f")}
"""How a number is written with each decimal mark."""

_LEADING_ZERO = re.compile(r"\n[+-]?0\d")
_TO_PYTHON = {
    ".": str.maketrans("", "", ", \xa0\u202f"),
    ",": str.maketrans(",", ".", ". \xa0\u202f"),
}


def check_size(rows: int, columns: int) -> None:
    """Refuse a table that is past the limits."""
    if columns > MAX_COLUMNS:
        raise LimitError(f"the table has {columns:,} columns; the limit is {MAX_COLUMNS:,}")
    if rows * columns > MAX_CELLS:
        raise LimitError(f"the table is past the limit of {MAX_CELLS:,} cells")


class Grid:
    """Gathers rows of text into columns of one `width`. Each distinct text is stored once."""

    def __init__(self, width: int) -> None:
        check_size(0, width)
        self.width = width
        self._numbers: dict[str, int] = defaultdict(count().__next__)
        self._cells = array("i")
        self._lines = array("q")

    def add(self, line: int, cells: list[str]) -> None:
        """Add a row, cut or padded to the width."""
        if len(cells) != self.width:
            cells = cells[: self.width] + [""] * (self.width - len(cells))
        self._cells.fromlist(list(map(self._numbers.__getitem__, cells)))
        self._lines.append(line)
        if len(self._cells) > MAX_CELLS:
            check_size(len(self._lines), self.width)

    @property
    def lines(self) -> Ints:
        """The line of the file on which each row begins."""
        return np.array(self._lines, np.int64)

    def columns(self) -> Iterator[TextColumn]:
        texts = np.array(list(self._numbers), object)
        for numbers in np.frombuffer(self._cells, np.intc).reshape(-1, self.width).T:
            cells, used = pd.factorize(np.ascontiguousarray(numbers))
            yield TextColumn(cells.astype(np.min_scalar_type(len(used))), texts[used].tolist())


class TextColumn:
    """A column's `texts`, stripped and mostly distinct, and each cell's place among them."""

    def __init__(self, cells: NDArray[Any], texts: list[str]) -> None:
        self.cells = cells
        self.texts = list(map(str.strip, texts))

    @cached_property
    def _array(self) -> NDArray[Any]:
        return np.fromiter(self.texts, object, len(self.texts))

    def holds(self, text: str) -> Bools:
        """Mark the cells that hold a text."""
        return (self._array == text)[self.cells]

    def text_at(self, row: int) -> str:
        return self.texts[self.cells[row]]

    def first_of(self, texts: Iterable[str]) -> str:
        """Return the one of some texts that stands first in the column."""
        return self.text_at(int(_among(self.texts, set(texts))[self.cells].argmax()))

    def take(self, rows: Bools) -> TextColumn:
        """Keep some rows, and only their texts."""
        cells, used = pd.factorize(self.cells[rows])
        return TextColumn(cells, [self.texts[at] for at in used.tolist()])

    def place(self, name: str, text: str, lines: Ints) -> str:
        """Say where a text first stands."""
        return f"column {name!r}, line {lines[self.holds(text).argmax()]}"

    def words(self, mark: str) -> Iterator[str]:
        """Yield the texts that are neither gaps nor numbers with that decimal mark."""
        others = filterfalse(_NUMBER[mark].fullmatch, self.texts)
        return (text for text in others if text.casefold() not in GAP_WORDS)

    @cached_property
    def readings(self) -> dict[str, Floats]:
        """The texts as numbers, with each decimal mark for which all are numbers or gaps."""
        readings = {}
        for mark in _NUMBER:
            if not any(self.words(mark)):
                is_gap = _among(map(str.casefold, self.texts), GAP_WORDS)
                written = "\n".join(compress(self.texts, (~is_gap).tolist()))
                readings[mark] = values = np.full(len(is_gap), np.nan)
                values[~is_gap] = list(map(float, written.translate(_TO_PYTHON[mark]).split()))
        return readings

    @property
    def proven_mark(self) -> str | None:
        """The decimal mark, if the cells are numbers with only one of the two."""
        return next(iter(self.readings)) if len(self.readings) == 1 else None

    def may_be_codes(self, mark: str) -> bool:
        """Tell whether the numbers are few and whole, as the names of states may be."""
        values = self.readings[mark]
        return len(values) <= MOST_CODES and np.array_equal(values, values.round(), equal_nan=True)

    def needs_its_spelling(self, mark: str) -> bool:
        """Tell whether numbers would lose what tells states apart: 01, a long code, or NA."""
        values = self.readings[mark]
        is_gap = np.isnan(values)
        if is_gap.all() or _LEADING_ZERO.search("\n".join(["", *self.texts])):
            return True
        huge = compress(self.texts, abs(values) >= LARGEST_EXACT)
        if any(text.lstrip("+-").isdigit() for text in huge):
            return True
        return not SURE_GAPS.issuperset(compress(self.texts, is_gap)) and self.may_be_codes(mark)

    def is_written_as_whole(self, mark: str) -> bool:
        """Tell whether no cell has the decimal mark or an exponent."""
        return not re.search(f"[{mark}eE]", "".join(self.texts))

    def as_text(self, gaps: Set[str]) -> Any:
        values = np.where(np.isin(self._array, list(gaps)), np.nan, self._array)
        return pd.Series(values).infer_objects().array.take(self.cells)

    def as_numbers(self, mark: str) -> Any:
        values = self.readings[mark]
        return (_whole(values) if self.is_written_as_whole(mark) else values)[self.cells]


class NumberColumn(NamedTuple):
    """A column of plain numbers, with NaN for a gap, and what its first cells show."""

    values: NDArray[Any]
    is_written_as_whole: bool
    proven_mark: str | None

    def holds(self, text: str) -> Bools:
        """Mark the cells that hold a text. Only the empty one is told apart."""
        return np.isnan(self.values) & (text == "")

    def text_at(self, row: int) -> str:
        value = self.values[row]
        return "" if np.isnan(value) else np.format_float_positional(value, trim="-")

    def take(self, rows: Bools) -> NumberColumn:
        return self._replace(values=self.values[rows])

    def as_numbers(self) -> Any:
        return _whole(self.values) if self.is_written_as_whole else self.values


ReadColumn: TypeAlias = TextColumn | NumberColumn


def as_frame(columns: dict[str, Any], lines: Ints) -> pd.DataFrame:
    """Return typed columns as a table, indexed by the line on which each row begins."""
    return pd.DataFrame(columns, index=pd.Index(lines, name="line"), copy=False)


def _whole(values: NDArray[Any]) -> Any:
    """Turn floats into integers if that loses nothing."""
    if values.dtype.kind == "i":
        return values
    is_gap = np.isnan(values)
    numbers = np.where(is_gap, 0, values)
    if (abs(numbers) >= LARGEST_EXACT).any() or (numbers != numbers.round()).any():
        return values
    integers = numbers.astype(np.int64)
    return pd.arrays.IntegerArray(integers, is_gap) if is_gap.any() else integers


def _among(texts: Iterable[str], wanted: Set[str]) -> Bools:
    return np.fromiter(map(wanted.__contains__, texts), bool)
