"""Excel workbooks as rows of text, and tables as workbooks."""

from __future__ import annotations

import datetime
import warnings
import zlib
from collections.abc import Collection, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

import numpy as np
import openpyxl
import pandas as pd
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.utils import get_column_letter

from credalnet.data.formats.layout import SAMPLED_ROWS, Row, names_found
from credalnet.errors import CredalError, FormatError, LimitError, list_names, suggest

MAX_UNPACKED_BYTES = 2**31
MAX_ROWS, MAX_COLUMNS, MAX_CELL_LENGTH = 1_048_576, 16_384, 32_767

# What openpyxl lets through from a damaged file. XML parse errors derive from SyntaxError.
_DAMAGE = (BadZipFile, zlib.error, LookupError, SyntaxError, TypeError, ValueError)


def sheet_rows(path: Path, sheet: str | None, expected: Collection[str]) -> Iterator[Row]:
    """Give the rows of the named sheet, or of the only one that can be meant."""
    try:
        with ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise LimitError(f"it unpacks to more than {MAX_UNPACKED_BYTES:,} bytes")
        with warnings.catch_warnings(action="ignore"):  # Of styles, which are not read.
            workbook = openpyxl.load_workbook(path, read_only=True, data_only=True)
        with closing(workbook):
            yield from _rows(_choose_sheet(workbook, sheet, expected))
    except CredalError:
        raise
    except _DAMAGE as error:
        raise FormatError(f"it is not a readable Excel workbook ({error})") from None


def _choose_sheet(workbook: Any, name: str | None, expected: Collection[str]) -> Any:
    sheets = {sheet.title: sheet for sheet in workbook.worksheets}
    if name is not None:
        if name not in sheets:
            raise FormatError(f"there is no sheet {name!r}; {suggest(name, sheets)}")
        return sheets[name]
    merits = {}
    for title, sheet in sheets.items():
        rows = list(islice(_rows(sheet), SAMPLED_ROWS))
        filled = [count for _, cells in rows if (count := sum(map(bool, cells)))]
        # A sheet of notes has one column or one row.
        shape = min(len(filled), 2), min(max(filled, default=0), 2)
        merits[title] = (names_found(rows, expected), sheet.sheet_state == "visible", shape)
    best = [title for title, merit in merits.items() if merit == max(merits.values())]
    if len(best) > 1:
        raise FormatError(f"the table may be any of {list_names(best)}; name the `sheet`")
    return sheets[best[0]]


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # Some programs state a wrong size, and rows would be lost.
    for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
        if line > MAX_ROWS:
            raise LimitError(f"a sheet has at most {MAX_ROWS:,} rows")
        yield line, [_text(value) for value in values] or ["", ""]


def _text(value: object) -> str:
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
