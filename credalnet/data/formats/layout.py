"""Where the table lies in a sheet or a text file: its separator, its header and its rows."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from statistics import median_low
from typing import TypeAlias

import numpy as np

from credalnet._arrays import Bools, Ints
from credalnet.data.cases import GAP_WORDS
from credalnet.data.formats.cells import Column, Grid
from credalnet.errors import FormatError

Row: TypeAlias = tuple[int, list[str]]
"""The line on which a row begins, and its cells."""

SAMPLED_ROWS = 200
"""The header must lie among this many first lines."""

_SEPARATORS = "\t;,|"
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)


@dataclass(frozen=True)
class Body:
    """The named columns under a header, and the lines of their rows."""

    columns: dict[str, Column]
    lines: Ints
    is_empty: Bools


def choose_separator(first_lines: Sequence[str], expected: Collection[str]) -> str:
    """Return the separator that splits the most lines into equally many cells."""

    def merit(separator: str) -> tuple[int, int]:
        rows: list[Row] = []
        with suppress(FormatError):  # The sample may end inside a quoted cell.
            rows.extend(row for row in split_lines(first_lines, separator) if _filled(row[1]))
        widths = Counter(len(cells) for _, cells in rows)
        agreeing = max((count for width, count in widths.items() if width > 1), default=0)
        # One column of decimal commas: only the header has no comma.
        if widths[1] == 1 and all(_NUMBER.fullmatch(",".join(cells)) for _, cells in rows[1:]):
            agreeing = 0
        return names_found(rows, expected), agreeing if agreeing >= widths[1] else 0

    return max(_SEPARATORS, key=merit)


def split_lines(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """Split delimited text into rows. A quoted cell may span lines."""
    ended = False

    def watched() -> Iterator[str]:
        nonlocal ended
        yield from lines
        ended = True

    reader = csv.reader(watched(), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if ended:
                raise csv.Error("a quotation mark is never closed")
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise FormatError(f"line {line}: {error}") from None


def names_found(rows: Iterable[Row], expected: Collection[str]) -> int:
    """Return the most of the expected names that one of the rows holds."""
    names = {name.strip().casefold() for name in expected}
    found = (len(names & {cell.strip().casefold() for cell in cells}) for _, cells in rows)
    return max(found, default=0) if names else 0


def read_body(rows: Iterator[Row], expected: Collection[str], pad: bool) -> Body:
    """Find the header, and gather the rows below it. With `pad`, they may end early."""
    sample = list(islice(rows, SAMPLED_ROWS))
    header_line, header = _find_header([row for row in sample if _filled(row[1])], expected)
    names = [cell.strip() for cell in header]
    width, named_width = len(names), _reach(names)
    grid = Grid(width)
    blank_lines = []
    for line, cells in chain((row for row in sample if row[0] > header_line), rows):
        if len(cells) != width:
            reach = _reach(cells)
            if not reach and width > 1 and len(cells) <= 1:
                continue
            if reach > width or (reach and len(cells) < named_width and not pad):
                raise FormatError(
                    f"line {line} has {max(reach, min(len(cells), width))} cells, but the header "
                    f"on line {header_line} has {named_width}"
                )
            if not cells:
                blank_lines.append(line)
            cells = cells[:width] + [""] * (width - len(cells))
        grid.add(line, cells)
    lines, columns = grid.lines, list(grid.columns())
    if width == 1 and not pad:  # There a missing cell is written as "", unlike an empty line.
        is_empty = np.isin(lines, blank_lines)
    else:
        is_empty = _rows_that_hold((column, "") for column in columns)
    named = _name_columns(names, columns, header_line)
    body = Body(named, lines, is_empty)
    if len(named) > 1 and not is_empty.all():
        _refuse_rows_that_are_no_cases(body)
    return body


def _rows_that_hold(texts: Iterable[tuple[Column, str]]) -> Bools:
    """Mark the rows in which each column holds its text. Mostly the first column settles it."""
    marks = (column.holds([text]) for column, text in texts)
    rows = next(marks)
    while rows.any() and (more := next(marks, None)) is not None:
        rows &= more
    return rows


def _refuse_rows_that_are_no_cases(body: Body) -> None:
    """Catch a repeated header, units under the header and a total under the table."""
    repeats = _rows_that_hold((column, name) for name, column in body.columns.items())
    if repeats.any() and not all(map(_NUMBER.fullmatch, body.columns)):
        raise FormatError(f"line {body.lines[repeats.argmax()]} repeats the header")
    rows = np.flatnonzero(~body.is_empty)
    first, last = (
        [(c.text_at(row), c) for c in body.columns.values() if c.text_at(row)]
        for row in (rows[0], rows[-1])
    )
    advice = "delete it, or move it among the others if it is a case"
    if len(rows) > 3 and all(_is_unit(text, column) for text, column in first):
        raise FormatError(f"line {body.lines[rows[0]]} looks like a row of units; {advice}")
    (label, column), *sums = last
    is_total = _TOTAL.fullmatch(label) and column.holds([label]).sum() == 1
    if is_total and all(_NUMBER.fullmatch(text) for text, _ in sums):
        raise FormatError(f"line {body.lines[rows[-1]]} looks like a row of totals; {advice}")


def _is_unit(text: str, column: Column) -> bool:
    """Tell whether a cell is the only word in a column of numbers."""
    others = (other for other in column.texts if other and other != text)
    return (
        text.casefold() not in GAP_WORDS
        and not re.search(r"^\W?\d", text)
        and len(column.texts) > 2
        and all(_NUMBER.fullmatch(other) or other.casefold() in GAP_WORDS for other in others)
        and column.holds([text]).sum() == 1
    )


def _find_header(rows: list[Row], expected: Collection[str]) -> Row:
    """Return the row that has the expected names, or else the first that spans the table."""
    if not rows:
        raise FormatError("there is no table, only empty lines")
    if names_found(rows, expected) >= max(1, min(2, len(expected))):
        return max(rows, key=lambda row: names_found([row], expected))
    rows = [row for row in rows if not row[1][0].startswith("# ")] or rows
    usual_reach = median_low(_reach(cells) for _, cells in rows[len(rows) // 2 :])
    margin = min(next(at for at, cell in enumerate(cells) if cell.strip()) for _, cells in rows)
    needed = max(usual_reach, min(margin + 2, max(_reach(cells) for _, cells in rows)))
    at = next(at for at, (_, cells) in enumerate(rows) if _reach(cells) >= needed)
    line, cells = rows[at]
    if at and rows[at - 1][0] == line - 1 and _filled(rows[at - 1][1]) > max(1, needed / 2):
        raise FormatError(
            f"line {line - 1} is a header with too few names or a title; name every column, "
            "or put an empty line under the title"
        )
    if any("." in cell and _NUMBER.fullmatch(cell.strip()) for cell in cells):
        raise FormatError(f"line {line} holds numbers where the columns' names should be")
    return line, cells


def _name_columns(names: list[str], columns: list[Column], line: int) -> dict[str, Column]:
    named = {}
    for number, (name, column) in enumerate(zip(names, columns, strict=True), 1):
        if name in named:
            raise FormatError(f"the header on line {line} names the column {name!r} twice")
        if name or any(column.texts):
            named[name or f"column {number}"] = column
    return named


def _filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _reach(cells: list[str]) -> int:
    """Count the cells up to the last that holds something."""
    return next((at for at in range(len(cells), 0, -1) if cells[at - 1].strip()), 0)
