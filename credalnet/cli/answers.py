"""What several commands share: reading a table of cases, and giving the answers."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import credalnet as cn
from credalnet import io
from credalnet.cli.output import print_results

if TYPE_CHECKING:
    import pandas as pd

    from credalnet._results import Result
    from credalnet.inference.batch_results import CaseResults
    from credalnet.model import Model


def to_write(help: str, suffixes: tuple[str, ...] = (".csv", ".tsv", ".xlsx")) -> Any:
    """Return an option that refuses a file of another kind, before the work and not after it."""

    def checked(param: typer.CallbackParam, path: Path | None) -> Path | None:
        if path and path.suffix.lower() not in suffixes:
            listed = f"{', '.join(suffixes[:-1])} or {suffixes[-1]}"
            raise cn.CredalError(f"{path}: {param.opts[0]} must end in {listed}")
        return path

    return typer.Option(metavar="FILE", help=help, callback=checked)


Cases = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A table with one case of evidence in each row.")
]
Output = Annotated[Path | None, to_write("Write the answers to a .csv, .tsv or .xlsx file.")]
Plot = Annotated[
    Path | None, to_write("Draw a picture in a .svg, .png or .pdf file.", (".svg", ".png", ".pdf"))
]


def draw(picture: str, path: Path, result: Result, **settings: Any) -> None:
    """Save one of the pictures of `credalnet.plot`."""
    import matplotlib

    from credalnet import plot
    from credalnet.data.files import replacing

    matplotlib.use("agg")
    from matplotlib import pyplot

    figure = getattr(plot, picture)(result, **settings).figure
    with replacing(path) as draft:
        figure.savefig(draft, format=path.suffix[1:].lower(), dpi=150)
    pyplot.close(figure)


def read_cases(
    path: Path, model: Model, evidence: dict[str, Any], **read_options: Any
) -> pd.DataFrame:
    """Read the file of ``--cases``, which is then the only evidence."""
    if evidence:
        raise cn.CredalError("--given and --evidence cannot go with --cases; add a column instead")
    return cn.read_table(path, text=True, columns=model.variables, **read_options)


def write(result: Result, output: Path) -> None:
    """Write a result's table, with its index."""
    io.write_table(result.to_frame().reset_index(allow_duplicates=True), output)


def give(result: Result, output: Path | None, as_json: bool) -> None:
    """Print one result, and write its table if asked to."""
    if output:
        write(result, output)
    print_results(result, as_json=as_json)


def give_cases(
    results: CaseResults[Any], cases: pd.DataFrame, output: Path | None, as_json: bool
) -> None:
    """Print each case's answer, or write it beside the case's cells."""
    if output:
        _write_beside(cases, results.to_frame(), output)
    if output and not as_json:
        print(f"Wrote {len(results):,} cases to {output}.", *results.remarks, sep="\n")
    else:
        print_results(results, as_json=as_json)


def _write_beside(cases: pd.DataFrame, answers: pd.DataFrame, output: Path) -> None:
    import pandas as pd

    taken = {str(name).casefold() for name in cases.columns}
    while any(name.casefold() in taken for name in answers.columns):
        answers = answers.add_prefix("answer_")
    io.write_table(pd.concat([cases, answers], axis=1), output)
