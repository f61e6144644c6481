"""``credalnet learn``: a credal network from a table of cases."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import credalnet as cn
from credalnet._results import View
from credalnet.cli import options, table_options
from credalnet.cli.output import print_json
from credalnet.errors import CredalError

if TYPE_CHECKING:
    from credalnet.model import CredalNetwork

_ENTRIES_SHOWN = 60

Structure = Annotated[
    str | None,
    typer.Option(
        metavar="MODEL", help="The graph, with any constraints. Default: a Chow-Liu tree."
    ),
]
Output = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Save the network, as in net.json.")
]
Strength = Annotated[float, typer.Option("--s", help="The strength of the prior.")]
Confidence = Annotated[float | None, typer.Option(help="Confidence intervals at this level.")]
Likelihood = Annotated[float | None, typer.Option(help="Cut the relative likelihood here.")]
Weights = Annotated[str | None, typer.Option(metavar="COLUMN", help="Each row's number of cases.")]
AtRandom = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="A variable whose gaps are ignored.")
]
GraphOnly = Annotated[
    bool, typer.Option("--graph-only", help="Drop the sets and constraints of the structure.")
]
Target = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="Make it a parent of all in the tree (TAN).")
]
Ignore = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN", help="Leave it out of the tree.")
]


def learn(
    data: table_options.Data,
    structure: Structure = None,
    output: Output = None,
    s: Strength = 1.0,
    confidence: Confidence = None,
    likelihood: Likelihood = None,
    weights: Weights = None,
    missing_at_random: AtRandom = None,
    graph_only: GraphOnly = False,
    target: Target = None,
    ignore: Ignore = None,
    letter_case: table_options.LetterCase = None,
    sheet: table_options.Sheet = None,
    decimal: table_options.Decimal = None,
    encoding: table_options.Encoding = "utf-8-sig",
    empty_rows: table_options.EmptyRows = None,
    as_json: options.Json = False,
) -> None:
    """Learn a credal network from a table of cases, which may have gaps."""
    from credalnet.data.cases import find_columns
    from credalnet.learning.inputs import graph_of

    if structure and (target or ignore or letter_case):
        raise CredalError(
            "--target, --ignore and --letter-case shape the tree that is found without --structure"
        )
    options.refuse_overwriting([data, structure], [output])
    known = options.load_network(structure) if structure else None
    frame = cn.read_table(
        data,
        text=True,
        numeric=[weights] if weights else [],
        columns=known.variables if known else [target] if target else [],
        sheet=sheet,
        decimal=decimal,
        encoding=encoding,
        empty_rows=empty_rows,
    )
    if known is None:
        from credalnet.learning import chow_liu

        frame = frame.drop(columns=list(find_columns(frame, ignore or []).values()))
        known = chow_liu(frame, target, weights=weights, letter_case=letter_case)
    network = cn.learn(
        graph_of(known) if graph_only else known,
        frame,
        s,
        weights=weights,
        missing_at_random=missing_at_random or (),
        confidence=confidence,
        likelihood=likelihood,
    )
    if output:
        cn.write(network, output)
    if as_json:
        tables = {name: _table(network, name) for name in network.variables}
        written = output and str(output)
        print_json(
            {"rows": len(frame), "written": written, "notes": network.notes, "variables": tables}
        )
    else:
        print(_summary(network, len(frame), output).text())


def _table(network: CredalNetwork, name: str) -> dict[str, Any]:
    lower, upper = network.intervals(name)
    return {
        "states": network.states(name),
        "parents": network.parents(name),
        "lower": lower,
        "upper": upper,
    }


def _summary(network: CredalNetwork, rows: int, output: Path | None) -> View:
    """Show a small network's entries, or else how wide each table's intervals are."""
    variables = [network.variable(name) for name in network.variables]
    bounds = {v: [bound.ravel() for bound in network.intervals(v.name)] for v in variables}
    if sum(variable.size for variable in variables) <= _ENTRIES_SHOWN:
        header = ("entry", "lower", "upper")
        lines = [
            (variable.entry_label(at), lower[at], upper[at])
            for variable, (lower, upper) in bounds.items()
            for at in range(variable.size)
        ]
    else:
        header = ("variable", "parents", "mean width")
        lines = [
            (variable.name, ", ".join(variable.parent_names), (upper - lower).mean())
            for variable, (lower, upper) in bounds.items()
        ]
    saved = f"Wrote {output}." if output else "Save the network with --output."
    return View(f"Learnt from {rows:,} rows", header, lines, [*network.notes, saved])
