"""Excel workbooks as rows of text, and tables as workbooks."""

from __future__ import annotations

import datetime
import re
import warnings
import zlib
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

import numpy as np
import openpyxl
import pandas as pd
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.utils import get_column_letter

from credalnet.data.formats.cells import Grid
from credalnet.data.formats.column_types import Typing
from credalnet.data.formats.layout import (
    SAMPLED_ROWS,
    Body,
    FileRow,
    filled,
    find_header,
    names_found,
    rows_that_hold,
)
from credalnet.errors import CredalError, FormatError, LimitError, list_names, suggest

MAX_UNPACKED_BYTES = 2**31
MAX_ROWS, MAX_COLUMNS, MAX_CELL_LENGTH = 1_048_576, 16_384, 32_767

# What openpyxl lets through from a damaged file. XML parse errors derive from SyntaxError.
_DAMAGE = (BadZipFile, zlib.error, LookupError, SyntaxError, TypeError, ValueError)
_RECALCULATE = re.compile(rb'fullCalcOnLoad="(1|true)"')


def read_workbook(
    path: Path, sheet: str | None, expected: Collection[str], typing: Typing
) -> tuple[Body, Typing]:
    """Return the table on the named sheet, or on the only one that can be meant."""
    try:
        with closing(_Workbook(path, typing.decimal or ".")) as workbook:
            rows = workbook.rows(workbook.choose_sheet(sheet, expected))
            sample = list(islice(rows, SAMPLED_ROWS))
            header = find_header(sample, expected)
            grid = Grid(len(header.names))
            for row in chain((row for row in sample if row[0] > header.line), rows):
                if len(row[1]) > grid.width:
                    header.check_width(row, ragged=True)
                grid.add(*row)
    except CredalError:
        raise
    except _DAMAGE as error:
        raise FormatError(f"it is not a readable Excel workbook ({error})") from None
    columns = list(grid.columns())
    is_empty = rows_that_hold((column, "") for column in columns)
    # The points in a sheet's own numbers were written here, whatever its text cells have.
    typing = typing._replace(is_usual_mark_sure=True)
    return Body.checked(header, columns, grid.lines, is_empty), typing


class _Workbook:
    """An open workbook, whose cells come as text, with numbers written with a decimal `mark`."""

    def __init__(self, path: Path, mark: str) -> None:
        self._path, self._mark, self._opened = path, mark, ExitStack()
        with ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise LimitError(f"it unpacks to more than {MAX_UNPACKED_BYTES:,} bytes")
            # A program that cannot calculate saves 0 for each formula, and asks for this.
            # openpyxl reports the request even where it is absent.
            self._has_placeholders = "xl/workbook.xml" in archive.namelist() and bool(
                _RECALCULATE.search(archive.read("xl/workbook.xml"))
            )
        self._sheets = self._load(saved_values=False)

    def close(self) -> None:
        self._opened.close()

    def choose_sheet(self, name: str | None, expected: Collection[str]) -> str:
        """Prefer the expected names, then a visible sheet, and then a table to some notes."""
        if name is not None:
            if name not in self._sheets:
                raise FormatError(f"there is no sheet {name!r}; {suggest(name, self._sheets)}")
            return name
        merits = {}
        for title, sheet in self._sheets.items():
            first = islice(sheet.iter_rows(values_only=True), SAMPLED_ROWS)
            rows = [(line, list(map(self._text, values))) for line, values in enumerate(first, 1)]
            counts = [count for _, cells in rows if (count := filled(cells))]
            # A sheet of notes has one column or one row.
            shape = min(len(counts), 2), min(max(counts, default=0), 2)
            merits[title] = (names_found(rows, expected), sheet.sheet_state == "visible", shape)
        best = [title for title, merit in merits.items() if merit == max(merits.values())]
        if len(best) > 1:
            raise FormatError(f"the table may be any of {list_names(best)}; name one as `sheet`")
        return best[0]

    def rows(self, title: str) -> Iterator[FileRow]:
        """Give a sheet's rows, with each formula's saved value in its place."""
        saved = None  # openpyxl gives formulas or their values, so these take a second reading.
        for line, cells in enumerate(self._sheets[title].iter_rows(), 1):
            if line > MAX_ROWS:
                raise LimitError(f"a sheet has at most {MAX_ROWS:,} rows")
            values = [cell.value for cell in cells]
            if formulas := [at for at, cell in enumerate(cells) if cell.data_type == "f"]:
                saved = saved or enumerate(self._load(saved_values=True)[title].iter_rows(), 1)
                results = next(results for number, results in saved if number == line)
                for at in formulas:
                    values[at] = self._saved_value(cells[at], results[at])
            yield line, list(map(self._text, values))

    def _load(self, saved_values: bool) -> dict[str, Any]:
        with warnings.catch_warnings(action="ignore"):  # Of styles, which are not read.
            workbook = openpyxl.load_workbook(self._path, read_only=True, data_only=saved_values)
        self._opened.callback(workbook.close)
        for sheet in workbook.worksheets:
            sheet.reset_dimensions()  # Some programs state a wrong size, and rows would be lost.
        return {sheet.title: sheet for sheet in workbook.worksheets}

    def _saved_value(self, formula: Any, result: Any) -> object:
        is_absent = result.value is None and result.data_type != "str"  # That type is "", saved.
        if is_absent or (self._has_placeholders and result.value == 0):
            raise FormatError(
                f"cell {formula.coordinate} holds a formula that has not been calculated; "
                "open the workbook in a spreadsheet program and save it, or type the value"
            )
        return result.value

    def _text(self, value: object) -> str:
        if isinstance(value, float):
            return str(value).replace(".", self._mark)
        if isinstance(value, datetime.datetime) and value.time() == datetime.time():
            return value.date().isoformat()
        return "" if value is None else str(value)


def write_workbook(frame: pd.DataFrame, stream: IO[bytes]) -> None:
    """Write a table on one sheet, with every text marked as text."""
    if len(frame) >= MAX_ROWS or frame.shape[1] > MAX_COLUMNS:
        raise LimitError(f"a sheet holds {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns; use .csv")
    rows = [[str(name) for name in frame.columns]]
    rows += [list(map(_storable, row)) for row in frame.itertuples(index=False, name=None)]
    for text in (value for row in rows for value in row if isinstance(value, str)):
        if len(text) > MAX_CELL_LENGTH or ILLEGAL_CHARACTERS_RE.search(text):
            raise FormatError(f"a cell of a workbook cannot hold {text[:40]!r}; use .csv")
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet("Sheet1")
    sheet.freeze_panes = "A2"
    for number, column in enumerate(zip(*rows[:SAMPLED_ROWS], strict=True), 1):
        longest = max((len(value) for value in column if isinstance(value, str)), default=0)
        sheet.column_dimensions[get_column_letter(number)].width = min(max(longest + 2, 16), 100)
    for row in rows:
        sheet.append([_text_cell(sheet, v) if isinstance(v, str) else v for v in row])
    workbook.save(stream)


def _storable(value: Any) -> Any:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return None
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, int | float) and abs(value) < np.inf else str(value)


def _text_cell(sheet: Any, text: str) -> Any:
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"
    return cell
