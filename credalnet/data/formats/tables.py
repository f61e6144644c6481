"""The one reader and the one writer of data tables."""

from __future__ import annotations

from collections.abc import Collection
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd

from credalnet.data.files import PathLike, extension, located, replacing
from credalnet.data.formats.arff import read_arff
from credalnet.data.formats.cells import as_frame
from credalnet.data.formats.column_types import Typing
from credalnet.data.formats.delimited import read_delimited, write_delimited
from credalnet.data.formats.layout import Body
from credalnet.data.formats.lines import Lines
from credalnet.errors import FormatError
from credalnet.model.variables import as_names

_EXCEL = (".xlsx", ".xlsm")
_OTHER_SPREADSHEETS = (".xls", ".xlsb", ".ods", ".numbers")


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
        If an ARFF file weighs its rows, the first column, ``weight``, holds the weights.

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
    expected = as_names(columns) + as_names(numeric)
    typing = Typing(text, as_names(numeric), decimal)
    with located(path):
        if suffix in _OTHER_SPREADSHEETS:
            raise FormatError(f"{suffix} files cannot be read; save it as .xlsx or .csv")
        if sheet is not None and suffix not in _EXCEL:
            raise FormatError("`sheet` applies only to a workbook")
        if suffix == ".arff":
            frame = read_arff(Lines(path, encoding), typing)
            frame.attrs["file"] = str(path)
            return frame
        if suffix in _EXCEL:
            from credalnet.data.formats.excel import read_workbook

            body, typing = read_workbook(path, sheet, expected, typing)
        else:
            body, typing = read_delimited(Lines(path, encoding), expected, typing, ragged)
        frame = as_frame(typing.apply(body.columns, body.lines), body.lines)
    frame.attrs["file"] = str(path)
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
            write_delimited(frame, content, "," if suffix == ".csv" else "\t")
        else:
            raise FormatError("a table is written as .csv, .tsv or .xlsx")
    with replacing(path) as draft:
        draft.write_bytes(content.getvalue())


def _without_empty_rows(frame: pd.DataFrame, body: Body, record: bool) -> pd.DataFrame:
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
