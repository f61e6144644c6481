"""``credalnet query``: bounds on posteriors, of each variable alone or of several jointly."""

from __future__ import annotations

from typing import Annotated, Any

import typer

import credalnet as cn
from credalnet._results import plain
from credalnet.cli import answers, options, table_options
from credalnet.cli.output import print_json, print_results, progress_bar
from credalnet.cli.usage import refuse_idle


def query(
    model: options.Model,
    target: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A variable to bound. Repeatable; by default all."),
    ] = None,
    joint: Annotated[
        bool, typer.Option("--joint", help="Bound the targets' joint states, not each alone.")
    ] = False,
    top: Annotated[
        int | None,
        typer.Option(help="List so many of the likeliest joint states of a precise model."),
    ] = None,
    given: options.Given = None,
    evidence_file: options.EvidenceFile = None,
    epsilon: options.Epsilon = 0.0,
    keep_zeros: options.KeepZeros = False,
    cases: answers.Cases = None,
    sheet: table_options.Sheet = None,
    encoding: table_options.Encoding = "utf-8-sig",
    empty_rows: table_options.EmptyRows = None,
    jobs: options.Jobs = 1,
    output: answers.Output = None,
    tol: options.Tolerance = 1e-6,
    time_limit: options.TimeLimit = 10.0,
    as_json: options.Json = False,
) -> None:
    """Bound the posterior of one variable, several or all, or list the likeliest joint states."""
    if not cases:
        refuse_idle("without --cases", "--sheet", "--encoding", "--empty-rows", "--jobs")
    if top is not None:
        refuse_idle("with --top", "--joint", "--cases", "--epsilon", "--keep-zeros", "--tol")
    elif not target:
        refuse_idle("without --target", "--joint")
    network: Any = (
        options.load_network(model, epsilon, keep_zeros)
        if top is None
        else options.load_model(model)
    )
    evidence = options.gather_evidence(network, given, evidence_file)
    if top is not None:
        best = cn.mode(network, evidence, variables=target, top=top, time_limit=time_limit)
        answers.give(best, output, as_json)
        return
    limits: dict[str, Any] = {"tol": tol, "time_limit": time_limit}
    only = target if joint else target[0] if target and len(target) == 1 else None
    if cases:
        if only is None:
            raise cn.CredalError("--cases needs exactly one --target, or several with --joint")
        table = answers.read_cases(
            cases, network, evidence, sheet=sheet, encoding=encoding, empty_rows=empty_rows
        )
        with progress_bar("Bounding") as progress:
            results = cn.query_cases(network, only, table, n_jobs=jobs, progress=progress, **limits)
        answers.give_cases(results, table, output, as_json)
        return
    result: cn.Posterior | cn.Marginals
    with progress_bar("Bounding") as progress:
        if only is None:
            result = cn.marginals(network, evidence, variables=target, progress=progress, **limits)
        else:
            result = cn.query(network, only, evidence, progress=progress, **limits)
    if output:
        answers.write(result, output)
    if not as_json:
        print_results(result, as_json=False)
        return
    posteriors = {"posteriors": {only: result} if isinstance(only, str) else result}
    asked = {"evidence": evidence, "exact": result.exact, "notes": network.notes}
    print_json(plain(asked | (result.to_dict() if joint else posteriors)))
