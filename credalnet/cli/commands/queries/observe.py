"""``credalnet observe``: which variable is worth observing before a decision."""

from __future__ import annotations

from typing import Annotated, Any

import typer

import credalnet as cn
from credalnet.cli import answers, options, table_options, utilities
from credalnet.cli.output import progress_bar
from credalnet.cli.usage import refuse_idle


def observe(
    model: options.Model,
    target: Annotated[
        list[str],
        typer.Option(metavar="NAME", help="A variable or a decision. Repeat it for joint states."),
    ],
    given: options.Given = None,
    evidence_file: options.EvidenceFile = None,
    utility: utilities.File = None,
    candidate: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME[=COST]", help="A variable to consider. Repeatable; by default all."
        ),
    ] = None,
    epsilon: options.Epsilon = 0.0,
    keep_zeros: options.KeepZeros = False,
    sheet: table_options.Sheet = None,
    decimal: table_options.Decimal = None,
    encoding: table_options.Encoding = "utf-8-sig",
    plot: answers.Plot = None,
    output: answers.Output = None,
    tol: options.Tolerance = 1e-6,
    time_limit: options.TimeLimit = 10.0,
    as_json: options.Json = False,
) -> None:
    """Tell which observations could change a decision, and bound what each is worth."""
    if not utility:
        refuse_idle("without --utility", "--sheet", "--decimal", "--encoding")
    network = options.load_network(model, epsilon, keep_zeros)
    reading: dict[str, Any] = {"sheet": sheet, "decimal": decimal, "encoding": encoding}
    with progress_bar("Weighing") as progress:
        result = cn.what_to_observe(
            network,
            options.one_or_joint(target),
            options.gather_evidence(network, given, evidence_file),
            utility=utilities.read(utility, network, target, **reading) if utility else None,
            candidates=_costs(candidate, network.variables) if candidate else None,
            tol=tol,
            time_limit=time_limit,
            progress=progress,
        )
    if plot:
        answers.draw("candidates", plot, result)
    answers.give(result, output, as_json)


def _costs(texts: list[str], variables: tuple[str, ...]) -> dict[str, float]:
    costs = {}
    for text in texts:
        name, cost = options.split_target(text, variables)
        if name in costs:
            raise cn.CredalError(f"--candidate names {name!r} twice")
        try:
            costs[name] = 0.0 if cost is None else float(cost)
        except ValueError:
            raise cn.CredalError(f"--candidate takes NAME or NAME=COST, not {text!r}") from None
    return costs
