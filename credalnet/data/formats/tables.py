"""The one reader and the one writer of data tables."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from io import BytesIO, TextIOWrapper
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from credalnet.data.files import PathLike, extension, located, read_bytes, replacing
from credalnet.data.formats import layout
from credalnet.data.formats.arff import read_arff
from credalnet.data.formats.cells import Column, typed_columns
from credalnet.errors import FormatError, LimitError

MAX_LINE_LENGTH = 2**22

_CELLS_AT_A_TIME = 2_000_000
_EXCEL = (".xlsx", ".xlsm")
_OTHER_SPREADSHEETS = (".xls", ".xlsb", ".ods", ".numbers")
_USUAL_DECIMAL_MARK = {";": ","}
_FORMULA = re.compile(r"[' ]*(?:[=@\t\r]|[+-](?!\d*\.?\d*(?:[eE][+-]?\d+)?\Z))")
"""How a text begins that a spreadsheet would run, or that looks like one already protected."""


def read_table(
    path: PathLike,
    *,
    text: bool = False,
    numeric: Collection[str] = (),
    columns: Collection[str] = (),
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
    empty_rows: str | None = None,
    ragged: bool = False,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel or ARFF file as people save it.

    The separator is found, and a title above the header and spaces around cells are ignored.
    Empty cells and ``?`` are gaps. Words such as ``NA`` and ``None`` stay as they are, since they
    may be states, except that ``NA`` among measurements is a gap.

    Parameters
    ----------
    path
        ``.xlsx`` and ``.arff`` name those formats, and anything else is delimited text.
        Text files may end in ``.gz``.
    text : bool
        Whether to keep every cell as it is written. By default a column of numbers becomes
        numeric, unless one has a leading zero. ARFF's nominal columns are always categorical.
    numeric : names, optional
        Columns that must hold numbers, whatever `text` is. Any other cell but a gap is an error.
    columns : names, optional
        Names to expect in the header. They only help to find it, and the sheet that has it.
    sheet : str, optional
        Needed if several sheets of a workbook could be meant.
    decimal : {".", ","}, optional
        Needed only if the file leaves it open, as ``1,234`` may.
    encoding : str
    empty_rows : {"skip", "keep"}, optional
        Whether a row of empty cells is spacing or a case with nothing observed. By default it is
        skipped and recorded in ``attrs``, and `learn`, for which it matters, asks which it is.
    ragged : bool
        Whether rows may have fewer cells than the header. The last ones are then gaps.

    Returns
    -------
    DataFrame
        Its index, named ``line``, is the line of the file on which each row begins.

    Raises
    ------
    FormatError
        Naming the file and the line.
    """
    path = Path(path)
    suffix = extension(path)
    if decimal not in (None, ".", ","):
        raise FormatError(f"`decimal` must be '.' or ',', not {decimal!r}")
    if empty_rows not in (None, "skip", "keep"):
        raise FormatError(f"`empty_rows` must be 'skip' or 'keep', not {empty_rows!r}")
    expected = [*map(str, columns), *numeric]
    with located(path):
        if suffix == ".arff":
            return _frame(path, *read_arff(_lines(path, encoding), text, numeric))
        body, usual_mark = _read_body(path, suffix, expected, sheet, encoding, ragged)
        data = typed_columns(body.columns, body.lines, text, numeric, decimal or ".,", usual_mark)
    frame = _frame(path, data, body.lines)
    return frame if empty_rows == "keep" else _without_empty_rows(frame, body, not empty_rows)


def write_table(frame: pd.DataFrame, path: PathLike) -> None:
    """Write a table, without its index, as ``.csv``, ``.tsv`` or ``.xlsx``.

    A failure leaves the old file as it was. Text that a spreadsheet would run as a formula stays
    text: in CSV and TSV it gets a leading apostrophe, which `read_table` takes off again.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    content = BytesIO()
    with located(path):
        if suffix == ".xlsx":
            from credalnet.data.formats.excel import write_workbook

            write_workbook(frame, content)
        elif suffix in (".csv", ".tsv"):
            _write_delimited(frame, content, "," if suffix == ".csv" else "\t")
        else:
            raise FormatError("a table is written as .csv, .tsv or .xlsx")
    with replacing(path) as draft:
        draft.write_bytes(content.getvalue())


def _lines(path: Path, encoding: str) -> Iterator[str]:
    content = BytesIO(read_bytes(path))
    try:
        stream = TextIOWrapper(content, encoding, newline="")
        while line := stream.readline(MAX_LINE_LENGTH):
            if len(line) == MAX_LINE_LENGTH:
                raise LimitError(f"a line is past the limit of {MAX_LINE_LENGTH:,} characters")
            yield line
    except (UnicodeError, LookupError) as error:
        raise FormatError(f"save it as UTF-8, or give its `encoding` ({error})") from None


def _read_body(
    path: Path, suffix: str, expected: list[str], sheet: str | None, encoding: str, ragged: bool
) -> tuple[layout.Body, str]:
    """Return the cells as text, and the decimal mark that such a file usually has."""
    if suffix in _OTHER_SPREADSHEETS:
        raise FormatError(f"{suffix} files cannot be read; save it as .xlsx or .csv")
    if suffix in _EXCEL:
        from credalnet.data.formats.excel import sheet_rows

        return layout.read_body(sheet_rows(path, sheet, expected), expected, pad=True), "."
    lines = _lines(path, encoding)
    first = list(islice(lines, layout.SAMPLED_ROWS))
    separator = layout.choose_separator(first, expected)
    body = layout.read_body(layout.split_lines(chain(first, lines), separator), expected, ragged)
    columns = {_unprotect(name): _unprotected(column) for name, column in body.columns.items()}
    return layout.Body(columns, body.lines, body.is_empty), _USUAL_DECIMAL_MARK.get(separator, ".")


def _frame(path: Path, data: dict[str, Any], lines: Any) -> pd.DataFrame:
    frame = pd.DataFrame(data, index=pd.Index(lines, name="line"), copy=False)
    frame.attrs["file"] = str(path)
    return frame


def _without_empty_rows(frame: pd.DataFrame, body: layout.Body, record: bool) -> pd.DataFrame:
    empty = np.flatnonzero(body.is_empty)
    if not len(empty):
        return frame
    frame = frame[~body.is_empty]
    # The gaps that made these columns nullable may be gone.
    whole = [name for name in frame if frame[name].dtype == "Int64" and not frame[name].hasnans]
    frame = frame.astype(dict.fromkeys(whole, np.int64))
    if record:
        # Spreadsheets leave empty rows under a table, but in one column they may well be cases.
        among_cases = empty[0] < len(frame) or (len(body.columns) == 1 and len(empty) > 1)
        frame.attrs["empty_rows"] = {
            "count": len(empty),
            "first_line": int(body.lines[empty[0]]),
            "may_be_cases": bool(among_cases),
        }
    return frame


def _write_delimited(frame: pd.DataFrame, content: IO[bytes], separator: str) -> None:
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


def _protect(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _unprotect(text: str) -> str:
    return text[1:] if text.startswith("'") and _protect(text[1:]) == text else text


def _unprotected(column: Column) -> Column:
    if "'" not in "".join(column.texts):
        return column
    return Column(column.cells, list(map(_unprotect, column.texts)))
