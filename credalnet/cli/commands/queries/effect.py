"""``credalnet effect``: how much an intervention changes the probability of an event."""

from __future__ import annotations

from typing import Annotated, Any

import typer

import credalnet as cn
from credalnet.cli import answers, options
from credalnet.cli.output import progress_bar


def effect(
    model: options.Model,
    target: Annotated[list[str], typer.Option(metavar="NAME=STATE", help="The event. Repeatable.")],
    do: Annotated[
        list[str], typer.Option(metavar="NAME=STATE", help="What is made to hold. Repeatable.")
    ],
    versus: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=STATE", help="The intervention to compare with; by default none."
        ),
    ] = None,
    given: options.Given = None,
    evidence_file: options.EvidenceFile = None,
    epsilon: options.Epsilon = 0.0,
    keep_zeros: options.KeepZeros = False,
    output: answers.Output = None,
    tol: options.Tolerance = 1e-6,
    time_limit: options.TimeLimit = 10.0,
    as_json: options.Json = False,
) -> None:
    """Bound how much an intervention changes the probability of an event."""
    network = options.load_network(model, epsilon, keep_zeros)
    evidence = options.gather_evidence(network, given, evidence_file)
    parsed: list[Any] = [
        options.parse_event(each, network.variables) for each in (target, do, versus)
    ]
    event, first, second = parsed
    with progress_bar("Bounding") as progress:
        limits: dict[str, Any] = {"tol": tol, "time_limit": time_limit, "progress": progress}
        result = cn.effect(network, event, first, evidence, versus=second, **limits)
    answers.give(result, output, as_json)
