"""``credalnet decide``: the states or the actions that a network does not rule out."""

from __future__ import annotations

from typing import Annotated, Any

import typer

import credalnet as cn
from credalnet._results import Result
from credalnet.cli import answers, options, table_options, utilities
from credalnet.cli.output import print_results, progress_bar
from credalnet.cli.usage import refuse_idle

_OPTIONS_BOUNDED = 20
_TOL = 1e-4


def decide(
    model: options.Model,
    target: Annotated[
        list[str],
        typer.Option(metavar="NAME", help="The variable to decide on. Repeat it for joint states."),
    ],
    given: options.Given = None,
    evidence_file: options.EvidenceFile = None,
    utility: utilities.File = None,
    criterion: Annotated[
        str,
        typer.Option(help="maximality, interval-dominance, maximin, maximax or e-admissibility."),
    ] = "maximality",
    epsilon: options.Epsilon = 0.0,
    keep_zeros: options.KeepZeros = False,
    cases: answers.Cases = None,
    sheet: table_options.Sheet = None,
    decimal: table_options.Decimal = None,
    encoding: table_options.Encoding = "utf-8-sig",
    empty_rows: table_options.EmptyRows = None,
    jobs: options.Jobs = 1,
    output: answers.Output = None,
    time_limit: options.TimeLimit = 10.0,
    as_json: options.Json = False,
) -> None:
    """Find the states, the joint states or the actions that no other beats."""
    from credalnet.inference.budget import Budget

    if not cases:
        refuse_idle("without --cases", "--empty-rows", "--jobs")
    if not utility:
        refuse_idle("without --utility", "--decimal")
    if not cases and not utility:
        refuse_idle("without --cases or --utility", "--sheet", "--encoding")
    network = options.load_network(model, epsilon, keep_zeros)
    evidence = options.gather_evidence(network, given, evidence_file)
    asked = options.one_or_joint(target)
    shared: dict[str, Any] = {"criterion": criterion, "time_limit": time_limit}
    if utility:
        reading = {"sheet": None if cases else sheet, "decimal": decimal, "encoding": encoding}
        shared["utility"] = utilities.read(utility, network, target, **reading)
    if cases:
        table = answers.read_cases(
            cases, network, evidence, sheet=sheet, encoding=encoding, empty_rows=empty_rows
        )
        with progress_bar("Deciding") as progress:
            results = cn.decide_cases(
                network, asked, table, n_jobs=jobs, progress=progress, **shared
            )
        answers.give_cases(results, table, output, as_json)
        return
    budget = Budget(time_limit)
    with progress_bar("Deciding") as progress:
        decision = cn.decide(network, asked, evidence, progress=progress, **shared)
        shown: list[Result] = [decision]
        if len(target) > 1 and not utility:
            listed = [each for each in decision.options if None not in each][:_OPTIONS_BOUNDED]
            limits: dict[str, Any] = {"tol": _TOL, "time_limit": budget.left / 4}
            shown.append(cn.query(network, asked, evidence, states=listed, **limits))
    if output:
        answers.write(decision, output)
    print_results(*shown, as_json=as_json)
