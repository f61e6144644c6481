"""``credalnet check``: review judgements."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import credalnet as cn
from credalnet.cli import options
from credalnet.cli.output import print_json

if TYPE_CHECKING:
    from credalnet.elicitation import Change, Review

CONFLICT_STATUS = 1
_JUDGEMENTS = ("credal", "sheet")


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
    as_json: options.Json = False,
) -> int:
    """Find conflicts and their repair, idle sentences, open rows and the implied intervals."""
    from credalnet import elicitation, io
    from credalnet.io.registry import format_of

    options.refuse_overwriting(files, [output])
    network = cn.CredalNetwork()
    if format_of(files[0]) not in _JUDGEMENTS:
        network, files = options.load_network(files[0]), files[1:]
    for file in files:
        if format_of(file) not in _JUDGEMENTS:
            raise cn.FormatError(f"{file}: after the first, files must be .credal files or sheets")
    review = elicitation.check(network, [s for file in files for s in io.read_judgements(file)])
    if not review.network.variables:
        raise cn.FormatError("no variable is declared, as 'variable smoke: yes, no' would")
    if output and review.consistent:
        cn.write(review.network, output)
    if as_json:
        print_json(_document(review))
    else:
        print(review)
    return 0 if review.consistent else CONFLICT_STATUS


def _document(review: Review) -> dict[str, object]:
    def changes(items: tuple[Change, ...]) -> list[dict[str, object]]:
        return [{"sentence": asdict(item.sentence), "proposal": item.proposal} for item in items]

    if not review.consistent:
        conflicts = [
            {
                "sentences": list(map(asdict, conflict.sentences)),
                "stated_sets": conflict.stated_sets,
                "alternatives": changes(conflict.alternatives),
            }
            for conflict in review.conflicts
        ]
        return {"consistent": False, "conflicts": conflicts, "repair": changes(review.repair)}
    return {
        "consistent": True,
        "redundant": list(map(asdict, review.redundant)),
        "vacuous": review.vacuous,
        "intervals": [
            {"entry": entry, "lower": lower, "upper": upper}
            for entry, lower, upper in review.intervals()
        ],
    }
