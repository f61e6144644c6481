"""``credalnet check``: review judgements."""

from __future__ import annotations

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import credalnet as cn
from credalnet.cli import options
from credalnet.cli.output import print_results, progress_bar
from credalnet.cli.usage import refuse_idle

if TYPE_CHECKING:
    from credalnet.elicitation import Review

CONFLICT_STATUS = 1
_JUDGEMENTS = ("credal", "sheet")


class Way(StrEnum):
    conjunction = "conjunction"
    hull = "hull"


def check(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...",
            help="Files or sheets of judgements, which all must hold. The first may be a network.",
            show_default=False,
        ),
    ],
    output: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the network here, if nothing conflicts."),
    ] = None,
    repair: Annotated[
        bool, typer.Option("--repair", help="If something conflicts, write the repaired network.")
    ] = False,
    combine: Annotated[
        Way | None,
        typer.Option(help="Read each file as one expert's whole network, and join them this way."),
    ] = None,
    time_limit: Annotated[
        float, typer.Option(help="Seconds for the hull, or for statements on events.")
    ] = 10.0,
    as_json: options.Json = False,
) -> int:
    """Find conflicts and their repair, idle sentences, open rows and the implied intervals."""
    if not output:
        refuse_idle("without --output", "--repair")
    review = _combined(files, combine, time_limit) if combine else _pooled(files, time_limit)
    if not review.network.variables:
        raise cn.FormatError("no variable is declared, as 'variable smoke: yes, no' would")
    is_refused = bool(review.conflicts) and not repair
    if output and not is_refused:
        cn.write(review.network, output)
    print_results(review, as_json=as_json)
    if output and review.conflicts:
        outcome = "was not written; see --repair" if is_refused else "was written with the repair"
        print(f"credalnet: the judgements conflict, so {output} {outcome}", file=sys.stderr)
    return CONFLICT_STATUS if is_refused else 0


def _combined(files: list[str], way: Way, time_limit: float) -> Review:
    first = options.load_network(files[0])
    experts = {files[0]: first} | {file: _opinion(file, first) for file in files[1:]}
    if way == Way.conjunction:
        return cn.elicitation.check(experts, time_limit=time_limit)
    with progress_bar("Combining") as progress:
        hull = cn.elicitation.combine(experts, "hull", time_limit=time_limit, progress=progress)
    for note in hull.notes:
        print(f"credalnet: {note}", file=sys.stderr)
    return cn.elicitation.check(hull)


def _opinion(file: str, first: cn.CredalNetwork) -> cn.CredalNetwork:
    """Read an expert's file, on the graph of the first if it declares none of its own."""
    from credalnet.elicitation.language.declarations import is_declaration
    from credalnet.elicitation.language.scanner import Scanner
    from credalnet.io.registry import format_of

    if format_of(file) in _JUDGEMENTS:
        lines = cn.io.read_judgements(file)
        if not any(is_declaration(Scanner(line)) for line in lines):
            return cn.assess(first.blank(), lines)
    return options.load_network(file)


def _pooled(files: list[str], time_limit: float) -> Review:
    """Review the lines of all the files as one text, unless that changes what one of them says."""
    from credalnet.elicitation.language.documents import compile_lines
    from credalnet.io.registry import format_of
    from credalnet.model.expressions import EventConstraint

    network = cn.CredalNetwork()
    if format_of(files[0]) not in _JUDGEMENTS:
        network, files = options.load_network(files[0]), files[1:]
    for file in files:
        if format_of(file) not in _JUDGEMENTS:
            raise cn.FormatError(f"{file}: after the first, files must be .credal files or sheets")
    texts = [cn.io.read_judgements(file) for file in files]
    lines = [line for text in texts for line in text]
    review = cn.elicitation.check(network, lines, time_limit=time_limit)
    on_events = {each.source for each in review.network.event_statements}
    for text in texts if on_events and len(texts) > 1 else ():
        try:
            alone = compile_lines(network, text, "default", None).constraints
        except cn.elicitation.JudgementError:
            continue  # It rests on the declarations of another file.
        for each in alone:
            if each.source in on_events and not isinstance(each, EventConstraint):
                raise cn.ModelError(
                    "the files have different arcs, which would change the meaning of this; give "
                    f"--combine to read each on its own graph: {each.source}"
                )
    return review
