"""Which columns of a file become numbers, and with which decimal mark."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from credalnet._arrays import Ints
from credalnet.data.cases import GAP_WORDS, match_names
from credalnet.data.formats.cells import MOST_CODES, SURE_GAPS, NumberColumn, ReadColumn, TextColumn
from credalnet.errors import FormatError

_FAILED_FORMULA = re.compile(r"#[A-Z/0]+[!?]")
_KINDS_OF_FAILURE = 20


class Typing(NamedTuple):
    """How to type the columns of a file.

    Attributes
    ----------
    text, numeric, decimal
        As in `read_table`.
    usual_mark
        The decimal mark that this kind of file has by custom.
    is_usual_mark_sure
        Whether a doubtful number that has the usual mark needs no support from other columns.
    """

    text: bool
    numeric: Collection[str]
    decimal: str | None
    usual_mark: str = "."
    is_usual_mark_sure: bool = False

    def required(self, names: Collection[str]) -> set[Any]:
        """Return the names of the columns that must be numbers."""
        return set(match_names(names, self.numeric).values())

    def likely_mark(self, columns: Iterable[ReadColumn]) -> str:
        """Return the mark that was given, or that some columns prove, or else the usual one."""
        return self.decimal or _proven_mark(columns) or self.usual_mark

    def apply(self, columns: Mapping[str, ReadColumn], lines: Ints) -> dict[str, Any]:
        """Type the columns as `read_table` describes."""
        required = self.required(columns)
        considered = {n: c for n, c in columns.items() if n in required or not self.text}
        proven = _proven_mark(considered.values())
        typed = {}
        for name, column in columns.items():
            if isinstance(column, NumberColumn):
                typed[name] = column.as_numbers()
            elif name in considered and self._holds_numbers(name, column, lines, name in required):
                typed[name] = column.as_numbers(self._mark(name, column, lines, proven))
            else:
                typed[name] = column.as_text({""} if self.text else SURE_GAPS)
        return typed

    def _holds_numbers(self, name: str, column: TextColumn, lines: Ints, required: bool) -> bool:
        """Refuse a word where numbers are required, or where it is a slip among them."""
        marks = self.decimal or ".,"
        for mark in marks:
            if mark in column.readings:
                return required or not column.needs_its_spelling(mark)
        # Past so many words a column is plainly text, and the rest need not be looked at.
        most = None if required else len(column.texts) // MOST_CODES + _KINDS_OF_FAILURE
        words = min((list(islice(column.words(mark), most)) for mark in marks), key=len)
        if required or (len(words) != most and _are_slips(words, column)):
            word = column.first_of(words)
            raise FormatError(f"{column.place(name, word, lines)}: {word!r} is not a number")
        return False

    def _mark(self, name: str, column: TextColumn, lines: Ints, proven: str | None) -> str:
        """Choose a column's decimal mark. For ``1,234`` other columns decide, and then custom."""
        if mark := self.decimal or column.proven_mark:
            return mark
        if np.array_equal(column.readings["."], column.readings[","], equal_nan=True):
            return "."
        doubtful = next(text for text in column.texts if "." in text or "," in text)
        if self.usual_mark in doubtful and (self.is_usual_mark_sure or not proven):
            return self.usual_mark
        if proven:
            return proven
        raise FormatError(
            f"{column.place(name, doubtful, lines)}: {doubtful!r} may have a decimal mark or a "
            "thousands separator; set `decimal` to the decimal mark"
        )


def _proven_mark(columns: Iterable[ReadColumn]) -> str | None:
    proven = {column.proven_mark for column in columns} - {None}
    return proven.pop() if len(proven) == 1 else None


def _are_slips(words: list[str], column: TextColumn) -> bool:
    """Tell whether words are a few strays among measurements, or failed formulas among numbers."""
    numbers = {text for text in column.texts if text.casefold() not in GAP_WORDS}.difference(words)
    are_measurements = len(numbers) > MOST_CODES * len(words) and not all(map(str.isdigit, numbers))
    return are_measurements or (bool(numbers) and all(map(_FAILED_FORMULA.fullmatch, words)))
