"""``credalnet robustness``: how far a model can change before its mode or a diagnosis does."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import credalnet as cn
from credalnet.cli import answers, options, table_options
from credalnet.cli.output import print_results, progress_bar
from credalnet.cli.usage import refuse_idle

_OF_CASES = ("--sheet", "--encoding", "--empty-rows", "--jobs")
_OF_PERTURBATIONS = ("--perturbation", "--factor", "--keep-zeros", "--absolute")


def robustness(
    model: options.Model,
    given: options.Given = None,
    evidence_file: options.EvidenceFile = None,
    target: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME[=STATE]",
            help="Ask about this variable's diagnosis, not the mode of all. Repeatable.",
        ),
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(help="Ask when the target's posterior can reach this.")
    ] = None,
    perturbation: options.Perturbation = "multiplicative",
    factor: options.Factors = None,
    keep_zeros: options.KeepZeros = False,
    absolute: Annotated[
        bool, typer.Option("--absolute", help="Do not scale a field's additive epsilon by factor.")
    ] = False,
    scores: Annotated[bool, typer.Option("--scores", help="Also score each variable.")] = False,
    cases: answers.Cases = None,
    sheet: table_options.Sheet = None,
    encoding: table_options.Encoding = "utf-8-sig",
    empty_rows: table_options.EmptyRows = None,
    jobs: options.Jobs = 1,
    output: answers.Output = None,
    witness: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Save the model in which the conclusion fails."),
    ] = None,
    solver: Annotated[str, typer.Option(help="auto, elimination, highs or toulbar2.")] = "auto",
    time_limit: options.TimeLimit = 60.0,
    as_json: options.Json = False,
) -> None:
    """Find the least perturbation that changes the mode, or a diagnosis.

    For a credal model, tell whether all its members have the same mode.
    """
    from credalnet import sensitivity
    from credalnet.inference.budget import Budget

    loaded: Any = options.load_model(model)
    evidence = options.gather_evidence(loaded, given, evidence_file)
    is_credal = not loaded.expanded().snapshot().is_precise
    _refuse_idle(bool(target), is_credal, bool(cases))
    if loaded.is_network or perturbation != "additive":
        refuse_idle("except for an additive perturbation of a field", "--absolute")
    budget = Budget(time_limit)
    result: Any
    with progress_bar("Searching") as progress:
        shared: dict[str, Any] = {
            "perturbation": perturbation,
            "factors": factor,
            "keep_zeros": keep_zeros,
            "time_limit": time_limit,
            "progress": progress,
        }
        for_modes: dict[str, Any] = shared | {"rescale": not absolute, "solver": solver}
        if target:
            name, state = options.split_targets(target, loaded.variables)
            shared |= {"state": state, "threshold": threshold}
            result = sensitivity.diagnosis_robustness(loaded, name, evidence, **shared)
        elif is_credal:
            result = sensitivity.mode_stability(
                loaded, evidence, solver=solver, time_limit=time_limit
            )
        elif cases:
            table = answers.read_cases(
                cases, loaded, evidence, sheet=sheet, encoding=encoding, empty_rows=empty_rows
            )
            result = sensitivity.map_robustness_cases(loaded, table, n_jobs=jobs, **for_modes)
        else:
            result = sensitivity.map_robustness(loaded, evidence, **for_modes)
        scored = result.scores(time_limit=budget.left, progress=progress) if scores else None
    if cases:
        answers.give_cases(result, table, output, as_json)
        return
    if witness and result.witness is not None:
        cn.write(result.witness, witness)
    if output:
        answers.write(result, output)
    print_results(*([result] if scored is None else [result, scored]), as_json=as_json)
    if witness and result.witness is None:
        remark = f"There is no witness, so {witness} was not written."
        print(remark, file=sys.stderr if as_json else sys.stdout)


def _refuse_idle(has_target: bool, is_credal: bool, has_cases: bool) -> None:
    """Refuse the options that belong to another of the command's four questions."""
    if has_target:
        refuse_idle("with --target", "--scores", "--cases", "--solver")
    else:
        refuse_idle("without --target", "--threshold")
    if is_credal and not has_target:
        situation = "with a credal model or an open decision, which is judged as it stands"
        refuse_idle(situation, *_OF_PERTURBATIONS, "--scores", "--cases")
    if has_cases:
        refuse_idle("with --cases", "--given", "--evidence", "--scores", "--witness")
    else:
        refuse_idle("without --cases", *_OF_CASES)
