"""``credalnet report``: one self-contained HTML page about a model and a query."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from credalnet.cli import answers, options
from credalnet.cli.output import print_json, progress_bar


def report(
    model: options.Model,
    target: Annotated[
        list[str],
        typer.Option(
            metavar="NAME[=STATE]",
            help="The variable, and the state that the rows are ranked for. Repeatable.",
        ),
    ],
    output: Annotated[Path, answers.to_write("The .html file to write.", (".html", ".htm"))],
    given: options.Given = None,
    evidence_file: options.EvidenceFile = None,
    epsilon: options.Epsilon = 0.0,
    keep_zeros: options.KeepZeros = False,
    title: Annotated[str | None, typer.Option(help="The heading; by default the query.")] = None,
    top: Annotated[int, typer.Option(help="How many rows to rank.")] = 8,
    time_limit: options.TimeLimit = 20.0,
    as_json: options.Json = False,
) -> None:
    """Write a page with the picture, the bounds, their robustness and the expert's sentences."""
    from credalnet import plot
    from credalnet.data.files import write_text

    network = options.load_network(model)
    evidence = options.gather_evidence(network, given, evidence_file)
    name, state = options.split_targets(target, network.variables)
    with progress_bar("Analysing") as progress:
        result = plot.report(
            network,
            name,
            evidence,
            state=state,
            epsilon=epsilon,
            keep_zeros=keep_zeros,
            title=title,
            top=top,
            time_limit=time_limit,
            progress=progress,
        )
    write_text(output, result.html)
    if as_json:
        print_json(result.to_dict())
    else:
        print(result, f"Wrote {output}.", sep="\n")
