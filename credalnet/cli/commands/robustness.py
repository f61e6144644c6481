"""``credalnet robustness``: how far a model can change before its mode or a diagnosis does."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

import credalnet as cn
from credalnet.cli import answers, options, table_options
from credalnet.cli.output import print_json, progress_bar

_RIVALRY = ("mode", "challenger", "changed", "tied", "notes")
_CRITICAL = ("perturbation", "epsilon", "exact", "log_value")
_DIAGNOSIS = ("target", "state", "probability", "threshold", "perturbation", "lower", "upper")

_MODE = "without --target"
_CREDAL = "with a credal model, which is judged as it stands"
_IDLE_OPTIONS = {
    _MODE: ["--threshold"],
    _CREDAL: ["--threshold", "--perturbation", "--factor", "--scores", "--cases"],
    "with --cases": ["--threshold", "--given", "--evidence", "--scores", "--witness"],
    "with --target": ["--scores", "--cases", "--solver"],
}


def robustness(
    model: options.Model,
    given: options.Given = None,
    evidence_file: options.EvidenceFile = None,
    target: Annotated[
        str | None,
        typer.Option(
            metavar="NAME[=STATE]", help="Ask about this variable's diagnosis, not the joint mode."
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

    loaded: Any = options.load_model(model)
    evidence = options.gather_evidence(loaded, given, evidence_file)
    options.refuse_overwriting([model, evidence_file, cases], [witness, output])
    answers.check_output(output)
    is_credal = not loaded.is_precise
    question = (
        "with --target" if target else _CREDAL if is_credal else "with --cases" if cases else _MODE
    )
    used = {
        "--given": given,
        "--evidence": evidence_file,
        "--threshold": threshold is not None,
        "--perturbation": perturbation != "multiplicative",
        "--factor": factor,
        "--scores": scores,
        "--cases": cases,
        "--witness": witness,
        "--solver": solver != "auto",
    }
    if idle := [option for option in _IDLE_OPTIONS[question] if used[option]]:
        raise cn.CredalError(f"{idle[0]} has no meaning {question}")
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
            name, state = options.split_target(target, loaded.variables)
            shared |= {"state": state, "threshold": threshold}
            result = sensitivity.diagnosis_robustness(loaded, name, evidence, **shared)
            document = _fields(result, *_DIAGNOSIS, "exact", "rival", "notes")
        elif is_credal:
            result = sensitivity.mode_stability(
                loaded, evidence, solver=solver, time_limit=time_limit
            )
            document = _fields(result, "stable", "reason", *_RIVALRY)
        elif cases:
            table = answers.read_cases(
                cases, loaded, evidence, sheet=sheet, encoding=encoding, empty_rows=empty_rows
            )
            result = sensitivity.map_robustness_cases(loaded, table, n_jobs=jobs, **for_modes)
        else:
            result = sensitivity.map_robustness(loaded, evidence, **for_modes)
            document = _mode_fields(result)
        scored = result.scores(time_limit=time_limit, progress=progress) if scores else None
    if cases:
        answers.give_cases(result, table, output, as_json)
        return
    if output:
        answers.write(result, output)
    if witness and result.witness is not None:
        cn.write(result.witness, witness)
    if scored is not None:
        document |= {"scores": dict(scored), "unproved_scores": sorted(scored.unproved)}
    if as_json:
        print_json(document)
        return
    print(result if scored is None else f"{result}\n\n{scored}")
    if witness and result.witness is None:
        print(f"There is no witness, so {witness} was not written.")


def _fields(result: object, *names: str) -> dict[str, object]:
    return {name: getattr(result, name) for name in names}


def _mode_fields(result: object) -> dict[str, object]:
    return _fields(result, *_CRITICAL, *_RIVALRY)
