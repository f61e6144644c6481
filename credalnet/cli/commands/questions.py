"""``credalnet questions``: what to ask an expert."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from credalnet.cli import options
from credalnet.cli.output import print_json, progress_bar
from credalnet.errors import CredalError


def questions(
    model: options.Model,
    output: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write a blank sheet: .xlsx, .csv, .tsv or .credal."),
    ] = None,
    target: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=STATE", help="Ask just what could narrow this probability."),
    ] = None,
    given: options.Given = None,
    evidence_file: options.EvidenceFile = None,
    top: Annotated[int, typer.Option(min=1, help="With --target, how many rows to ask.")] = 10,
    time_limit: options.TimeLimit = 10.0,
    force: Annotated[bool, typer.Option("--force", help="Replace an existing sheet.")] = False,
    as_json: options.Json = False,
) -> None:
    """Write a blank sheet of questions for a graph, or rank them for one query."""
    from credalnet import elicitation, io
    from credalnet.elicitation.questionnaire import questionnaire

    if (given or evidence_file) and not target:
        raise CredalError("--given and --evidence need a --target")
    options.refuse_overwriting([model, evidence_file], [output])
    if output and output.is_file() and not force:
        raise CredalError(f"{output} exists and may hold answers; --force replaces it")
    network, ranking = options.load_network(model), None
    if target:
        event = options.parse_event(target, network.variables)
        evidence = options.gather_evidence(network, given, evidence_file)
        with progress_bar("Trying answers") as progress:
            ranking = elicitation.what_to_ask(
                network, event, evidence, top=top, time_limit=time_limit, progress=progress
            )
    rows = ranking.rows if ranking else None
    asked = questionnaire(network, rows)
    if output:
        io.write_questions(network, output, rows)
    if as_json:
        document: dict[str, object] = {"questions": [question._asdict() for question in asked]}
        if ranking:
            document["ranking"] = [priority._asdict() for priority in ranking.priorities]
            document |= {"lower": ranking.bounds.lower, "upper": ranking.bounds.upper}
            document |= {"exact": ranking.exact, "untried": ranking.untried}
        print_json(document)
        return
    if ranking:
        print(ranking)
    if output:
        print(f"Wrote {len(asked):,} question{'' if len(asked) == 1 else 's'} to {output}.")
    elif not ranking:
        print(*(question.question for question in asked), sep="\n")
