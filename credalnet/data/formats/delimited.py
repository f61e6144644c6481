"""CSV and its kin. The first lines show the separator and the header, and pandas parses the rest.

pandas pads a short row, cuts a long one and forgets how numbers were written, all in silence. So
the few rows and columns for which that may matter are looked at again, as text.
"""

from __future__ import annotations

import csv
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import IO, Any

import numpy as np
import pandas as pd

from credalnet._arrays import Bools, Ints
from credalnet.data.cases import GAP_WORDS, by_address, distinct_values
from credalnet.data.formats.cells import (
    LARGEST_EXACT,
    SURE_GAPS,
    Grid,
    NumberColumn,
    ReadColumn,
    TextColumn,
    check_size,
)
from credalnet.data.formats.column_types import Typing
from credalnet.data.formats.layout import (
    PLAIN_NUMBER,
    SAMPLED_ROWS,
    Body,
    FileRow,
    Header,
    filled,
    find_header,
    names_found,
    rows_that_hold,
)
from credalnet.data.formats.lines import Lines
from credalnet.errors import FormatError

_SEPARATORS = "\t;,|"
_MANY_ROWS, _FEW_COLUMNS = 10_000, 64
_CELLS_AT_A_TIME = 2_000_000
_GAPS_AMONG_MEASUREMENTS = sorted(
    {"NaN", *SURE_GAPS, *GAP_WORDS, *(word.upper() for word in GAP_WORDS)}
)
_IS_OLD_PANDAS = np.lib.NumpyVersion(pd.__version__) < "3.1.0"
_CORRECT_ROUNDING = {"float_precision": "round_trip"} if _IS_OLD_PANDAS else {}
"""Before 3.1, pandas would otherwise miss the last digit of some long numbers."""
_SURE_WORD = re.compile(r"(?!true|false|inf|nan)[^\W\d].*", re.IGNORECASE)
_FORMULA = re.compile(r"[' ]*(?:[=@\t\r]|[+-](?!\d*\.?\d*(?:[eE][+-]?\d+)?\Z))")
"""How a text begins that a spreadsheet would run, or that looks like one already protected."""


def read_delimited(
    lines: Lines, expected: Collection[str], typing: Typing, ragged: bool
) -> tuple[Body, Typing]:
    """Return the table in a text, and how to type it, given the custom for its separator."""
    first = list(lines.between(0, SAMPLED_ROWS))
    separator = max(_SEPARATORS, key=lambda separator: _merit(first, separator, expected))
    typing = typing._replace(usual_mark="," if separator == ";" else ".")
    sample = _sample(first, separator)
    if not any(filled(cells) for _, cells in sample):
        sample = list(_split(first, separator))  # A fault in the first row is the cause to name.
    line, names = find_header(sample, expected)
    header = Header(line, list(map(_unprotect, names)))
    check_size(len(lines) - line, len(names))
    table = _HeadedLines(lines, separator, header)
    columns = table.columns([row for row in sample if row[0] > line], typing)
    starts, is_empty, is_spacing = table.check_rows(columns, ragged)
    if is_spacing.any():
        columns = [column.take(~is_spacing) for column in columns]
    return Body.checked(header, columns, starts[~is_spacing], is_empty[~is_spacing]), typing


def write_delimited(frame: pd.DataFrame, content: IO[bytes], separator: str) -> None:
    """Write a table, with an apostrophe before any text that a spreadsheet would run."""
    safe = frame.copy()
    for at, (_, column) in enumerate(frame.items()):
        if not pd.api.types.is_numeric_dtype(column):
            safe.isetitem(at, column.map(_protect, na_action="ignore"))
    header = [_protect(str(name)) for name in frame.columns]
    # pandas pays for each column of each chunk, and its own chunks of a wide table are short.
    rows = 1 + _CELLS_AT_A_TIME // max(1, len(header))
    safe.to_csv(
        content, sep=separator, header=header, index=False, lineterminator="\r\n", chunksize=rows
    )


