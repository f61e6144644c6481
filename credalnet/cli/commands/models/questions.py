"""``credalnet questions``: what to ask an expert."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from credalnet.cli import options
from credalnet.cli.output import print_results, progress_bar
from credalnet.cli.usage import refuse_idle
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
    from credalnet.elicitation.questionnaire import Questionnaire, questionnaire

    if not target:
        refuse_idle("without --target", "--given", "--evidence", "--top", "--time-limit")
    if not output:
        refuse_idle("without --output", "--force")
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
    asked = Questionnaire(questionnaire(network, rows))
    if output:
        io.write_questions(network, output, rows)
    if as_json:
        print_results(asked, *([ranking] if ranking else []), as_json=True)
        return
    if ranking or not output:
        print(ranking or asked)
    if output:
        count = len(asked.questions)
        print(f"Wrote {count:,} question{'' if count == 1 else 's'} to {output}.")
