"""Arguments of the commands that read a table of data."""

from pathlib import Path
from typing import Annotated

import typer

Data = Annotated[
    Path,
    typer.Argument(metavar="DATA", help="A CSV, TSV, Excel or ARFF file.", show_default=False),
]
Sheet = Annotated[str | None, typer.Option(help="The sheet of a workbook.")]
Decimal = Annotated[
    str | None, typer.Option(metavar="MARK", help="The decimal mark, if the file leaves it open.")
]
Encoding = Annotated[str, typer.Option(help="The encoding of a text file.")]
LetterCase = Annotated[
    str | None,
    typer.Option(metavar="ignore|keep", help="Whether values such as Yes and yes are one value."),
]
EmptyRows = Annotated[
    str | None,
    typer.Option(metavar="skip|keep", help="Whether empty rows are spacing or unanswered cases."),
]
Weights = Annotated[str | None, typer.Option(metavar="COLUMN", help="Each row's number of cases.")]
