"""``credalnet convert``: save a model in another format."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

import credalnet as cn
from credalnet.cli import options, tree_options
from credalnet.cli.output import print_results
from credalnet.cli.usage import refuse_idle
from credalnet.errors import CredalError

Output = Annotated[
    Path, typer.Argument(metavar="OUTPUT", help="The file to write.", show_default=False)
]
From = Annotated[
    str | None,
    typer.Option(
        "--from",
        metavar="FORMAT",
        help="json, bif, xmlbif, net, xdsl, dne, dsc, uai, open-psa or judgements.",
    ),
]
To = Annotated[
    str | None,
    typer.Option(
        metavar="FORMAT",
        help="json, bif, xmlbif, net, xdsl, credal, uai, bayes, v-credal or h-credal.",
    ),
]
Upper = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Read a min/max pair; this is its max file.")
]
OutputUpper = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write a min/max pair; this is its max file.")
]
ParentOrder = Annotated[
    str | None,
    typer.Option(metavar="ORDER", help="last-fastest or first-fastest, for UAI and XDSL."),
]


def convert(
    model: options.Model,
    output: Output,
    from_: From = None,
    to: To = None,
    upper: Upper = None,
    output_upper: OutputUpper = None,
    parent_order: ParentOrder = None,
    error_factor: tree_options.ErrorFactor = None,
    ranges: tree_options.Ranges = None,
    mission_time: tree_options.MissionTime = None,
    epsilon: options.Epsilon = 0.0,
    keep_zeros: options.KeepZeros = False,
    as_json: options.Json = False,
) -> None:
    """Save a model in another format, if that format holds its sets exactly.

    The extensions tell the formats, unless --from or --to does.
    """
    from credalnet.io.saving import save

    if model.startswith(options.EXAMPLE_PREFIX):
        refuse_idle("on an example", "--from", "--upper", "--parent-order")
    loaded: cn.CredalNetwork | cn.MarkovRandomField | None
    if (loaded := tree_options.load_tree(model, error_factor, ranges, mission_time)) is None:
        loaded = options.load_model(model, format=from_, upper=upper, parent_order=parent_order)
    else:
        refuse_idle("on a fault tree with ranges", "--from", "--upper", "--parent-order")
    if epsilon:
        if not isinstance(loaded, cn.CredalNetwork):
            raise CredalError(f"{model} holds a Markov random field; --epsilon needs a network")
        loaded = cn.contaminate(loaded, epsilon, keep_zeros=keep_zeros)
    print_results(save(loaded, output, format=to, upper=output_upper), as_json=as_json)
