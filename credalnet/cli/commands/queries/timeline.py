"""``credalnet timeline``: a variable at every step of time, or a sum over the steps."""

from __future__ import annotations

import re
from typing import Annotated, Any

import typer

import credalnet as cn
from credalnet.cli import answers, options
from credalnet.cli.output import progress_bar
from credalnet.cli.usage import refuse_idle


def timeline(
    model: options.Model,
    target: Annotated[str, typer.Option(metavar="NAME", help="A variable, without its step.")],
    total: Annotated[
        str | None,
        typer.Option(
            metavar="STATE", help="Bound the expected number of steps in a state instead."
        ),
    ] = None,
    steps: Annotated[
        str | None,
        typer.Option(
            metavar="FIRST..LAST[/EVERY]", help="The steps, as in 0..200/10; by default all."
        ),
    ] = None,
    given: options.Given = None,
    evidence_file: options.EvidenceFile = None,
    plot: answers.Plot = None,
    output: answers.Output = None,
    tol: options.Tolerance = 1e-6,
    time_limit: options.TimeLimit = 10.0,
    as_json: options.Json = False,
) -> None:
    """Bound a variable at every step of an unrolled model, or its time in one state."""
    if total is not None:
        refuse_idle("with --total", "--plot")
    network = options.load_network(model)
    evidence = options.gather_evidence(network, given, evidence_file)
    result: cn.Bounds | cn.inference.Timeline
    with progress_bar("Bounding") as progress:
        asked: dict[str, Any] = {"steps": _steps(steps), "tol": tol, "time_limit": time_limit}
        if total is None:
            result = cn.timeline(network, target, evidence, progress=progress, **asked)
        else:
            result = cn.expected_total(network, target, total, evidence, progress=progress, **asked)
    if plot:
        answers.draw("timeline", plot, result)
    answers.give(result, output, as_json)


def _steps(text: str | None) -> range | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"\s*(\d{1,9})\.\.(\d{1,9})(?:/([1-9]\d{0,8}))?\s*", text)):
        raise cn.CredalError(f"--steps takes FIRST..LAST or FIRST..LAST/EVERY, not {text!r}")
    return range(int(match[1]), int(match[2]) + 1, int(match[3] or 1))