class _HeadedLines:
    """The lines from a header on."""

    def __init__(self, lines: Lines, separator: str, header: Header) -> None:
        self._lines, self._separator, self._header = lines, separator, header
        self._width = len(header.names)

    def columns(self, sample: Sequence[FileRow], typing: Typing) -> list[ReadColumn]:
        """Parse the columns: as numbers where the `sample` rows promise that, and else as text."""
        grid = Grid(self._width)
        for line, cells in sample:
            grid.add(line, cells)
        heads = dict(enumerate(grid.columns()))
        names, required = self._header.names, typing.required(self._header.names)
        considered = [at for at in heads if not typing.text or names[at] in required]
        mark = typing.likely_mark(heads[at] for at in considered)
        numeric = {at for at in considered if self._promises_numbers(heads[at], mark)}
        columns = self._parse(heads, numeric, mark, heads.keys() - set(considered))
        columns |= self._parse({at: heads[at] for at in heads.keys() - columns.keys()})
        # If later rows prove the other mark, the whole file has to settle what 1.234 means.
        if not typing.decimal and {columns[at].proven_mark for at in considered} - {mark, None}:
            columns |= self._parse({at: heads[at] for at in numeric})
        return [columns[at] for at in heads]

    def check_rows(self, columns: Sequence[ReadColumn], ragged: bool) -> tuple[Ints, Bools, Bools]:
        """Refuse rows of the wrong width.

        Returns
        -------
        lines, is_empty, is_spacing : shape (rows,)
            Where each row begins, whether all its cells are empty, and whether it is a blank line
            that cannot be a case.
        """
        may_be_empty = rows_that_hold((column, "") for column in columns)
        starts = np.arange(len(may_be_empty)) + self._header.line + 1
        is_empty, is_spacing = np.zeros((2, len(starts)), bool)
        for at, (line, cells) in self._doubtful_rows(may_be_empty, columns[-1]):
            starts[at] = line
            if len(cells) != self._width:
                self._header.check_width((line, cells), ragged)
            if may_be_empty[at] and not filled(cells):
                # In one column a gap is written as "", and a blank line may stand for a case.
                is_empty[at] = self._width > 1 or ragged or not cells
                is_spacing[at] = self._width > 1 and len(cells) <= 1
        return starts, is_empty, is_spacing

    def _doubtful_rows(
        self, may_be_empty: Bools, last: ReadColumn
    ) -> Iterator[tuple[int, FileRow]]:
        """Split the rows that may be empty, of another width, or not on the line expected."""
        first = self._header.line
        if first + len(may_be_empty) != len(self._lines):  # Some cell spans lines.
            yield from enumerate(self._rows())
            return
        is_doubtful = may_be_empty | (self._lines.count(self._separator)[first:] != self._width - 1)
        if self._lines.has_quotes:  # A separator in quotes may make up for a lost cell.
            is_doubtful |= last.holds("")
        doubtful = np.flatnonzero(is_doubtful)
        rows = _split(self._lines.at(first + doubtful), self._separator)
        for at, (_, cells) in zip(doubtful.tolist(), rows, strict=True):
            yield at, (first + at + 1, cells)

    @cached_property
    def _has_leading_zero(self) -> bool:
        return self._lines.has_leading_zero(self._separator)

    def _promises_numbers(self, head: TextColumn, mark: str) -> bool:
        if mark not in head.readings or head.needs_its_spelling(mark):
            return False
        return not (head.is_written_as_whole(mark) and self._has_leading_zero)

    def _parse(
        self,
        heads: Mapping[int, TextColumn],
        numeric: Collection[int] = (),
        mark: str = ".",
        verbatim: Collection[int] = (),
    ) -> dict[int, ReadColumn]:
        """Parse some columns. Those that fail to be `numeric` are left out.

        Nothing will count the values of the `verbatim` ones, so equal texts need not be found.
        """
        if not heads:
            return {}
        gaps = {
            at: sorted(SURE_GAPS) if heads[at].may_be_codes(mark) else _GAPS_AMONG_MEASUREMENTS
            for at in numeric
        }
        kinds = {
            at: _text_type(head, len(self._lines), self._width)
            for at, head in heads.items()
            if at not in numeric
        }
        frame = self._read_csv(list(heads), dtype=kinds, na_values=gaps, decimal=mark)
        columns: dict[int, ReadColumn] = {}
        for at, column in frame.items():
            head = heads[at]
            if at not in numeric:
                if at in verbatim and kinds[at] is object:
                    cells, objects = by_address(column.to_numpy())
                    texts = objects.tolist()
                else:
                    cells, texts = distinct_values(column)
                columns[at] = TextColumn(cells, _as_typed(texts))
            elif _holds_plain_numbers(values := column.to_numpy()):
                columns[at] = NumberColumn(values, head.is_written_as_whole(mark), head.proven_mark)
        return columns

    def _read_csv(self, positions: list[int], **options: Any) -> pd.DataFrame:
        read = partial(
            pd.read_csv,
            sep=self._separator,
            header=0,
            names=range(self._width),
            index_col=False,
            skipinitialspace=self._lines.has_spaces,  # It slows the parser.
            skip_blank_lines=False,
            keep_default_na=False,
            compression=None,
            **_CORRECT_ROUNDING,
            **options,
        )
        path = self._lines.plain_path
        is_whole_file = path and self._header.line == 1 and len(positions) == self._width
        # Its warnings are of mixed columns and long rows, which are both looked at again.
        with warnings.catch_warnings(action="ignore"):
            if is_whole_file:  # pandas reads that on several cores, but stops at a long row.
                with suppress(pd.errors.ParserError):
                    return read(path)
            try:
                with self._lines.opened(self._header.line - 1) as stream:
                    return read(stream, usecols=positions)
            except pd.errors.ParserError as error:
                for _ in self._rows():  # This names the line, which pandas does not.
                    pass
                raise FormatError(f"the table cannot be parsed ({error})") from None

    def _rows(self) -> Iterator[FileRow]:
        """Split all the rows under the header."""
        first = self._header.line
        rows = _split(self._lines.between(first - 1, len(self._lines)), self._separator, first)
        next(rows)
        return rows


