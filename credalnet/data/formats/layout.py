"""Where the table lies among the rows of a file: its header, and the rows that are its cases."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from statistics import median_low
from typing import NamedTuple, TypeAlias

import numpy as np

from credalnet._arrays import Bools, Ints
from credalnet.data.cases import GAP_WORDS
from credalnet.data.formats.cells import ReadColumn, TextColumn
from credalnet.errors import FormatError

FileRow: TypeAlias = tuple[int, list[str]]
"""The line on which a row begins, and its cells."""

SAMPLED_ROWS = 200
"""The header must lie among this many first lines."""

PLAIN_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")

_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)


class Header(NamedTuple):
    """The row that names the columns. A name may be empty."""

    line: int
    names: list[str]

    def check_width(self, row: FileRow, ragged: bool) -> None:
        """Refuse a row that has a value beyond the header, or, unless `ragged`, ends early."""
        (line, cells), named = row, _reach(self.names)
        reach = _reach(cells)
        if reach > len(self.names) or (reach and len(cells) < named and not ragged):
            count = max(reach, min(len(cells), len(self.names)))
            raise FormatError(
                f"line {line} has {count} cells, but the header on line {self.line} has {named}"
            )


class Body(NamedTuple):
    """The named columns under a header, the line of each row, and which rows are empty."""

    columns: dict[str, ReadColumn]
    lines: Ints
    is_empty: Bools

    @classmethod
    def checked(
        cls, header: Header, columns: Sequence[ReadColumn], lines: Ints, is_empty: Bools
    ) -> Body:
        """Name the columns, and refuse a row that is plainly no case."""
        named = {}
        for number, (name, column) in enumerate(zip(header.names, columns, strict=True), 1):
            if name in named:
                raise FormatError(
                    f"the header on line {header.line} names the column {name!r} twice"
                )
            if name or not column.holds("").all():
                named[name or f"column {number}"] = column
        body = cls(named, lines, is_empty)
        if len(named) > 1 and len(rows := np.flatnonzero(~is_empty)):
            _refuse_repeated_header(body)
            advice = "delete it, or move it among the others if it is a case"
            if len(rows) > 3 and _holds_units(body, rows[0]):
                raise FormatError(f"line {lines[rows[0]]} looks like a row of units; {advice}")
            if _holds_totals(body, rows[-1]):
                raise FormatError(f"line {lines[rows[-1]]} looks like a row of totals; {advice}")
        return body


def find_header(sample: Iterable[FileRow], expected: Collection[str]) -> Header:
    """Return the row that has the `expected` names, or else the first that spans the table."""
    rows = [row for row in sample if filled(row[1])]
    if not rows:
        raise FormatError("there is no table, only empty lines")
    # Where several names are expected, one of them alone may be a word of a title.
    if expected and names_found(rows, expected) >= min(2, len(expected)):
        line, cells = max(rows, key=lambda row: names_found([row], expected))
    else:
        line, cells = _first_to_span([row for row in rows if not _is_comment(row)] or rows)
    return Header(line, [cell.strip() for cell in cells])


def names_found(rows: Iterable[FileRow], expected: Collection[str]) -> int:
    """Return the most of the expected names that one of the rows holds."""
    names = {name.strip().casefold() for name in expected}
    found = (len(names & {cell.strip().casefold() for cell in cells}) for _, cells in rows)
    return max(found, default=0) if names else 0


def rows_that_hold(texts: Iterable[tuple[ReadColumn, str]]) -> Bools:
    """Mark the rows in which each column holds its text. Mostly the first column settles it."""
    marks = (column.holds(text) for column, text in texts)
    rows = next(marks)
    while rows.any() and (more := next(marks, None)) is not None:
        rows &= more
    return rows


def filled(cells: list[str]) -> int:
    """Count the cells that hold something."""
    return len(list(filter(str.strip, cells)))


def _first_to_span(rows: list[FileRow]) -> FileRow:
    """Skip the titles: rows that end before most cases do, or within the table's first column."""
    reaches = [_reach(cells) for _, cells in rows]
    margin = min(len(cells) - _reach(cells[::-1]) for _, cells in rows)
    needed = max(median_low(reaches[len(rows) // 2 :]), min(margin + 2, max(reaches)))
    at = next(at for at, reach in enumerate(reaches) if reach >= needed)
    line, cells = rows[at]
    if at and rows[at - 1][0] == line - 1 and filled(rows[at - 1][1]) > max(1, needed / 2):
        raise FormatError(
            f"line {line - 1} is a header with too few names or a title; name every column, "
            "or put an empty line under the title"
        )
    if any("." in cell and PLAIN_NUMBER.fullmatch(cell.strip()) for cell in cells):
        raise FormatError(f"line {line} holds numbers where the columns' names should be")
    return line, cells


def _is_comment(row: FileRow) -> bool:
    return row[1][0].startswith("# ")


def _reach(cells: list[str]) -> int:
    """Count the cells up to the last that holds something."""
    reach = len(cells)
    while reach and not cells[reach - 1].strip():
        reach -= 1
    return reach


def _refuse_repeated_header(body: Body) -> None:
    if all(map(PLAIN_NUMBER.fullmatch, body.columns)):
        return  # Under the names 0 and 1, a row of 0 and 1 is a case.
    repeats = rows_that_hold((column, name) for name, column in body.columns.items())
    if repeats.any():
        raise FormatError(f"line {body.lines[repeats.argmax()]} repeats the header")


def _holds_units(body: Body, row: int) -> bool:
    """Tell whether each of a row's cells is the only word in a column of numbers."""

    def is_unit(column: ReadColumn, text: str) -> bool:
        if not isinstance(column, TextColumn):
            return False
        values = (other for other in column.texts if other.casefold() not in GAP_WORDS)
        return (
            text.casefold() not in GAP_WORDS
            and not re.match(r"\W?\d", text)
            and all(other == text or PLAIN_NUMBER.fullmatch(other) for other in values)
            and column.holds(text).sum() == 1
            and len(set(column.texts)) > 2
        )

    cells = _filled_cells(body, row)
    return bool(cells) and all(is_unit(column, text) for column, text in cells)


def _holds_totals(body: Body, row: int) -> bool:
    """Tell whether a row is the only one labelled as a total, and has only numbers besides."""
    if not (cells := _filled_cells(body, row)):
        return False
    (column, label), *sums = cells
    return (
        bool(_TOTAL.fullmatch(label))
        and column.holds(label).sum() == 1
        and all(PLAIN_NUMBER.fullmatch(text) for _, text in sums)
    )


def _filled_cells(body: Body, row: int) -> list[tuple[ReadColumn, str]]:
    return [(column, text) for column in body.columns.values() if (text := column.text_at(row))]
