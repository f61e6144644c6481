"""``credalnet sensitivity``: which numbers of a network, or which findings, matter to an answer."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from credalnet._results import Result
from credalnet.cli import answers, options
from credalnet.cli.output import print_results, progress_bar
from credalnet.cli.usage import refuse_idle
from credalnet.errors import CredalError

_OF_PERTURBATIONS = ("--epsilon", "--perturbation", "--keep-zeros")
_OF_PRECISE_NETWORKS = (*_OF_PERTURBATIONS, "--at-most", "--at-least", "--curve")


def sensitivity(
    model: options.Model,
    target: Annotated[
        list[str],
        typer.Option(metavar="NAME=STATE", help="The event to analyse. Repeat it for a joint one."),
    ],
    given: options.Given = None,
    evidence_file: options.EvidenceFile = None,
    findings: Annotated[
        bool, typer.Option("--findings", help="Vary each finding, and not the entries.")
    ] = False,
    threshold: Annotated[
        float | None, typer.Option(help="With --findings, conclude on which side of this it is.")
    ] = None,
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
        Path | None, answers.to_write("Write a table of each entry's derivative and function.")
    ] = None,
    time_limit: options.TimeLimit = 10.0,
    as_json: options.Json = False,
) -> None:
    """Rank the entries that move a posterior most, and find the least change that meets a goal.

    With --findings, tell whether the conclusion survives without each finding, or with it changed.
    """
    from credalnet.inference.targets import Targets
    from credalnet.sensitivity import finding_sensitivity, parameter_sensitivity, posterior_curve

    if findings:
        refuse_idle("with --findings", *_OF_PRECISE_NETWORKS, "--factor", "--top")
    else:
        refuse_idle("without --findings", "--threshold")
    if not curve and not findings:
        refuse_idle("without --curve or --findings", "--time-limit")
    network = options.load_network(model)
    name, state = options.split_targets(target, network.variables)
    evidence = options.gather_evidence(network, given, evidence_file)
    if findings:
        with progress_bar("Varying") as progress:
            varied = finding_sensitivity(
                network,
                name,
                evidence,
                state=state,
                threshold=threshold,
                time_limit=time_limit,
                progress=progress,
            )
        answers.give(varied, output, as_json)
        return
    if state is None:
        raise CredalError(f"expected NAME=STATE, not {target[0]!r}")
    if not network.has_one_distribution:
        refuse_idle("with a credal network, whose entries have ranges", *_OF_PRECISE_NETWORKS)
    kind: Any = perturbation
    shared: dict[str, Any] = {"factors": factor, "keep_zeros": keep_zeros}
    analysis = parameter_sensitivity(network, Targets.of(network, name).event(state), evidence)
    moves = (epsilon, kind) if network.has_one_distribution else (None, None)
    results: list[Result] = [analysis.tornado(*moves, top=top, **shared)]
    for within in ("entry", "table") if (at_most, at_least) != (None, None) else ():
        changes = analysis.smallest_changes(
            at_most=at_most, at_least=at_least, within=within, top=top, **shared
        )
        if as_json or within == "entry" or not changes.already_met:
            results.append(changes)
    if curve:
        shared["states"] = [state] if len(target) > 1 else None
        with progress_bar("Bounding") as progress:
            bounds = posterior_curve(
                network, name, evidence, kind, time_limit=time_limit, progress=progress, **shared
            )
        results.append(bounds)
    if output:
        answers.write(analysis, output)
    print_results(*results, as_json=as_json)