def _text_type(head: TextColumn, rows: int, width: int) -> Any:
    """Return the quickest type in which pandas keeps a column's text.

    That is a categorical for few values in many rows, unless the table is wide: pandas then reads
    it in short chunks, and is slow to join their categories. pandas 3.1 turns categories into
    numbers or truth values if it can, so one of them must be a word that is neither.
    """
    pays = rows >= _MANY_ROWS and width <= _FEW_COLUMNS and 2 * len(head.texts) < len(head.cells)
    return "category" if pays and any(map(_SURE_WORD.fullmatch, head.texts)) else object


def _holds_plain_numbers(values: Any) -> bool:
    """Tell whether pandas found only numbers, none infinite or too long to keep its digits."""
    return values.dtype.kind in "if" and not (abs(values) >= LARGEST_EXACT).any()


def _merit(lines: Sequence[str], separator: str, expected: Collection[str]) -> tuple[int, int]:
    """Rank a separator by the expected names that it finds, and then by the rows of one width."""
    if not expected and separator not in "".join(lines):
        return 0, 0
    rows = [row for row in _sample(lines, separator) if filled(row[1])]
    widths = Counter(len(cells) for _, cells in rows)
    agreeing = max((count for width, count in widths.items() if width > 1), default=0)
    # In one column of decimal commas, only the header has no comma.
    is_one_column = widths[1] > agreeing or (
        widths[1] == 1 and all(PLAIN_NUMBER.fullmatch(",".join(cells)) for _, cells in rows[1:])
    )
    return names_found(rows, expected), 0 if is_one_column else agreeing


def _sample(lines: Sequence[str], separator: str) -> list[FileRow]:
    rows: list[FileRow] = []
    with suppress(FormatError):  # The lines may end inside a quoted cell.
        rows.extend(_split(lines, separator))
    return rows


def _split(lines: Iterable[str], separator: str, first_line: int = 1) -> Iterator[FileRow]:
    """Split lines into rows. A quoted cell may span lines."""
    ended = False

    def watched() -> Iterator[str]:
        nonlocal ended
        yield from lines
        ended = True

    reader = csv.reader(watched(), delimiter=separator, skipinitialspace=True)
    line = first_line
    try:
        for cells in reader:
            if ended:
                raise csv.Error("a quotation mark is never closed")
            yield line, cells
            line = first_line + reader.line_num
    except csv.Error as error:
        raise FormatError(f"line {line}: {error}") from None


def _protect(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _unprotect(text: str) -> str:
    return text[1:] if text.startswith("'") and _protect(text[1:]) == text else text


def _as_typed(texts: list[str]) -> list[str]:
    """Take off what saving added: an apostrophe, and a return before each line feed."""
    if "\r" in (joined := "".join(texts)):
        texts = [text.replace("\r\n", "\n") for text in texts]
    return [_unprotect(text.strip()) for text in texts] if "'" in joined else texts
