"""``credalnet sensitivity``: which numbers of a Bayesian network matter to one posterior."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from credalnet._results import Result
from credalnet.cli import answers, options
from credalnet.cli.output import print_results, progress_bar
from credalnet.cli.usage import refuse_idle


def sensitivity(
    model: options.Model,
    target: Annotated[
        str, typer.Option(metavar="NAME=STATE", help="The event whose posterior is analysed.")
    ],
    given: options.Given = None,
    evidence_file: options.EvidenceFile = None,
    epsilon: Annotated[float, typer.Option(help="How far each entry, alone, may move.")] = 0.1,
    perturbation: options.Perturbation = "multiplicative",
    factor: options.Factors = None,
    keep_zeros: options.KeepZeros = False,
    top: Annotated[int, typer.Option(help="How many entries and changes to list.")] = 10,
    at_most: Annotated[
        float | None,
        typer.Option(help="Find the smallest changes that lower the posterior to this."),
    ] = None,
    at_least: Annotated[
        float | None,
        typer.Option(help="Find the smallest changes that raise the posterior to this."),
    ] = None,
    curve: Annotated[
        bool, typer.Option("--curve", help="Also bound it when all entries move, over epsilon.")
    ] = False,
    output: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write a table of each entry's derivative and function."),
    ] = None,
    time_limit: options.TimeLimit = 10.0,
    as_json: options.Json = False,
) -> None:
    """Rank the entries that move a posterior most, and find the least change that meets a goal."""
    from credalnet.sensitivity import parameter_sensitivity, posterior_curve

    if not curve:
        refuse_idle("without --curve", "--time-limit")
    network = options.load_network(model)
    options.refuse_overwriting([model, evidence_file], [output])
    answers.check_output(output)
    name, state = options.split_assignment(target, network.variables)
    evidence = options.gather_evidence(network, given, evidence_file)
    kind: Any = perturbation
    shared: dict[str, Any] = {"factors": factor, "keep_zeros": keep_zeros}
    analysis = parameter_sensitivity(network, {name: state}, evidence)
    results: list[Result] = [analysis.tornado(epsilon, kind, top=top, **shared)]
    for within in ("entry", "table") if (at_most, at_least) != (None, None) else ():
        changes = analysis.smallest_changes(
            at_most=at_most, at_least=at_least, within=within, top=top, **shared
        )
        if as_json or within == "entry" or not changes.already_met:
            results.append(changes)
    if curve:
        with progress_bar("Bounding") as progress:
            bounds = posterior_curve(
                network, name, evidence, kind, time_limit=time_limit, progress=progress, **shared
            )
        results.append(bounds)
    if output:
        answers.write(analysis, output)
    print_results(*results, as_json=as_json)
