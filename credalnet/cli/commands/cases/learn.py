"""``credalnet learn``: a credal network from a table of cases."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import credalnet as cn
from credalnet._results import Result, View, plain
from credalnet.cli import options, table_options
from credalnet.cli.output import print_results
from credalnet.cli.usage import refuse_idle

if TYPE_CHECKING:
    from credalnet.io.saving import Saved
    from credalnet.learning.measurements import Cutting
    from credalnet.model import CredalNetwork, Variable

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
Variables = Annotated[
    list[str] | None,
    typer.Option("--variable", metavar="NAME", help="Learn this table, and keep those not named."),
]
Strength = Annotated[float, typer.Option("--s", help="The strength of the prior.")]
Confidence = Annotated[float | None, typer.Option(help="Confidence intervals at this level.")]
Likelihood = Annotated[float | None, typer.Option(help="Cut the relative likelihood here.")]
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
Discretize = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLUMN[=N|=CUTS]",
        help="Cut its numbers into intervals: age, age=4, or at cuts as in age=18..65.",
    ),
]


def learn(
    data: table_options.Data,
    structure: Structure = None,
    variables: Variables = None,
    output: Output = None,
    s: Strength = 1.0,
    confidence: Confidence = None,
    likelihood: Likelihood = None,
    weights: table_options.Weights = None,
    missing_at_random: AtRandom = None,
    graph_only: GraphOnly = False,
    target: Target = None,
    ignore: Ignore = None,
    discretize: Discretize = None,
    letter_case: table_options.LetterCase = None,
    sheet: table_options.Sheet = None,
    decimal: table_options.Decimal = None,
    encoding: table_options.Encoding = "utf-8-sig",
    empty_rows: table_options.EmptyRows = None,
    as_json: options.Json = False,
) -> None:
    """Learn a credal network from a table of cases, which may have gaps."""
    from credalnet.data.cases import find_columns
    from credalnet.io.saving import save
    from credalnet.learning.inputs import columns_for, tables_to_learn

    if structure:
        refuse_idle("with --structure", "--target", "--ignore", "--letter-case", "--discretize")
    else:
        refuse_idle("without --structure", "--graph-only", "--variable")
    if confidence is not None or likelihood is not None:
        refuse_idle("with --confidence or --likelihood", "--s")
    known = options.load_network(structure) if structure else None
    needed = columns_for(known, tables_to_learn(known, variables)) if known else []
    ways = dict(map(_way_to_cut, discretize or []))
    frame = cn.read_table(
        data,
        text=True,
        numeric=[weights, *ways] if weights else list(ways),
        columns=[target] if target else needed,
        sheet=sheet,
        decimal=decimal,
        encoding=encoding,
        empty_rows=empty_rows,
    )
    if known is None:
        from credalnet.learning import chow_liu

        frame = frame.drop(columns=list(find_columns(frame, ignore or []).values()))
        known = chow_liu(
            frame, target, weights=weights, discretize=ways or False, letter_case=letter_case
        )
    network = cn.learn(
        known.blank() if graph_only else known,
        frame,
        s,
        variables=variables,
        weights=weights,
        missing_at_random=missing_at_random or (),
        confidence=confidence,
        likelihood=likelihood,
    )
    saved = save(network, output) if output else None
    tables = tables_to_learn(network, variables)
    print_results(_Learnt(network, tables, len(frame), saved), as_json=as_json)


def _way_to_cut(text: str) -> tuple[str, Cutting]:
    """Read ``age``, ``age=4``, ``age=18..65``, or for a single cut ``age=18..``."""
    name, _, way = text.rpartition("=")
    try:
        if name and ".." in way:
            return name, [float(cut) for cut in way.split("..") if cut]
        return (name, int(way)) if name else (text, True)
    except ValueError:
        raise cn.CredalError(
            f"--discretize takes a column, as in age, age=4 or age=18..65, not {text!r}"
        ) from None


@dataclass(frozen=True, repr=False)
class _Learnt(Result):
    """A learnt network, its learnt tables, the number of rows behind it, and where it was saved."""

    network: CredalNetwork
    tables: list[Variable]
    rows: int
    saved: Saved | None

    def to_dict(self) -> dict[str, Any]:
        from credalnet.learning.parameters import learnt_tables

        learnt = {
            "rows": self.rows,
            "notes": self.network.notes,
            "variables": learnt_tables(self.network, self.tables),
        }
        written, remarks = (self.saved.written[0], self.saved.remarks) if self.saved else (None, ())
        return plain(learnt | {"written": written, "remarks": remarks})

    def view(self) -> View:
        """Show a small network's entries, or else how wide each table's intervals are."""
        network, variables = self.network, self.tables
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
        saved = str(self.saved or "Save the network with --output.")
        return View(f"Learnt from {self.rows:,} rows", header, lines, [*network.notes, saved])
