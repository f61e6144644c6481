"""``credalnet check``: review judgements."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

import credalnet as cn
from credalnet.cli import options
from credalnet.cli.output import print_results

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
    print_results(review, as_json=as_json)
    if output and not review.consistent:
        print(f"credalnet: the judgements conflict, so {output} was not written", file=sys.stderr)
    return 0 if review.consistent else CONFLICT_STATUS
