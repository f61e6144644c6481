"""``credalnet importance``: a fault tree's top event, and how much each basic event matters."""

from __future__ import annotations

from typing import Annotated

import typer

import credalnet as cn
from credalnet.cli import answers, options, tree_options
from credalnet.cli.output import progress_bar
from credalnet.cli.usage import refuse_idle


def importance(
    model: options.Model,
    target: Annotated[
        str | None, typer.Option(metavar="NAME", help="The top event, if there are several.")
    ] = None,
    variable: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A basic event to measure. Repeatable; by default all."),
    ] = None,
    error_factor: tree_options.ErrorFactor = None,
    ranges: tree_options.Ranges = None,
    mission_time: tree_options.MissionTime = None,
    plot: answers.Plot = None,
    measure: Annotated[
        str,
        typer.Option(
            help="What to draw: birnbaum, criticality, diagnostic, achievement or reduction."
        ),
    ] = "criticality",
    output: answers.Output = None,
    tol: options.Tolerance = 1e-3,
    time_limit: options.TimeLimit = 10.0,
    as_json: options.Json = False,
) -> None:
    """Bound a fault tree's top event, and five importance measures of each basic event."""
    from credalnet._arguments import check_choice
    from credalnet.sensitivity.importance_measures import MEASURES

    if not plot:
        refuse_idle("without --plot", "--measure")
    check_choice(measure, "measure", MEASURES)
    tree = tree_options.load_tree(model, error_factor, ranges, mission_time)
    with progress_bar("Bounding") as progress:
        result = cn.importance(
            options.load_network(model) if tree is None else tree,
            target,
            variables=variable,
            tol=tol,
            time_limit=time_limit,
            progress=progress,
        )
    if plot:
        answers.draw("importance", plot, result, measure=measure)
    answers.give(result, output, as_json)
